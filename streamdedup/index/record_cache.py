"""The records that one update has read or made. Each is decoded once, and may be changed."""

from collections.abc import Iterable

from streamdedup.index.records import Record, sound_records
from streamdedup.store.base import ALL_COPIES, Changes, RecordId, Store


class RecordCache:
    def __init__(self, store: Store, horizon: RecordId) -> None:
        self.horizon = horizon
        self._store = store
        self._records: dict[RecordId, Record] = {}
        self._asked: set[RecordId] = set()

    def load(self, record_ids: Iterable[RecordId]) -> list[Record]:
        """Reads these records and their stories' heads: two round trips, more after a merge."""
        wanted = list(record_ids)
        fetched: dict[RecordId, Record] = {}
        missing = set(wanted)
        while missing := missing.difference(self._asked, self._records):
            self._asked |= missing
            found = dict(sound_records(self._store, self._store.records(missing).items()))
            fetched |= found
            missing = {other for record in found.values() for other in _needed_with(record)}
        self._records |= fetched
        for record_id, record in fetched.items():
            if record_id > record.record_id:  # a redelivery's copy, which may be stale
                self._records[record_id] = self._records.get(record.record_id, record)
        return self.get_all(wanted)

    def put(self, record_id: RecordId, record: Record) -> None:
        self._records[record_id] = record

    def drop(self, record_id: RecordId) -> None:
        self._records.pop(record_id, None)

    def get_all(self, record_ids: Iterable[RecordId]) -> list[Record]:
        """Those that exist: a posting can outlive its record."""
        records = self._records
        return [records[record_id] for record_id in record_ids if record_id in records]

    def head_of(self, record: Record) -> Record:
        return self._records.get(record.story, record)

    def heads_of(self, record: Record) -> list[Record]:
        """The head of the story that it now belongs to, then those of stories merged into that."""
        head = self.head_of(record)
        if head.state and head.state.merged_into:
            head = self._records.get(head.state.merged_into, head)
        return [head, *self.get_all(head.state.merged)] if head.state else [head]

    def members(self, heads: list[Record], unwritten: Changes | None = None) -> list[Record]:
        """The heads and their live copies, oldest first."""
        stories = {head.story for head in heads}
        ids = [each for s in stories for each in self._store.copies(s, self.horizon, ALL_COPIES)]
        if unwritten:
            ids += [each for story, each in unwritten.joined if story in stories]
        by_id = {record.record_id: record for record in (*heads, *self.load(ids))}
        return [by_id[record_id] for record_id in sorted(by_id)]

    def is_live(self, record: Record) -> bool:
        """False for a head that is kept only for its story's sake."""
        return record.last_seen >= self.horizon


def _needed_with(record: Record) -> list[RecordId]:
    needed = [record.story, record.record_id]
    if state := record.state:
        needed += [state.merged_into] if state.merged_into else state.merged
    return needed
