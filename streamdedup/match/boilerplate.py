"""Site boilerplate: passages that recur across unrelated stories.

It needs no memory of its own. The look-up already returns the stories that share passages with
an article, one entry for each story however often it was reprinted, from the shared store.
"""

from collections.abc import Sequence

import numpy as np

from streamdedup.fingerprint.sketch import Mask, Sketch
from streamdedup.match.alignment import tokens_covered_by

# Fewer would let a report and its follow-ups turn their common background into boilerplate.
STORIES_THAT_MAKE_BOILERPLATE = 3


def boilerplate_in(sketch: Sketch, other_stories: Sequence[Sketch]) -> Mask:
    """`other_stories` has one article of each, and none of the two under comparison."""
    if len(other_stories) < STORIES_THAT_MAKE_BOILERPLATE:
        return np.zeros(len(sketch), dtype=np.bool_)
    width = sketch.script.shingle_width
    shingles = sketch.shingles(width)
    stories = np.sum([other.has_each(shingles, width) for other in other_stories], axis=0)
    return tokens_covered_by(stories >= STORIES_THAT_MAKE_BOILERPLATE, width, len(sketch))
