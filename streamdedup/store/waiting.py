"""The changes that a temporary store holds in memory."""

from collections import deque
from typing import NamedTuple

from streamdedup.store.base import POSTING_BYTES, Changes
from streamdedup.store.names import ARTICLES, Name, kind_of, record_id_at


class _Write(NamedTuple):
    """What an update has written or renewed, and when."""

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
        """Lay the changes of a later update over these."""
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
