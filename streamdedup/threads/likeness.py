"""The chance that a new story reports the same happening as each of its neighbours.

A plain cosine cannot tell the same news from the same subject. So a story is compared with all of
its neighbours at once, and the words that they all have, which are their subject, count for less.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from streamdedup.model.sources import plain_source
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.parameters import FIGURES
from streamdedup.similarity.fingerprint.sketch import Sketch
from streamdedup.similarity.match.alignment import FACTS, Overlap, align, share_of
from streamdedup.threads.recent import TERM_BITS, UNKNOWN_SOURCE, Floats, sums_by

Weights = Mapping[str, float]

# These turn the signals into log-odds. `benchmarks.threads` fits and prints them.
WEIGHTS: Weights = {
    "constant": -2.4,
    "words": 4.93,
    "own_words": 5.85,
    "agreement": 2.22,
    "closest": -1.61,
    "crowding": -0.81,
    "other_headline": -0.27,
    "other_figures": -0.62,
    "days": -2.14,
    "same_source": -2.32,
    "same_source_later": 0.37,
}
# About this share of neighbours have the same source, so it stands in if a source is not named.
CHANCE_OF_THE_SAME_SOURCE = 0.3

_SLIGHT_WEIGHT = 0.05
# These are shares of the shorter text's tokens, or of the shorter headline's.
_SHARED_IN_A_FORM, _CHANGED_IN_A_FORM = 0.3, 0.015
_SHARED_STOCK_TEXT, _SHARED_BY_LIKE_HEADLINES = 0.5, 0.3


def chances_of(neighbourhoods: NDArray[np.void], weights: Weights) -> Floats:
    """Give a chance for each neighbour. A row has a new STORY, and then its neighbours."""
    log_odds = sum(weights[name] * values for name, values in signals_of(neighbourhoods).items())
    return np.where(neighbourhoods["record_id"][:, 1:] > 0, 0.5 + np.tanh(log_odds / 2) / 2, 0)


def signals_of(neighbourhoods: NDArray[np.void]) -> dict[str, Floats]:
    """Give each signal, in a shape that broadcasts to that of the chances."""
    new, old, words = neighbourhoods[:, :1], neighbourhoods[:, 1:], _Words(neighbourhoods["words"])
    weights, cosines = words.weights, words.cosines(words.weights)
    closest, nearness = cosines.max(axis=1, keepdims=True), cosines**2
    commonness = words.summed_over_neighbours(1, cosines / (closest + 1e-9))
    like_them_all = words.sums(weights * words.summed_over_neighbours(weights, nearness))[:, 1:]
    agreement = (like_them_all - nearness) / (nearness.sum(axis=1, keepdims=True) + 1e-9)
    headline = weights * words.in_headline
    hours = np.maximum(0, abs(new["hour"] - old["hour"]) - new["leeway"] - old["leeway"])
    is_unknown = (new["source"] == UNKNOWN_SOURCE) | (old["source"] == UNKNOWN_SOURCE)
    same_source = np.where(is_unknown, CHANCE_OF_THE_SAME_SOURCE, new["source"] == old["source"])
    return {
        "constant": np.ones(1),
        "words": np.sqrt(cosines),
        "own_words": np.sqrt(words.cosines(weights / np.sqrt(np.maximum(commonness, 1)))),
        # This is how much the neighbour resembles the story's other close neighbours.
        "agreement": np.sqrt(np.maximum(agreement, 0)),
        "closest": np.sqrt(closest),
        "crowding": np.sqrt(old["crowding"]),
        "other_headline": words.lacked_both_ways(headline),
        "other_figures": words.lacked_both_ways(headline * (words.numbers < FIGURES.stop)),
        "days": hours / 24,
        "same_source": same_source,
        "same_source_later": same_source * np.log1p(hours),
    }


def only_look_alike(a: Fingerprint, b: Fingerprint) -> bool:
    """Tell whether an outlet has put other news into the same form, or above the same stock text.

    Weighted words cannot show that, as it is the few that differ which matter.
    """
    if plain_source(a.source) != plain_source(b.source):
        return False
    overlap = Overlap(Sketch(a.headline + a.body), Sketch(b.headline + b.body))
    if (shared := share_of(overlap.in_shorter)) <= _SHARED_IN_A_FORM:
        return False
    ours, theirs = (set(Sketch(each.headline).body) for each in (a, b))
    fewest = min(len(ours), len(theirs))
    has_other_headline = len(ours & theirs) < _SHARED_BY_LIKE_HEADLINES * fewest
    if shared > _SHARED_STOCK_TEXT and has_other_headline:
        return True
    changed_facts = sum(change.kind in FACTS for change in align(overlap).changes)
    return changed_facts > _CHANGED_IN_A_FORM * len(overlap.shorter)


class _Words:
    """The words of each story and its neighbours, laid end to end.

    A method takes a value for each of those, and gives one for each neighbour unless it says not.
    """

    def __init__(self, table: NDArray[np.void]) -> None:
        self._shape = stories, texts = table.shape[:2]
        is_used = table["weight"] > 0
        self.numbers, self.weights = table["number"][is_used], table["weight"][is_used]
        self.in_headline = table["in_headline"][is_used]
        self._texts = np.repeat(np.arange(stories * texts), is_used.sum(axis=2).ravel())
        rows, columns = np.divmod(self._texts, texts)
        # Within a row, all uses of a word have the same slot.
        slots, self._slots = np.unique(rows << TERM_BITS | self.numbers, return_inverse=True)
        new = (columns == 0).nonzero()[0]
        in_the_new = np.full(len(slots), -1)
        in_the_new[self._slots[new]] = new
        # These two give the positions of every word that a neighbour shares with the new story.
        self._theirs = ((in_the_new[self._slots] >= 0) & (columns > 0)).nonzero()[0]
        self._ours = in_the_new[self._slots[self._theirs]]

    def sums(self, values: Floats) -> Floats:
        """Give a sum for the new story too, in the first column."""
        return self._by_text(self._texts, values)

    def cosines(self, values: Floats) -> Floats:
        lengths = np.sqrt(self.sums(values**2))
        products = self._of_shared(values[self._ours] * values[self._theirs])
        cosines: Floats = products / (lengths[:, :1] * lengths[:, 1:] + 1e-9)
        return cosines

    def lacked_both_ways(self, values: Floats) -> Floats:
        """Weigh what each of the two has and the other lacks, and give the lesser."""
        totals = self.sums(values)
        ours = totals[:, :1] - self._of_shared(values[self._ours])
        theirs = totals[:, 1:] - self._of_shared(values[self._theirs])
        return np.log1p(np.maximum(0, np.minimum(ours, theirs)) / _SLIGHT_WEIGHT)

    def summed_over_neighbours(self, values: Floats | int, factors: Floats) -> Floats:
        """Give a value for each word: its sum over the neighbours, each of which has a factor."""
        by_text = np.pad(factors, ((0, 0), (1, 0))).ravel()
        return sums_by(self._slots, values * by_text[self._texts])[self._slots]

    def _of_shared(self, values: Floats) -> Floats:
        return self._by_text(self._texts[self._theirs], values)[:, 1:]

    def _by_text(self, texts: NDArray[np.intp], values: Floats) -> Floats:
        return sums_by(texts, values, self._shape[0] * self._shape[1]).reshape(self._shape)
