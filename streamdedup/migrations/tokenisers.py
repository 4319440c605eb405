"""The tokenisers of older recipes, with the faults that their stores were filled with.

A stored fingerprint cannot be converted, as its text is gone. So while a store has any of an older
recipe, each new article is fingerprinted under that recipe too.

Version 1, of release 0.1.0, does not read markup that was escaped twice, and looks only at the
first occurrence of a marker of `cut_after`. Version 2 mends both, but guesses from a text's other
figures whether 8.125 is a decimal. Both split Korean at its spaces, and not into syllables.
"""

import re

from streamdedup.similarity.fingerprint.coder import Encoded, TokenCoder
from streamdedup.similarity.fingerprint.recipe import Recipe
from streamdedup.similarity.text.clean import Cleaner, Text
from streamdedup.similarity.text.normalise import Lexicon


def older_tokeniser(recipe: Recipe) -> tuple[Cleaner, TokenCoder]:
    lexicon = Lexicon(recipe.rules, whole_korean_words=True)
    if recipe.version == 1:
        return _Version1Cleaner(recipe.rules), TokenCoder(lexicon)
    return Cleaner(recipe.rules), _Version2Coder(lexicon)


class _Version1Cleaner(Cleaner):
    def _without_escaped_markup(self, text: Text) -> Text:
        return text

    def _next_occurrence(self, marker: str, body: str, after: int) -> int:
        return -1


class _Version2Coder(TokenCoder):
    def encode_and_count(self, texts: list[str], counted: list[str]) -> tuple[Encoded, list[int]]:
        return super().encode_and_count(list(map(_with_plain_decimals, texts)), counted)


class _Mark:
    """A point or a comma. Each pattern starts with the mark itself, which makes it quick."""

    def __init__(self, mark: str) -> None:
        mark = re.escape(mark)
        self.before_three_digits = re.compile(rf"{mark}(?<=\d.)(?!000)\d{{3}}(?![.,]?\d)")
        # As in 3.5 or 0.125, but not in a date such as 3.5.2026.
        self.is_decimal_in = re.compile(
            rf"{mark}(?<=\d.)(?<![.,]\d.)(?<![.,]\d\d.)"
            rf"(?:\d\d?|(?<=\b0.)\d+)(?!\d|{mark}\d)"
        ).search
        self.groups_thousands_in = re.compile(rf"{mark}(?<=\d.)\d{{3}}[.,]\d").search


_POINT, _COMMA = _Mark("."), _Mark(",")


def _with_plain_decimals(text: str) -> str:
    """Write 8.125 as 8.1250 where the text's other figures show that mark to be decimal.

    Elsewhere a mark before three digits is taken to group thousands. The guess can differ between
    an article and a trimmed copy of it, which then seem to state different figures.
    """
    for mark, other in ((_POINT, _COMMA), (_COMMA, _POINT)):
        if (
            mark.before_three_digits.search(text)
            and mark.is_decimal_in(text)
            and not (other.is_decimal_in(text) or mark.groups_thousands_in(text))
        ):
            return mark.before_three_digits.sub(r"\g<0>0", text)
    return text
