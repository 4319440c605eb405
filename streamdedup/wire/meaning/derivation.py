"""Weighs whether an article was made from a dispatch, or only reports the same event.

An independent report has the same lead and the same quotations. But it does not go on to say the
same things in the same order, and it has names, figures and sources of its own.
"""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from streamdedup.wire.meaning.document import Document
from streamdedup.wire.meaning.encoder import Vectors, unit

DerivationKind = Literal["translation", "rewrite"]

# Fewer sentences than this cannot show an order.
FEWEST_SENTENCES = 3
# Names tell a rewrite from the same formula about other people. Without them it takes more pairs.
_FEWEST_PAIRS_WITHOUT_NAMES = 5
# A translation keeps at least this share of names, if both texts have enough of them to tell.
_LEAST_SHARE_OF_NAMES, _ENOUGH_NAMES = 0.2, 3

# An article needs these scores with so many sentences encoded, or no more of it is encoded.
SCORES_TO_GO_ON: dict[int, dict[DerivationKind, float]] = {
    FEWEST_SENTENCES: {"translation": 0.01, "rewrite": 0.1},
    8: {"translation": 0.3, "rewrite": 0.3},
}
# A false row is a false accusation, so the final score must be far above a half.
_SCORES_TO_REPORT: dict[DerivationKind, float] = {"translation": 0.9, "rewrite": 0.95}

# Anyone may print a statement, so a sentence in quotation marks counts for so much less.
_DISCOUNT_ON_QUOTATIONS = 0.5
# Two sentences have the same wording if so many percent of the shorter one are in the other.
_SAME_WORDING = 90

# Any two sentences on the same event are alike. So most of a text's mean vector is taken from each
# of its sentences, and the similarity that remains is that of what they say in particular.
_SHARE_OF_TOPIC_REMOVED = 0.7
# Only the similarity above this counts for a pair.
_SIMILARITY_BY_CHANCE = 0.2
# A pair needs this much if it is out of order, or if no pair is next to it.
_SIMILARITY_ON_ITS_OWN = 0.4
# A sentence joins its neighbour's pair if that makes the pair so much more alike.
_GAIN_FROM_JOINING = 0.03


class DerivationSignals(NamedTuple):
    """What speaks for or against a derivation. The same tuple holds the weight of each signal.

    The gain of a pair of sentences says how alike they are: see `SentenceAlignment`.
    """

    constant: float
    density: float  # This is the gain of the ordered pairs, for each sentence that could be in one.
    amount: float  # This is the logarithm of their total gain.
    order: float  # This is the share of the gain in any order that the ordered pairs have.
    length_mismatch: float  # A translated sentence is about as long as its original.
    new_figures: float  # This is the logarithm of the number of figures that the dispatch lacks.
    new_names: float  # This is the share of the article's names that the dispatch lacks.
    new_quotations: float  # This is the logarithm of the length of those that the dispatch lacks.


# These are logistic regressions, which `python -m benchmarks.semantic accuracy` prints.
WEIGHTS: dict[DerivationKind, DerivationSignals] = {
    "translation": DerivationSignals(-19.5, 3.2, 3.9, 20.8, -9.3, -2.2, 0, 0),
    "rewrite": DerivationSignals(-4.6, 10.3, 1.1, 7.3, 0.1, -1.9, -13.9, -3.0),
}


