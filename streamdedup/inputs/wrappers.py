"""Undoes what pipelines do to a record on its way, so that the rest sees plain nested objects.

They write it into a string, as JSON, XML or base64. They tag each value with its type. Or they
report a change to a database's row, and not the row.
"""

import re
from base64 import b64decode
from contextlib import suppress
from itertools import islice
from typing import Any

from streamdedup.inputs.decoding import decode_json
from streamdedup.inputs.formats import starts_as_news_xml
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

# A row that was deleted gets a member with this name.
DELETED_MARK = "$deleted"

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

# With any of these an object reports an event, and its `source` is the system that did so.
_OF_AN_EVENT = {"op", "operationType", "specversion", "detail-type", "eventSource"}
_OPERATIONS = {"op", "operation", "operationType", "eventName", "type"}
_FLAGS_IN_A_ROW = {"__deleted", "__op"}
_TELLING_NAMES = _OF_AN_EVENT | _OPERATIONS | _FLAGS_IN_A_ROW
_SAYS_DELETED = re.compile("d|delete|remove", re.I).fullmatch
_OLD_ROWS = ("before", "old_record", "OldImage", "old", "documentKey", "Keys", "data")


def unwrapped(value: Any, name: str = "", depth: int = 0) -> Any:
    """Give the value in plain form. Whatever is plain already is given back, and not copied."""
    kind = type(value)
    if depth > limits.JSON_DEPTH:
        return value
    if kind is str:
        inner = _written_in(value, name) if value[:1] in _FIRST_CHARACTERS else None
        return value if inner is None else unwrapped(inner, name, depth + 1)
    if kind is list:
        items = [unwrapped(each, name, depth + 1) for each in value]
        return value if items == value else items
    if kind is not dict:
        return value
    if len(value) == 1 and _IS_A_TYPE(tag := next(iter(value))):
        return None if tag == "NULL" else unwrapped(value[tag], name, depth + 1)
    members = {key: unwrapped(each, key, depth + 1) for key, each in value.items()}
    if not _TELLING_NAMES.isdisjoint(members):
        members = _as_its_row(members)
    return value if members == value else members


def deletion_of(key: object) -> dict[str, object]:
    """Give the change that a tombstone stands for, in the form that Debezium gives a delete."""
    if isinstance(key, dict) and "payload" in key:
        return {"payload": deletion_of(key["payload"])}
    return {"op": "d", "before": key}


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


def _as_its_row(event: dict[str, Any]) -> dict[str, Any]:
    """Leave out an event's own source, and put a deleted row where a new one would stand."""
    if event.get("__deleted") in ("true", True) or event.get("__op") == "d":
        return event | {DELETED_MARK: "true"}
    parts = [each for each in event.values() if type(each) is dict]
    if parts and not _OF_AN_EVENT.isdisjoint(event):
        event = {name: value for name, value in event.items() if name != "source"}
    if any(type(op := event.get(name)) is str and _SAYS_DELETED(op) for name in _OPERATIONS):
        rows = (part.get(name) for name in _OLD_ROWS for part in (event, *parts))
        if row := next((each for each in rows if type(each) is dict), None):
            return event | {"after": row | {DELETED_MARK: "true"}}
    return event
