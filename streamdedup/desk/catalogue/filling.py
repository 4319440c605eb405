"""Keeps a catalogue in step with its store. Several processes may do so at the same time.

Whatever has changed is first noted as pending, and then read in small steps, the newest first. So
a catalogue that is being made for a large store is useful long before it is whole.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path

from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import LogPosition
from streamdedup.core.index.update import settle
from streamdedup.core.index.walk import walk
from streamdedup.desk.catalogue import rows
from streamdedup.desk.catalogue.file import empty, open_catalogue
from streamdedup.desk.catalogue.terms import TermMaker
from streamdedup.model.errors import StreamdedupError
from streamdedup.model.settings import Settings
from streamdedup.monitoring.logs import log_to_stderr
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND, TOLERANCE_TICKS
from streamdedup.store.names import ARTICLES, RecordId
from streamdedup.store.sqlite_database import Database
from streamdedup.threads.following import steps_when_wanted
from streamdedup.threads.membership import Threads, progress_of

_ROWS_PER_STEP = 1000
# A purge rewrites the whole index, so expired articles, unlike erased ones, bring about one a day.
_PURGE_EVERY_TICKS = 86_400 * TICKS_PER_SECOND

_REST_SECONDS = 0.1
_REST_AFTER_FAILURE_SECONDS = 2
# A store that is still to be migrated has no change log, so any write has all of it read again.
# The follower then rests this many times as long as it has worked.
_REST_WITHOUT_A_LOG = 10
_LAST_STEP_SECONDS = 2

log = logging.getLogger(__name__)


class Filler:
    """Reads a store, and writes only to the catalogue."""

    def __init__(self, store: Store, database: Database) -> None:
        self._store, self._db = store, database
        self._maker = TermMaker()

    def catch_up(self, advance: Callable[[int], object]) -> None:
        """Read all that has changed by now. `advance` is told of each step's size."""
        self.note_changes()
        while done := self.step():
            advance(done)

    def work_a_little(self, is_stopping: Callable[[], bool]) -> float:
        """Note the latest changes and read some of them. Gives the seconds to rest afterwards."""
        began = time.monotonic()
        self.note_changes()
        if self._store.header.is_current:
            return 0 if self.step() else _REST_SECONDS
        while self.step() and not is_stopping():
            pass
        return max(_REST_SECONDS, _REST_WITHOUT_A_LOG * (time.monotonic() - began))

    def note_changes(self) -> None:
        """Note what has changed as pending, or everything if the change log cannot tell."""
        with self._db.transaction():
            records = Records(self._store)
            settings = self._store.header.state_settings
            swept, filled_under = self._db.run("SELECT swept, settings FROM {state}").fetchone()
            if filled_under not in (None, settings):
                empty(self._db)
            if progress_of(records) and not self._db.number("SELECT has_threads FROM {state}"):
                self._db.run("INSERT OR IGNORE INTO {pending} SELECT key FROM {stories}")
                self._db.run("UPDATE {state} SET has_threads = true")
            since, end = noted_position(self._db), change_log.end(records)
            # With a longer window, or a clock that was set right, expired articles come back.
            is_short = (swept or 0) > int.from_bytes(records.horizon) + TOLERANCE_TICKS
            if since == end and not is_short:
                return
            settle(self._store)
            # Every log passes through START, even that of a migrated store, which lacks its past.
            can_go_on = since != change_log.START and not is_short
            if since and can_go_on and not (news := change_log.read(records, since)).has_gap:
                for entry in news.entries:
                    self._note([*entry.articles, *(story.key for story in entry.stories)])
                ids = list({thread.id for entry in news.entries for thread in entry.threads})
                self._note(s.story_key for t in Threads(records).with_ids(ids) for s in t.strands)
            else:
                self._note_everything()
                self._db.run("UPDATE {state} SET swept = 0, settings = ?", settings)
            self._db.run("UPDATE {state} SET page = ?, entries = ?, at = ?", *end)

    def step(self) -> int:
        """Do a little of the work, and count the articles in it. Gives 0 only once all is done."""
        return max(self._read_or_sweep(), rows.purge_a_little(self._db))

    def _read_or_sweep(self) -> int:
        """Read some of what is pending, or else delete some that has expired, and count it."""
        with self._db.transaction():
            records = Records(self._store)
            query = f"SELECT ref FROM {{pending}} ORDER BY ref DESC LIMIT {_ROWS_PER_STEP}"
            if not (refs := [ref for (ref,) in self._db.run(query)]):
                return self._sweep(int.from_bytes(records.horizon))
            rows.refresh(self._db, records, self._maker, refs)
            self._db.run("DELETE FROM {pending} WHERE ref >= ?", refs[-1])
            return len(refs)

    def _note(self, record_ids: Iterable[RecordId]) -> None:
        refs = [(int.from_bytes(record_id),) for record_id in record_ids]
        self._db.run_many("INSERT OR IGNORE INTO {pending} VALUES (?)", refs)

    def _note_everything(self) -> None:
        """Note what the store has, and what the catalogue has, as that may be gone."""
        self._db.run("INSERT OR IGNORE INTO {pending} SELECT ref FROM {articles}")
        self._db.run("INSERT OR IGNORE INTO {pending} SELECT key FROM {stories}")
        for record_ids in walk(self._store, ARTICLES):
            self._note(record_ids)

    def _sweep(self, horizon: int) -> int:
        """Delete some of the articles and stories that have expired, and give the greater count."""
        expired = f"WHERE seen < ? LIMIT {_ROWS_PER_STEP}"
        refs = [ref for (ref,) in self._db.run(f"SELECT ref FROM {{articles}} {expired}", horizon)]
        keys = self._db.run(f"SELECT key FROM {{stories}} {expired}", horizon).fetchall()
        if refs or keys:
            rows.remove_articles(self._db, refs)
            self._db.run_many("DELETE FROM {stories} WHERE key = ?", keys)
            day_began = horizon - horizon % _PURGE_EVERY_TICKS
            self._db.run("UPDATE {state} SET purge = 'due' WHERE swept < ?", day_began)
            self._db.run("UPDATE {state} SET swept = ?", horizon)
        return max(len(refs), len(keys))


