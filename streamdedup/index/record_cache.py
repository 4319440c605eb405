"""The records that a batch has read or made, unpacked when first needed."""

from collections.abc import Collection, Iterable

from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.index.records import Record, sound_records
from streamdedup.store.base import RecordId, Store


class RecordCache:
    def __init__(self, store: Store, horizon: RecordId) -> None:
        self._store = store
        self._horizon = horizon
        self._records: dict[RecordId, Record] = {}
        self._record_of: dict[int, Record] = {}

    def load(self, record_ids: Collection[RecordId]) -> None:
        """These records and their stories' heads, in two round trips."""
        self._fetch(record_ids)
        self._fetch(
            {record_id for r in self._records.values() for record_id in (r.story, r.record_id)}
            - set(record_ids)
        )
        for record_id, record in self._records.items():
            if (
                record_id > record.record_id
            ):  # a copy that keeps the record alive; the first is up to date
                self._records[record_id] = self._records.get(record.record_id, record)

    def put(self, record_id: RecordId, record: Record) -> None:
        self._records[record_id] = self._record_of[id(record.article)] = record

    def get_all(self, record_ids: Iterable[RecordId]) -> list[Record]:
        """Those that exist: a posting can outlive its record."""
        return [self._records[record_id] for record_id in record_ids if record_id in self._records]

    def record_of(self, article: Fingerprint) -> Record:
        return self._record_of[id(article)]

    def head_of(self, record: Record) -> Record:
        return self._records.get(record.story, record)

    def is_live(self, record: Record) -> bool:
        """False for a head that is kept only for its story's sake."""
        return record.last_seen >= self._horizon

    def _fetch(self, record_ids: Collection[RecordId]) -> None:
        if record_ids:
            for record_id, record in sound_records(
                self._store, self._store.records(record_ids).items()
            ):
                self.put(record_id, record)
