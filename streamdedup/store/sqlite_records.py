"""Records in SQLite, with a table for each kind. A row's `written` is the tick it expires from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from streamdedup.store.base import NAMES_PER_STEP, Changes
from streamdedup.store.names import (
    KINDS,
    Name,
    RecordId,
    kind_of,
    record_id_at,
    record_id_of,
)
from streamdedup.store.sqlite_database import Database, as_json


class RecordTables:
    """The tables that a namespace has. Formats 1 and 2 have only that of the articles."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._tables = {kind: f"{{{name}}}" for kind, name in KINDS.items() if database.has(name)}
        self._has_older_copies = database.has("copies")

    def read(self, names: Collection[Name]) -> dict[Name, bytes]:
        """Give those of the records that exist."""
        found: dict[Name, bytes] = {}
        for kind, refs in _refs_by_kind(names).items():
            if kind in self._tables:
                # The cast gives bytes, whatever type damage has left in the column.
                rows = self._db.run(
                    "SELECT ref, CAST(coalesce(data, '') AS BLOB)"
                    f" FROM json_each(?) CROSS JOIN {self._tables[kind]} ON ref = value",
                    as_json(list(refs)),
                )
                found |= {refs[ref]: data for ref, data in rows}
        return found

    def all_names(self) -> Iterator[list[Name]]:
        """Give every name, with a query for each list so that no lock is held in between."""
        for kind, table in self._tables.items():
            query = f"SELECT ref FROM {table} WHERE ref > ? ORDER BY ref LIMIT {NAMES_PER_STEP}"
            last = -1
            while rows := self._db.run(query, last).fetchall():
                [last] = rows[-1]
                yield [kind + record_id_at(ref) for (ref,) in rows]

    def older_copies(self, story: RecordId) -> list[RecordId]:
        """Give the copies that formats 1 and 2 listed for a story."""
        if not self._has_older_copies:
            return []
        query = "SELECT ref FROM {copies} WHERE story = ? ORDER BY ref"
        return [record_id for (record_id,) in self._db.run(query, story)]

    def write(self, changes: Changes) -> None:
        """Store, delete and renew the records that the changes name."""
        tick, records = changes.tick, changes.records
        for kind, refs in _refs_by_kind(records).items():
            rows = [(ref, tick, records[name]) for ref, name in refs.items()]
            table = self._tables[kind]
            self._db.run_many(f"REPLACE INTO {table} VALUES (?, ?, ?)", [r for r in rows if r[2]])
            deleted = [(ref,) for ref, _, data in rows if not data]
            self._db.run_many(f"DELETE FROM {table} WHERE ref = ?", deleted)
        for kind, refs in _refs_by_kind(changes.renewed).items():
            renew = f"UPDATE {self._tables[kind]} SET written = ? WHERE ref = ?"
            self._db.run_many(renew, [(tick, ref) for ref in refs])

    def sweep(self, horizon: int) -> None:
        """Delete the records that were last written or renewed before this tick."""
        if self._has_older_copies:
            expired = self._db.run("SELECT ref FROM {records} WHERE written < ?", horizon)
            self._db.run_many(
                "DELETE FROM {copies} WHERE ref = ?", [(record_id_at(ref),) for (ref,) in expired]
            )
        for table in self._tables.values():
            self._db.run(f"DELETE FROM {table} WHERE written < ?", horizon)


def _refs_by_kind(names: Iterable[Name]) -> dict[bytes, dict[int, Name]]:
    """Group names by kind, each under its record id as the number that SQLite knows it by."""
    kinds: dict[bytes, dict[int, Name]] = defaultdict(dict)
    for name in names:
        kinds[kind_of(name)][int.from_bytes(record_id_of(name))] = name
    return kinds
