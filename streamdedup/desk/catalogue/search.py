"""Reads the words that a person has typed, as queries for the index and as marks in a text."""

import re
from itertools import groupby
from typing import NamedTuple

from streamdedup.desk.catalogue.terms import (
    IN_HEADLINE,
    SHORTEST_BEGINNING,
    TermMaker,
    is_unspaced,
    term_of_word,
)
from streamdedup.model.article import without_lone_surrogates
from streamdedup.pages.shown import Highlight
from streamdedup.similarity.text.boundaries import find_tokens
from streamdedup.similarity.text.normalise import fold, spelling, spellings

_between_quotes = re.compile('["“”„«»]').split
# Nobody types more words than this. They were pasted, and so stand in the text as they are.
_MOST_TYPED_WORDS = 30


class _Prefixes(NamedTuple):
    """The little words that a script writes as a part of the next one."""

    letters: range
    conjunctions: list[str]
    others: list[str]  # These are prepositions and the like, which follow any conjunction.
    articles: list[str]  # These end in the definite article, and are dropped from a typed word.

    def forms_of(self, word: str) -> set[str]:
        firsts = ["", *self.conjunctions]
        definite = (first + article for first in firsts for article in self.articles)
        stems = {word.removeprefix(prefix) for prefix in definite}
        stems = {word, *(stem for stem in stems if len(stem) >= SHORTEST_BEGINNING)}
        seconds = ["", *self.others, *self.articles]
        return {first + second + stem for first in firsts for second in seconds for stem in stems}


_SCRIPTS_WITH_PREFIXES = [
    _Prefixes(letters, *(fold(each).split() for each in lists))
    for letters, *lists in (
        (range(0x0620, 0x0700), "و ف", "ب ك ل س", "ال بال كال لل"),
        (range(0x05D0, 0x05EB), "ו ש כש", "ב כ ל מ", "ה מה"),
    )
]


class _Word(NamedTuple):
    forms: tuple[str, ...]  # An article must have any one of these.
    may_go_on: bool  # A longer word that begins so will do.
    parts: list[str]  # Or it has all of these, as "12 500" may be two figures.

    def query(self, kind: str, is_whole: bool) -> str:
        star = "*" * (self.may_go_on and not is_whole)
        choices = [f"{kind}{term_of_word(form)}{star}" for form in self.forms]
        if self.parts:
            choices.append(f"({' '.join(kind + term_of_word(part) for part in self.parts)})")
        return f"({' OR '.join(choices)})"

    def is_in(self, word: str) -> bool:
        return word.startswith(self.forms) if self.may_go_on else word in (*self.forms, *self.parts)


class Search:
    """Stands for the articles that have all of the typed words, in any order.

    A word also finds those that begin with it, and those with a prefix as in Arabic, unless it is
    in quotes.
    """

    def __init__(self, typed: str) -> None:
        self._typed = typed = without_lone_surrogates(typed)
        words = _words_in(typed)
        self.is_several_tokens = len(words) > 1
        is_pasted = sum(not is_unspaced(each) for each in words) > _MOST_TYPED_WORDS
        self._words = [
            _word_for(token, is_literal=is_pasted or bool(at % 2))
            for at, part in enumerate(_between_quotes(typed))
            for token in find_tokens(part).strings()
            if (word := spelling(token)) and not is_unspaced(word)
        ]
        self._runs = [
            list(run)
            for piece in typed.split()
            for is_run, run in groupby(filter(None, _words_in(piece)), is_unspaced)
            if is_run
        ]

    def __bool__(self) -> bool:
        return bool(self._words or self._runs)

    def query(self, maker: TermMaker, kind: str = "", is_whole: bool = False) -> str:
        """Give the query for FTS5, which is empty if nothing in the search can be looked for."""
        of_runs = maker.of_runs(list(map("".join, self._runs))) if self._runs else []
        of_words = (word.query(kind, is_whole) for word in self._words)
        return " AND ".join(dict.fromkeys([*of_words, *(kind + term for term in of_runs)]))

    def closer_queries(self, maker: TermMaker) -> list[str]:
        """Give the queries for the hits that are to be listed before others, the best first."""
        return [
            maker.of_headline(self._typed),
            self.query(maker, IN_HEADLINE, is_whole=True),
            self.query(maker, IN_HEADLINE),
            self.query(maker, is_whole=True),
        ]

    def marked(self, text: str) -> tuple[str, list[Highlight]]:
        """Give a text in the form that highlights refer to, and a highlight for each word found."""
        tokens = find_tokens(text)
        words = spellings(tokens.strings())
        found = {word for word in set(words) if any(own.is_in(word) for own in self._words)}
        places = {at for at, word in enumerate(words) if word in found}
        for run in self._runs:
            for at, word in enumerate(words):
                if word == run[0] and words[at : at + len(run)] == run:
                    places.update(range(at, at + len(run)))
        starts, ends = (tokens.starts - 1).tolist(), (tokens.ends - 1).tolist()
        return tokens.text[1:-1], [("found", starts[at], ends[at]) for at in sorted(places)]


def _words_in(text: str) -> list[str]:
    return spellings(find_tokens(text).strings())


def _word_for(token: str, is_literal: bool) -> _Word:
    word, parts = spelling(token), spellings(token.split())
    if is_literal or word[-1].isdigit():
        return _Word((word,), False, parts if len(parts) > 1 else [])
    scripts = (each for each in _SCRIPTS_WITH_PREFIXES if ord(word[0]) in each.letters)
    forms = next((script.forms_of(word) for script in scripts), {word})
    return _Word(tuple(sorted(forms)), len(word) >= SHORTEST_BEGINNING, [])
