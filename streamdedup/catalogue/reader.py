"""Reads a store through its catalogue. The commands, the routes and the desk all start here."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from streamdedup.catalogue.file import open_catalogue
from streamdedup.catalogue.filling import backlog
from streamdedup.catalogue.queries import Filters, Selection
from streamdedup.catalogue.terms import TermMaker
from streamdedup.engine.engine import batches_of
from streamdedup.index import journal
from streamdedup.index.records import Records
from streamdedup.index.states import states_of
from streamdedup.index.stories import Story
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND
from streamdedup.store.names import RecordId
from streamdedup.story_state import StoryState

_STATES_AT_A_TIME = 200
_LOOK_EVERY_SECONDS = 0.03
# While writers go on, any answer is soon out of date, so it is not worth a longer wait than this.
_WAIT_AMID_WRITES_SECONDS = 0.3


class Reader:
    """Several threads may use it, if they may use its store. It never fills the catalogue."""

    def __init__(self, store: Store, path: Path, namespace: str) -> None:
        self.store = store
        self._path, self._namespace = path, namespace
        self._own = threading.local()
        self._has_been_current = False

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

    def wait_until_current(self, seconds: float) -> int:
        """Wait for the catalogue to show all that is stored now, and count what it still lacks.

        The count is 0 if it has been current before, and is only trailing writers that go on.
        """
        began, records = time.monotonic(), Records(self.store)
        newest = journal.position(records)
        # Record ids run ahead of the clock if many articles come at once, but not by a second.
        asked_at = records.times.now + TICKS_PER_SECOND
        with closing(open_catalogue(self._path, self._namespace)) as database:
            while lacking := backlog(database, newest, asked_at):
                waited = time.monotonic() - began
                if waited > seconds:
                    return lacking
                may_trail = self._has_been_current and waited > _WAIT_AMID_WRITES_SECONDS
                if may_trail and journal.position(Records(self.store)) != newest:
                    return 0
                time.sleep(_LOOK_EVERY_SECONDS)
        self._has_been_current = True
        return 0


def standing_stories(records: Records, keys: list[RecordId]) -> list[Story]:
    """Read the stories under these keys, but not those that have been merged away or emptied."""
    records.load([], keys)
    return [story for story in records.stories(keys) if not story.merged_into]
