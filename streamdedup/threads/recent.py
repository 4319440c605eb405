"""The latest stories, held in memory as weighted terms to find each new one's neighbours.

A term is a word's code, or a hash of two neighbouring words, so it takes nothing but what a store
has. Its weight comes from the stream itself: the fewer stories of the article's language have had
it, the more it says. Stories are compared by their words. Pairs only help to find them, as a busy
stream uses every code often.

Every list here has a greatest length, which bounds a story's cost however full the window is. All
of it is made again from the store when a process starts, and none of it names a thread.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdedup.core.index.schema import StoredArticle
from streamdedup.model.sources import Aliases
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, key_of
from streamdedup.similarity.fingerprint.parameters import (
    CAPITAL,
    STOP_WORDS,
    UNSPACED_LETTERS,
    WORDS,
)
from streamdedup.similarity.fingerprint.ragged import Ragged
from streamdedup.similarity.fingerprint.sketch import Codes, is_stop_word, shingles_of, without_case
from streamdedup.similarity.text.dates import is_bare_date, plausible_moment_of

Numbers = NDArray[np.int64]
Floats = NDArray[np.floating]

TERM_BITS = 20
_PAIRS = range(CAPITAL, 2**TERM_BITS)  # The terms below these are single words.
_WORDS_PER_STORY, _PAIRS_PER_STORY = 56, 12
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

MOST_STORIES = 100_000
NEIGHBOURS = 12
UNKNOWN_SOURCE = 0

# A story is filed and sought under its pairs and so many words, and meets so many under each.
_WORDS_AS_KEYS, _STORIES_PER_KEY = 32, 32
# A posting is a single number, which has a term, a story's serial number and the term's weight.
_SERIAL_BITS, _WEIGHT_BITS = 35, 8
_FULL_WEIGHT = (1 << _WEIGHT_BITS) - 1
_HOURS_TO_FADE = 480
# A date without a time is taken for noon, and may be this much nearer to any other. An article
# without a date has only its arrival, and a file's articles all arrive at once, so it counts as
# somewhat further away.
_LEEWAY_OF_A_DAY, _LEEWAY_WITHOUT_A_DATE = 12, -3

STORY = np.dtype(
    [
        ("record_id", np.int64),  # This is its first article. It is 0 where there is no story.
        ("source", np.int64),
        ("hour", np.float64),
        ("leeway", np.float32),
        ("crowding", np.float32),  # This says how close its own neighbours were.
        ("words", TERM, _WORDS_PER_STORY),
    ]
)


class _Weigher:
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
            kept, columns = _best_of_each(rows[among], terms["weight"][among], most)
            table, kept = np.zeros((len(articles), most), TERM), among.nonzero()[0][kept]
            table[rows[kept], columns] = terms[kept]
            return table

        words = heaviest(numbers < _PAIRS.start, _WORDS_PER_STORY)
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


def _best_of_each(rows: Numbers, scores: Floats, most: int) -> tuple[Numbers, Numbers]:
    """Give the positions of each row's highest scores, and the rank of each within its row.

    No score may be negative, because they are sorted by their bits.
    """
    order = np.argsort(rows << 32 | ~scores.astype(np.float32).view(np.uint32))
    ranks = _positions_within(np.bincount(rows))
    return order[ranks < most], ranks[ranks < most]


def sums_by(groups: Numbers, values: Floats, least_groups: int = 0) -> Floats:
    return np.bincount(groups, values, least_groups).astype(np.float64, copy=False)


def _positions_within(lengths: Numbers) -> Numbers:
    """Count from 0 within each of several runs, so that lengths of 2 and 3 give 0, 1, 0, 1, 2."""
    starts: Numbers = np.repeat(lengths.cumsum() - lengths, lengths)
    return np.arange(len(starts)) - starts


def _occurrences(articles: list[Fingerprint]) -> tuple[Numbers, Numbers, Floats, NDArray[np.bool_]]:
    """For each use of a term, give its article, number and count, and if it is a headline's."""
    texts = Ragged.of([part for article in articles for part in _headline_and_body(article)])
    parts = np.repeat(np.arange(2 * len(articles)), texts.lengths())
    codes = _with_runs_of_letters(without_case(texts.values))
    words = (~is_stop_word(codes)).nonzero()[0]
    codes, parts, positions = codes[words], parts[words], _positions_within(texts.lengths())[words]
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
        padded = np.pad(codes, (0, _LETTERS_AS_A_WORD))
        runs = _hashes_in(WORDS, padded, _LETTERS_AS_A_WORD)[letters]
        codes[letters] = np.where(runs % _LETTERS_AS_A_WORD == 0, runs, STOP_WORDS.start)
    return codes


