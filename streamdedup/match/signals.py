"""The named measures that the score is made of. Each lies between 0 and 1."""

import math
from typing import NamedTuple

import numpy as np

from streamdedup.fingerprint.sketch import Mask
from streamdedup.match.alignment import share_of
from streamdedup.match.pair import Pair, days_apart

_LEAD_WORDS = 50
# A body of this length counts as half short.
_SHORT_WORDS = 40
_LONGEST_GAP_DAYS = 30


class Signals(NamedTuple):
    coverage: float  # of the shorter body, boilerplate aside
    coverage_of_longer: float
    lead: float  # coverage of whichever opening is covered better
    misprints: float  # words spelled nearly alike at aligned places: the mark of OCR
    figure_conflicts: float  # figures that differ at aligned places
    same_figures: float  # how much of the shorter body is figures that the other has too
    own_subject: float  # headline words that only that article's own body has
    strange_headline: float  # headline words that the other article lacks, on a short text
    other_source: float
    same_source_gap: float  # time between two items of one source: a series, not a re-send


def signals_of(pair: Pair) -> Signals:
    shorter = pair.shorter
    own = ~pair.boilerplate
    lead = shorter.tokens_in(_LEAD_WORDS)
    misprints = pair.changes["misprint"]
    # Where many words are misprinted, so are figures.
    trust_in_figures = 1 - misprints / (pair.changes.total() + 1)
    shortness = _SHORT_WORDS / (_SHORT_WORDS + shorter.words)
    own_subject = strange_headline = 0.0
    for side, unmatched in pair.unmatched:
        terms = len(side.headline.terms)
        own_subject = max(own_subject, sum(t in side.sketch.body for t in unmatched) / terms)
        strange_headline += len(unmatched) / terms / 2
    sources = (pair.new.article.source, pair.old.article.source)
    return Signals(
        # The small terms pull towards a half when nearly everything is boilerplate.
        coverage=(_count(pair.shared_shorter & own) + 2) / (_count(own) + 4),
        coverage_of_longer=share_of(pair.shared_longer),
        lead=max(share_of(pair.shared_shorter[:lead]), share_of(pair.shared_longer[:lead])),
        misprints=_density(misprints, pair),
        figure_conflicts=_density(pair.conflicting_figures, pair) * trust_in_figures,
        same_figures=_same_figures(pair),
        own_subject=own_subject,
        strange_headline=strange_headline * shortness,
        other_source=float(all(sources) and sources[0] != sources[1]),
        same_source_gap=_gap(pair) if all(sources) and sources[0] == sources[1] else 0.0,
    )


def _density(count: int, pair: Pair) -> float:
    """Reaches 1 at about one word in ten."""
    return min(1.0, 10 * count / (pair.shorter.words + 20))


def _same_figures(pair: Pair) -> float:
    """Counts only where nearly all agree, as in a table that was keyed in again."""
    same, figures = pair.figures_in_both, pair.figures_in_shorter
    return _density(same, pair) * (same / (figures + 1)) ** 4


def _gap(pair: Pair) -> float:
    if pair.shorter.body == pair.longer.body and pair.shorter.words >= _SHORT_WORDS:
        return 0.0  # the next in a series has new facts
    days = min(days_apart(pair.new, pair.old) or 0.0, _LONGEST_GAP_DAYS)
    return math.log1p(days) / math.log1p(_LONGEST_GAP_DAYS)


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
