"""Records in SQLite, with a table for each kind. A row expires from the tick `written`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from streamdedup.store.base import NAMES_PER_STEP, Changes
from streamdedup.store.names import (
    KEPT_RECORDS,
    KINDS,
    Name,
    kind_of,
    record_id_at,
    record_id_of,
)
from streamdedup.store.sqlite_database import Database, as_json

# The cast gives bytes, whatever type damage has left in the column.
_DATA = "CAST(coalesce(data, '') AS BLOB)"
_PIECE_BYTES = 600
# A piece's row number is its record's number times this, plus its own position.
_MOST_PIECES = 2**14


class RecordTables:
    """The tables of these kinds, which are given by their letters with the names of the tables."""

    def __init__(self, database: Database, kinds: dict[bytes, str]) -> None:
        self._db = database
        self._tables = {
            kind: (TableInPieces if kind == KEPT_RECORDS else Table)(database, name)
            for kind, name in kinds.items()
        }

    @staticmethod
    def create(database: Database) -> None:
        """Make those of the tables that are missing."""
        for name in KINDS.values():
            table, by_age = f"{{{name}}}", f"{{{name}_by_age}}"
            columns = "(ref INTEGER PRIMARY KEY, written INTEGER, data BLOB)"
            database.run(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
            database.run(f"CREATE INDEX IF NOT EXISTS {by_age} ON {table} (written)")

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

    def write(self, changes: Changes) -> None:
        """Store, delete and renew the records that the changes name."""
        for kind, refs in _refs_by_kind(changes.records).items():
            records = {ref: changes.records[name] for ref, name in refs.items()}
            self._tables[kind].write(records, changes.tick)
        for kind, refs in _refs_by_kind(changes.renewed).items():
            self._tables[kind].renew(refs, changes.tick)

    def sweep(self, horizon: int) -> None:
        """Delete the records that were last written or renewed before this tick."""
        for table in self._tables.values():
            self._db.run(f"DELETE FROM {table.name} WHERE written < ?", horizon)


def _refs_by_kind(names: Iterable[Name]) -> dict[bytes, dict[int, Name]]:
    """Group names by kind, each under its record id as the number that SQLite knows it by."""
    kinds: dict[bytes, dict[int, Name]] = defaultdict(dict)
    for name in names:
        kinds[kind_of(name)][int.from_bytes(record_id_of(name))] = name
    return kinds


class Table:
    """Has a row for each record. A record's `ref` is its record id as a number."""

    def __init__(self, database: Database, name: str) -> None:
        self._db, self.name = database, f"{{{name}}}"

    def read(self, refs: Collection[int]) -> dict[int, bytes]:
        """Give those of the records that exist."""
        query = f"SELECT ref, {_DATA} FROM json_each(?) CROSS JOIN {self.name} ON ref = value"
        return dict(self._db.run(query, as_json(list(refs))))

    def refs_after(self, last: int) -> list[int]:
        """Give the next few records' numbers, in order."""
        query = f"SELECT ref FROM {self.name} WHERE ref > ? ORDER BY ref LIMIT {NAMES_PER_STEP}"
        return [ref for (ref,) in self._db.run(query, last)]

    def write(self, records: dict[int, bytes], tick: int) -> None:
        """Store these records, and delete those that are empty."""
        rows = [(ref, tick, data) for ref, data in records.items() if data]
        self._db.run_many(f"REPLACE INTO {self.name} VALUES (?, ?, ?)", rows)
        deleted = [(ref,) for ref, data in records.items() if not data]
        self._db.run_many(f"DELETE FROM {self.name} WHERE ref = ?", deleted)

    def renew(self, refs: Collection[int], tick: int) -> None:
        """Let these records expire from this tick."""
        query = f"UPDATE {self.name} SET written = ? WHERE ref = ?"
        self._db.run_many(query, [(tick, ref) for ref in refs])


class TableInPieces(Table):
    """Cuts each record into several rows.

    SQLite starts a new page for a row that does not fit. With whole records of about half a page,
    a quarter of the table would be empty space.
    """

    def read(self, refs: Collection[int]) -> dict[int, bytes]:
        query = (
            f"SELECT value, {_DATA} FROM json_each(?) CROSS JOIN {self.name}"
            f" ON {_is_piece_of('value')} ORDER BY ref"
        )
        pieces: dict[int, list[bytes]] = {}
        for ref, piece in self._db.run(query, as_json(list(refs))):
            pieces.setdefault(ref, []).append(piece)
        return {ref: b"".join(own) for ref, own in pieces.items()}

    def refs_after(self, last: int) -> list[int]:
        rows = super().refs_after((last + 1) * _MOST_PIECES - 1)
        return sorted({row // _MOST_PIECES for row in rows})

    def write(self, records: dict[int, bytes], tick: int) -> None:
        delete = f"DELETE FROM {self.name} WHERE {_is_piece_of('?1')}"
        self._db.run_many(delete, [(ref,) for ref in records])
        pieces = {}
        for ref, data in records.items():
            size = max(_PIECE_BYTES, len(data) // _MOST_PIECES + 1)
            for position, start in enumerate(range(0, len(data), size)):
                pieces[ref * _MOST_PIECES + position] = data[start : start + size]
        super().write(dict(sorted(pieces.items())), tick)

    def renew(self, refs: Collection[int], tick: int) -> None:
        query = f"UPDATE {self.name} SET written = ?1 WHERE {_is_piece_of('?2')}"
        self._db.run_many(query, [(tick, ref) for ref in refs])


def _is_piece_of(ref: str) -> str:
    """Give the SQL condition for the rows of the record whose number is this SQL expression."""
    return f"ref >= {ref} * {_MOST_PIECES} AND ref < ({ref} + 1) * {_MOST_PIECES}"
