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


def boilerplate_in(sketch: Sketch, other_stories: Sequence[Sketch]) -> Mask:
    """Return a mask of the tokens of `sketch` that lie in runs which three other stories have too.

    `other_stories` holds one body from each story. It should leave out the stories of the articles
    that are being compared, or the text that those share would count towards boilerplate.
    """
    if len(other_stories) < STORIES_THAT_MAKE_BOILERPLATE:
        return np.zeros(len(sketch), dtype=np.bool_)
    width = sketch.script.shingle_width
    shingles = sketch.shingles(width)
    stories = np.sum([other.has_each(shingles, width) for other in other_stories], axis=0)
    return tokens_covered_by(stories >= STORIES_THAT_MAKE_BOILERPLATE, width, len(sketch))
