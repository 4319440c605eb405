"""The records that a batch has read or made, unpacked when first needed."""

from collections.abc import Collection, Iterable

from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.match.pair import Side
from streamdedup.store.base import Ref, Store
from streamdedup.store.records import Record, sound_records


class Shelf:
    def __init__(self, store: Store, horizon: Ref) -> None:
        self._store = store
        self._horizon = horizon
        self._records: dict[Ref, Record] = {}
        self._record_of: dict[int, Record] = {}
        self._sides: dict[Ref, Side] = {}

    def load(self, refs: Collection[Ref]) -> None:
        """These records and their stories' heads, in two round trips."""
        self._fetch(refs)
        self._fetch({ref for r in self._records.values() for ref in (r.story, r.ref)} - set(refs))
        for ref, record in self._records.items():
            if ref > record.ref:  # a copy that keeps the record alive; the first is up to date
                self._records[ref] = self._records.get(record.ref, record)

    def put(self, ref: Ref, record: Record) -> None:
        self._records[ref] = self._record_of[id(record.article)] = record

    def get_all(self, refs: Iterable[Ref]) -> list[Record]:
        """Those that exist: a posting can outlast its record."""
        return [self._records[ref] for ref in refs if ref in self._records]

    def record_of(self, article: Fingerprint) -> Record:
        return self._record_of[id(article)]

    def head_of(self, record: Record) -> Record:
        return self._records.get(record.story, record)

    def is_live(self, record: Record) -> bool:
        """False for a head that is kept only for its story's sake."""
        return record.last_seen >= self._horizon

    def side(self, record: Record) -> Side:
        if record.ref not in self._sides:
            self._sides[record.ref] = Side(record.article)
        return self._sides[record.ref]

    def _fetch(self, refs: Collection[Ref]) -> None:
        if refs:
            for ref, record in sound_records(self._store, self._store.records(refs).items()):
                self.put(ref, record)
