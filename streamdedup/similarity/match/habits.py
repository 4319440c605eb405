"""Finds what a source repeats from story to story, such as a footer, a form or a standing title.

No list of habits is kept, as the search for candidates already returns the stories that share
passages or a headline with an article. So workers share the habits, and they expire by themselves.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamdedup.similarity.fingerprint.coder import shipped_coder
from streamdedup.similarity.fingerprint.sketch import Mask, Sketch, as_string, without_case
from streamdedup.similarity.match.alignment import tokens_covered_by
from streamdedup.similarity.match.unpacked import Unpacked

# Each other story that has some wording adds to that wording's weight. Other outlets may have it
# because they report the same news, so their stories add less.
_WEIGHT_OF_SAME_OUTLET, _WEIGHT_OF_OTHER_OUTLET = 3, 2
# A habit takes two stories of the outlet, or three of any. With fewer, the background that a report
# shares with its follow-up would be mistaken for one.
_HABIT = 6
# A single story of the outlet, or two of any, show that wording is not particular to a report.
_COMMON = 3


class Context(NamedTuple):
    """What other stored articles show about a pair. The default is to know nothing.

    Attributes:
        other_stories: An article from each of some stories that share passages or the headline with
            the new article. A story counts once, however often it was reprinted. The pair's own
            stories must be left out, or their text would pass for a habit.
        is_address_shared: Whether several stories have the new article's address (URL), which is
            then no evidence of a duplicate.
    """

    other_stories: tuple[Unpacked, ...] = ()
    is_address_shared: bool = False


class Habits:
    """Weighs how often other stories have the wording of a pair of articles."""

    def __init__(self, new: Unpacked, old: Unpacked, context: Context) -> None:
        self._others = context.other_stories
        self._weights = [
            _WEIGHT_OF_SAME_OUTLET
            if other.is_from_outlet_of(new) or other.is_from_outlet_of(old)
            else _WEIGHT_OF_OTHER_OUTLET
            for other in self._others
        ]

    def in_body(self, body: Sketch) -> tuple[Mask, Mask]:
        """Return a mask of the body's tokens that are a habit, and one of those that are common."""
        if sum(self._weights) < _COMMON:
            return (nothing := np.zeros(len(body), np.bool_)), nothing
        width = body.script.shingle_width
        found = [other.sketch.has_each(body.shingles(width), width) for other in self._others]
        weights = np.dot(self._weights, found)
        habit, common = (
            tokens_covered_by(weights >= least, width, len(body)) for least in (_HABIT, _COMMON)
        )
        return habit, common

    def in_headlines(self, terms: set[str]) -> set[str]:
        """Return those of the terms that are a habit of headlines."""
        weighed = list(zip(self._weights, self._others, strict=True))
        return {t for t in terms if sum(w for w, o in weighed if t in o.whole_headline) >= _HABIT}

    def is_title_of_outlet(self, article: Unpacked) -> bool:
        """Return whether a headline is its outlet's name, or heads two more of its stories."""
        if article.article.source and article.whole_headline == _codes_of(article.article.source):
            return True
        namesakes = (other for other in self._others if other.core_hash == article.core_hash)
        return sum(bool(other.is_from_outlet_of(article)) for other in namesakes) >= 2


@lru_cache(maxsize=4096)
def _codes_of(name: str) -> str:
    return as_string(without_case(shipped_coder().encode(name).codes.values))
