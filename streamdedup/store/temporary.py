"""The store that is gone at exit.

No other process reads it, so changes can wait in memory and go to SQLite in bulk. If a whole window
fits in memory, they expire there, and SQLite is never needed.
"""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TypeVar

from streamdedup.model.batches import batches_of
from streamdedup.model.settings import Settings
from streamdedup.store.base import NAMES_PER_STEP, POSTING_BYTES, Changes, T
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header
from streamdedup.store.names import ARTICLES, Name, kind_of, record_id_at
from streamdedup.store.sqlite import SqliteStore

K = TypeVar("K")

# With their stories and postings, this many ordinary articles take about 250 MB.
ARTICLES_IN_MEMORY = 50_000
# Once SQLite is needed, fewer wait, as everything pauses while they are written.
ARTICLES_PER_SPILL = 10_000


class _Write(NamedTuple):
    tick: int
    keys: list[int]
    names: list[Name]
    articles: int


class Waiting:
    """Gathers updates into a single `changes`, and counts the `articles` that they wrote."""

    def __init__(self, tick: int) -> None:
        self.changes = Changes(tick)
        self.articles = 0
        self._writes: deque[_Write] = deque()
        self._written_at: dict[Name, int] = {}

    def add(self, changes: Changes) -> None:
        self.changes.extend(changes)
        names = [*changes.records, *changes.renewed]
        articles = list(map(kind_of, changes.records)).count(ARTICLES)
        self._writes.append(_Write(changes.tick, list(changes.postings), names, articles))
        self._written_at |= dict.fromkeys(names, changes.tick)
        self.articles += articles

    def drop_before(self, tick: int) -> None:
        """Let go of all that was last written or renewed before this tick."""
        changes, horizon = self.changes, record_id_at(tick)
        while self._writes and self._writes[0].tick < tick:
            write = self._writes.popleft()
            self.articles -= write.articles
            for key in write.keys:
                if changes.postings.get(key, horizon)[-POSTING_BYTES:] < horizon:
                    del changes.postings[key]
            for name in write.names:
                if self._written_at.get(name) == write.tick:
                    del self._written_at[name]
                    changes.records.pop(name, None)
                    changes.renewed.discard(name)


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
        if self._has_spilled:
            self._spill()
            yield from self._database.all_names()
        else:
            names = [name for name, data in self._waiting.changes.records.items() if data]
            yield from batches_of(names, NAMES_PER_STEP)

    def size_bytes(self) -> int:
        self._spill()
        return self._database.size_bytes()

    def fullness(self) -> float:
        return self._database.fullness()

    def check_writable(self) -> None:
        self._database.check_writable()

    def loss(self) -> None:
        return None

    def accept_loss(self) -> None:
        pass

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
        if (changes := self._waiting.changes).records:
            self._database.update(lambda _: (changes, None))
            self._waiting, self._has_spilled = Waiting(changes.tick), True
