"""Turns texts and names into the terms of the search index, and typed words into its queries.

Words are spelled as the detector spells them, so case and accents do not matter. No term can be
read: a word is scrambled, and all else is hashed. Scripts without spaces give terms for runs of
characters. Whatever stands in a headline gives a second term, so that it can be ranked first.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.schema import StoredArticle
from streamdedup.model.article import without_lone_surrogates
from streamdedup.model.batches import batches_of
from streamdedup.model.events import MatchKind
from streamdedup.model.sources import plain_source
from streamdedup.pages.shown import Highlight
from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, key_of
from streamdedup.similarity.fingerprint.keys import address_key, keys_of_names, name_key
from streamdedup.similarity.fingerprint.sketch import without_case
from streamdedup.similarity.text.boundaries import find_tokens, unspaced_script_of
from streamdedup.similarity.text.clean import unescaped
from streamdedup.similarity.text.normalise import Lexicon, fold, spelling, spellings
from streamdedup.similarity.text.rulebook import Rules

# Terms are in hex, so a letter from beyond that can set a kind of term apart.
_WORD, _IN_HEADLINE = "w", "h"
_SHORTEST_BEGINNING = 3
_LONGEST_WORD = 40
# Among five million hashes of this size, any has about a 1 in 200,000 chance of a twin.
_HASH_BYTES = 5
_TEXTS_AT_A_TIME, _WORDS_REMEMBERED = 50, 300_000
_spaced_figures_in = re.compile(r"[0-9]{1,3}(?:[ \u00a0\u2009\u202f][0-9]{3})+").findall
_MULTIPLIER = np.uint64(parameters.SHINGLE_MULTIPLIER)

_between_quotes = re.compile('["“”„«»]').split
# Nobody types more words than this. They were pasted, and so stand in the text as they are.
_MOST_TYPED_WORDS = 30


class _Text(NamedTuple):
    hashes: NDArray[np.uint64]  # It has one for each token.
    terms: str  # These stand for its words and runs.

    def as_a_headline(self) -> str:
        return _term_of(key_of(f"headline {self.hashes.astype('<u8').tobytes().hex()}"))


class TermMaker:
    """Makes terms. It uses no language's rules, so an upgrade of the store changes no term."""

    def __init__(self) -> None:
        self._coder = TokenCoder(Lexicon(Rules()))
        self._known: dict[int, str] = {}  # These are the terms of words, by their hashes.

    def of_articles(
        self, articles: Iterable[tuple[StoredArticle, KeptRecord | None]]
    ) -> Iterator[str]:
        """Give each article's terms, with spaces between them."""
        for some in batches_of(articles, _TEXTS_AT_A_TIME):
            titles = [unescaped(kept.title or "") if kept else "" for _, kept in some]
            texts = [_searchable_text(each.fingerprint, kept) for each, kept in some]
            # The titles are read at once, as reading the texts may empty the cache of words.
            rows = zip(some, list(self._read(titles)), self._read(texts), strict=True)
            for (article, _), of_title, of_text in rows:
                labels = _spelled(np.fromiter(_labels_of(article), np.uint64))
                in_headline = (_IN_HEADLINE + term for term in of_title.terms.split())
                yield " ".join([of_text.terms, labels, of_title.as_a_headline(), *in_headline])

    def of_runs(self, runs: list[str]) -> list[str]:
        """Give the terms that an article has if it has these runs of characters without spaces."""
        return [term for each in self._read(runs) for term in each.terms.split()]

    def of_headline(self, headline: str) -> str:
        """Give the term of the articles whose headline has just these words, in this order."""
        return next(self._read([headline])).as_a_headline()

    def _read(self, texts: list[str]) -> Iterator[_Text]:
        tokens, codes, hashes = self._coder.encode(*texts)
        if len(known := self._known) > _WORDS_REMEMBERED:
            known.clear()
        # Only new words are spelled out, as that would take as long as all the rest of filling.
        words = (without_case(codes.values) < parameters.IDEOGRAPHS.start).nonzero()[0]
        distinct, firsts = np.unique(hashes.values[words], return_index=True)
        for word, at in zip(distinct.tolist(), words[firsts].tolist(), strict=True):
            if word not in known:
                written = tokens.text[tokens.starts[at] : tokens.ends[at]]
                known[word] = term_of_word(spelling(written))
        for own_codes, own in zip(map(without_case, codes), hashes, strict=True):
            own_words = _distinct(own[own_codes < parameters.IDEOGRAPHS.start]).tolist()
            runs = _spelled(_runs_in(own_codes, own))
            yield _Text(own, " ".join([*map(known.__getitem__, own_words), runs]))


