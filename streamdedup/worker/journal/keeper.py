"""Keeps the journal, and holds the store against it."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from streamdedup.core.index import change_log, followers
from streamdedup.core.index.records import read_decoded
from streamdedup.core.index.schema import Deed, Judged, Progress, Step
from streamdedup.core.index.update import Update, write
from streamdedup.core.outcome import Outcome
from streamdedup.core.steps import holds
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import ServiceError
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND
from streamdedup.wire.engine import WireEngine
from streamdedup.worker.health import Outages
from streamdedup.worker.intake import Accepted
from streamdedup.worker.journal.restoring import BehindError, Restorer, described
from streamdedup.worker.journal.topic import JournalTopic

T = TypeVar("T")

# Blocks and settings outlast the topic's retention, so they are written to it again this often.
_RESTATED_EVERY_TICKS = 86_400 * TICKS_PER_SECOND
_BLOCKS_PER_STEP = 1000


class Journal:
    """A worker's hold on the journal. Every call waits out outages."""

    def __init__(
        self, engine: WireEngine, topic: JournalTopic, restorer: Restorer, outages: Outages
    ) -> None:
        self._engine, self._store = engine, engine.store
        self._topic, self._restorer, self._outages = topic, restorer, outages
        self._name = restorer.progress_name
        # The store was seen to have the journal up to `_start`. The tail lies from there to `_end`.
        self._start = self._end = topic.end()
        self._tail: dict[int, Step] = {}
        self._unsent: dict[int, Step] = {}  # The store was seen to have these, and the topic not.

    def secured(self, call: Callable[[], T]) -> T:
        """Give the result of a call that uses the store, in such a way that it may be published.

        The call is made again if the store turns out to have gone back meanwhile.
        """
        before = self.catch_up()
        while True:
            result = call()
            self._remember(self._outages.keep_trying("store", self._progress))
            if before == (before := self.catch_up()):
                return result

    def judge(self, accepted: list[Accepted], start: int, stop: int) -> list[Outcome]:
        """Judge and store a slice of the articles, and leave a step for that."""
        deed, articles = described(accepted, start, stop), [a.article for a in accepted[start:stop]]
        has_failed = False

        def attempt() -> list[Outcome]:
            nonlocal has_failed
            while True:
                if has_failed:
                    self._catch_up()
                try:
                    return self._engine.process(articles, partial(self._write, deed=deed))
                except BehindError:
                    has_failed = True
                except ServiceError:
                    has_failed = True
                    raise

        return self._outages.keep_trying("store", attempt)

    def catch_up(self) -> int:
        """Restore what the store lacks. Gives a number that changes when any worker does so."""
        return self._outages.keep_trying("store", self._catch_up).restored_at

    def tidy(self) -> None:
        """Publish other processes' steps, and let the store forget those that are published."""
        self.secured(lambda: None)
        self._do_chore(self._restate)

    def end_embargoes(self) -> None:
        def change(update: Update) -> None:
            update.deed = "embargoes"
            holds.end_embargoes(update)

        self._do_chore(change)

    def _do_chore(self, change: Callable[[Update], None]) -> None:
        try:
            self._outages.keep_trying("store", partial(self._write, self._store, change))
        except BehindError:
            self.catch_up()  # The chore comes round again.

    def _catch_up(self) -> Progress:
        while True:
            self._restorer.require_a_whole_store()
            self._topic.append(self._unsent.values())
            self._unsent = {}
            # The store is read last, so it must have whatever the topic had.
            noted, end = self._progress().offset, self._topic.end()
            if end < max(noted, self._end):  # The topic was deleted, and has been made again.
                self._start, self._end, self._tail = 0, 0, {}
                write(self._store, partial(self._begin_anew, noted if end < noted else None))
            if noted >= self._start:
                self._tail |= {step.at: step for _, step in self._topic.steps(self._end, end)}
                self._end = end
            if self._is_current(progress := self._progress()):
                return progress
            try:
                self._restorer.restore(progress, end)
            except BehindError:  # It has gone back once more.
                continue
            self._start, self._end, self._tail = end, end, {}

    def _is_current(self, progress: Progress) -> bool:
        known = (*self._tail.values(), *self._unsent.values())
        return progress.offset >= self._start and all(map(progress.has, known))

    def _write(self, store: Store, change: Callable[[Update], T], deed: Judged | None = None) -> T:
        """Write only if the store is current, and note there how far it has got."""

        def checked(update: Update) -> tuple[T, Progress]:
            if not self._is_current(update.records.get(self._name) or Progress()):
                raise BehindError
            if deed:
                update.deed, update.journals = deed, [self._name]
            progress = update.records.get(self._name)
            if deed or not progress or progress.offset < self._end:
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

    def _begin_anew(self, outdated_offset: int | None, update: Update) -> None:
        if (
            progress := followers.progress_of(update.records, self._name)
        ).offset == outdated_offset:
            progress.offset = progress.restated_at = progress.restored_at = 0

    def _restate(self, update: Update) -> None:
        """Leave steps with all blocks and settings, if they are due."""
        records, header, now = update.records, update.header, update.records.times.now
        if now < records.get(self._name).restated_at + _RESTATED_EVERY_TICKS:
            return
        progress = followers.progress_of(records, self._name)
        is_beginning = not (progress.restated_at or progress.restored_at)
        has_past = is_beginning and change_log.end(records) != change_log.START
        deed: Deed | None = "other articles" if has_past else None
        steps = [Step(update.tick, now, deed, followers.settings_in(header))]
        for blocks in batches_of(header.blocks, _BLOCKS_PER_STEP):
            steps.append(
                Step(int.from_bytes(update.new_record_id()), now, None, blocks_added=blocks)
            )
        progress.waiting += steps
        progress.restated_at = now
