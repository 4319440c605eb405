"""Bytes to text, and text to JSON. What parsing would cost is told first, so no bomb is parsed.

Size says little: `<a/>` takes 4 bytes to write and 130 to hold, and gzip shrinks it a thousandfold.
"""

import codecs
import json
import re
from contextlib import suppress
from typing import Literal

import msgspec
from resiliparse.parse.encoding import detect_encoding, map_encoding_to_html5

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

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.I)
# Python knows these codecs for text, besides those of the web. Its others are no charsets.
_IS_A_CHARSET = re.compile(r"cp(?:85|86|9\d)\d$|iso8859|mac-").match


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


def decode_text(data: bytes, is_page: bool = False, declared: str | None = None) -> str:
    """Give the text of a table, a page, XML or a plain file.

    Files are often saved again as UTF-8 under their old declaration, so the bytes count for more.
    """
    encoding = (
        _evident_encoding(data)
        or _legacy_encoding(declared)
        or detect_encoding(data, limits.ARTICLE_BYTES, from_html_meta=is_page)
    )
    return data.decode(encoding or "utf-8", errors="replace")


def in_charset_of(content_type: str, data: bytes) -> bytes:
    """Give the body of an HTTP message in UTF-8, if its header names another charset.

    As evident UTF-8 wins over any declaration in the body, the header then does too.
    """
    encoding = _legacy_encoding(found[1]) if (found := _CHARSET.search(content_type)) else None
    if not encoding or _evident_encoding(data):
        return data
    return data.decode(encoding, errors="replace").encode()


def _evident_encoding(data: bytes) -> str | None:
    """Name the form of Unicode that the bytes show, even if a few characters are cut in half."""
    if (by_first_bytes := json.detect_encoding(data)) != "utf-8":
        return by_first_bytes
    if data.isascii():
        return None
    text = data.decode(errors="ignore")
    valid_bytes = len(text.encode())
    return "utf-8" if valid_bytes - len(text) > 4 * (len(data) - valid_bytes) else None


def _legacy_encoding(label: str | None) -> str | None:
    """Give a label's codec. Servers claim Unicode or ASCII for anything, so those give None."""
    with suppress(LookupError):
        own = codecs.lookup(label or "utf-8").name
        if own == "ascii" or own.startswith("utf"):
            return None
        if _IS_A_CHARSET(own):
            return map_encoding_to_html5(own, fallback_utf8=False) or own
    return map_encoding_to_html5(label or "", fallback_utf8=False)


def decode_json(data: bytes, most_bytes: int = limits.ARTICLE_BYTES) -> object:
    """Give the value of JSON in UTF-8, 16 or 32. Raises InvalidArticleError if there is none."""
    if len(data) > most_bytes:
        raise too_large(most_bytes)
    if len(data) > LEAST_COSTLY_BYTES:
        Cost("json").add(data, len(data))
    try:
        value = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        value = _decode_leniently(data)
    _check_nesting(value)
    return value


def _decode_leniently(data: bytes) -> object:
    """Use the standard library, which is slower, but takes half an emoji and places an error."""
    try:
        return json.loads(data, strict=False)
    except UnicodeError as error:
        raise InvalidArticleError("encoding", f"not Unicode; save it as UTF-8: {error}") from error
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in error.doc.strip() else ""
        detail = f"not JSON at {line}column {error.colno}: {error.msg}"
        raise InvalidArticleError("syntax", detail) from error
    except ValueError as error:
        raise InvalidArticleError("too-large", "a number has thousands of digits") from error
    except RecursionError as error:
        raise _too_deep() from error


def too_large(most_bytes: int) -> InvalidArticleError:
    return InvalidArticleError("too-large", f"over the limit of {most_bytes // limits.MEGABYTE} MB")


def _check_nesting(value: object) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> InvalidArticleError:
    return InvalidArticleError("too-deep", f"JSON is nested over {limits.JSON_DEPTH} deep")