def backlog(database: Database, end: LogPosition, asked_at: int) -> int:
    """Count what the catalogue must still read to show the store as it was at a tick.

    The change log reached to `end` then. The count is at least 1 if the catalogue has not yet noted
    the changes up to there.
    """
    with database.errors():
        own = noted_position(database)
        pending = database.number("SELECT count(*) FROM {pending} WHERE ref <= ?", asked_at)
    is_noted = own is not None and (own.at, own) >= (end.at, end)
    return max(pending, int(not is_noted))


def noted_position(database: Database) -> LogPosition | None:
    with database.errors():
        page, entries, at = database.run("SELECT page, entries, at FROM {state}").fetchone()
    return None if page is None else LogPosition(page, entries, at)


@contextmanager
def following(settings: Settings, store: Store, path: Path, log_format: str) -> Iterator[None]:
    """Fill the catalogue for as long as the context lasts, and make threads if they are wanted.

    That takes a process of its own, or it would slow the server's writes. A temporary store exists
    only in this process, so a thread reads that, through `store`.
    """
    # The follower stops when the other end closes, which it does even if the server is killed.
    stop, keep_going = multiprocessing.Pipe(duplex=False)
    if settings.store:
        work = partial(_keep_a_process_following, settings, path, stop, log_format)
    else:
        work = partial(_follow, lambda: store, path, settings.namespace, stop)
    (thread := threading.Thread(target=work, daemon=True)).start()
    try:
        yield
    finally:
        keep_going.close()
        thread.join(_LAST_STEP_SECONDS)


def _keep_a_process_following(
    settings: Settings, path: Path, stop: Connection, log_format: str
) -> None:
    """Start the follower's process, and start another if it dies before it is told to stop."""
    spawning, arguments = multiprocessing.get_context("spawn"), (settings, path, stop, log_format)
    while True:
        process = spawning.Process(target=_follow_in_a_process, args=arguments, daemon=True)
        process.start()
        process.join()
        if stop.poll(_REST_AFTER_FAILURE_SECONDS):
            return
        log.error("the process that fills the catalogue ended with %s", process.exitcode)


def _follow_in_a_process(settings: Settings, path: Path, stop: Connection, log_format: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too.
    if hasattr(os, "nice"):  # Where cores are short, writers and searches go first.
        os.nice(5)
    log_to_stderr(log_format)
    _follow(cache(lambda: open_store(settings, None)), path, settings.namespace, stop)


def _follow(get_store: Callable[[], Store], path: Path, namespace: str, stop: Connection) -> None:
    """Fill the catalogue until told to stop. A failure is logged once, and waited out."""
    last_failure = ""
    while True:
        try:
            with closing(open_catalogue(path, namespace)) as database:
                filler, file_number = Filler(get_store(), database), _file_number(path)
                threading_steps = steps_when_wanted(get_store())
                # If the file is deleted, the catalogue is made again.
                while _file_number(path) == file_number:
                    rest = filler.work_a_little(stop.poll)
                    if stop.poll(0 if next(threading_steps) else rest):
                        return
                    last_failure = ""
        except StreamdedupError as error:
            if str(error) != last_failure:
                log.error("the desk's lists are not being kept current: %s", error)
            last_failure = str(error)
            if stop.poll(_REST_AFTER_FAILURE_SECONDS):
                return


def _file_number(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None
