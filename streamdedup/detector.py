"""The one detector behind every command."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Self, TypeVar

from streamdedup.article import Article, Position
from streamdedup.batch import Batch, Outcome
from streamdedup.events import Event
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.base import Changes, Ref
from streamdedup.store.browse import read_records
from streamdedup.store.clock import Clock, Times
from streamdedup.store.records import encode_record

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
        # Past the last ref that any writer can have reached, so that no new ref meets a stored one.
        times = Times(now := self.store.now(), last=_FAR_FUTURE, trusted=now)
        return Batch(self.store, self.settings, articles, times).process()[1]

    def void_tickets(self, refs: list[Ref]) -> None:
        """Note that these articles were handed on, so that no later delivery of them is."""

        def decide(times: Times) -> tuple[Changes, None]:
            changes = Changes(times.next_tick)
            for record in read_records(self.store, refs):
                record.ticket = b""
                changes.records[record.ref] = encode_record(record)
            return changes, None

        if refs:
            self.store.update(decide)

    def close(self) -> None:
        self.store.close()


class Detector:
    """Tells new stories from duplicates. Threads may share one; processes may share a store.

    Raises SettingsError for settings that the store refuses, InvalidArticleError for an article
    past the limits, and ServiceError when the store fails. A failed call is safe to repeat.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._engine = Engine(settings or Settings())
        self._lock = threading.Lock()
        self._processed = 0

    def process(self, article: Article) -> Event:
        """Judge an article and record it."""
        return self.process_batch([article])[0]

    def process_batch(self, articles: Iterable[Article]) -> list[Event]:
        """The events that `process` would give one by one, only faster.

        If one article is refused, none is recorded.
        """
        with self._lock:
            prepared = self._prepare(articles)
            events = [outcome.event for outcome in self._engine.process_all(prepared)]
            self._processed += len(events)
            return events

    def check(self, article: Article) -> Event:
        """The event that `process` would give, with nothing recorded."""
        with self._lock:
            return self._engine.check(self._prepare([article]))[0].event

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _prepare(self, articles: Iterable[Article]) -> list[Prepared]:
        return self._engine.fingerprinter.prepare_all(
            article if article.id or article.url else replace(article, id=Position(f"article:{n}"))
            for n, article in enumerate(articles, self._processed + 1)
        )


def batches_of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
