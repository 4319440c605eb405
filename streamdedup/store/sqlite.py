"""The embedded store: SQLite, temporary or in a file."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from streamdedup.errors import ServiceError, SettingsError
from streamdedup.settings import Settings
from streamdedup.store.base import (
    POSTING_BYTES,
    RECORD_ID_BYTES,
    Changes,
    RecordId,
    T,
    record_id_at,
)
from streamdedup.store.clock import TOLERANCE_TICKS, Clock, Times, moment_of, tick_at, written_ahead
from streamdedup.store.header import Header, decode_header, no_index_in
from streamdedup.store.troubles import Troubles

_APPLICATION_ID = int.from_bytes(b"sdup")
_BUSY_SECONDS = 60
# Postings are written all over the table, a whole page for each, so small pages are cheaper. But a
# file is written at every batch, and there a page smaller than a disk block costs a read.
_TEMPORARY_PAGE_BYTES = 1024
_PAGE_BYTES = 4096
_CACHE_KIB = 1024 * 1024
# A temporary store has two databases, or records, which are seldom read, would push postings out
# of the cache. It holds the postings of over two million articles.
_TEMPORARY_CACHES_KIB = {"main": 64 * 1024, "lookup": 2 * 1024 * 1024}
# For each key written, this many are checked for expiry, so the sweep outruns the writing.
_SWEEP_RATIO = 4
# A jump of the clock looks just like idle time. So a time is trusted only once writing has gone
# on past it for this share of a window, and deleting lags expiry by as much.
_TRUSTED_AFTER_WINDOWS = 1 / 7

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS {state} (header BLOB NOT NULL, began, tick, swept)",
    "CREATE TABLE IF NOT EXISTS {postings} (key INTEGER PRIMARY KEY, list BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS {records} (ref INTEGER PRIMARY KEY, written INTEGER, data BLOB)",
    "CREATE INDEX IF NOT EXISTS {records_by_age} ON {records} (written)",
    "CREATE TABLE IF NOT EXISTS {copies} (ref BLOB PRIMARY KEY, story BLOB) WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS {copies_by_story} ON {copies} (story, ref)",
)
# Bytes, whatever damage has left in the column.
_DATA = "CAST(coalesce(data, '') AS BLOB)"
_TABLES = ("state", "postings", "records", "records_by_age", "copies", "copies_by_story")


class SqliteStore:
    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        self.troubles = Troubles()
        self._stored_header = b""
        self._clock = clock or time.time
        # To SQLite an empty name is a temporary database, which spills to disk when large.
        self._path = str(settings.store or "")
        self._names = {table: f'"{settings.namespace}:{table}"' for table in _TABLES}
        if new_header is None and not Path(self._path).is_file():
            raise SettingsError(f"there is no store at {self._path}")
        with self._errors():
            self._db = sqlite3.connect(
                self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            with self._errors():
                self._databases = self._set_up_file() if self._path else self._set_up_temporary()
            self._open(settings.namespace, new_header)
        except BaseException:
            self.close()
            raise

    def _set_up_file(self) -> list[str]:
        self._set_sizes("main", _PAGE_BYTES, _CACHE_KIB)
        return ["main"]

    def _set_up_temporary(self) -> list[str]:
        self._run("ATTACH '' AS lookup")
        self._names["postings"] = f"lookup.{self._names['postings']}"
        for database, cache_kib in _TEMPORARY_CACHES_KIB.items():
            self._set_sizes(database, _TEMPORARY_PAGE_BYTES, cache_kib)
        self._run("PRAGMA journal_mode = MEMORY")
        return list(_TEMPORARY_CACHES_KIB)

    def _set_sizes(self, database: str, page_bytes: int, cache_kib: int) -> None:
        self._run(f"PRAGMA {database}.page_size = {page_bytes}")
        self._run(f"PRAGMA {database}.cache_size = -{cache_kib}")

    def _open(self, namespace: str, new_header: Header | None) -> None:
        with self._transaction():
            is_ours = self._value("PRAGMA application_id") == _APPLICATION_ID
            if not is_ours and self._value("SELECT count(*) FROM sqlite_schema"):
                raise SettingsError(f"{self._path} is another program's database")
            if not is_ours:  # a file that may only be read must open too
                self._run(f"PRAGMA application_id = {_APPLICATION_ID}")
            for statement in _SCHEMA:
                self._run(statement)
            if not self._value("SELECT count(*) FROM {state}"):
                if new_header is None:
                    raise no_index_in(namespace)
                self._run("INSERT INTO {state} VALUES (?, NULL, 0, 0)", new_header.to_json())
            self._read_header()

    def _read_header(self) -> None:
        [stored] = self._run("SELECT header FROM {state}").fetchone()
        if stored != self._stored_header:
            self.header, self._stored_header = decode_header(stored), stored

    def now(self) -> int:
        with self._errors():
            self._read_header()
        return tick_at(self._clock())

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        with self._transaction():
            self._read_header()
            changes, result = decide(times := self._times(self._value("SELECT tick FROM {state}")))
            if changes is not None:
                self._write(changes)
                self._sweep(changes, times.trusted - self.header.window_ticks)
                if changes.header:
                    self._run("UPDATE {state} SET header = ?", changes.header.to_json())
                    self._read_header()
        return result

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        query = (
            "SELECT p.key, CAST(list AS BLOB) FROM json_each(?)"
            " CROSS JOIN {postings} p ON p.key = value"
        )
        with self._errors():
            return dict(self._run(query, _as_json(sorted(keys))))

    def records(self, record_ids: Collection[RecordId]) -> dict[RecordId, bytes]:
        query = f"SELECT ref, {_DATA} FROM json_each(?) CROSS JOIN {{records}} ON ref = value"
        with self._errors():
            rows = self._run(
                query, _as_json([int.from_bytes(record_id) for record_id in record_ids])
            )
            return {record_id_at(tick): data for tick, data in rows}

    def copies(self, story: RecordId, after: RecordId, limit: int) -> list[RecordId]:
        query = "SELECT ref FROM {copies} WHERE story = ? AND ref > ? ORDER BY ref LIMIT ?"
        with self._errors():
            return [record_id for (record_id,) in self._run(query, story, after, limit)]

    def all_records(self) -> Iterator[tuple[RecordId, bytes]]:
        # In pages, so that no read lock is held while the caller works.
        query = f"SELECT ref, {_DATA} FROM {{records}} WHERE ref > ? ORDER BY ref LIMIT 1000"
        tick = -1
        with self._errors():
            while page := self._run(query, tick).fetchall():
                for tick, data in page:
                    yield record_id_at(tick), data

    def size_bytes(self) -> int:
        with self._errors():
            return sum(
                self._value(f"PRAGMA {name}.page_count") * self._value(f"PRAGMA {name}.page_size")
                for name in self._databases
            )

    def check_writable(self) -> None:
        with self._transaction():
            # SQLite skips a write that changes nothing.
            self._run("UPDATE {state} SET swept = swept + 1")
            self._run("UPDATE {state} SET swept = swept - 1")

    def close(self) -> None:
        self._db.close()

    def _times(self, last: int) -> Times:
        now, window = tick_at(self._clock()), self.header.window_ticks
        trial = round(_TRUSTED_AFTER_WINDOWS * window)
        if last > now + TOLERANCE_TICKS:
            self.troubles.report("clock", written_ahead(last))
            first_ahead = self._value("SELECT min(written) FROM {records} WHERE written > ?", now)
            # With nothing written before now, it is this clock that is behind.
            has_past = self._value("SELECT max(written) FROM {records} WHERE written <= ?", now)
            if has_past and first_ahead >= max(last - trial, now + TOLERANCE_TICKS):
                last = now  # the leap was never trusted, so time goes on from before it
        elif 0 < last < now - window and self._path:
            self.troubles.report(
                "clock",
                f"the store was last written on {moment_of(last):%Y-%m-%d}, over a window ago by"
                " this clock, so its articles have expired. If the clock is wrong, they come back"
                " once it is set right",
            )
        # In time the clock reaches what a wrong one wrote, and must not reuse its record ids.
        taken = self._value("SELECT max(ref) FROM {records} WHERE ref <= ?", now + TOLERANCE_TICKS)
        trusted = self._value("SELECT max(written) FROM {records} WHERE written <= ?", now - trial)
        return Times(now, max(last, taken), trusted)

    def _write(self, changes: Changes) -> None:
        tick, records = changes.tick, changes.records
        self._write_postings(changes.postings)
        self._run_many(
            "REPLACE INTO {records} VALUES (?, ?, ?)",
            [
                (int.from_bytes(record_id), tick, data)
                for record_id, data in records.items()
                if data
            ],
        )
        self._run_many(
            "DELETE FROM {records} WHERE ref = ?",
            [(int.from_bytes(record_id),) for record_id, data in records.items() if not data],
        )
        self._run_many(
            "UPDATE {records} SET written = ? WHERE ref = ?",
            [(tick, int.from_bytes(record_id)) for record_id in changes.renewed],
        )
        self._run_many("REPLACE INTO {copies} (story, ref) VALUES (?, ?)", changes.joined)
        self._run_many("DELETE FROM {copies} WHERE story = ? AND ref = ?", changes.left)
        self._run("UPDATE {state} SET began = min(coalesce(began, ?), ?), tick = ?", *[tick] * 3)

    def _write_postings(self, postings: dict[int, bytes]) -> None:
        # Most keys have one posting. Those go in one statement, at a fraction of the cost a row.
        single = sorted([key for key, value in postings.items() if len(value) == POSTING_BYTES])
        self._run(
            "REPLACE INTO {postings} SELECT value, substr(?, 1 + key * ?, ?) FROM json_each(?)",
            b"".join(map(postings.__getitem__, single)),
            *(POSTING_BYTES, POSTING_BYTES, _as_json(single)),
        )
        others = sorted([row for row in postings.items() if len(row[1]) != POSTING_BYTES])
        self._run_many("REPLACE INTO {postings} VALUES (?, ?)", [row for row in others if row[1]])
        self._run_many("DELETE FROM {postings} WHERE key = ?", [(k,) for k, v in others if not v])

    def _sweep(self, changes: Changes, horizon: int) -> None:
        if horizon < self._value("SELECT began FROM {state}"):
            return
        self._run("DELETE FROM {records} WHERE written < ?", horizon)
        self._run("DELETE FROM {copies} WHERE ref < ?", record_id_at(horizon))
        # Postings have no index by age, which would double their cost: the sweep goes round.
        start = self._value("SELECT swept FROM {state}")
        end = self._run(
            "SELECT key FROM {postings} WHERE key >= ? ORDER BY key LIMIT 1 OFFSET ?",
            start,
            _SWEEP_RATIO * len(changes.postings),
        ).fetchone()
        self._run(
            "DELETE FROM {postings} WHERE key BETWEEN ? AND ? AND substr(list, ?, ?) < ?",
            *(
                start,
                end[0] if end else 2**48,
                -POSTING_BYTES,
                RECORD_ID_BYTES,
                record_id_at(horizon),
            ),
        )
        self._run("UPDATE {state} SET swept = ?", end[0] if end else 0)

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(statement.format_map(self._names), values)

    def _run_many(self, statement: str, rows: Collection[tuple[object, ...]]) -> None:
        if rows:
            self._db.executemany(statement.format_map(self._names), rows)

    def _value(self, query: str, *values: object) -> int:
        return int(self._run(query, *values).fetchone()[0] or 0)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise ServiceError(f"store {self._path or '(temporary)'}: {error}") from error


def _as_json(numbers: Collection[int]) -> str:
    return msgspec.json.encode(numbers).decode()
