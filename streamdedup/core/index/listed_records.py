"""Records that can be read in order of time, because a further record lists them."""

from collections.abc import Collection, Mapping
from typing import Generic, TypeVar

from streamdedup.core.index.logbook import Correction
from streamdedup.core.index.records import Records
from streamdedup.store.names import CORRECTION_LIST, CORRECTIONS, RECORD_ID_BYTES, RecordId

T = TypeVar("T")


class ListedRecords(Generic[T]):
    """The records of a kind. The list is rewritten at each change, so it suits rare things."""

    def __init__(self, kind: bytes, kind_of_list: bytes) -> None:
        self._kind, self._list_name = kind, kind_of_list + bytes(RECORD_ID_BYTES)

    def add(self, records: Records, entries: Mapping[RecordId, T]) -> None:
        """Add entries, or replace those that there are under these record ids."""
        for record_id, entry in entries.items():
            records.put(self._kind + record_id, entry)
        if entries:
            self._save_list(records, {*self._listed(records), *entries})

    def read(self, records: Records, most: int | None = None) -> dict[RecordId, T | None]:
        """Give the entries, oldest first. One that has expired or is damaged is None."""
        record_ids = self._listed(records)[:most]
        entries = records.get_all([self._kind + record_id for record_id in record_ids])
        return dict(zip(record_ids, entries, strict=True))

    def live(self, records: Records) -> dict[RecordId, T]:
        """Give the entries that were made within the window and can be read, oldest first."""
        entries = self.read(records).items()
        return {made: entry for made, entry in entries if entry and made >= records.horizon}

    def remove(self, records: Records, record_ids: list[RecordId]) -> None:
        """Delete these entries."""
        self._save_list(records, set(self._listed(records)), without=record_ids)

    def _listed(self, records: Records) -> list[RecordId]:
        return records.get(self._list_name) or []

    def _save_list(
        self, records: Records, record_ids: set[RecordId], without: Collection[RecordId] = ()
    ) -> None:
        """Save the list, and delete the entries that are left off it.

        Expired ones are always left off, or the list would grow for ever where nobody removes any.
        """
        gone = {*without, *(each for each in record_ids if each < records.trusted_horizon)}
        for record_id in gone:
            records.put(self._kind + record_id, None)
        records.put(self._list_name, sorted(record_ids - gone) or None)


CORRECTION_LOG = ListedRecords[Correction](CORRECTIONS, CORRECTION_LIST)
