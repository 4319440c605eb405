"""Finds which sentences of an article say what which sentences of a dispatch say."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdedup.wire.meaning.vectors import Vectors, unit

# Any two sentences on the same event are alike. So most of a text's mean vector is taken from each
# of its sentences, and the similarity that remains is that of what they say in particular.
_SHARE_OF_TOPIC_REMOVED = 0.7
# Only the similarity above this counts for a pair.
_SIMILARITY_BY_CHANCE = 0.2
# A pair needs this much if it is out of order, or if no pair is next to it.
_SIMILARITY_ON_ITS_OWN = 0.4
# A sentence joins its neighbour's pair if that makes the pair so much more alike.
_GAIN_FROM_JOINING = 0.03


class Link(NamedTuple):
    """Sentences that say the same, by position. A translator may split a sentence, or join two."""

    in_article: range
    in_dispatch: range


class Alignment:
    """Compares the vectors of an article's sentences with those of a dispatch's.

    `gains` has a row for each of the former. A pair's gain is its similarity beyond chance.
    """

    def __init__(self, article: Vectors, dispatch: Vectors) -> None:
        self._ours, self._theirs = _without_topic(article), _without_topic(dispatch)
        self._similarity = self._ours @ self._theirs.T
        self.gains: Vectors = np.maximum(self._similarity - _SIMILARITY_BY_CHANCE, 0)
        self._totals = _best_totals(self.gains)

    @property
    def total_gain(self) -> float:
        return float(self._totals[-1, -1])

    @property
    def share_in_order(self) -> float:
        """The total gain, as a share of that in any order. It tends to a half if both are small."""
        return (self.total_gain + 0.1) / (float(self.gains.max(axis=1).sum()) + 0.2)

    @property
    def has_no_counterpart(self) -> NDArray[np.bool_]:
        """For each of the article's sentences, whether none of the dispatch's is clearly alike."""
        best: Vectors = self._similarity.max(axis=1)
        return best < _SIMILARITY_ON_ITS_OWN

    @cached_property
    def in_order(self) -> list[tuple[int, int]]:
        """The pairs with the greatest total gain that stand in the same order in both texts.

        Each pair is a position in the article and one in the dispatch. No sentence is in two.
        """
        totals = self._totals
        pairs, (ours, theirs) = [], self.gains.shape
        while ours and theirs:
            if totals[ours, theirs] == totals[ours - 1, theirs]:
                ours -= 1
            elif totals[ours, theirs] == totals[ours, theirs - 1]:
                theirs -= 1
            else:
                ours, theirs = ours - 1, theirs - 1
                pairs.append((ours, theirs))
        return pairs[::-1]

    def links(self) -> list[Link]:
        """Give all that the article took, in the dispatch's order, including what it moved."""
        return self.widened(self._firm_pairs())

    def widened(self, pairs: list[tuple[int, int]]) -> list[Link]:
        """Give a link for each of these pairs, with any sentence that was split off or joined."""
        free_ours = set(range(len(self._ours))) - {ours for ours, _ in pairs}
        free_theirs = set(range(len(self._theirs))) - {theirs for _, theirs in pairs}
        links = []
        for ours, theirs in sorted(pairs, key=lambda pair: pair[1]):
            in_dispatch = _with_a_neighbour(theirs, self._theirs, free_theirs, self._ours[ours])
            target = unit(self._theirs[in_dispatch].sum(axis=0))
            links.append(Link(_with_a_neighbour(ours, self._ours, free_ours, target), in_dispatch))
        return links

    def _firm_pairs(self) -> list[tuple[int, int]]:
        """Give the ordered pairs that are not by chance, and then the clear ones out of order."""
        similarity, ordered = self._similarity, set(self.in_order)
        pairs = [
            (ours, theirs)
            for ours, theirs in self.in_order
            if similarity[ours, theirs] >= _SIMILARITY_ON_ITS_OWN
            or not ordered.isdisjoint([(ours - 1, theirs - 1), (ours + 1, theirs + 1)])
        ]
        left = similarity.copy()
        for ours, theirs in pairs:
            left[ours, :] = left[:, theirs] = 0
        while left.max() >= _SIMILARITY_ON_ITS_OWN:
            ours, theirs = divmod(int(left.argmax()), left.shape[1])
            pairs.append((ours, theirs))
            left[ours, :] = left[:, theirs] = 0
        return pairs


def _without_topic(vectors: Vectors) -> Vectors:
    return unit(vectors - _SHARE_OF_TOPIC_REMOVED * vectors.mean(axis=0))


def _best_totals(gains: Vectors) -> NDArray[np.float64]:
    """Give the greatest total gain for the first `i` and the first `j` sentences, at `[i, j]`."""
    totals = np.zeros((gains.shape[0] + 1, gains.shape[1] + 1))
    for before, row, own_gains in zip(totals, totals[1:], gains, strict=False):
        row[1:] = np.maximum.accumulate(np.maximum(before[1:], before[:-1] + own_gains))
    return totals


def _with_a_neighbour(at: int, vectors: Vectors, free: set[int], target: Vectors) -> range:
    """Give a sentence's position, and that of a free neighbour that brings it nearer the target.

    That neighbour is then taken out of `free`.
    """
    for other in sorted(free & {at - 1, at + 1}):
        if unit(vectors[at] + vectors[other]) @ target > vectors[at] @ target + _GAIN_FROM_JOINING:
            free.remove(other)
            return range(min(at, other), max(at, other) + 1)
    return range(at, at + 1)
