"""Reads a store through its catalogue. The commands, the routes and the desk all start here."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import LogPosition, Story
from streamdedup.core.index.states import states_of
from streamdedup.desk.catalogue.file import open_catalogue
from streamdedup.desk.catalogue.filling import backlog, position_in_log
from streamdedup.desk.catalogue.queries import Filters, Selection, SourceCounts
from streamdedup.desk.catalogue.terms import TermMaker
from streamdedup.model.batches import batches_of
from streamdedup.model.events import StoryState
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND
from streamdedup.store.names import RecordId
from streamdedup.store.sqlite_database import Database

_STATES_AT_A_TIME = 200
_LOOK_EVERY_SECONDS = 0.03
# While writers go on, any answer is soon out of date, so it is not worth a longer wait than this.
_WAIT_AMID_WRITES_SECONDS = 0.3
_STUCK_AFTER_SECONDS = 10


class Lag(NamedTuple):
    """About how many articles a catalogue has still to read."""

    lacking: int
    is_trailing: bool  # It has been current, and is only behind writers that go on.


class Reader:
    """Answers questions from a store and its catalogue, which it never fills.

    Several threads may use it, if they may use its store.
    """

    def __init__(self, store: Store, path: Path, namespace: str) -> None:
        self.store = store
        self._path, self._namespace = path, namespace
        self._own = threading.local()
        self._has_been_current = False
        self._last_position: LogPosition | None = None
        self._moved_at = 0.0

    @contextmanager
    def selecting(self, records: Records, filters: Filters) -> Iterator[Selection]:
        """Give the part of the catalogue that passes the filters."""
        if not hasattr(self._own, "maker"):
            self._own.maker = TermMaker()
        with closing(open_catalogue(self._path, self._namespace)) as database, database.errors():
            yield Selection(database, records, self._own.maker, filters)

    def states(self, filters: Filters, start: int, stop: int | None) -> Iterator[list[StoryState]]:
        """Give a slice of the stories' states, those with most sources first, a few at a time."""
        with self.selecting(Records(self.store), filters) as selection:
            keys = selection.stories(most=-1 if stop is None else stop)[start:]
        for some in batches_of(keys, _STATES_AT_A_TIME):
            records = Records(self.store)
            yield states_of(records, standing_stories(records, some))

    def sources(self, filters: Filters) -> list[SourceCounts]:
        """Give the counts of each source, those with most reprints first."""
        with self.selecting(Records(self.store), filters) as selection:
            return selection.sources()

    def wait_until_current(self, seconds: float) -> Lag:
        """Wait for the catalogue to show all that is stored now, and say what it still lacks."""
        began, records = time.monotonic(), Records(self.store)
        newest = change_log.end(records)
        # Record ids run ahead of the clock if many articles come at once, but not by a second.
        asked_at = records.times.now + TICKS_PER_SECOND
        with closing(open_catalogue(self._path, self._namespace)) as database:
            while lacking := backlog(database, newest, asked_at):
                waited = time.monotonic() - began
                if waited > _WAIT_AMID_WRITES_SECONDS and self._is_trailing(database, newest):
                    return Lag(lacking, is_trailing=True)
                if waited > seconds:
                    return Lag(lacking, is_trailing=False)
                time.sleep(_LOOK_EVERY_SECONDS)
        self._has_been_current = True
        return Lag(0, is_trailing=False)

    def _is_trailing(self, database: Database, newest: LogPosition) -> bool:
        """Tell whether writers have gone on from there, and the catalogue is following them."""
        if (position := position_in_log(database)) != self._last_position:
            self._last_position, self._moved_at = position, time.monotonic()
        is_moving = time.monotonic() < self._moved_at + _STUCK_AFTER_SECONDS
        has_news = change_log.end(Records(self.store)) != newest
        return self._has_been_current and is_moving and has_news


def standing_stories(records: Records, keys: list[RecordId]) -> list[Story]:
    """Read the stories under these keys, but not those that have been merged away or emptied."""
    records.load([], keys)
    return [story for story in records.stories(keys) if not story.merged_into]
