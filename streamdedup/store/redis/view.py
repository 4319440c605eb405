"""Shows an update the store as it was at a given commit, while other writers go on."""

from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

from streamdedup.store.base import Changes
from streamdedup.store.names import Name

K = TypeVar("K")


class LogEntry(NamedTuple):
    """A commit, with the tick of the commit before it."""

    previous: int
    changes: Changes


class View:
    """What was read from the shards, with the log's entries laid over it.

    A read may catch part of a later commit. That is harmless: nothing is committed until the view
    has caught up with the log, and the later commit's entry then replaces what was read.
    """

    def __init__(self) -> None:
        self.tick = 0
        self.unsettled: list[LogEntry] = []  # The shards may still lack these.
        # Empty bytes stand for what is known to be absent.
        self.postings: dict[int, bytes] = {}
        self.records: dict[Name, bytes] = {}

    def catch_up(self, entries: list[LogEntry], tick: int, settled: int) -> None:
        """Lay new entries over the view. The shards have applied all up to the tick `settled`."""
        for entry in entries:
            self.postings |= entry.changes.postings
            self.records |= entry.changes.records
        self.unsettled = [e for e in self.unsettled + entries if e.changes.tick > settled]
        self.tick = tick

    def is_continued_by(self, entries: list[LogEntry], tick: int) -> bool:
        """Tell whether the entries lead from this view to `tick` with no commit left out."""
        ends = [self.tick, *(entry.changes.tick for entry in entries)]
        return ends == [*(entry.previous for entry in entries), tick]


def read_through(
    known: dict[K, bytes], wanted: Collection[K], fetch: Callable[[Collection[K]], dict[K, bytes]]
) -> dict[K, bytes]:
    """Give the wanted values that exist. Those not yet in `known` are fetched, and added to it."""
    if missing := set(wanted).difference(known):
        known |= dict.fromkeys(missing, b"") | fetch(missing)
    return {key: value for key in wanted if (value := known[key])}
