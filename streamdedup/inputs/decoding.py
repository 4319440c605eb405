"""Bytes to text, and text to JSON."""

import json

import msgspec
from resiliparse.parse.encoding import bytes_to_str, detect_encoding

from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError


def decode_text(data: bytes, is_page: bool = False, declared: str | None = None) -> str:
    """Give the text of a table, a page or a plain file.

    Files are often saved again as UTF-8 under their old declaration, so the bytes count for more.
    """
    if not data.isascii() and data.decode(errors="ignore").encode() == data:
        declared = "utf-8"
    encoding = declared or detect_encoding(data, limits.ARTICLE_BYTES, from_html_meta=is_page)
    return bytes_to_str(data, encoding or "utf-8", errors="replace", fallback_encodings=())


def decode_json(data: bytes, most_bytes: int = limits.ARTICLE_BYTES) -> object:
    """Give the value of JSON in UTF-8, 16 or 32. Raises InvalidArticleError if there is none."""
    if len(data) > most_bytes:
        raise too_large(most_bytes)
    most = limits.JSON_CONTAINERS + len(data) // limits.JSON_BYTES_PER_CONTAINER
    if len(data) > most and data.count(b"{") + data.count(b"[") > most:
        raise InvalidArticleError("too-large", f"JSON has over {most:,} objects and arrays")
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
