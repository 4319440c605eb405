"""The one engine behind every command and the library."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from streamdedup.engine.batch import Batch, Outcome
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.index.records import encode_record
from streamdedup.index.stories import read_records
from streamdedup.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.base import Changes, RecordId
from streamdedup.store.clock import Clock, Times

T = TypeVar("T")

BATCH_SIZE = 500
_FAR_FUTURE = 2**48 - 2**32


class Engine:
    """Joins the pure stages to a store. For one thread at a time."""

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self.settings = settings
        self.fingerprinter = Fingerprinter(settings)
        self.store = open_store(settings, self.fingerprinter.shaping_settings(), clock)

    def process(self, articles: list[Prepared]) -> list[Outcome]:
        """Judge and record, as one step that no other process comes between."""
        if not articles:
            return []
        return self.store.update(
            lambda times: Batch(self.store, self.settings, articles, times).process()
        )

    def process_all(self, articles: Iterable[Prepared]) -> Iterator[Outcome]:
        """In batches, between which other processes get their turn."""
        for batch in batches_of(articles, BATCH_SIZE):
            yield from self.process(batch)

    def check(self, articles: list[Prepared]) -> list[Outcome]:
        """What `process` would give, with nothing written."""
        # Later than any writer can have reached, so that no new record id equals a stored one.
        times = Times(now := self.store.now(), last=_FAR_FUTURE, trusted=now)
        return Batch(self.store, self.settings, articles, times).process()[1]

    def void_tickets(self, record_ids: list[RecordId]) -> None:
        """Note that these articles were handed on, so that no later delivery of them is."""

        def decide(times: Times) -> tuple[Changes, None]:
            changes = Changes(times.next_tick)
            for record in read_records(self.store, record_ids):
                record.ticket = b""
                changes.records[record.record_id] = encode_record(record)
            return changes, None

        if record_ids:
            self.store.update(decide)

    def close(self) -> None:
        self.store.close()


def batches_of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
