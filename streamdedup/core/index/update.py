"""The way in which anything is written to a store."""

import logging
from collections.abc import Callable
from typing import TypeVar

from streamdedup.core.index import journal, story_queue
from streamdedup.core.index.listed_records import CORRECTION_LOG
from streamdedup.core.index.logbook import Correction
from streamdedup.core.index.older_formats import older_notices
from streamdedup.core.index.outbox import WAITING_NOTICES
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.model.events import Notice
from streamdedup.store.base import Changes, Store
from streamdedup.store.clock import Times
from streamdedup.store.header import FORMAT_VERSION
from streamdedup.store.names import RecordId, record_id_at

T = TypeVar("T")

log = logging.getLogger(__name__)


class Update:
    """Gathers what a single write changes: records, postings and perhaps the header."""

    def __init__(self, store: Store, times: Times) -> None:
        self.header = self._stored_header = store.header  # Assign to it to change the store's.
        self.records = Records(store, times)
        self.records.read_along(journal.NEWEST_PAGE)
        self.postings = Postings(self.records)
        self.tick = times.next_tick

    def new_record_id(self) -> RecordId:
        """Give a record id that is later than every other in the store."""
        self.tick += 1
        return record_id_at(self.tick)

    def announce(self, notices: list[Notice]) -> list[Notice]:
        """Leave the notices in the store for a worker to publish, and give them back."""
        WAITING_NOTICES.add(self.records, {self.new_record_id(): notice for notice in notices})
        return notices

    def log(self, correction: Correction) -> None:
        """Add a correction to the store's log, at the time of this update."""
        CORRECTION_LOG.add(self.records, {self.new_record_id(): correction})

    def changes(self) -> Changes | None:
        """Give what must be written, or None if nothing has changed."""
        if self.header.story_topic and self.records.changed_stories:
            story_queue.add(self.records, list(self.records.changed_stories.values()))
        if record_ids := self.records.changed_record_ids():
            journal.add(self.records, record_ids)
        changes = Changes(self.tick, self.postings.lists_to_write())
        self.records.add_to(changes)
        if not (changes.records or changes.postings) and self.header is self._stored_header:
            return None
        header = self.header.without_expired_recipes(self.records.times.trusted)
        changes.header = None if header is self._stored_header else header
        return changes


def write(store: Store, change: Callable[[Update], T]) -> T:
    """Call `change` with an update, write all that it changed or nothing, and give its result.

    No other write comes between its reads and this write. For that, `change` may be called again
    with a new update. A store of an older format is migrated first.
    """

    def decide(times: Times) -> tuple[Changes | None, list[T]]:
        if store.header.has_older_format:
            return None, []
        update = Update(store, times)
        result = change(update)
        return update.changes(), [result]

    while not (results := store.update(decide)):
        migrate(store)
    return results[0]


def migrate(store: Store) -> None:
    """Move a store of an older format to today's, and say so. Any other store is left alone.

    It is a single small write, however large the store is: it changes the header and moves the
    waiting notices. From then on, older releases refuse the store. Its articles stay as they are,
    because older_formats.py reads them.
    """

    def decide(times: Times) -> tuple[Changes | None, int | None]:
        if not store.header.has_older_format:
            return None, None
        update, notices = Update(store, times), older_notices(store)
        update.header = store.header.in_current_format(times.now)
        WAITING_NOTICES.add(update.records, notices)
        for older_place in notices:
            update.records.put(older_place, None)
        return update.changes(), store.header.format_version

    if store.header.has_older_format and (version := store.update(decide)):
        log.warning(
            "migrated the store from format %d to format %d; older releases can no longer use it",
            *(version, FORMAT_VERSION),
        )
