"""The numbers that shape fingerprints and keys. To change one takes a new `recipe.VERSION`."""

from typing import NamedTuple

# This multiplies token codes into the hash of a run of tokens.
SHINGLE_MULTIPLIER = 0x9E3779B97F4A7C15

# A token's code lies in the range of its kind. The top bit is set if it was capitalised.
FIGURES = range(4096)
STOP_WORDS = range(4096, 6144)
WORDS = range(6144, 22528)
IDEOGRAPHS = range(22528, 32256)
UNSPACED_LETTERS = range(32256, 32768)
CAPITAL = 0x8000

# Longer articles are accepted, and judged on this much.
TITLE_CHARACTERS = 1_000
BODY_CHARACTERS = 50_000
SKETCH_TOKENS = 2_500
# A body with fewer words counts as part of the headline, and a headline with fewer as nothing.
FEWEST_WORDS = 3


class Script(NamedTuple):
    """How many tokens of a writing system make a run that means something."""

    shingle_width: int  # Two texts are compared by runs of this length.
    anchor_width: int  # A body is found by runs of this length, without stop words.
    headline_width: int  # A headline is found by runs of this length, without stop words.
    words_per_token: float


SPACED = Script(3, 3, 2, 1.0)
IDEOGRAPHIC = Script(4, 5, 4, 0.6)
UNSPACED_ALPHABETIC = Script(8, 10, 9, 0.25)


class Quota(NamedTuple):
    """How many anchors an article is looked up under, and how many it is filed under.

    Looking under more anchors than are filed finds copies that gained or lost text. The numbers
    that are filed may change without a new recipe, as each is the start of the same list.
    """

    searched: int
    fewest_filed: int
    most_filed: int

    def filed_for(self, words: int) -> int:
        return min(self.most_filed, self.fewest_filed + words // WORDS_PER_FURTHER_ANCHOR)


BODY_ANCHORS = Quota(searched=32, fewest_filed=4, most_filed=14)
LEAD_ANCHORS = Quota(searched=6, fewest_filed=3, most_filed=3)
HEADLINE_ANCHORS = Quota(searched=10, fewest_filed=4, most_filed=4)
# An excerpt has less of a long text, so that needs more anchors. See docs/internals/accuracy.md.
WORDS_PER_FURTHER_ANCHOR = 15
LEAD_WORDS = 16

# In a reference store, any passage of this many words is sure to be found. See `passage_keys`.
WINNOWED_WORDS = 25
# The key that finds it is the hash of a run of this many words.
WINNOWED_RUN_WORDS = 6
