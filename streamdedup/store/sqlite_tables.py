"""Records and postings in SQLite. A record expires from the tick in its row's `written`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from streamdedup.store.base import NAMES_PER_STEP, POSTING_BYTES, Changes
from streamdedup.store.names import (
    FOLLOWERS,
    KEPT_RECORDS,
    KINDS,
    KINDS_OF_USES,
    RECORD_ID_BYTES,
    Name,
    RecordId,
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

_KEYS = 2**48
# The slices go round once in this many writes, so `recent` holds about half as many keys.
WRITES_PER_ROUND = 1_500_000
# For each key written, this many are checked for expiry, so the sweep outruns the writing.
_SWEEP_RATIO = 4
_COLUMNS = "(key INTEGER PRIMARY KEY, list BLOB NOT NULL)"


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
        for name in KINDS.values():
            table, by_age = f"{{{name}}}", f"{{{name}_by_age}}"
            columns = "(ref INTEGER PRIMARY KEY, written INTEGER, data BLOB)"
            database.run(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
            database.run(f"CREATE INDEX IF NOT EXISTS {by_age} ON {table} (written)")

    def read(self, names: Collection[Name]) -> dict[Name, bytes]:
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
        for kind, refs in _refs_by_kind(changes.records).items():
            records = {ref: changes.records[name] for ref, name in refs.items()}
            self._tables[kind].write(records, changes.tick)
        for kind, refs in _refs_by_kind(changes.renewed).items():
            self._tables[kind].renew(refs, changes.tick)

    def sweep(self, horizon: int, horizon_of_uses: int) -> None:
        """Delete the records that were last written or renewed before these ticks."""
        for kind, table in self._tables.items():
            if kind != FOLLOWERS:
                oldest = horizon_of_uses if kind in KINDS_OF_USES else horizon
                self._db.run(f"DELETE FROM {table.name} WHERE written < ?", oldest)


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
        query = f"SELECT ref, {_DATA} FROM json_each(?) CROSS JOIN {self.name} ON ref = value"
        return dict(self._db.run(query, as_json(list(refs))))

    def refs_after(self, last: int) -> list[int]:
        query = f"SELECT ref FROM {self.name} WHERE ref > ? ORDER BY ref LIMIT {NAMES_PER_STEP}"
        return [ref for (ref,) in self._db.run(query, last)]

    def write(self, records: dict[int, bytes], tick: int) -> None:
        """Store these records, and delete those that are empty."""
        rows = [(ref, tick, data) for ref, data in records.items() if data]
        self._db.run_many(f"REPLACE INTO {self.name} VALUES (?, ?, ?)", rows)
        deleted = [(ref,) for ref, data in records.items() if not data]
        self._db.run_many(f"DELETE FROM {self.name} WHERE ref = ?", deleted)

    def renew(self, refs: Collection[int], tick: int) -> None:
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


class PostingTables:
    """Reads and writes lists of postings.

    Keys are hashes, so a batch writes all over a table, a whole page for each key. A file therefore
    takes them into a small table, `recent`, whose pages many keys share. Each batch moves the next
    slice of the keys on to the large table, where they are neighbours too.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self._has_recent = database.has("recent")
        self._tables = ["{recent}", "{postings}"] if self._has_recent else ["{postings}"]

    @staticmethod
    def create(database: Database, with_recent: bool) -> None:
        database.run(f"CREATE TABLE IF NOT EXISTS {{postings}} {_COLUMNS}")
        if with_recent:
            database.run(f"CREATE TABLE IF NOT EXISTS {{recent}} {_COLUMNS}")
            database.run("CREATE TABLE IF NOT EXISTS {moved} AS SELECT 0 AS up_to")

    def read(self, keys: Collection[int]) -> dict[int, bytes]:
        # It is a single statement, so that no slice is moved between the two look-ups.
        query = " UNION ALL ".join(
            f"SELECT p.key, CAST(list AS BLOB) FROM json_each(?1) CROSS JOIN {table} p"
            " ON p.key = value"
            for table in reversed(self._tables)  # The recent list comes last, and so it wins.
        )
        return dict(self._db.run(query, as_json(sorted(keys))))

    def write(self, postings: dict[int, bytes]) -> None:
        """Replace the list under each key. An empty list deletes the key."""
        # Most keys have a single posting. Those share a statement, which is far cheaper for each.
        single = sorted([key for key, value in postings.items() if len(value) == POSTING_BYTES])
        replace = f"REPLACE INTO {self._tables[0]}"
        self._db.run(
            f"{replace} SELECT value, substr(?, 1 + key * ?, ?) FROM json_each(?)",
            b"".join(map(postings.__getitem__, single)),
            *(POSTING_BYTES, POSTING_BYTES, as_json(single)),
        )
        others = sorted([row for row in postings.items() if len(row[1]) != POSTING_BYTES])
        self._db.run_many(f"{replace} VALUES (?, ?)", [row for row in others if row[1]])
        emptied = [(key,) for key, value in others if not value]
        for table in self._tables:
            self._db.run_many(f"DELETE FROM {table} WHERE key = ?", emptied)
        if self._has_recent and postings:
            self._move_slice(written=len(postings))

    def sweep(self, horizon: RecordId, written: int) -> None:
        """Delete the expired lists among the next few keys, more of them the more was `written`.

        An index by age would double the cost of postings, so the sweep goes round the keys.
        """
        start = self._db.number("SELECT swept FROM {progress}")
        end = min(self._key_after(table, start, _SWEEP_RATIO * written) for table in self._tables)
        for table in self._tables:
            self._db.run(
                f"DELETE FROM {table} WHERE key BETWEEN ? AND ? AND substr(list, ?, ?) < ?",
                *(start, end, -POSTING_BYTES, RECORD_ID_BYTES, horizon),
            )
        self._db.run("UPDATE {progress} SET swept = ?", end % _KEYS)

    def _move_slice(self, written: int) -> None:
        start = self._db.number("SELECT up_to FROM {moved}")
        end = min(_KEYS, start + _KEYS * written // WRITES_PER_ROUND)
        rows = "FROM {recent} WHERE key >= ? AND key < ?"
        self._db.run(f"REPLACE INTO {{postings}} SELECT * {rows}", start, end)
        self._db.run(f"DELETE {rows}", start, end)
        self._db.run("UPDATE {moved} SET up_to = ?", end % _KEYS)

    def _key_after(self, table: str, start: int, count: int) -> int:
        """Give the key that lies `count` rows after `start`, or the end of all keys."""
        query = f"SELECT key FROM {table} WHERE key >= ? ORDER BY key LIMIT 1 OFFSET ?"
        row = self._db.run(query, start, count).fetchone()
        return int(row[0]) if row else _KEYS
