"""Turns articles into weighted terms, from nothing but the token codes that a store has.

A term is a word's code, or a hash of two neighbouring words. Its weight comes from the stream
itself: the fewer stories of the article's language have had it, the more it says. Stories are
compared by their words. Pairs only help to find them, as a busy stream uses every code often.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, key_of
from streamdedup.similarity.fingerprint.parameters import (
    CAPITAL,
    STOP_WORDS,
    UNSPACED_LETTERS,
    WORDS,
)
from streamdedup.similarity.fingerprint.ragged import Ragged
from streamdedup.similarity.fingerprint.sketch import Codes, is_stop_word, shingles_of, without_case

Numbers = NDArray[np.int64]
Floats = NDArray[np.floating]

TERM_BITS = 20
_PAIRS = range(CAPITAL, 2**TERM_BITS)  # The terms below these are single words.
WORDS_PER_STORY, _PAIRS_PER_STORY = 56, 12
# An article's terms stand heaviest first, and unused places hold 0. Its words have length 1.
TERM = np.dtype([("number", np.int32), ("weight", np.float32), ("in_headline", np.bool_)])

_BODY_TOKENS, _TOKENS_FOR_PAIRS = 600, 80
# A word counts 1 at the start of the body, half of that after so many tokens, and so on.
_TOKENS_TO_HALVE = 120
_IN_A_HEADLINE, _AS_A_PAIR, _POWER_OF_REPEATS = 1.5, 0.4, 0.75
_LETTERS_AS_A_WORD = 3
# A language's own counts outweigh those of all languages once it has had this many stories.
_STORIES_OF_A_LANGUAGE = 20
# The stream is taken to begin with so many stories on other things. Otherwise the words that its
# first few have in common would seem to be common words.
_IMAGINED_STORIES = 20
_LEAST_RARITY = 0.01
# All counts are halved at this many stories, so that the weights follow the news.
_MOST_COUNTED = 200_000


class Weigher:
    """Counts the stories that have each term, in all and in each language."""

    def __init__(self) -> None:
        self._in_all, self._in_language = np.zeros((2, 2**TERM_BITS), np.float32)
        self._stories = Counter[str]()

    def terms_of(self, articles: list[Fingerprint]) -> tuple[NDArray[np.void], NDArray[np.void]]:
        """Count these articles. Give a table of their words and one of their pairs, as TERMs."""
        rows, numbers, counts, in_headline = _occurrences(articles)
        distinct, at = np.unique(rows << TERM_BITS | numbers, return_inverse=True)
        (rows, numbers), terms = np.divmod(distinct, 2**TERM_BITS), np.zeros(len(distinct), TERM)
        terms["number"], terms["in_headline"] = numbers, np.bincount(at, in_headline)
        rarity = self._rarity(numbers, rows, [article.lang for article in articles])
        terms["weight"] = sums_by(at, counts) ** _POWER_OF_REPEATS * rarity

        def heaviest(among: NDArray[np.bool_], most: int) -> NDArray[np.void]:
            kept, columns = best_of_each(rows[among], terms["weight"][among], most)
            table, kept = np.zeros((len(articles), most), TERM), among.nonzero()[0][kept]
            table[rows[kept], columns] = terms[kept]
            return table

        words = heaviest(numbers < _PAIRS.start, WORDS_PER_STORY)
        pairs = heaviest(numbers >= _PAIRS.start, _PAIRS_PER_STORY)
        length = np.linalg.norm(words["weight"], axis=1, keepdims=True) + 1e-9
        words["weight"] /= length
        pairs["weight"] = np.minimum(1, pairs["weight"] * _AS_A_PAIR / length)
        return words, pairs

    def _rarity(self, numbers: Numbers, rows: Numbers, languages: list[str]) -> Floats:
        if self._stories.total() > _MOST_COUNTED:
            self._in_all, self._in_language = self._in_all / 2, self._in_language / 2
            self._stories = Counter({name: count // 2 for name, count in self._stories.items()})
        self._stories.update(languages)
        own = numbers ^ np.array([key_of(each) % 2**TERM_BITS for each in languages])[rows]
        np.add.at(self._in_all, numbers, np.float32(1))
        np.add.at(self._in_language, own, np.float32(1))
        stories = np.array([self._stories[each] for each in languages])[rows]
        total = self._stories.total() + _IMAGINED_STORIES
        others = self._in_language[own] - 1 + _STORIES_OF_A_LANGUAGE * self._in_all[numbers] / total
        share = others / (stories + _STORIES_OF_A_LANGUAGE) + 1 / total
        rarity: Floats = np.maximum(_LEAST_RARITY, -np.log(share))
        return rarity


def best_of_each(rows: Numbers, scores: Floats, most: int) -> tuple[Numbers, Numbers]:
    """Give the positions of each row's highest scores, and the rank of each within its row.

    No score may be negative, because they are sorted by their bits.
    """
    order = np.argsort(rows << 32 | ~scores.astype(np.float32).view(np.uint32))
    ranks = positions_within(np.bincount(rows))
    return order[ranks < most], ranks[ranks < most]


def sums_by(groups: Numbers, values: Floats, least_groups: int = 0) -> Floats:
    return np.bincount(groups, values, least_groups).astype(np.float64, copy=False)


def positions_within(lengths: Numbers) -> Numbers:
    """Count from 0 within each of several runs, so that lengths of 2 and 3 give 0, 1, 0, 1, 2."""
    starts: Numbers = np.repeat(lengths.cumsum() - lengths, lengths)
    return np.arange(len(starts)) - starts


def _occurrences(articles: list[Fingerprint]) -> tuple[Numbers, Numbers, Floats, NDArray[np.bool_]]:
    """For each use of a term, give its article, number and count, and if it is a headline's."""
    texts = Ragged.of([part for article in articles for part in _headline_and_body(article)])
    parts = np.repeat(np.arange(2 * len(articles)), texts.lengths())
    codes = _with_runs_of_letters(without_case(texts.values))
    words = (~is_stop_word(codes)).nonzero()[0]
    codes, parts, positions = codes[words], parts[words], positions_within(texts.lengths())[words]
    firsts = ((parts[1:] == parts[:-1]) & (positions[1:] < _TOKENS_FOR_PAIRS)).nonzero()[0]
    pairs = _hashes_in(_PAIRS, codes, 2)[firsts]
    parts, positions = np.r_[parts, parts[firsts]], np.r_[positions, positions[firsts]]
    in_headline = parts % 2 == 0
    counts = np.where(in_headline, _IN_A_HEADLINE, 1 / (1 + positions / _TOKENS_TO_HALVE))
    return parts // 2, np.r_[codes, pairs], counts, in_headline


def _headline_and_body(article: Fingerprint) -> tuple[Codes, Codes]:
    headline, body = np.frombuffer(article.headline, "<u2"), np.frombuffer(article.body, "<u2")
    core = article.core if article.body else None  # Otherwise the headline has the slight body too.
    return headline[core.start : core.end] if core else headline, body[:_BODY_TOKENS]


def _with_runs_of_letters(codes: Codes) -> Codes:
    """Let runs of letters stand for words where a token is a single letter, as in Thai.

    Their hashes choose about as many runs as there are words, and the same ones in every text.
    """
    letters = (codes >= UNSPACED_LETTERS.start).nonzero()[0]
    if len(letters):
        runs = _hashes_in(WORDS, np.pad(codes, (0, _LETTERS_AS_A_WORD)), _LETTERS_AS_A_WORD)[
            letters
        ]
        codes[letters] = np.where(runs % _LETTERS_AS_A_WORD == 0, runs, STOP_WORDS.start)
    return codes


def _hashes_in(numbers: range, codes: Codes, width: int) -> Numbers:
    """Give one of these numbers for every run of `width` codes."""
    return numbers.start + (shingles_of(codes, width) >> 32).astype(np.int64) % len(numbers)
