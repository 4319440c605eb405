"""Turns the records of a poll into fingerprinted articles, a part at a time.

With a backlog, another process fingerprints the later parts while the earlier ones are judged. All
of a poll is still done before the next begins, so offsets are committed as without that process.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from streamdedup.article import Article
from streamdedup.engine.engine import Engine
from streamdedup.engine.features.tickets import ticket_for
from streamdedup.engine.parallel import FingerprintPool
from streamdedup.engine.read_items import FingerprintedBatch, fingerprinted
from streamdedup.errors import InvalidArticleError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Item, Refusal
from streamdedup.monitoring.metrics import Metrics
from streamdedup.worker.health import Health
from streamdedup.worker.messages import ConsumerRecord, place_of
from streamdedup.worker.values import items_in_record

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


class Intake:
    """Reads and fingerprints records for a worker, with the help of `pool` if there is one."""

    def __init__(
        self,
        engine: Engine,
        mapper: Mapper,
        pool: FingerprintPool | None,
        metrics: Metrics,
        health: Health,
    ) -> None:
        self.mapper = mapper
        self._engine, self._pool, self._metrics, self._health = engine, pool, metrics, health

    def try_to_read(self, records: list[ConsumerRecord]) -> None:
        """Read and fingerprint the records in this process, only to see whether it survives."""
        fingerprinted(self._prepare, [i for r in records for i in items_in_record(r, self.mapper)])

    def prepared(
        self, records: list[ConsumerRecord]
    ) -> Iterator[tuple[list[Accepted], list[Refused]]]:
        """Give the articles in order. A record that holds several bad ones is refused once."""
        pool = self._pool if len(records) >= _FEWEST_FOR_A_HELPER else None
        parts = _in_parts(records) if pool else [records]
        for origins, result in [self._start(part, pool) for part in parts]:
            with self._metrics.timing("fingerprint"):
                batch = result()
            accepted, refused = [], dict[str, Refused]()
            for record, entry in zip(origins, batch, strict=True):
                if isinstance(entry, Refusal):
                    refused.setdefault(place_of(record), Refused(record, entry.error))
                else:
                    entry[1].ticket = ticket_for(entry[0].place)
                    accepted.append(Accepted(record, *entry))
            yield accepted, list(refused.values())

    def _start(
        self, records: list[ConsumerRecord], pool: FingerprintPool | None
    ) -> tuple[list[ConsumerRecord], Callable[[], FingerprintedBatch]]:
        """Read records. Gives each item's record, and a function that gives the fingerprints."""
        with self._metrics.timing("decode"):
            read = [(r, item) for r in records for item in items_in_record(r, self.mapper)]
        origins, items = [record for record, _ in read], [item for _, item in read]
        if pool:
            return origins, pool.start(self._engine.fingerprinter.recipes, items)
        return origins, partial(fingerprinted, self._prepare, items)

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
