"""The model that groups a feed into stories while examples are collected from it.

What counts as boilerplate depends on which articles are separate stories, so collecting examples
needs some model. This one is written by hand. A fitted one would make the new model depend on the
old, and would carry over what the old one learned from feeds that are meant to be left out.
"""

from streamdedup.match.model import Branch, Model

_APART, _TOGETHER = -2.0, 2.0

# Two articles are duplicates if they share 60% of the shorter body, unless that shared text has
# under half of the terms of either headline.
_IF_ON_TOPIC = Branch("about", at_most=0.49, missing_goes_low=False, low=_APART, high=_TOGETHER)
STARTER_MODEL = Model(
    bias=0.0,
    trees=[Branch("coverage", at_most=0.6, missing_goes_low=True, low=_APART, high=_IF_ON_TOPIC)],
)
