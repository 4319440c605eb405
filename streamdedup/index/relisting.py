"""The part of a migration that has to read the whole store, done a little before each batch.

Format 2 dropped a copy from its story's list a window after it arrived, even if redeliveries had
kept the copy alive. Only its own record still says which story it is in.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from streamdedup.index.encoding import read_decoded
from streamdedup.index.members import Members
from streamdedup.index.older_formats import OlderRecord
from streamdedup.index.update import Update, migrate, write
from streamdedup.store.base import Store
from streamdedup.store.names import RENEWALS, Name, RecordId, kind_of, record_id_of

# This many lists of names take a few tenths of a second.
_LISTS_PER_STEP = 10


class Relisting:
    """Puts such copies back in their stories' lists. If it is interrupted, it starts again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lists: Iterator[list[Name]] | None = None

    def step(self) -> None:
        """Do the next part of the work, if the store's header says that any is left."""
        if (since := self._store.header.relisting_since) is None:
            return
        # If this step fails, the next must not go on after names that were never dealt with.
        lists, self._lists = self._lists or self._store.all_names(), None
        is_needed = self._store.header.is_still_needed(since, self._store.now())
        taken = list(islice(lists, _LISTS_PER_STEP * is_needed))
        for names in taken:
            if renewals := self._renewals_among(names):
                write(self._store, partial(_relist, renewals))
        if len(taken) < _LISTS_PER_STEP:
            write(self._store, _finish)
        self._lists = lists

    def _renewals_among(self, names: list[Name]) -> list[RecordId]:
        """Give the record ids of renewals, whichever format they have by now."""
        return [
            record_id_of(name)
            for name, record in read_decoded(self._store, names)
            if kind_of(name) == RENEWALS
            or (isinstance(record, OlderRecord) and RENEWALS + name in record.stands_for)
        ]


def finish_migration(store: Store) -> None:
    """Migrate a store and relist all of it, as a correction needs its story's whole list."""
    migrate(store)
    relisting = Relisting(store)
    while store.header.relisting_since is not None:
        relisting.step()


def _relist(renewals: list[RecordId], update: Update) -> None:
    records = update.records
    for article in records.load(renewals):
        if article.link and article.is_member and records.is_live(article):
            Members(records, records.story_of(article)).note(article)


def _finish(update: Update) -> None:
    if update.header.relisting_since is not None:
        update.header = replace(update.header, relisting_since=None)
