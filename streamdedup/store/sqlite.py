"""The embedded store: SQLite, temporary or in a file."""

import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from streamdedup.errors import SettingsError
from streamdedup.settings import Settings
from streamdedup.store.base import Changes, RecordId, T, record_id_at
from streamdedup.store.clock import TOLERANCE_TICKS, Clock, Times, moment_of, tick_at, written_ahead
from streamdedup.store.header import Header, decode_header, no_index_in
from streamdedup.store.sqlite_database import Database, as_json
from streamdedup.store.sqlite_postings import Postings
from streamdedup.store.troubles import Troubles

_APPLICATION_ID = int.from_bytes(b"sdup")
# Postings are written all over the table, a whole page for each, so small pages are cheaper. But a
# file is written at every batch, and there a page smaller than a disk block costs a read.
_TEMPORARY_PAGE_BYTES = 1024
_PAGE_BYTES = 4096
_CACHE_KIB = 1024 * 1024
# A temporary store has two databases, or records, which are seldom read, would push postings out
# of the cache. It holds the postings of over two million articles.
_TEMPORARY_CACHES_KIB = {"main": 64 * 1024, "lookup": 2 * 1024 * 1024}
# A jump of the clock looks just like idle time. So a time is trusted only once writing has gone
# on past it for this share of a window, and deleting lags expiry by as much.
_TRUSTED_AFTER_WINDOWS = 1 / 7

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS {state} (header BLOB NOT NULL, began, tick, swept)",
    "CREATE TABLE IF NOT EXISTS {records} (ref INTEGER PRIMARY KEY, written INTEGER, data BLOB)",
    "CREATE INDEX IF NOT EXISTS {records_by_age} ON {records} (written)",
    "CREATE TABLE IF NOT EXISTS {copies} (ref BLOB PRIMARY KEY, story BLOB) WITHOUT ROWID",
    "CREATE INDEX IF NOT EXISTS {copies_by_story} ON {copies} (story, ref)",
)
# Bytes, whatever damage has left in the column.
_DATA = "CAST(coalesce(data, '') AS BLOB)"


