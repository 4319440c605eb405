"""Keeps the journal, and holds the store against it."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from streamdedup.core.index import change_log, followers
from streamdedup.core.index.records import read_decoded
from streamdedup.core.index.schema import Began, Judged, Progress, Step
from streamdedup.core.index.update import Update, write
from streamdedup.core.outcome import Outcome
from streamdedup.core.steps import holds
from streamdedup.model.batches import batches_of
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND, tick_at
from streamdedup.wire.engine import WireEngine
from streamdedup.worker.health import Outages
from streamdedup.worker.journal.restoring import BehindError, Restorer
from streamdedup.worker.journal.topic import JournalTopic, seconds_to_keep

T = TypeVar("T")

# Blocks and settings outlast the topic's retention, so they are written to it again this often.
_RESTATED_EVERY_TICKS = 86_400 * TICKS_PER_SECOND
_BLOCKS_PER_STEP = 1000
# With a backlog, the check after a batch also serves as the one before the next. Each write checks
# all that was known by then, and Redis hardly goes back so fast without a call failing.
_SECONDS_THAT_A_CHECK_HOLDS = 0.25

log = logging.getLogger(__name__)


class Journal:
    """A worker writes to the store through this. Every call waits out outages."""

    def __init__(
        self, engine: WireEngine, topic: JournalTopic, restorer: Restorer, outages: Outages
    ) -> None:
        engine.takes_over_kills = False
        outages.before_trying_the_store_again = restorer.require_no_holes
        self._engine, self._store = engine, engine.store
        self._topic, self._restorer, self._outages = topic, restorer, outages
        self._name = restorer.progress_name
        # The store was seen to have the journal up to `_start`. The tail lies from there to `_end`.
        self._start = self._end = topic.end()
        self._tail: dict[int, Step] = {}
        self._unsent: dict[int, Step] = {}  # The store was seen to have these, and the topic not.
        self._restored_at, self._current_at = 0, -math.inf
        self._has_failed = False

    def catch_up(self) -> None:
        """Publish the steps that are known to wait, and restore what the store lacks."""
        self._outages.keep_trying("store", self._catch_up)

    def secured(self, call: Callable[[], T]) -> T | None:
        """Make a call that uses the store, and give its result once that may be published.

        Gives None if the store was restored meanwhile, as the result may be of the older store.
        """
        before = self._restored_at
        if time.monotonic() > self._current_at + _SECONDS_THAT_A_CHECK_HOLDS:
            self.catch_up()
        result = call()
        self._remember(self._outages.keep_trying("store", self._progress))
        self.catch_up()
        return result if self._restored_at == before else None

    def judge(self, articles: list[Prepared], deed: Judged) -> list[Outcome]:
        self._when_current(partial(self._engine.take_over_kills, self._write))
        writer = partial(self._write, deed=deed)
        return self._when_current(partial(self._engine.process, articles, writer))

    def do_chores(self) -> None:
        """Publish other processes' steps, and make the writes that no article brings about."""
        self.secured(lambda: None)
        self._when_current(partial(self._write, self._store, self._restate))
        self._when_current(partial(self._write, self._store, _end_embargoes))
        self._when_current(partial(self._engine.take_over_kills, self._write))

    def _when_current(self, call: Callable[[], T]) -> T:
        """Make a call that writes. After any failure, Redis may be another than it was."""

        def attempt() -> T:
            while True:
                if self._has_failed:
                    self._catch_up()
                self._has_failed = True
                with suppress(BehindError):
                    result = call()
                    self._has_failed = False
                    return result

        return self._outages.keep_trying("store", attempt)

    def _catch_up(self) -> None:
        while True:
            self._restorer.require_no_holes()
            self._topic.append(self._unsent.values())
            sent, self._unsent = self._unsent, {}
            # The store is read last, so it must have whatever the topic had.
            noted, end = self._progress().offset, self._topic.end()
            if end < max(noted, self._end):  # The topic was deleted, and has been made again.
                self._start, self._end, self._tail = 0, 0, {}
                write(self._store, partial(self._begin_anew, end))
            if noted >= self._start:
                if end != self._end + len(sent):  # Others have written too.
                    sent = {step.at: step for _, step in self._topic.steps(self._end, end)}
                self._tail, self._end = self._tail | sent, end
            progress = self._progress()
            if self._is_current(progress):
                self._restored_at, self._current_at = progress.restored_at, time.monotonic()
                self._restorer.conclude(progress)
                return
            with suppress(BehindError):  # It has gone back once more.
                self._restorer.restore(progress, end)
                self._start, self._end, self._tail = end, end, {}

    def _is_current(self, progress: Progress) -> bool:
        has_all = all(map(progress.has, (*self._tail.values(), *self._unsent.values())))
        return has_all and progress.offset >= self._start and not progress.early_erasures

    def _write(self, store: Store, change: Callable[[Update], T], deed: Judged | None = None) -> T:
        """Write only if the store is current, and note there how far it has got."""

        def checked(update: Update) -> tuple[T, Progress]:
            progress = update.records.get(self._name) or Progress()
            if not self._is_current(progress):
                raise BehindError
            if deed:
                update.deed, update.journals = deed, [self._name]
            if progress.offset < self._end:
                progress = followers.progress_of(update.records, self._name)
                progress.advance(self._end, self._tail.values())
            return change(update), progress

        result, progress = write(store, checked)
        self._start, self._tail = self._end, {}
        self._remember(progress)
        return result

    def _remember(self, progress: Progress) -> None:
        self._unsent |= {each.at: each for each in progress.waiting if each.at not in self._tail}

    def _progress(self) -> Progress:
        return dict(read_decoded(self._store, [self._name])).get(self._name) or Progress()

    def _begin_anew(self, end: int, update: Update) -> None:
        progress = followers.progress_of(update.records, self._name)
        if progress.offset > end:
            progress.offset = progress.restated_at = progress.restored_at = 0

    def _restate(self, update: Update) -> None:
        """Leave steps with all blocks and settings, if they are due."""
        records, header, now = update.records, update.header, update.records.times.now
        if now < (records.get(self._name) or Progress()).restated_at + _RESTATED_EVERY_TICKS:
            return
        progress = followers.progress_of(records, self._name)
        is_first = not (progress.restated_at or progress.restored_at)
        deed = Began(change_log.end(records).at) if is_first else None
        progress.waiting.append(Step(update.tick, now, deed, followers.settings_in(header)))
        for blocks in batches_of(header.blocks, _BLOCKS_PER_STEP):
            at = int.from_bytes(update.new_record_id())
            progress.waiting.append(Step(at, now, None, blocks_added=blocks))
        progress.restated_at = now
        if followers.other_journals(records, self._name, now - tick_at(seconds_to_keep(header))):
            log.warning(
                "another group keeps a journal of this store, or did lately. Give all groups the"
                " same --journal-topic, or each restores only its own articles"
            )


def _end_embargoes(update: Update) -> None:
    update.deed = "embargoes"
    holds.end_embargoes(update)