class Derivation:
    """Judges an article beside a dispatch, by the article's sentences that are encoded so far."""

    def __init__(self, article: Document, dispatch: Document) -> None:
        self.article, self.dispatch = article, dispatch
        self.alignment = SentenceAlignment(article.vectors, dispatch.vectors)

    @cached_property
    def kind(self) -> DerivationKind:
        return "rewrite" if self.article.lang == self.dispatch.lang else "translation"

    @cached_property
    def evidence(self) -> list[tuple[int, int]]:
        """The ordered pairs of sentences that have different wording.

        Equal wording is for the search by text to judge, which knows a quotation or a stock passage
        from a use. Here it counts neither for the article nor against it.
        """
        ours, theirs = self.article.sentences, self.dispatch.sentences
        return [
            (at, to)
            for at, to in self.alignment.in_order
            if not fuzz.partial_ratio(ours[at], theirs[to], score_cutoff=_SAME_WORDING)
        ]

    def is_worth_encoding_beyond(self, sentences: int) -> bool:
        """Tell whether it looks like a derivation after one of the stages in `SCORES_TO_GO_ON`."""
        return self._score() >= SCORES_TO_GO_ON[sentences][self.kind]

    def is_certain_enough(self) -> bool:
        """Tell whether to report the article. All of its sentences must be encoded by now."""
        is_unchecked = self.kind == "rewrite" and not self.article.names
        fewest = _FEWEST_PAIRS_WITHOUT_NAMES if is_unchecked else FEWEST_SENTENCES
        return len(self.evidence) >= fewest and self._score() >= _SCORES_TO_REPORT[self.kind]

    def is_ruled_out(self) -> bool:
        """Tell whether the signals are of no account, as no weighing could make it a derivation."""
        return not self.evidence or self._has_other_figures() or self._has_other_names()

    @cached_property
    def signals(self) -> DerivationSignals:
        """The signals of a pair that is not ruled out."""
        article, dispatch, pairs = self.article, self.dispatch, self.evidence
        worth = 1 - _DISCOUNT_ON_QUOTATIONS * dispatch.quoted
        gain = sum(float(self.alignment.gains[at, to] * worth[to]) for at, to in pairs)
        ratios = [
            article.lengths[link.in_article].sum() / dispatch.lengths[link.in_dispatch].sum()
            for link in self.alignment.widened(pairs)
        ]
        if self.kind == "rewrite":  # All of the article must come from the dispatch.
            possible, figures = len(article.vectors), article.all_figures
            # The share tends to a third if there are few names, or the script has no capitals.
            new_names = (len(article.names - dispatch.stems) + 1) / (len(article.names) + 3)
            quoted = (article.quoted * article.lengths)[: len(article.vectors)]
            new_quotations = float(quoted[self.alignment.has_no_counterpart].sum())
        else:  # An outlet may add to a translation, and its language spells names otherwise.
            possible = min(len(article.vectors), len(dispatch.vectors))
            figures = set[str]().union(*(article.figures[at] for at, _ in pairs))
            new_names = new_quotations = 0
        with_same_wording = len(self.alignment.in_order) - len(pairs)
        return DerivationSignals(
            constant=1,
            density=gain / max(possible - with_same_wording, FEWEST_SENTENCES),
            amount=math.log1p(gain),
            order=self.alignment.share_in_order,
            length_mismatch=sum(abs(math.log(each)) for each in ratios) / len(ratios),
            new_figures=math.log1p(len(figures - dispatch.all_figures)),
            new_names=new_names,
            new_quotations=math.log1p(new_quotations / 100),
        )

    def _score(self) -> float:
        """Give a number from 0 to 1. The higher it is, the likelier is a derivation."""
        if self.is_ruled_out():
            return 0
        total = sum(a * b for a, b in zip(WEIGHTS[self.kind], self.signals, strict=True))
        return 1 / (1 + math.exp(-total))

    def _has_other_figures(self) -> bool:
        """Tell whether this is the same form with other facts, such as another day's prices.

        A conflict is a figure that the dispatch lacks, where the dispatch has one that the article
        lacks. It may be a converted unit, so a few are forgiven if other figures are equal.
        """
        article, dispatch = self.article, self.dispatch
        equal, replacing, replaced = set[str](), set[str](), set[str]()
        for at, to in self.alignment.in_order:
            ours, theirs = article.figures[at], dispatch.figures[to]
            equal |= ours & theirs
            if ours - dispatch.all_figures and theirs - article.all_figures:
                replacing |= ours - dispatch.all_figures
                replaced |= theirs - article.all_figures
        return min(len(replacing), len(replaced)) > min(len(equal), 1 + len(equal) / 2)

    def _has_other_names(self) -> bool:
        """Tell whether this is the same form about other people, such as another match's report.

        Only names in Latin letters can be compared between languages. Either text may have further
        capitals, as German has, so it is enough if the names of one recur in the other.
        """
        texts = self.article, self.dispatch
        names = [{name for name in text.names if name.isascii()} for text in texts]
        return all(
            len(own) >= _ENOUGH_NAMES and len(own & other.stems) < _LEAST_SHARE_OF_NAMES * len(own)
            for own, other in zip(names, reversed(texts), strict=True)
        )


class SentenceLink(NamedTuple):
    """Sentences that say the same, by position. A translator may split a sentence, or join two."""

    in_article: range
    in_dispatch: range


class SentenceAlignment:
    """Finds which sentences of an article say what which sentences of a dispatch say.

    `gains` has a row for each of the article's. A pair's gain is its similarity beyond chance.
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

    def links(self) -> list[SentenceLink]:
        """Give all that the article took, in the dispatch's order, including what it moved."""
        return self.widened(self._firm_pairs())

    def widened(self, pairs: list[tuple[int, int]]) -> list[SentenceLink]:
        """Give a link for each of these pairs, with any sentence that was split off or joined."""
        free_ours = set(range(len(self._ours))) - {ours for ours, _ in pairs}
        free_theirs = set(range(len(self._theirs))) - {theirs for _, theirs in pairs}
        links = []
        for ours, theirs in sorted(pairs, key=lambda pair: pair[1]):
            in_dispatch = _with_a_neighbour(theirs, self._theirs, free_theirs, self._ours[ours])
            target = unit(self._theirs[in_dispatch].sum(axis=0))
            links.append(
                SentenceLink(_with_a_neighbour(ours, self._ours, free_ours, target), in_dispatch)
            )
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
