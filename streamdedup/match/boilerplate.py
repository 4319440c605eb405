"""Finds a site's boilerplate, such as footers and notices, as text that recurs in other stories.

No list of boilerplate is kept. The search for an article's candidates already returns the stored
stories that share passages with it, and each counts once however often it was reprinted.
"""

from collections.abc import Sequence

import numpy as np

from streamdedup.fingerprint.sketch import Mask, Sketch
from streamdedup.match.alignment import tokens_covered_by

# With fewer stories, the background that a report shares with its follow-ups would be mistaken for
# boilerplate.
STORIES_THAT_MAKE_BOILERPLATE = 3


class Recurrence:
    """How many other stories have each run of tokens of a body.

    `other_stories` holds one body from each story. It should leave out the stories of the articles
    that are being compared, or the text that those share would count towards boilerplate.
    """

    def __init__(self, sketch: Sketch, other_stories: Sequence[Sketch]) -> None:
        self._length, self._width = len(sketch), sketch.script.shingle_width
        shingles = sketch.shingles(self._width)
        self._found = [other.has_each(shingles, self._width) for other in other_stories]

    def in_at_least(self, stories: int) -> Mask:
        """Return a mask of the tokens that lie in runs which this many other stories have too."""
        if len(self._found) < stories:
            return np.zeros(self._length, dtype=np.bool_)
        return tokens_covered_by(np.sum(self._found, axis=0) >= stories, self._width, self._length)
