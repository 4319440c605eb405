"""A connection to SQLite that runs statements on the tables of a single namespace."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec

from streamdedup.model.errors import ServiceError

_BUSY_SECONDS = 60


class _TableNames(dict[str, str]):
    """Gives the quoted name that any table has in the namespace."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace

    def __missing__(self, table: str) -> str:
        return self.setdefault(table, f'"{self._namespace}:{table}"')


class Database:
    """A connection whose statements name a table in braces, as in `SELECT * FROM {records}`."""

    def __init__(self, path: str, namespace: str, role: str = "store") -> None:
        """Connect to a file. An empty path gives a temporary database, which spills to disk.

        `role` is what errors call the file.
        """
        self.path, self._role = path, role
        self.names = _TableNames(namespace)
        with self.errors():
            self._connection = sqlite3.connect(
                path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            if path:  # Only some builds of SQLite overwrite what is deleted without being asked.
                self._connection.execute("PRAGMA secure_delete = ON")

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement.format_map(self.names), values)

    def run_many(self, statement: str, rows: Collection[tuple[object, ...]]) -> None:
        if rows:
            self._connection.executemany(statement.format_map(self.names), rows)

    def number(self, query: str, *values: object) -> int:
        """Give the number that a query yields, or 0 for NULL."""
        return int(self.run(query, *values).fetchone()[0] or 0)

    def has(self, table: str) -> bool:
        query = "SELECT count(*) FROM sqlite_schema WHERE name = ?"
        return bool(self.number(query, self.names[table].strip('"')))

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Wait until no other process is writing. Commit at the end, unless there is an error."""
        with self.errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise ServiceError(f"{self._role} {self.path or '(temporary)'}: {error}") from error


def as_json(numbers: Collection[int]) -> str:
    """Write numbers as a JSON array, so that `json_each` can take any number of them at once."""
    return msgspec.json.encode(numbers).decode()
