"""The store that is gone at exit.

No other process reads it, so changes can wait in memory and go to SQLite in bulk.
"""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from streamdedup.settings import Settings
from streamdedup.store.base import Changes, RecordId, T
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header
from streamdedup.store.sqlite import SqliteStore

K = TypeVar("K")

# About 50 MB of ordinary articles.
RECORDS_IN_MEMORY = 10_000


class TemporaryStore:
    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        start = time.time() - time.monotonic()  # so that setting the system's clock changes nothing
        self._database = SqliteStore(
            settings, new_header, clock or (lambda: start + time.monotonic())
        )
        self._has_spilled = False
        self._waiting = Changes(tick=0)
        self.header = self._database.header
        self.troubles = self._database.troubles

    def now(self) -> int:
        return self._database.now()

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        # Before deciding, so that a full disk fails the update with none of it written.
        if len(self._waiting.records) >= RECORDS_IN_MEMORY:
            self._spill()
        now = self.now()
        changes, result = decide(Times(now, self._waiting.tick, trusted=now))
        if changes is not None:
            self._waiting.extend(changes)
            self.header = changes.header or self.header
        return result

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        return self._read(keys, self._waiting.postings, self._database.postings)

    def records(self, record_ids: Collection[RecordId]) -> dict[RecordId, bytes]:
        return self._read(record_ids, self._waiting.records, self._database.records)

    def copies(self, story: RecordId, after: RecordId, limit: int) -> list[RecordId]:
        self._spill()
        return self._database.copies(story, after, limit)

    def all_records(self) -> Iterator[tuple[RecordId, bytes]]:
        self._spill()
        return self._database.all_records()

    def size_bytes(self) -> int:
        self._spill()
        return self._database.size_bytes()

    def check_writable(self) -> None:
        self._database.check_writable()

    def close(self) -> None:
        self._database.close()

    def _read(
        self,
        wanted: Collection[K],
        waiting: dict[K, bytes],
        read_spilled: Callable[[Collection[K]], dict[K, bytes]],
    ) -> dict[K, bytes]:
        recent = waiting.keys() & wanted
        found = read_spilled(set(wanted) - recent) if self._has_spilled else {}
        found.update({key: value for key in recent if (value := waiting[key])})
        return found

    def _spill(self) -> None:
        if self._waiting.records:
            self._database.update(lambda _: (self._waiting, None))
            self._waiting, self._has_spilled = Changes(self._waiting.tick), True