def term_of_word(word: str) -> str:
    """Scramble a word so that its term begins with that of each of its beginnings.

    Each letter after the first few is shifted by a hash of those before it.
    """
    start = state = key_of(word[:_SHORTEST_BEGINNING]) % 2**32
    shifted = bytearray()
    for letter in map(ord, word[_SHORTEST_BEGINNING:_LONGEST_WORD]):
        shifted.append(((state >> 24) + letter) % 256)
        state = (state + letter) * parameters.SHINGLE_MULTIPLIER % 2**32
    return f"{_WORD}{start:08x}{shifted.hex()}"


def _is_unspaced(word: str) -> bool:
    return len(word) == 1 and unspaced_script_of(word) is not None


def name_for_pickups(match: MatchKind) -> str:
    """Give what is searched for to find the articles that use a dispatch in this way."""
    return f"pickup:{match}"


def term_of_name(name: str) -> str:
    """Give the term of the articles that have this id, address or event id."""
    return _term_of(address_key(name))


def term_of_source(source: str) -> str:
    """Give the term of all articles of a source, whatever the case of its name."""
    return _term_of(_source_hash(source))


def packed(terms: str) -> bytes:
    return zlib.compress(terms.encode(), level=1)


def unpacked(data: bytes) -> str:
    return zlib.decompress(data).decode()


def _labels_of(stored: StoredArticle) -> set[int]:
    """Give the hashes of an article's names, its source, and its kinds of pickup."""
    article, uses = stored.fingerprint, stored.pickups or ()
    kinds = (each.match or "text" for each in uses if not each.is_only_quotation)
    labels = {*keys_of_names(article), *map(address_key, map(name_for_pickups, kinds))}
    return labels | {name_key(article.url_or_id), _source_hash(article.source or "")}


def _searchable_text(article: Fingerprint, kept: KeptRecord | None) -> str:
    """Join all that can be searched. An address often has the words of the headline."""
    title, body = kept.plain_text() if kept else ("", "")
    labels = (article.id, unquote(article.url or ""), article.source or "")
    text = "\n".join((unescaped(title), body[: parameters.BODY_CHARACTERS], *labels))
    # "12 500" is read as a single figure, but may be two.
    return "\n".join((text, *" ".join(_spaced_figures_in(text)).split()))


def _runs_in(codes: NDArray[np.uint16], hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Give the hashes of runs of characters where a script has no spaces.

    Ideographs count alone and in twos. Letters such as Thai's say less, and count in twos and
    threes.
    """
    in_a_run = codes >= parameters.IDEOGRAPHS.start
    if not in_a_run.any():
        return hashes[:0]
    is_letter = codes >= parameters.UNSPACED_LETTERS.start
    twos = hashes[:-1] * _MULTIPLIER + hashes[1:]
    threes = twos[:-1] * _MULTIPLIER + hashes[2:]
    return np.concatenate(
        [
            hashes[in_a_run & ~is_letter],
            twos[in_a_run[:-1] & in_a_run[1:]],
            threes[is_letter[:-2] & is_letter[1:-1] & is_letter[2:]],
        ]
    )


def _source_hash(source: str) -> int:
    return key_of(f"of source {plain_source(source)}")


def _term_of(hashed: int) -> str:
    return _spelled(np.array([hashed], np.uint64))


def _spelled(hashes: NDArray[np.uint64]) -> str:
    """Cut the hashes down to terms, without repeats."""
    if not len(hashes):
        return ""
    cut = _distinct(hashes & np.uint64(2 ** (8 * _HASH_BYTES) - 1)).astype("<u8")
    return cut.view(np.uint8).reshape(-1, 8)[:, :_HASH_BYTES].tobytes().hex(" ", _HASH_BYTES)


def _distinct(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    ordered = np.sort(hashes)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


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
        stems = {word, *(stem for stem in stems if len(stem) >= _SHORTEST_BEGINNING)}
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
        is_pasted = sum(not _is_unspaced(each) for each in words) > _MOST_TYPED_WORDS
        self._words = [
            _word_for(token, is_literal=is_pasted or bool(at % 2))
            for at, part in enumerate(_between_quotes(typed))
            for token in find_tokens(part).strings()
            if (word := spelling(token)) and not _is_unspaced(word)
        ]
        self._runs = [
            list(run)
            for piece in typed.split()
            for is_run, run in groupby(filter(None, _words_in(piece)), _is_unspaced)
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
            self.query(maker, _IN_HEADLINE, is_whole=True),
            self.query(maker, _IN_HEADLINE),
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
    return _Word(tuple(sorted(forms)), len(word) >= _SHORTEST_BEGINNING, [])
