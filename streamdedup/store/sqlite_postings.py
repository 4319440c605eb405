"""Postings in SQLite.

Keys are hashes, so a batch writes all over a table, a whole page for each key. A file therefore
takes them into a small table, `recent`, whose pages many keys share. Each batch moves the next
slice of the keys on to the large table, where they are neighbours too.
"""

from collections.abc import Collection

from streamdedup.store.base import POSTING_BYTES, RECORD_ID_BYTES, RecordId
from streamdedup.store.sqlite_database import Database, as_json

_KEYS = 2**48
# The slices go round once in this many writes, so `recent` holds about half as many keys.
WRITES_PER_ROUND = 1_500_000
# For each key written, this many are checked for expiry, so the sweep outruns the writing.
_SWEEP_RATIO = 4
_COLUMNS = "(key INTEGER PRIMARY KEY, list BLOB NOT NULL)"


class Postings:
    """Without `has_recent`, there is only the large table, which is all that format 1 knows."""

    def __init__(self, database: Database, has_recent: bool) -> None:
        self._db = database
        self._has_recent = has_recent
        self._tables = ["{recent}", "{postings}"] if has_recent else ["{postings}"]

    def create_tables(self) -> None:
        for table in self._tables:
            self._db.run(f"CREATE TABLE IF NOT EXISTS {table} {_COLUMNS}")
        if self._has_recent:
            self._db.run("CREATE TABLE IF NOT EXISTS {moved} AS SELECT 0 AS up_to")

    def read(self, keys: Collection[int]) -> dict[int, bytes]:
        # One statement, so that no slice is moved between the two look-ups.
        query = " UNION ALL ".join(
            f"SELECT p.key, CAST(list AS BLOB) FROM json_each(?1) CROSS JOIN {table} p"
            " ON p.key = value"
            for table in reversed(self._tables)  # the recent list comes last, and wins
        )
        return dict(self._db.run(query, as_json(sorted(keys))))

    def write(self, postings: dict[int, bytes]) -> None:
        # Most keys have one posting. Those go in one statement, at a fraction of the cost a row.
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
        """Postings have no index by age, which would double their cost: the sweep goes round."""
        start = self._db.number("SELECT swept FROM {state}")
        end = min(self._key_after(table, start, _SWEEP_RATIO * written) for table in self._tables)
        for table in self._tables:
            self._db.run(
                f"DELETE FROM {table} WHERE key BETWEEN ? AND ? AND substr(list, ?, ?) < ?",
                *(start, end, -POSTING_BYTES, RECORD_ID_BYTES, horizon),
            )
        self._db.run("UPDATE {state} SET swept = ?", end % _KEYS)

    def _move_slice(self, written: int) -> None:
        start = self._db.number("SELECT up_to FROM {moved}")
        end = min(_KEYS, start + _KEYS * written // WRITES_PER_ROUND)
        rows = "FROM {recent} WHERE key >= ? AND key < ?"
        self._db.run(f"REPLACE INTO {{postings}} SELECT * {rows}", start, end)
        self._db.run(f"DELETE {rows}", start, end)
        self._db.run("UPDATE {moved} SET up_to = ?", end % _KEYS)

    def _key_after(self, table: str, start: int, count: int) -> int:
        query = f"SELECT key FROM {table} WHERE key >= ? ORDER BY key LIMIT 1 OFFSET ?"
        row = self._db.run(query, start, count).fetchone()
        return int(row[0]) if row else _KEYS
