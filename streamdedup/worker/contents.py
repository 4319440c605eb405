"""What a Kafka record holds: articles in JSON, XML or a registry's formats, or a deletion."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple
from uuid import UUID

from streamdedup.inputs.decoding import too_large
from streamdedup.inputs.fields import Mapper, columns
from streamdedup.inputs.items import Item, Refusal, at_most_a_request, decode_payload, items_in_json
from streamdedup.model import limits
from streamdedup.model.article import Position
from streamdedup.model.errors import InvalidArticleError
from streamdedup.worker.client_patches import UnreadBatch
from streamdedup.worker.messages import ID_IS_POSITION, ConsumerRecord, place_of

if TYPE_CHECKING:
    from streamdedup.worker.registry import Registry

_IS_JSON = re.compile(rb"\s*+[{\[][^\0]*+", re.S).fullmatch
# JSON in UTF-16 or 32 can start with a zero, as a schema's id does.
_WIDE_JSON = re.compile(rb"(?:\0|\0\0\0)[{\[\s]\0").match
# These start an Avro container file, and Avro's encoding of a single object.
_AVRO_OF_ITS_OWN = (b"Obj\x01", b"\xc3\x01")
# Kafka Connect's string converter writes a key in this way.
_STRUCT_KEY = re.compile(rb"Struct\{(\w+)=([^,]*)\}").fullmatch

_LONGEST = limits.LABEL_CHARACTERS
_JSON_MEMBER = re.compile(
    rb'"([\w.@-]{1,40})"\s{0,9}:\s{0,9}("(?:[^"\\]|\\.){1,%d}+"|\d{1,40})' % _LONGEST
)
_XML_VALUE = re.compile(rb'[<\s]([\w-]{1,40})(?:="|>)([^"<>]{1,%d}+)["<]' % _LONGEST)
_MOST_VALUES = 20 * limits.REQUEST_ARTICLES
_NAMING_FIELDS = ("id", "url")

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


def items_in_record(
    record: ConsumerRecord, mapper: Mapper, registry: "Registry | None" = None
) -> list[Item | Refusal]:
    place = place_of(record)
    if is_tombstone(record):
        return [_deletion_by(record, mapper, registry)]
    if isinstance(record.value, UnreadBatch):
        return [Refusal(place, record.value.error)]

    def decode(*_: object) -> object:
        return _decoded(record, "value", registry)

    try:
        items = at_most_a_request(items_in_json(record.value, place, mapper, decode=decode))
    except InvalidArticleError as error:
        return [Refusal(place, error)]
    match items:
        case [Refusal(error=InvalidArticleError(cause="shape", field="id"))]:
            return [_deletion_by(record, mapper, None)]  # It is a delete without its row.
    return [_with_position(item) for item in items] if ID_IS_POSITION in record.headers else items


def is_tombstone(record: ConsumerRecord) -> bool:
    """Kafka Connect writes a null inside its envelope if the null has a schema."""
    if not isinstance(value := record.value, bytes):
        return value is None
    return value.startswith(b'{"schema":') and value.endswith(b',"payload":null}')


def _decoded(record: ConsumerRecord, part: Part, registry: "Registry | None") -> object:
    data, with_schema = getattr(record, part), framed(record, part)
    if len(data) > limits.ARTICLE_BYTES:
        raise too_large(limits.ARTICLE_BYTES)
    if with_schema and registry:
        return registry.decode(with_schema)
    if with_schema and _IS_JSON(with_schema.data):
        return decode_payload(with_schema.data)
    if with_schema and not _WIDE_JSON(data):
        raise InvalidArticleError(
            "avro-or-protobuf", "this is Avro or Protobuf: give --schema-registry"
        )
    if data.startswith(_AVRO_OF_ITS_OWN):
        raise InvalidArticleError(
            "avro-or-protobuf", "this is Avro that names no schema of a registry"
        )
    return decode_payload(data)


def _deletion_by(
    record: ConsumerRecord, mapper: Mapper, registry: "Registry | None"
) -> Item | Refusal:
    """Only a key with named fields is read. A bare one may be anything, such as a source's name."""
    place, key = place_of(record), record.key
    with suppress(InvalidArticleError):
        if struct := _STRUCT_KEY(key or b""):
            row: object = {struct[1].decode(): struct[2].decode(errors="replace")}
        else:
            row = key and _decoded(record, "key", registry)
        return Item(place, mapper.article(change := {"op": "d", "before": row}, place), change)
    detail = "a tombstone or a delete, with no article's id in it or in a field of its key"
    return Refusal(place, InvalidArticleError("shape", detail))


def _with_position(item: Item | Refusal) -> Item | Refusal:
    if isinstance(item, Refusal):
        return item
    return item._replace(article=replace(item.article, id=Position(item.article.id)))


def names_in(record: ConsumerRecord, mapper: Mapper) -> set[str]:
    """Give the record's key, and the values of its fields that may be ids or addresses."""
    data, values = record.value or b"", []
    for name, value in islice(map(re.Match.groups, _JSON_MEMBER.finditer(data)), _MOST_VALUES):
        with suppress(ValueError):
            values.append((name.decode(), str(json.loads(value))))
    if not values:
        found = islice(map(re.Match.groups, _XML_VALUE.finditer(data)), _MOST_VALUES)
        values = [(name.decode(), value.decode(errors="replace")) for name, value in found]
    known = columns(tuple({name for name, _ in values}))
    wanted = {name for field in _NAMING_FIELDS for name in known.get(field, ())}
    wanted.update(mapper.paths.get(field, "").rpartition(".")[2] for field in _NAMING_FIELDS)
    key = (record.key or b"")[:_LONGEST].decode(errors="replace")
    return {key, *(value.strip() for name, value in values if name in wanted)} - {""}
