"""The way in which anything is written to a store."""

from collections.abc import Callable
from typing import TypeVar

from streamdedup.core.index import change_log, followers
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Corrected, Deed, LogEntry, Step
from streamdedup.model.events import Notice
from streamdedup.store.base import Changes, Store
from streamdedup.store.clock import Times
from streamdedup.store.names import NOTICES, Name, RecordId, record_id_at

T = TypeVar("T")


class Update:
    """Gathers what a single write changes: records, postings and perhaps the header."""

    def __init__(self, store: Store, times: Times) -> None:
        self.header = self._stored_header = store.header  # Assign to it to change the store's.
        self.records = Records(store, times)
        self.records.read_along(change_log.HEAD)
        self.records.read_along(followers.LIST)
        self.postings = Postings(self.records)
        self.tick = times.next_tick
        self._notices: list[RecordId] = []
        # These three describe the write to the journals. With None, it is noted for all of them.
        self.at = times.next_tick
        self.deed: Deed = "other articles"
        self.journals: list[Name] | None = None

    def new_record_id(self) -> RecordId:
        """Give a record id that is later than every other in the store."""
        self.tick += 1
        return record_id_at(self.tick)

    def announce(self, notices: list[Notice]) -> list[Notice]:
        """Leave the notices in the store for a worker to publish, and give them back."""
        for notice in notices:
            self._notices.append(record_id := self.new_record_id())
            self.records.put(NOTICES + record_id, notice)
        return notices

    def changes(self) -> Changes | None:
        changed = self.records.changed_articles(), list(self.records.changed_stories.values())
        if not self._stored_header.is_incomplete:  # A copy gets the log of its source.
            if any(changed) or self._notices:
                entry = LogEntry(record_id_at(self.tick), *changed, self._notices)
                change_log.append(self.records, entry)
            self._note_step(has_deed=any(changed) or isinstance(self.deed, Corrected))
        changes = Changes(self.tick, self.postings.lists_to_write())
        self.records.add_to(changes)
        if not (changes.records or changes.postings) and self.header is self._stored_header:
            return None
        header = self.header.without_expired_recipes(self.records.times.trusted)
        changes.header = None if header is self._stored_header else header
        return changes

    def _note_step(self, has_deed: bool) -> None:
        step = empty = Step(self.at, self.records.times.now, None)
        if has_deed:
            step = Step(self.at, self.records.times.now, self.deed)
        if self.header is not self._stored_header:
            step = followers.with_header_change(step, self._stored_header, self.header)
        if step != empty:
            followers.note_step(self.records, step, self.journals)


# This is `write`, or a function that a worker has put around it.
Writer = Callable[[Store, Callable[[Update], T]], T]


def write(store: Store, change: Callable[[Update], T]) -> T:
    """Call `change` with an update, write all that it changed or nothing, and give its result.

    No other write comes between its reads and this write. For that, `change` may be called again
    with a new update.
    """

    def decide(times: Times) -> tuple[Changes | None, T]:
        update = Update(store, times)
        result = change(update)
        return update.changes(), result

    return store.update(decide)


def write_again(store: Store, step: Step, change: Callable[[Update], T]) -> T:
    """Do as `write` does, but at the time of a step that the store has lost.

    It thus gives the same records as then. If others have written since, record ids follow theirs.
    """

    def decide(times: Times) -> tuple[Changes | None, T]:
        last = int.from_bytes(change_log.end(Records(store, times)).at)
        update = Update(store, Times(step.now, max(step.at - 1, last), trusted=step.now))
        update.at, update.journals = step.at, []
        result = change(update)
        if changes := update.changes():
            changes.tick = max(changes.tick, times.next_tick)
        return changes, result

    return store.update(decide)


def settle(store: Store) -> None:
    """Let readers see all that was committed, even if its writer died before it had applied it."""
    store.update(lambda _: (None, None))
