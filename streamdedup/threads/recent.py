"""The latest stories, held in memory to find each new one's neighbours.

Every list here has a greatest length, which bounds a story's cost however full the window is. All
of it is made again from the store when a process starts, and none of it names a thread.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdedup.core.index.schema import StoredArticle
from streamdedup.model.sources import Aliases
from streamdedup.similarity.fingerprint.fingerprint import key_of
from streamdedup.similarity.text.dates import is_bare_date, plausible_moment_of
from streamdedup.threads.terms import (
    TERM,
    WORDS_PER_STORY,
    Floats,
    Numbers,
    Weigher,
    best_of_each,
    positions_within,
    sums_by,
)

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
        ("words", TERM, WORDS_PER_STORY),
    ]
)


class Facts(NamedTuple):
    """An article's source as a hash, its time in hours since 1970, and how uncertain that is."""

    source: int
    hour: float
    leeway: float


class RecentStories:
    def __init__(self) -> None:
        self._weigher = Weigher()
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
        kept, ranks = best_of_each(rows, scores * np.exp(-hours / _HOURS_TO_FADE), NEIGHBOURS)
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
        met = self._postings[np.repeat(ends - counts, counts) + positions_within(counts)]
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
