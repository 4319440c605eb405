"""The store that is gone at exit.

No other process reads it, so changes can wait in memory and go to SQLite in bulk. If a whole window
fits in memory, they expire there, and SQLite is never needed.
"""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from streamdedup.model.settings import Settings
from streamdedup.store.base import Changes, T
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header
from streamdedup.store.names import Name, RecordId
from streamdedup.store.sqlite import SqliteStore
from streamdedup.store.waiting import Waiting

K = TypeVar("K")

# With their stories and postings, this many ordinary articles take about 250 MB.
ARTICLES_IN_MEMORY = 50_000
# Once SQLite is needed, fewer wait, as everything pauses while they are written.
ARTICLES_PER_SPILL = 10_000


class TemporaryStore:
    """Implements `Store`. Reads see the waiting changes first, and then what has gone to SQLite."""

    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        # The clock is monotonic, so that setting the system's clock changes nothing.
        start = time.time() - time.monotonic()
        self._database = SqliteStore(
            settings, new_header, clock or (lambda: start + time.monotonic())
        )
        self._has_spilled = False
        self._waiting = Waiting(tick=0)
        self.header = self._database.header
        self.troubles = self._database.troubles

    def now(self) -> int:
        return self._database.now()

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        now = self.now()
        # After a spill, to drop a value from memory would uncover an older one in SQLite.
        if not self._has_spilled:
            self._waiting.drop_before(now - self.header.window_ticks)
        # This comes before deciding, so that a full disk fails the update with none of it written.
        if self._waiting.articles >= (
            ARTICLES_PER_SPILL if self._has_spilled else ARTICLES_IN_MEMORY
        ):
            self._spill()
        changes, result = decide(Times(now, self._waiting.changes.tick, trusted=now))
        if changes is not None:
            self._waiting.add(changes)
            self.header = changes.header or self.header
        return result

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        return self._read(keys, self._waiting.changes.postings, self._database.postings)

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        return self._read(names, self._waiting.changes.records, self._database.records)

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
        if (changes := self._waiting.changes).records:
            self._database.update(lambda _: (changes, None))
            self._waiting, self._has_spilled = Waiting(changes.tick), True
