"""Turns the records of a poll into fingerprinted articles, a part at a time.

With a backlog, a helper fingerprints the later parts while the earlier ones are judged. All of a
poll is still done before the next begins, so offsets are committed as without the helper.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from streamdedup.core.engine import Engine
from streamdedup.core.outcome import ticket_for
from streamdedup.inputs.batching import FingerprintedBatch, ReadBatch, fingerprinted
from streamdedup.inputs.fields import Mapper, columns
from streamdedup.inputs.items import Item, Refusal, at_most_a_request, decode_payload, items_in_json
from streamdedup.inputs.read_ahead import ReadAhead
from streamdedup.model import limits
from streamdedup.model.article import Article, Position
from streamdedup.model.deliveries import sent_at
from streamdedup.model.errors import InvalidArticleError
from streamdedup.monitoring.metrics import Metrics
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.worker.client_patches import UnreadBatch
from streamdedup.worker.health import Health
from streamdedup.worker.messages import ID_IS_POSITION, ConsumerRecord, place_of

# Nothing can be judged until the first part is ready, so that is small.
_FIRST_PART = 50
# With fewer records the worker is keeping up, and does the work itself.
_FEWEST_FOR_A_HELPER = 150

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

_LONGEST = limits.LABEL_CHARACTERS
_JSON_MEMBER = re.compile(
    rb'"([\w.@-]{1,40})"\s{0,9}:\s{0,9}("(?:[^"\\]|\\.){1,%d}+"|\d{1,40})' % _LONGEST
)
_XML_VALUE = re.compile(rb'[<\s]([\w-]{1,40})(?:="|>)([^"<>]{1,%d}+)["<]' % _LONGEST)
_MOST_VALUES = 20 * limits.REQUEST_ARTICLES
_NAMING_FIELDS = ("id", "url")


class Accepted(NamedTuple):
    record: ConsumerRecord
    item: Item
    article: Prepared


class Refused(NamedTuple):
    record: ConsumerRecord
    error: InvalidArticleError


@dataclass
class _PollSource:
    parts: list[ReadBatch]
    skipped: set[Path] = field(default_factory=set)

    def batches(self) -> list[ReadBatch]:
        return self.parts


class Intake:
    def __init__(
        self,
        engine: Engine,
        mapper: Mapper,
        ahead: ReadAhead | None,
        metrics: Metrics,
        health: Health,
    ) -> None:
        self.mapper = mapper
        self._engine, self._ahead, self._metrics, self._health = engine, ahead, metrics, health

    def try_to_read(self, records: list[ConsumerRecord]) -> None:
        """Read and fingerprint the records in this process, only to see whether it survives."""
        fingerprinted(self._prepare, [i for r in records for i in items_in_record(r, self.mapper)])

    def prepared(
        self, records: list[ConsumerRecord], may_read_ahead: bool = True
    ) -> Iterator[tuple[list[Accepted], list[Refused]]]:
        """Give the articles in order. A record that holds several bad ones is refused once."""
        ahead = self._ahead if may_read_ahead and len(records) >= _FEWEST_FOR_A_HELPER else None
        with self._metrics.timing("decode"):
            read = [
                [(record, item) for record in part for item in items_in_record(record, self.mapper)]
                for part in (_in_parts(records) if ahead else [records])
            ]
        parts = [[item for _, item in part] for part in read]
        batches: Iterator[FingerprintedBatch]
        if ahead:
            recipes = self._engine.fingerprinter.recipes
            batches = ahead.fingerprinted(_PollSource(parts), recipes, with_texts=True)
        else:
            batches = map(partial(fingerprinted, self._prepare), parts)
        for origins in read:
            with self._metrics.timing("fingerprint"):
                batch = next(batches)
            accepted, refused = [], dict[str, Refused]()
            for (record, _), entry in zip(origins, batch, strict=True):
                if isinstance(entry, Refusal):
                    refused.setdefault(place_of(record), Refused(record, entry.error))
                else:
                    entry[1].ticket = ticket_for(entry[0].place)
                    entry[1].sent = sent_at(entry[0].place)
                    accepted.append(Accepted(record, *entry))
            yield accepted, list(refused.values())
        next(batches, None)  # Otherwise the next poll would get the helper's closing message.

    def _prepare(self, articles: list[Article]) -> Iterator[Prepared | InvalidArticleError]:
        for result in self._engine.prepare(articles):
            self._health.beat()
            yield result


def _in_parts(records: list[ConsumerRecord]) -> Iterator[list[ConsumerRecord]]:
    """Cut the records into parts, each twice as large as the one before."""
    size = _FIRST_PART
    # A small remainder goes along with the last part, as each costs round trips to the store.
    while len(records) > 2 * size:
        yield records[:size]
        records, size = records[size:], 2 * size
    yield records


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
