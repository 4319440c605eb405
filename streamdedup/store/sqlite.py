"""The store in SQLite: in a file that processes can share, or in a temporary database."""

import math
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Settings
from streamdedup.store.base import Changes, T, Troubles
from streamdedup.store.clock import (
    TOLERANCE_TICKS,
    Clock,
    InputClock,
    Times,
    datetime_at,
    future_write_warning,
    tick_at,
)
from streamdedup.store.header import Header, decode_header, no_index_in
from streamdedup.store.names import KINDS, Name, record_id_at
from streamdedup.store.sqlite_database import Database
from streamdedup.store.sqlite_tables import PostingTables, RecordTables

_APPLICATION_ID = int.from_bytes(b"sdup")
# Postings are written all over their table, a whole page for each, so small pages are cheaper. But
# a file is written at every batch, and there a page smaller than a disk block costs a read.
_TEMPORARY_PAGE_BYTES = 1024
_PAGE_BYTES = 4096
_CACHE_KIB = 1024 * 1024
# A temporary store keeps its postings in a second database, so that records, which are seldom read,
# cannot push them out of the cache. That cache holds the postings of over two million articles.
_TEMPORARY_CACHES_KIB = {"main": 64 * 1024, "lookup": 2 * 1024 * 1024}
# A jump of the clock looks just like idle time. So a time is trusted only once writing has gone
# on past it for this share of a window, and deleting lags behind expiry by as much.
_TRUSTED_AFTER_WINDOWS = 1 / 7


