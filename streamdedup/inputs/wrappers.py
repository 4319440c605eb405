"""Undoes what pipelines do to a record on its way, so that the rest sees plain nested objects.

They write it into a string, as JSON, XML or base64, or they tag each value with its type. Or they
report a change to a database's row, and not the row itself.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import is_
from typing import Any

from streamdedup.inputs.decoding import decode_json
from streamdedup.inputs.formats import starts_as_news_xml
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

_STARTS_AS_JSON = re.compile(r'\s{0,9}(?:\[\s*)?\{\s*"|"\{\\"').match
# This is how JSON that starts in those ways, and XML with a declaration, start in base64.
_STARTS_AS_BASE64 = re.compile(r"(?:ey[JA]|ew[o0]|W3s|Wwo|PD94)[\w+/-]{12}", re.A).match
_FIRST_CHARACTERS = frozenset('{[" \r\neWP<')
# Under other names, XML is the markup of a text.
_MAY_HOLD_XML = ("payload", "value", "data", "message", "xml")

# Avro's JSON, DynamoDB and Firestore write a value as an object with its type as the only name.
_IS_A_TYPE = re.compile(
    r"(?:string|int|long|float|double|bytes|array|map)(?:\.[a-z-]+)?|Value|(?:\w+\.)+[A-Z]\w*"
    r"|S|N|M|L|SS|NULL|(?:string|integer|timestamp|map)Value"
).fullmatch

# Beside a headline, these are an article's own texts, even if a scraper has filled one with JSON.
_HEADLINES = {"title", "Title", "headline", "Headline"}
_IS_A_TEXT = re.compile("title|headline|text|body|content|html|description|summary", re.I).search

Record = dict[str, Any]

_OPERATIONS = {"op", "iodebeziumop", "operation", "operationType", "eventName", "event", "type"}
_SAYS_DELETED = re.compile(r"\w*op=d|eventName=REMOVE|\w+=(?:\w+[._])?deleted?", re.I).fullmatch
_OLD_ROWS = ("before", "old_record", "OldImage", "old", "documentKey", "Keys", "entry", "data")
# Where a change is flattened, the row itself has one of these columns.
_FLAGS = {"__deleted", "__op", "_ab_cdc_deleted_at", "_sdc_deleted_at"}
_IS_SET = re.compile(r"true|d|\d{4}-.*", re.I).fullmatch
_TELLING_NAMES = {*_OPERATIONS, *_FLAGS, "metadata"}
_OF_A_MESSENGER = {"after", "operationType", "specversion", "detail-type", "sourcetype", "log"}
_DEPTH = 4


def unwrapped(value: Any, name: str = "", depth: int = 0) -> Any:
    """Give the value in plain form. Whatever is plain already is given back, and not copied."""
    kind = type(value)
    if depth > limits.JSON_DEPTH or kind not in (str, list, dict):
        return value
    if kind is str:
        inner = _written_in(value, name) if value[:1] in _FIRST_CHARACTERS else None
        return value if inner is None else unwrapped(inner, name, depth + 1)
    if kind is list:
        items = [unwrapped(each, name, depth + 1) for each in value]
        return value if all(map(is_, items, value)) else items
    if len(value) == 1 and _IS_A_TYPE(tag := next(iter(value))):
        return None if tag == "NULL" else unwrapped(value[tag], name, depth + 1)
    changed = {
        key: plain
        for key, each in value.items()
        if type(each) is not str or (each[:1] in _FIRST_CHARACTERS and _may_open(key, value))
        if (plain := unwrapped(each, key, depth + 1)) is not each
    }
    return value | changed if changed else value


def _may_open(name: str, record: dict[str, object]) -> bool:
    return _HEADLINES.isdisjoint(record) or not _IS_A_TEXT(name)


def _written_in(text: str, name: str) -> object:
    """Give the records that a string holds, or None if it is just a text."""
    with suppress(ValueError, InvalidArticleError):
        if _STARTS_AS_BASE64(text):
            text = b64decode(text + "==", altchars=b"-_").decode()
        if _STARTS_AS_JSON(text):
            return decode_json(text.encode(errors="surrogatepass"))
        if name.lower() in _MAY_HOLD_XML and starts_as_news_xml(text):
            from streamdedup.inputs.feeds import records_in_xml

            records = list(islice(records_in_xml(text.encode()), limits.REQUEST_ARTICLES + 1))
            if all(isinstance(each, dict) for each in records):
                return records[0] if len(records) == 1 else records
    return None


def has_a_messenger_as_source(envelope: Record) -> bool:
    """Tell whether its `source` is a connector, a service or a log, and so no outlet."""
    return not _OF_A_MESSENGER.isdisjoint(envelope)


def deleted_row_in(record: Record) -> Record | None:
    """Give what is left of a row that a record says was deleted. That may be nothing."""
    for part in _objects_in(record):
        if _TELLING_NAMES.isdisjoint(part):
            continue
        if any(_IS_SET(str(part[name])) for name in _FLAGS.intersection(part)):
            return part
        if _says_deleted(part) or _says_deleted(part.get("metadata")):
            rows = (inner.get(name) for name in _OLD_ROWS for inner in _objects_in(part))
            return next((row for row in rows if type(row) is dict), {})
    return None


def _says_deleted(part: object) -> bool:
    if not isinstance(part, dict):
        return False
    said = (name for name in _OPERATIONS.intersection(part) if type(part[name]) is str)
    return any(_SAYS_DELETED(f"{name}={part[name][:50]}") for name in said)


def _objects_in(record: Record, depth: int = 1) -> Iterator[Record]:
    yield record
    for value in record.values() if depth < _DEPTH else ():
        if type(value) is dict:
            yield from _objects_in(value, depth + 1)
