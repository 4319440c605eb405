"""Getting text out of a record's values, however they are wrapped."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

# Where an object keeps its text, as a ninjs body, WordPress's content and MongoDB's types do.
_INNER_NAMES = (
    *("value", "text", "name", "rendered", "title", "main", "content", "href"),
    *("#text", "$t", "$oid", "$date", "$numberLong"),
)
# A body that lists its parts under such a name is all of them together, with their headings.
_LISTS_OF_PARTS = ("sections", "paragraphs", "blocks", "children")
_HEADINGS = ("summary", "lead", "headline", "heading", "title")
# Where an author's object keeps a name or a credit. Its biography and its address are no credit.
_INNER_BYLINES = (
    *("value", "text", "name", "rendered", "title"),
    *("by", "byline", "original", "organization", "#text", "$t"),
)
# A part with such a role stands beside a text, and must not be taken for it.
is_side_role = re.compile("credit|copyright|rights|byline|usage", re.I).search
_SEPARATORS = re.compile(r"[\s_-]+")
_UNSEEN = re.compile(
    r"<(figure|figcaption|script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>|\s+", re.S | re.I
)


def plain_name(name: str) -> str:
    return _SEPARATORS.sub("", name).lower()


def last_name_in(path: str) -> str:
    return plain_name(path.rpartition(".")[2])


def as_text(value: object, joins_parts: bool) -> str | None:
    """Give the text in a value. Of a list it gives the first part, or all if `joins_parts`."""
    if isinstance(value, str):
        return value
    if type(value) is int or (isinstance(value, float) and math.isfinite(value)):
        return str(value).removesuffix(".0")
    if isinstance(value, dict):
        if joins_parts and any(type(value.get(name)) is list for name in _LISTS_OF_PARTS):
            return _text_in_parts(value)
        inner = (as_text(value[name], joins_parts) for name in _INNER_NAMES if name in value)
        return next(filter(None, inner), None)
    if isinstance(value, list) and value:
        if forms := [part for part in value if isinstance(part, dict) and _is_one_form(part)]:
            texts = [form for form in forms if not is_side_role(str(form.get("role")))]
            main_first = sorted(texts, key=lambda form: form.get("role") != "main")
            return as_text(main_first[0], joins_parts) if texts else None
        parts = filter(None, (as_text(part, joins_parts) for part in value))
        return ("\n".join(parts) or None) if joins_parts else next(parts, None)
    return None


def _text_in_parts(body: dict[str, object]) -> str | None:
    """Give a body's parts with their headings or, if it is longer, the text that it has itself."""
    names = {*_INNER_NAMES, *_HEADINGS, *_LISTS_OF_PARTS} & body.keys()
    texts = {name: as_text(body[name], joins_parts=True) for name in names}
    own = next(filter(None, map(texts.get, _INNER_NAMES)), "")
    parts = "\n".join(filter(None, map(texts.get, (*_HEADINGS, *_LISTS_OF_PARTS))))
    return max(own, parts, key=len) or None


def names_in(value: object) -> Iterator[str]:
    """Give each line of a byline, which may be a string, a person's object or a list of those."""
    if isinstance(value, str):
        yield from filter(None, map(str.strip, value.splitlines()))
    elif isinstance(value, dict):
        yield from names_in([value[name] for name in _INNER_BYLINES if name in value])
    elif isinstance(value, list):
        for part in value:
            yield from names_in(part)


def visible_length(text: str) -> int:
    """Give roughly how many characters a reader would see, leaving captions aside."""
    return len(_UNSEEN.sub("", text[: limits.MEGABYTE]))


def follow(record: object, path: str) -> object:
    """Give the value at a dotted path, in any letter case. A number picks from a list."""
    if isinstance(record, list):
        record = {str(at): item for at, item in enumerate(record[: limits.RECORD_FIELDS])}
    if not isinstance(record, dict):
        return None
    children = {plain_name(name): child for name, child in record.items()}
    if plain_name(path) in children:
        return record.get(path, children[plain_name(path)])
    step, _, rest = path.partition(".")
    return follow(children.get(plain_name(step)), rest) if rest else None


def paths_in(record: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from paths_in(value, f"{prefix}{name[:40]}.")
        else:
            yield prefix + name[:40], value


def as_json_value(value: Any, depth: int = 0) -> object:
    """Give a value of pandas, NumPy or Arrow as JSON has it. Missing values become None."""
    if value is None or isinstance(value, str | bool | int):
        return value
    if depth > limits.JSON_DEPTH:
        raise InvalidArticleError("too-deep", f"a record is nested over {limits.JSON_DEPTH} deep")
    if isinstance(value, Mapping) or hasattr(value, "to_dict"):
        return {str(name): as_json_value(inner, depth + 1) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_value(inner, depth + 1) for inner in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if (written := str(value)) in ("NaT", "<NA>"):
        return None
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    is_numeric = hasattr(value, "dtype") and value.dtype.kind != "M"  # M is for datetime64
    return as_json_value(value.tolist(), depth + 1) if is_numeric else written


def json_type(value: object) -> str:
    names = {dict: "an object", list: "an array", str: "a string", bool: "true or false"}
    return "null" if value is None else names.get(type(value), "a number")


def _is_one_form(part: dict[str, object]) -> bool:
    """Tell whether a list's element is a form of the whole text, as in ninjs, and not a part."""
    return any(name.lower() in ("role", "contenttype") for name in part)