class SqliteStore:
    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        self.troubles = Troubles()
        self._stored_header = b""
        self._clock = clock or time.time
        self._path = str(settings.store or "")
        if new_header is None and not Path(self._path).is_file():
            raise SettingsError(f"there is no store at {self._path}")
        self._db = Database(self._path, settings.namespace)
        try:
            with self._db.errors():
                self._databases = self._set_up_file() if self._path else self._set_up_temporary()
            self._open(settings.namespace, new_header)
        except BaseException:
            self.close()
            raise

    def _set_up_file(self) -> list[str]:
        self._set_sizes("main", _PAGE_BYTES, _CACHE_KIB)
        return ["main"]

    def _set_up_temporary(self) -> list[str]:
        self._db.run("ATTACH '' AS lookup")
        self._db.names["postings"] = f"lookup.{self._db.names['postings']}"
        for database, cache_kib in _TEMPORARY_CACHES_KIB.items():
            self._set_sizes(database, _TEMPORARY_PAGE_BYTES, cache_kib)
        self._db.run("PRAGMA journal_mode = MEMORY")
        return list(_TEMPORARY_CACHES_KIB)

    def _set_sizes(self, database: str, page_bytes: int, cache_kib: int) -> None:
        self._db.run(f"PRAGMA {database}.page_size = {page_bytes}")
        self._db.run(f"PRAGMA {database}.cache_size = -{cache_kib}")

    def _open(self, namespace: str, new_header: Header | None) -> None:
        with self._db.transaction():
            is_ours = self._db.number("PRAGMA application_id") == _APPLICATION_ID
            if not is_ours and self._db.number("SELECT count(*) FROM sqlite_schema"):
                raise SettingsError(f"{self._path} is another program's database")
            if not is_ours:  # a file that may only be read must open too
                self._db.run(f"PRAGMA application_id = {_APPLICATION_ID}")
            for statement in _SCHEMA:
                self._db.run(statement)
            if not self._db.number("SELECT count(*) FROM {state}"):
                if new_header is None:
                    raise no_index_in(namespace)
                self._db.run("INSERT INTO {state} VALUES (?, NULL, 0, 0)", new_header.to_json())
            self._read_header()
            self._postings.create_tables()

    def _read_header(self) -> None:
        [stored] = self._db.run("SELECT header FROM {state}").fetchone()
        if stored != self._stored_header:
            self.header, self._stored_header = decode_header(stored), stored
            has_recent = bool(self._path) and self.header.format_version > 1
            self._postings = Postings(self._db, has_recent)

    def now(self) -> int:
        with self._db.errors():
            self._read_header()
        return tick_at(self._clock())

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        with self._db.transaction():
            self._read_header()
            changes, result = decide(
                times := self._times(self._db.number("SELECT tick FROM {state}"))
            )
            if changes is not None:
                self._write(changes)
                self._sweep(changes, times.trusted - self.header.window_ticks)
                if changes.header:
                    self._db.run("UPDATE {state} SET header = ?", changes.header.to_json())
                    self._read_header()
                    self._postings.create_tables()
        return result

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        with self._db.errors():
            return self._postings.read(keys)

    def records(self, record_ids: Collection[RecordId]) -> dict[RecordId, bytes]:
        query = f"SELECT ref, {_DATA} FROM json_each(?) CROSS JOIN {{records}} ON ref = value"
        with self._db.errors():
            rows = self._db.run(
                query, as_json([int.from_bytes(record_id) for record_id in record_ids])
            )
            return {record_id_at(tick): data for tick, data in rows}

    def copies(self, story: RecordId, after: RecordId, limit: int) -> list[RecordId]:
        query = "SELECT ref FROM {copies} WHERE story = ? AND ref > ? ORDER BY ref LIMIT ?"
        with self._db.errors():
            return [record_id for (record_id,) in self._db.run(query, story, after, limit)]

    def all_records(self) -> Iterator[tuple[RecordId, bytes]]:
        # In pages, so that no read lock is held while the caller works.
        query = f"SELECT ref, {_DATA} FROM {{records}} WHERE ref > ? ORDER BY ref LIMIT 1000"
        tick = -1
        with self._db.errors():
            while page := self._db.run(query, tick).fetchall():
                for tick, data in page:
                    yield record_id_at(tick), data

    def size_bytes(self) -> int:
        with self._db.errors():
            return sum(
                self._db.number(f"PRAGMA {name}.page_count")
                * self._db.number(f"PRAGMA {name}.page_size")
                for name in self._databases
            )

    def check_writable(self) -> None:
        with self._db.transaction():
            # SQLite skips a write that changes nothing.
            self._db.run("UPDATE {state} SET swept = swept + 1")
            self._db.run("UPDATE {state} SET swept = swept - 1")

    def close(self) -> None:
        self._db.close()

    def _times(self, last: int) -> Times:
        now, window = tick_at(self._clock()), self.header.window_ticks
        trial = round(_TRUSTED_AFTER_WINDOWS * window)
        if last > now + TOLERANCE_TICKS:
            self.troubles.report("clock", written_ahead(last))
            first_ahead = self._db.number(
                "SELECT min(written) FROM {records} WHERE written > ?", now
            )
            # With nothing written before now, it is this clock that is behind.
            has_past = self._db.number("SELECT max(written) FROM {records} WHERE written <= ?", now)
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
        taken = self._db.number(
            "SELECT max(ref) FROM {records} WHERE ref <= ?", now + TOLERANCE_TICKS
        )
        trusted = self._db.number(
            "SELECT max(written) FROM {records} WHERE written <= ?", now - trial
        )
        return Times(now, max(last, taken), trusted)

    def _write(self, changes: Changes) -> None:
        tick, records = changes.tick, changes.records
        self._postings.write(changes.postings)
        self._db.run_many(
            "REPLACE INTO {records} VALUES (?, ?, ?)",
            [
                (int.from_bytes(record_id), tick, data)
                for record_id, data in records.items()
                if data
            ],
        )
        self._db.run_many(
            "DELETE FROM {records} WHERE ref = ?",
            [(int.from_bytes(record_id),) for record_id, data in records.items() if not data],
        )
        self._db.run_many(
            "UPDATE {records} SET written = ? WHERE ref = ?",
            [(tick, int.from_bytes(record_id)) for record_id in changes.renewed],
        )
        self._db.run_many("REPLACE INTO {copies} (story, ref) VALUES (?, ?)", changes.joined)
        self._db.run_many("DELETE FROM {copies} WHERE story = ? AND ref = ?", changes.left)
        self._db.run("UPDATE {state} SET began = min(coalesce(began, ?), ?), tick = ?", *[tick] * 3)

    def _sweep(self, changes: Changes, horizon: int) -> None:
        if horizon < self._db.number("SELECT began FROM {state}"):
            return
        self._db.run("DELETE FROM {records} WHERE written < ?", horizon)
        self._db.run("DELETE FROM {copies} WHERE ref < ?", record_id_at(horizon))
        self._postings.sweep(record_id_at(horizon), written=len(changes.postings))
