"""What parsing a document would cost, told from its bytes alone, so that a bomb is never parsed.

Size says little: `<a/>` takes 4 bytes to write and 130 to hold, and gzip shrinks it a thousandfold.
"""

from typing import Literal

from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

Syntax = Literal["json", "lines", "xml", "table"]

# Each of these marks starts a part that takes about so many bytes of memory. A line or an entity
# takes none for long, but takes as much time as other parts.
_JSON_MARKS = {b"{": 200, b"[": 100, b",": 40, b":": 40, b'"': 12}
_MARKS: dict[Syntax, tuple[str, dict[bytes, int]]] = {
    "json": ("objects and arrays, or values in those,", _JSON_MARKS),
    "lines": ("lines and values", {**_JSON_MARKS, b"\n": 100, b"\r": 100}),
    "xml": ("tags and attributes", {b"<": 180, b">": 20, b"=": 200, b"&": 30}),
    "table": ("rows", {b"\n": 100, b"\r": 100}),
}
# A spreadsheet may end in a million blank rows, which cost nothing.
_BLANK_CELLS = b",;\t| \r\n\0"
# While it is decoded, text is held as bytes, as a string and as values, and a single emoji makes a
# string four times wider. Beside the parts, fewer copies are left.
_COPIES_OF_ASCII, _COPIES_OF_ANY_TEXT, _COPIES_BESIDE_PARTS = 4, 9, 3
# Anything smaller costs too little to be worth the count.
LEAST_COSTLY_BYTES = 100_000


class Cost:
    """Adds up a document's cost as it is read. A large file may cost more, unless it is remote."""

    def __init__(self, syntax: Syntax, is_remote: bool = False) -> None:
        self._syntax, self._is_remote = syntax, is_remote
        self._size = self._of_parts = 0
        self._copies = _COPIES_OF_ASCII

    def add(self, data: bytes, stored_bytes: int) -> None:
        """Raises InvalidArticleError once the cost is too high for a file of `stored_bytes`."""
        parts, marks = _MARKS[self._syntax]
        counted = data.strip(_BLANK_CELLS) if self._syntax == "table" else data
        self._of_parts += sum(counted.count(mark) * cost for mark, cost in marks.items())
        self._size += len(data)
        if not data.isascii() or b"\\u" in data or b"&#" in data:
            self._copies = _COPIES_OF_ANY_TEXT
        earned = stored_bytes * limits.MEMORY_PER_STORED_BYTE
        for_parts = min(earned, self._size * limits.MEMORY_FOR_PARTS_PER_BYTE)
        if self._of_parts > limits.MEMORY_FOR_PARTS + for_parts:
            raise InvalidArticleError("too-large", f"far too many {parts} for its size")
        if self._syntax == "lines":  # They are parsed one at a time.
            return
        most = limits.MEMORY if self._is_remote else max(limits.MEMORY, earned)
        with_parts = self._size * _COPIES_BESIDE_PARTS + self._of_parts
        if max(self._size * self._copies, with_parts) > most:
            detail = f"too large: it would take over {most // limits.MEGABYTE:,} MB of memory"
            raise InvalidArticleError("too-large", f"{detail}. An unzipped file may take more")
