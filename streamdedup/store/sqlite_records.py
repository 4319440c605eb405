"""Records in SQLite, with a table for each kind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from streamdedup.store.base import Changes
from streamdedup.store.names import (
    KEPT_RECORDS,
    KINDS,
    Name,
    RecordId,
    kind_of,
    record_id_at,
    record_id_of,
)
from streamdedup.store.sqlite_database import Database
from streamdedup.store.sqlite_tables import Table, TableInPieces


class RecordTables:
    """The tables that a namespace has. Formats 1 and 2 have only that of the articles."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._tables = {
            kind: (TableInPieces if kind == KEPT_RECORDS else Table)(database, name)
            for kind, name in KINDS.items()
            if database.has(name)
        }
        self._has_older_copies = database.has("copies")

    def read(self, names: Collection[Name]) -> dict[Name, bytes]:
        """Give those of the records that exist."""
        return {
            refs[ref]: data
            for kind, refs in _refs_by_kind(names).items()
            if kind in self._tables
            for ref, data in self._tables[kind].read(refs).items()
        }

    def all_names(self) -> Iterator[list[Name]]:
        """Give every name, with a query for each list so that no lock is held in between."""
        for kind, table in self._tables.items():
            refs = [-1]
            while refs := table.refs_after(refs[-1]):
                yield [kind + record_id_at(ref) for ref in refs]

    def older_copies(self, story: RecordId) -> list[RecordId]:
        """Give the copies that formats 1 and 2 listed for a story."""
        if not self._has_older_copies:
            return []
        query = "SELECT ref FROM {copies} WHERE story = ? ORDER BY ref"
        return [record_id for (record_id,) in self._db.run(query, story)]

    def write(self, changes: Changes) -> None:
        """Store, delete and renew the records that the changes name."""
        for kind, refs in _refs_by_kind(changes.records).items():
            records = {ref: changes.records[name] for ref, name in refs.items()}
            self._tables[kind].write(records, changes.tick)
        for kind, refs in _refs_by_kind(changes.renewed).items():
            self._tables[kind].renew(refs, changes.tick)

    def sweep(self, horizon: int) -> None:
        """Delete the records that were last written or renewed before this tick."""
        if self._has_older_copies:
            expired = self._db.run("SELECT ref FROM {records} WHERE written < ?", horizon)
            self._db.run_many(
                "DELETE FROM {copies} WHERE ref = ?", [(record_id_at(ref),) for (ref,) in expired]
            )
        for table in self._tables.values():
            self._db.run(f"DELETE FROM {table.name} WHERE written < ?", horizon)


def _refs_by_kind(names: Iterable[Name]) -> dict[bytes, dict[int, Name]]:
    """Group names by kind, each under its record id as the number that SQLite knows it by."""
    kinds: dict[bytes, dict[int, Name]] = defaultdict(dict)
    for name in names:
        kinds[kind_of(name)][int.from_bytes(record_id_of(name))] = name
    return kinds
