"""The store as of one commit, while other writers go on."""

from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

from streamdedup.store.base import Changes, RecordId

K = TypeVar("K")


class LogEntry(NamedTuple):
    previous: int  # the tick of the commit before
    changes: Changes


class View:
    """What was read from the shards, with the log's entries laid over it.

    A read may catch part of a later commit. That is harmless: nothing is committed until the view
    has caught up with the log, and the later commit's entry then replaces what was read.
    """

    def __init__(self) -> None:
        self.tick = 0
        self.unsettled: list[LogEntry] = []  # those that the shards may still lack
        # Empty bytes stand for what is known to be absent.
        self.postings: dict[int, bytes] = {}
        self.records: dict[RecordId, bytes] = {}

    def catch_up(self, entries: list[LogEntry], tick: int, settled: int) -> None:
        for entry in entries:
            self.postings |= entry.changes.postings
            self.records |= entry.changes.records
        self.unsettled = [e for e in self.unsettled + entries if e.changes.tick > settled]
        self.tick = tick

    def is_continued_by(self, entries: list[LogEntry], tick: int) -> bool:
        """False if the log has dropped a commit that this view has not seen."""
        ends = [self.tick, *(entry.changes.tick for entry in entries)]
        return ends == [*(entry.previous for entry in entries), tick]


def read_through(
    known: dict[K, bytes], wanted: Collection[K], fetch: Callable[[Collection[K]], dict[K, bytes]]
) -> dict[K, bytes]:
    if missing := set(wanted).difference(known):
        known |= dict.fromkeys(missing, b"") | fetch(missing)
    return {key: value for key in wanted if (value := known[key])}
