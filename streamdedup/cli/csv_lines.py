"""Writes CSV in which a feed's text stays text, both in a spreadsheet and on a terminal."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from streamdedup.monitoring.logs import printable

# These are the control characters, and those that break a line or turn its direction around.
_ACTS_ON_A_TERMINAL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def as_csv(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Give each row as a line, without its line break."""
    for row in rows:
        csv.writer(line := io.StringIO()).writerow(map(_cell, row))
        yield line.getvalue().removesuffix("\r\n").encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    apostrophe = "'" * value.lstrip().startswith(("=", "+", "-", "@"))
    return apostrophe + _ACTS_ON_A_TERMINAL.sub(lambda found: printable(found[0]), value)
