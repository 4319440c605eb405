"""Guesses whether 8.125 is eight thousand or eight and an eighth, for recipes of version 2 only.

Other versions give both readings the same token. A guess from the text's other figures can differ
between an article and a trimmed copy of it, which then seem to state different figures.
"""

import re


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


def with_plain_decimals(text: str) -> str:
    """Write 8.125 as 8.1250 where the text's other figures show that mark to be decimal.

    Elsewhere a mark before three digits is taken to group thousands.
    """
    for mark, other in ((_POINT, _COMMA), (_COMMA, _POINT)):
        if (
            mark.before_three_digits.search(text)
            and mark.is_decimal_in(text)
            and not (other.is_decimal_in(text) or mark.groups_thousands_in(text))
        ):
            return mark.before_three_digits.sub(r"\g<0>0", text)
    return text
