"""Turns the records of a poll into fingerprinted articles, a part at a time.

With a backlog, a helper fingerprints the later parts while the earlier ones are judged. All of a
poll is still done before the next begins, so offsets are committed as without the helper.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from streamdedup.core.engine import Engine
from streamdedup.core.outcome import ticket_for
from streamdedup.inputs.batching import FingerprintedBatch, ReadBatch, fingerprinted
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Item, Refusal
from streamdedup.inputs.read_ahead import ReadAhead
from streamdedup.model.article import Article
from streamdedup.model.deliveries import sent_at
from streamdedup.model.errors import InvalidArticleError
from streamdedup.monitoring.metrics import Metrics
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.worker.contents import items_in_record
from streamdedup.worker.health import Outages
from streamdedup.worker.messages import ConsumerRecord, place_of

if TYPE_CHECKING:
    from streamdedup.worker.registry import Registry

# Nothing can be judged until the first part is ready, so that is small.
_FIRST_PART = 50
# With fewer records the worker is keeping up, and does the work itself.
_FEWEST_FOR_A_HELPER = 150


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


@dataclass
class Intake:
    engine: Engine
    mapper: Mapper
    registry: "Registry | None"
    ahead: ReadAhead | None
    metrics: Metrics
    outages: Outages

    def fetch_schemas(self, records: list[ConsumerRecord]) -> None:
        if self.registry:
            self.registry.fetch_for(records, self.outages)

    def try_to_read(self, records: list[ConsumerRecord]) -> None:
        """Read and fingerprint the records in this process, only to see whether it survives.

        It touches no server, so `fetch_schemas` must come first.
        """
        fingerprinted(self._prepare, [i for r in records for i in self._items_in(r)])

    def prepared(
        self, records: list[ConsumerRecord], may_read_ahead: bool = True
    ) -> Iterator[tuple[list[Accepted], list[Refused]]]:
        """Give the articles in order. A record that holds several bad ones is refused once."""
        self.fetch_schemas(records)
        ahead = self.ahead if may_read_ahead and len(records) >= _FEWEST_FOR_A_HELPER else None
        with self.metrics.timing("decode"):
            read = [
                [(record, item) for record in part for item in self._items_in(record)]
                for part in (_in_parts(records) if ahead else [records])
            ]
        parts = [[item for _, item in part] for part in read]
        batches: Iterator[FingerprintedBatch]
        if ahead:
            recipes = self.engine.fingerprinter.recipes
            batches = ahead.fingerprinted(_PollSource(parts), recipes, with_texts=True)
        else:
            batches = map(partial(fingerprinted, self._prepare), parts)
        for origins in read:
            with self.metrics.timing("fingerprint"):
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

    def _items_in(self, record: ConsumerRecord) -> list[Item | Refusal]:
        return items_in_record(record, self.mapper, self.registry)

    def _prepare(self, articles: list[Article]) -> Iterator[Prepared | InvalidArticleError]:
        for result in self.engine.prepare(articles):
            self.outages.health.beat()
            yield result


def _in_parts(records: list[ConsumerRecord]) -> Iterator[list[ConsumerRecord]]:
    """Cut the records into parts, each twice as large as the one before."""
    size = _FIRST_PART
    # A small remainder goes along with the last part, as each costs round trips to the store.
    while len(records) > 2 * size:
        yield records[:size]
        records, size = records[size:], 2 * size
    yield records
