"""Knows the records that report a change to a database's row, and not the row itself."""

import re
from collections.abc import Iterator
from typing import Any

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