class SqliteStore:
    """Implements `Store`. Writers take turns, because each update is a transaction."""

    header: Header

    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        self.troubles = Troubles(expected=["clock"] if isinstance(clock, InputClock) else [])
        self._header_number: int | None = None
        self._clock = clock or time.time
        self._path = str(settings.store or "")
        if new_header is None and not Path(self._path).is_file():
            raise SettingsError(f"there is no store at {self._path}")
        self._db = Database(self._path, settings.namespace)
        try:
            with self._db.errors():
                self._databases = self._set_up()
            self._open(settings.namespace, new_header)
        except BaseException:
            self.close()
            raise

    def now(self) -> int:
        with self._db.errors():
            self._read_header()
        return tick_at(self._clock())

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        with self._db.transaction():
            self._read_header()
            times = self._times()
            changes, result = decide(times)
            if changes is not None:
                self._write(changes, times)
        if changes is not None and changes.header:
            self.now()
        return result

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        with self._db.errors():
            return self._postings.read(keys)

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        with self._db.errors():
            return self._records.read(names)

    def all_names(self) -> Iterator[list[Name]]:
        with self._db.errors():
            yield from self._records.all_names()

    def size_bytes(self) -> int:
        with self._db.errors():
            return sum(
                self._db.number(f"PRAGMA {name}.page_count")
                * self._db.number(f"PRAGMA {name}.page_size")
                for name in self._databases
            )

    def fullness(self) -> float:
        try:
            _, used, free = shutil.disk_usage(self._db.path or tempfile.gettempdir())
            return used / (used + free)  # The rest of a disk is reserved for root.
        except (OSError, ZeroDivisionError):
            return math.nan

    def check_writable(self) -> None:
        with self._db.transaction():
            self._read_header()
            # It takes two statements, because SQLite skips a write that changes nothing.
            self._db.run("UPDATE {progress} SET swept = swept + 1")
            self._db.run("UPDATE {progress} SET swept = swept - 1")

    def loss(self) -> None:
        return None

    def accept_loss(self) -> None:
        pass

    def close(self) -> None:
        self._db.close()

    def _set_up(self) -> list[str]:
        """Size the pages and the caches, and give the names of the databases in use."""
        if self._path:
            self._set_sizes("main", _PAGE_BYTES, _CACHE_KIB)
            return ["main"]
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
        """Read the namespace's header. Nothing is written unless the namespace has to be made."""
        with self._db.transaction():
            is_ours = self._db.number("PRAGMA application_id") == _APPLICATION_ID
            if not is_ours and self._db.number("SELECT count(*) FROM sqlite_schema"):
                raise SettingsError(f"{self._path} is another program's database")
            if not self._db.has("state"):
                if new_header is None:
                    raise no_index_in(namespace)
                self._db.run(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._create_tables()
                self._write_header(new_header)
            self._read_header()

    def _create_tables(self) -> None:
        """Make those of the namespace's tables that are missing."""
        create = "CREATE TABLE IF NOT EXISTS"
        self._db.run(f"{create} {{progress}} AS SELECT NULL AS began, 0 AS tick, 0 AS swept")
        # The header can be large, so it has a table that other writes leave alone. Its number rises
        # with each change, which lets a process check for news without reading it.
        self._db.run(f"{create} {{header}} AS SELECT 0 AS number, x'' AS header")
        # Every release looks for the header here first, and so learns the store's format.
        self._db.run("CREATE VIEW IF NOT EXISTS {state} AS SELECT header FROM {header}")
        RecordTables.create(self._db)
        PostingTables.create(self._db, with_recent=bool(self._path))

    def _read_header(self) -> None:
        if self._header_number is None:
            self.header = decode_header(self._db.run("SELECT header FROM {state}").fetchone()[0])
            self._postings, self._records = PostingTables(self._db), RecordTables(self._db, KINDS)
        query = "SELECT number, header FROM {header} WHERE number IS NOT ?"
        for number, stored in self._db.run(query, self._header_number).fetchall():
            self.header, self._header_number = decode_header(stored), number

    def _write_header(self, header: Header) -> None:
        self._db.run("UPDATE {header} SET number = number + 1, header = ?", header.to_json())

    def _times(self) -> Times:
        """Work out an update's times from the clock and last write, and report a wrong clock."""
        now, window = tick_at(self._clock()), self.header.window_ticks
        last = self._db.number("SELECT tick FROM {progress}")
        trial = round(_TRUSTED_AFTER_WINDOWS * window)
        if last > now + TOLERANCE_TICKS:
            self.troubles.report("clock", future_write_warning(last))
            first_ahead = self._db.number(
                "SELECT min(written) FROM {records} WHERE written > ?", now
            )
            # If nothing was written before now, it is this clock that is behind.
            has_past = self._db.number("SELECT max(written) FROM {records} WHERE written <= ?", now)
            if has_past and first_ahead >= max(last - trial, now + TOLERANCE_TICKS):
                last = now  # The leap was never trusted, so time goes on from before it.
        elif 0 < last < now - window and self._path:
            self.troubles.report(
                "clock",
                f"the store was last written on {datetime_at(last):%Y-%m-%d}, over a window ago by"
                " this clock, so its articles have expired. If the clock is wrong, they come back"
                " once it is set right",
            )
        # In time this clock reaches what a wrong clock wrote, and must not reuse those record ids.
        taken = self._db.number(
            "SELECT max(ref) FROM {records} WHERE ref <= ?", now + TOLERANCE_TICKS
        )
        trusted = self._db.number(
            "SELECT max(written) FROM {records} WHERE written <= ?", now - trial
        )
        return Times(now, max(last, taken), trusted)

    def _write(self, changes: Changes, times: Times) -> None:
        postings, records = self._postings, self._records
        if changes.header:
            self._write_header(changes.header)
        postings.write(changes.postings)
        records.write(changes)
        self._db.run(
            "UPDATE {progress} SET began = min(coalesce(began, ?1), ?1), tick = ?1", changes.tick
        )
        horizon = times.trusted - self.header.window_ticks
        if horizon >= self._db.number("SELECT began FROM {progress}"):
            records.sweep(horizon, times.trusted - self.header.uses_ticks)
            postings.sweep(record_id_at(horizon), written=len(changes.postings))
