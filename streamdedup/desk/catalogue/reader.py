"""Reads a store through its catalogue. The commands, the routes and the desk all start here."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import LogPosition, Story
from streamdedup.core.index.states import states_of
from streamdedup.core.index.update import write
from streamdedup.desk.catalogue.file import open_catalogue
from streamdedup.desk.catalogue.filling import backlog, noted_position
from streamdedup.desk.catalogue.selection import Filters, Selection, SourceCounts
from streamdedup.desk.catalogue.terms import TermMaker
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import By, State
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND
from streamdedup.store.names import RecordId
from streamdedup.store.sqlite_database import Database
from streamdedup.threads.following import begin, require_threads
from streamdedup.threads.membership import progress_of
from streamdedup.threads.states import find_threads, states_of_threads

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
        if not hasattr(self._own, "maker"):
            self._own.maker = TermMaker()
        with closing(open_catalogue(self._path, self._namespace)) as database, database.errors():
            yield Selection(database, records, self._own.maker, filters)

    def states(
        self, by: By, filters: Filters, start: int, stop: int | None
    ) -> Iterator[Sequence[State]]:
        """Give a slice of the states, those with most sources first, a few at a time."""
        most = -1 if stop is None else stop
        with self.selecting(Records(self.store), filters) as selection:
            keys = selection.stories(most=most) if by == "story" else selection.threads(most)
        for some in batches_of(keys[start:], _STATES_AT_A_TIME):
            yield _states_under(Records(self.store), by, some)

    def newest(
        self, by: By, filters: Filters, start: int, stop: int | None
    ) -> Iterator[tuple[Sequence[State], dict[str, str]]]:
        """Give a slice of the states, the last to begin first, and some ids to list them under.

        A story that passes a filter may be merged into one that did not. That must not look new, so
        under a filter a state is listed under the story id in the event of its first hit.
        """
        most = -1 if stop is None else stop
        with self.selecting(Records(self.store), filters) as selection:
            is_story = by == "story"
            keys = selection.stories("newest", most) if is_story else selection.newest_threads(most)
            first_hits = selection.first_hits(by)
        for some in batches_of(keys[start:], _STATES_AT_A_TIME):
            records = Records(self.store)
            records.load(first_hits[key] for key in some if key in first_hits)
            other_ids = {
                (records.story_of(hit).id if is_story else key).hex(): hit.story_id.hex()
                for key in some
                for hit in records.articles(filter(None, [first_hits.get(key)]))
            }
            yield _states_under(records, by, some), other_ids

    def sources(self, filters: Filters) -> list[SourceCounts]:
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

    def wait_for_threads(self, seconds: float) -> bool:
        """Ask for threads, and tell whether all that is stored now has been placed in time.

        Raises SettingsError if the store cannot have any.
        """
        require_threads(self.store.header)
        if not self.store.header.is_current:
            raise SettingsError("threads are kept in the store, so it needs `streamdedup upgrade`")
        deadline, records = time.monotonic() + seconds, Records(self.store)
        newest = change_log.end(records).at
        progress = progress_of(records) or write(self.store, begin)
        while progress.placed_up_to < newest:
            if time.monotonic() > deadline:
                return False
            time.sleep(_LOOK_EVERY_SECONDS)
            progress = progress_of(Records(self.store)) or progress
        return True

    def _is_trailing(self, database: Database, newest: LogPosition) -> bool:
        """Tell whether writers have gone on from there, and the catalogue is following them."""
        if (position := noted_position(database)) != self._last_position:
            self._last_position, self._moved_at = position, time.monotonic()
        is_moving = time.monotonic() < self._moved_at + _STUCK_AFTER_SECONDS
        has_news = change_log.end(Records(self.store)) != newest
        return self._has_been_current and is_moving and has_news


def _states_under(records: Records, by: By, keys: list[bytes]) -> Sequence[State]:
    if by == "story":
        return states_of(records, standing_stories(records, keys))
    return states_of_threads(records, find_threads(records, keys).values())


def standing_stories(records: Records, keys: list[RecordId]) -> list[Story]:
    """Read the stories under these keys, but not those that have been merged away or emptied."""
    records.load([], keys)
    return [story for story in records.stories(keys) if not story.merged_into]
