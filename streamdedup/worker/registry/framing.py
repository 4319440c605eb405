"""Finds the schema that a record names, in its first bytes or in a header."""

import re
from typing import Literal, NamedTuple
from uuid import UUID

from streamdedup.worker.messages import ConsumerRecord

Part = Literal["key", "value"]

# A zero comes before an id, and a one before a GUID.
_SCHEMA_ID = re.compile(rb"\x00([\x00-\x7f]...)|\x01(.{16})", re.S).match


class Framed(NamedTuple):
    route: str  # The registry has the schema under this path.
    data: bytes  # In Protobuf, this starts with the indexes of the message's type.


def framed(record: ConsumerRecord, part: Part) -> Framed | None:
    """Give a record's key or value without its schema's id, or None if it names no schema."""
    data = getattr(record, part)
    if not isinstance(data, bytes):
        return None
    header = dict(record.headers).get(f"__{part}_schema_id") or b""
    whole = header + data if _SCHEMA_ID(header) else data
    if not (found := _SCHEMA_ID(whole)):
        return None
    name = f"ids/{int.from_bytes(found[1])}" if found[1] else f"guids/{UUID(bytes=found[2])}"
    return Framed(f"schemas/{name}", whole[found.end() :])
