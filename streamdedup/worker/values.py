"""From a Kafka record's value to the articles in it."""

import re
from dataclasses import replace

from streamdedup.article import Position
from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Item, Refusal, at_most_a_request, decode_payload, items_in_json
from streamdedup.worker.client_patches.zipped_batches import UnreadBatch
from streamdedup.worker.messages import ID_IS_POSITION, ConsumerRecord, place_of

# Schema Registry's serialisers write a zero and four bytes of schema id before the data. JSON in
# UTF-16 or 32 can start with a zero too, but has more of them further on.
_PREFIX_BYTES = 5
_JSON_BEHIND_PREFIX = re.compile(rb"\0.{4}\s*+[{\[][^\0]*+", re.S).fullmatch
_WIDE_JSON = re.compile(rb"(?:\0|\0\0\0)[{\[\s]\0").match
# That prefix, an Avro container file, and Avro's encoding of a single object.
_BINARY = re.compile(rb"\0.{5}|Obj\x01|\xc3\x01", re.S).match

_NOT_JSON = InvalidArticleError(
    "avro-or-protobuf",
    "this is Avro or Protobuf, and only JSON and XML are read: convert the topic first",
)


def items_in_record(record: ConsumerRecord, mapper: Mapper) -> list[Item | Refusal]:
    items = items_in_value(record.value, place_of(record), mapper)
    return [_with_position(item) for item in items] if ID_IS_POSITION in record.headers else items


def _with_position(item: Item | Refusal) -> Item | Refusal:
    if isinstance(item, Refusal):
        return item
    return item._replace(article=replace(item.article, id=Position(item.article.id)))


def items_in_value(value: bytes | None, place: str, mapper: Mapper) -> list[Item | Refusal]:
    if value is None:
        return [Refusal(place, InvalidArticleError("shape", "a tombstone, with no value"))]
    if isinstance(value, UnreadBatch):
        return [Refusal(place, value.error)]
    if _JSON_BEHIND_PREFIX(value):
        value = value[_PREFIX_BYTES:]
    elif _BINARY(value) and not _WIDE_JSON(value):
        return [Refusal(place, _NOT_JSON)]
    try:
        return at_most_a_request(items_in_json(value, place, mapper, decode=decode_payload))
    except InvalidArticleError as error:
        return [Refusal(place, error)]
