"""The model that groups a feed into stories while examples are collected from it.

What counts as boilerplate depends on which articles are separate stories, so collecting examples
needs some model. This one is written by hand. A fitted one would make the new model depend on the
old, and would carry over what the old one learned from feeds that are meant to be left out.
"""

from streamdedup.match.model import Branch, Model

_APART, _TOGETHER = -2.0, 2.0

# Two articles are duplicates if they share most of the shorter body, that text is about either
# headline, and their leads or their headlines are alike. These limits make it about as strict as a
# fitted model, so that the examples see as many separate stories as the detector later will.
_BY_HEADLINES = Branch("headline", at_most=0.55, missing_goes_low=True, low=_APART, high=_TOGETHER)
_BY_LEADS = Branch(
    "both_leads", at_most=0.5, missing_goes_low=True, low=_BY_HEADLINES, high=_TOGETHER
)
_BY_TOPIC = Branch("about", at_most=0.4, missing_goes_low=False, low=_APART, high=_BY_LEADS)
STARTER_MODEL = Model(
    bias=0.0,
    trees=[Branch("coverage", at_most=0.72, missing_goes_low=True, low=_APART, high=_BY_TOPIC)],
)
