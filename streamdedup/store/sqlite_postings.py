"""Postings in SQLite.

Keys are hashes, so a batch writes all over a table, a whole page for each key. A file therefore
takes them into a small table, `recent`, whose pages many keys share. Each batch moves the next
slice of the keys on to the large table, where they are neighbours too.
"""

from collections.abc import Collection

from streamdedup.store.base import POSTING_BYTES
from streamdedup.store.names import RECORD_ID_BYTES, RecordId
from streamdedup.store.sqlite_database import Database, as_json

_KEYS = 2**48
# The slices go round once in this many writes, so `recent` holds about half as many keys.
WRITES_PER_ROUND = 1_500_000
# For each key written, this many are checked for expiry, so the sweep outruns the writing.
_SWEEP_RATIO = 4
_COLUMNS = "(key INTEGER PRIMARY KEY, list BLOB NOT NULL)"


class PostingTables:
    """Reads and writes lists of postings. The temporary store has no `recent`."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._has_recent = database.has("recent")
        self._tables = ["{recent}", "{postings}"] if self._has_recent else ["{postings}"]

    @staticmethod
    def create(database: Database, with_recent: bool) -> None:
        """Make those of the tables that are missing."""
        database.run(f"CREATE TABLE IF NOT EXISTS {{postings}} {_COLUMNS}")
        if with_recent:
            database.run(f"CREATE TABLE IF NOT EXISTS {{recent}} {_COLUMNS}")
            database.run("CREATE TABLE IF NOT EXISTS {moved} AS SELECT 0 AS up_to")

    def read(self, keys: Collection[int]) -> dict[int, bytes]:
        """Give the list under each of the keys that has one."""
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
        """Move the next range of keys from `recent` to the large table."""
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