def _hashes_in(numbers: range, codes: Codes, width: int) -> Numbers:
    """Give one of these numbers for every run of `width` codes."""
    return numbers.start + (shingles_of(codes, width) >> 32).astype(np.int64) % len(numbers)


class Facts(NamedTuple):
    """An article's source as a hash, its time in hours since 1970, and how uncertain that is."""

    source: int
    hour: float
    leeway: float


class RecentStories:
    def __init__(self) -> None:
        self._weigher = _Weigher()
        self._stories = np.zeros(MOST_STORIES + 1, STORY)  # It is a ring, and then a blank story.
        self._postings = np.empty(0, np.int64)  # They are sorted.
        self._count = 0

    def add(self, articles: list[StoredArticle], aliases: Aliases) -> Numbers:
        """Add the stories that begin with these articles, and give a row of places for each.

        A row has the story's own place, and then those of its nearest earlier stories.
        """
        serials = self._count + np.arange(len(articles))
        self._count += len(articles)
        stories, places = self._stories, serials % MOST_STORIES
        stories["record_id"][places] = [int.from_bytes(each.record_id) for each in articles]
        facts = [facts_of(each, aliases) for each in articles]
        for name, values in zip(Facts._fields, zip(*facts, strict=True), strict=True):
            stories[name][places] = values
        words, pairs = self._weigher.terms_of([each.fingerprint for each in articles])
        stories["words"][places], keys = words, np.hstack([words[:, :_WORDS_AS_KEYS], pairs])
        rows, others, scores = self._met_by(self._file(keys, serials), serials[0])
        hours = abs(stories["hour"][places[rows]] - stories["hour"][others])
        kept, ranks = _best_of_each(rows, scores * np.exp(-hours / _HOURS_TO_FADE), NEIGHBOURS)
        neighbours = np.full((len(articles), NEIGHBOURS), MOST_STORIES)
        neighbours[rows[kept], ranks] = others[kept]
        stories["crowding"][places] = sums_by(rows[kept], scores[kept], len(articles))
        return np.column_stack([places, neighbours])

    def at(self, places: Numbers) -> NDArray[np.void]:
        """Give a STORY for each place. A place is good until the next stories are added."""
        return self._stories[places]

    def _file(self, terms: NDArray[np.void], serials: Numbers) -> Numbers:
        """Add postings for these terms, and give them. Those of overwritten stories are dropped."""
        keys = terms["number"].astype(np.int64) << _SERIAL_BITS | serials[:, None]
        weights = (terms["weight"] * _FULL_WEIGHT).round().astype(np.int64)
        new, old = np.sort((keys << _WEIGHT_BITS | weights)[weights > 0]), self._postings
        if self._count > MOST_STORIES:
            old = old[_serials_of(old) >= self._count - MOST_STORIES]
        self._postings = np.insert(old, old.searchsorted(new), new)
        return new

    def _met_by(self, own: Numbers, first: int) -> tuple[Numbers, Numbers, Floats]:
        """Give each new story's row, the place of an earlier one, and their rough cosine."""
        ends = self._postings.searchsorted(own)
        starts = self._postings.searchsorted(own & -(2 ** (_SERIAL_BITS + _WEIGHT_BITS)))
        counts = np.minimum(ends - starts, _STORIES_PER_KEY)
        met = self._postings[np.repeat(ends - counts, counts) + _positions_within(counts)]
        own = np.repeat(own, counts)
        pairs = (_serials_of(own) - first) * MOST_STORIES + _serials_of(met) % MOST_STORIES
        distinct, at = np.unique(pairs, return_inverse=True)
        rows, places = np.divmod(distinct, MOST_STORIES)
        return rows, places, sums_by(at, _weights_of(own) * _weights_of(met))


def facts_of(article: StoredArticle, aliases: Aliases) -> Facts:
    own = article.fingerprint
    source = key_of(aliases.outlet_of(own.source)) if own.source else UNKNOWN_SOURCE
    if (moment := plausible_moment_of(own.published)) is None:
        return Facts(source, article.arrived.timestamp() / 3600, _LEEWAY_WITHOUT_A_DATE)
    leeway = _LEEWAY_OF_A_DAY if is_bare_date(own.published) else 0
    return Facts(source, moment.timestamp() / 3600 + leeway, leeway)


def _serials_of(postings: Numbers) -> Numbers:
    return (postings >> _WEIGHT_BITS) & ((1 << _SERIAL_BITS) - 1)


def _weights_of(postings: Numbers) -> Floats:
    return (postings & _FULL_WEIGHT) / _FULL_WEIGHT
