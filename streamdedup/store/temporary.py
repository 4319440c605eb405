"""The store that is gone at exit.

No other process reads it, so changes can wait in memory and go to SQLite in bulk.
"""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from streamdedup.settings import Settings
from streamdedup.store.base import Changes, T
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header
from streamdedup.store.names import ARTICLES, Name, RecordId, kind_of
from streamdedup.store.sqlite import SqliteStore

K = TypeVar("K")

# With their stories and postings, this many ordinary articles take about 50 MB.
ARTICLES_IN_MEMORY = 10_000


class TemporaryStore:
    """Implements `Store`. Reads see the waiting changes first, and then what has gone to SQLite."""

    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        # The clock is monotonic, so that setting the system's clock changes nothing.
        start = time.time() - time.monotonic()
        self._database = SqliteStore(
            settings, new_header, clock or (lambda: start + time.monotonic())
        )
        self._has_spilled = False
        self._waiting = Changes(tick=0)
        self._articles_waiting = 0
        self.header = self._database.header
        self.troubles = self._database.troubles

    def now(self) -> int:
        return self._database.now()

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        # This comes before deciding, so that a full disk fails the update with none of it written.
        if self._articles_waiting >= ARTICLES_IN_MEMORY:
            self._spill()
        now = self.now()
        changes, result = decide(Times(now, self._waiting.tick, trusted=now))
        if changes is not None:
            self._waiting.extend(changes)
            self._articles_waiting += list(map(kind_of, changes.records)).count(ARTICLES)
            self.header = changes.header or self.header
        return result

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        return self._read(keys, self._waiting.postings, self._database.postings)

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        return self._read(names, self._waiting.records, self._database.records)

    def all_names(self) -> Iterator[list[Name]]:
        self._spill()
        yield from self._database.all_names()

    def older_copies(self, story: RecordId) -> list[RecordId]:
        return []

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
        """Take each value from the waiting changes if it is there, and else from SQLite."""
        recent = waiting.keys() & wanted
        found = read_spilled(set(wanted) - recent) if self._has_spilled else {}
        found.update({key: value for key in recent if (value := waiting[key])})
        return found

    def _spill(self) -> None:
        """Write the waiting changes to SQLite."""
        if self._waiting.records:
            self._database.update(lambda _: (self._waiting, None))
            self._waiting, self._has_spilled = Changes(self._waiting.tick), True
            self._articles_waiting = 0
