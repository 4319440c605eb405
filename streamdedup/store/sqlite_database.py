"""One namespace's tables in a SQLite database. Statements name a table as `{table}`."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec

from streamdedup.errors import ServiceError

_BUSY_SECONDS = 60
_TABLES = (
    *("state", "records", "records_by_age", "copies", "copies_by_story"),
    *("postings", "recent", "moved"),
)


class Database:
    def __init__(self, path: str, namespace: str) -> None:
        """To SQLite an empty path is a temporary database, which spills to disk when large."""
        self.path = path
        self.names = {table: f'"{namespace}:{table}"' for table in _TABLES}
        with self.errors():
            self._connection = sqlite3.connect(
                path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement.format_map(self.names), values)

    def run_many(self, statement: str, rows: Collection[tuple[object, ...]]) -> None:
        if rows:
            self._connection.executemany(statement.format_map(self.names), rows)

    def number(self, query: str, *values: object) -> int:
        return int(self.run(query, *values).fetchone()[0] or 0)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise ServiceError(f"store {self.path or '(temporary)'}: {error}") from error


def as_json(numbers: Collection[int]) -> str:
    """For `json_each`, which takes any number of values as one."""
    return msgspec.json.encode(numbers).decode()
