"""Repeats the steps that a store has lost, in their order, and publishes nothing for them.

Each step is a single write that also marks it as done. So a restore can be interrupted, and any
number of workers can make it side by side.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from streamdedup.core.corrections.repeating import repeat_correction, repeat_header_change
from streamdedup.core.index import change_log, followers
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Corrected, Judged, Progress, Span, Step
from streamdedup.core.index.update import Update, write, write_again
from streamdedup.core.steps.blocks import exchange_blocks
from streamdedup.core.steps.holds import end_embargoes
from streamdedup.model.errors import NotFoundError, SettingsError, StreamdedupError
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.store.base import Store
from streamdedup.store.clock import datetime_at
from streamdedup.store.header import Block
from streamdedup.wire.engine import WireEngine
from streamdedup.worker.health import Outages
from streamdedup.worker.intake import Accepted, Intake
from streamdedup.worker.journal.topic import JournalTopic
from streamdedup.worker.messages import ConsumerRecord
from streamdedup.worker.reader import Reader

T = TypeVar("T")

_RESTORE = "restore"  # A worker is not ready while this is among the things that fail.
_ACCEPT = "start a worker once with --accept-loss, and some stories may be forwarded again"

log = logging.getLogger(__name__)


class BehindError(Exception):
    """The store lacks a step that it was seen to have, or that the journal has."""


class _DoneAlreadyError(Exception):
    """Another worker has repeated this step."""


def described(accepted: list[Accepted], start: int, stop: int) -> Judged:
    """Describe a slice of the articles that some records gave. It may cut through a record."""
    spans: list[Span] = []
    for record, _, _ in (some := accepted[start:stop]):
        if (
            spans
            and spans[-1].partition == record.partition
            and record.offset <= spans[-1].last + 1
        ):
            spans[-1] = spans[-1]._replace(last=record.offset)
        else:
            spans.append(Span(record.partition, record.offset, record.offset))
    skipped = sum(each.record is some[0].record for each in accepted[:start])
    return Judged(spans, skipped, len(some))


class Restorer:
    """Raises StreamdedupError for a loss that it cannot make good, unless it `accepts_loss`."""

    def __init__(
        self,
        engine: WireEngine,
        intake: Intake,
        topic: JournalTopic,
        articles: Reader,
        outages: Outages,
        accepts_loss: bool,
    ) -> None:
        self._engine, self._store, self._intake = engine, engine.store, intake
        self._topic, self._articles, self._outages = topic, articles, outages
        self._accepts_loss = accepts_loss
        self.progress_name = followers.name_for(topic.name, engine.settings.namespace)
        self._read_ahead: dict[int, dict[int, ConsumerRecord]] = {}
        # These are the store's progress as it was last seen, the offset after the step in hand,
        # and the steps before that which still wait in the store.
        self._progress, self._offset, self._published = Progress(), 0, list[Step]()
        self._log_position = change_log.START

    def require_a_whole_store(self) -> None:
        if not (cause := self._store.loss()):
            return
        keys = f"{self._engine.settings.namespace}:"
        self._meet_loss(
            f"Redis has lost a part of the store: {cause}",
            "Stop all workers, and see that Redis has room and maxmemory-policy noeviction. Then"
            f" delete the keys that begin with {keys} and start the workers, which fill the store"
            " again from Kafka. To go on with what is left instead,",
        )
        self._store.accept_loss()

    def restore(self, progress: Progress, end: int) -> None:
        """Repeat what the store lacks of the journal up to `end`, and note that offset in it."""
        self._progress, self._published, health = progress, [], self._outages.health
        try:
            for offset, step in self._topic.steps(progress.offset, end):
                if any(each.at == step.at for each in progress.waiting):
                    self._published.append(step)
                elif not self._progress.has(step):
                    if _RESTORE not in health.failing:
                        health.failing.add(_RESTORE)
                        self._begin(step, end)
                    self._outages.exit_if_stopped()
                    self._offset = offset + 1
                    self._repeat(step)
            write(self._store, lambda update: self._checked(update).advance(end, self._published))
        finally:
            self._read_ahead = {}
            self._articles.close()
        if _RESTORE in health.failing:
            health.failing.remove(_RESTORE)
            self._engine.look_at_kills_anew()
            log.warning("the store is restored")

    def _begin(self, first: Step, end: int) -> None:
        self._store.troubles.report(
            "lost-writes",
            f"the store has gone back in time, and lacks the writes from {_time_of(first)} on;"
            f" restoring them from the topics {self._topic.name} and {self._articles.topic}",
        )
        self._log_position = change_log.end(Records(self._store))
        if self._progress.offset < self._topic.start() and self._is_in_window(first):
            self._meet_loss(f"the journal begins only at {_time_of(first)}")
        if self._progress == Progress():
            # An empty Redis has got a process's latest header back, whose blocks would keep out
            # articles that began stories before they were blocked.
            steps = self._topic.steps(0, end)
            early = {block for _, step in steps if step.deed for block in step.blocks_added}
            write(self._store, lambda update: self._lift(update, early))

    def _lift(self, update: Update, blocks: set[Block]) -> None:
        if self._checked(update) == Progress():  # Otherwise another worker is further on.
            update.journals = []
            exchange_blocks(update, blocks, [])

    def _repeat(self, step: Step) -> None:
        deed, writer = step.deed, partial(self._write, step)
        with suppress(_DoneAlreadyError):
            if isinstance(deed, Corrected):
                # It may have been undone since, or concern what has expired.
                with suppress(NotFoundError, SettingsError):
                    writer(self._store, lambda u: repeat_correction(u, deed, self._log_position))
                    return
            elif isinstance(deed, Judged) and self._is_in_window(step):
                if articles := self._read_again(deed):
                    self._engine.process(articles, writer)
                    return
                topic, (partition, offset, _) = self._articles.topic, deed.spans[0]
                self._meet_loss(
                    f"Kafka no longer has the articles from {topic}:{partition}:{offset}"
                )
            elif deed == "other articles" and self._is_in_window(step):
                self._meet_loss(
                    f"it held articles at {_time_of(step)} that are not in the journal, as they"
                    " came from a scan, over HTTP, or before the journal began"
                )
            writer(self._store, end_embargoes if deed == "embargoes" else lambda _: None)

    def _write(self, step: Step, store: Store, change: Callable[[Update], T]) -> T:
        def marked(update: Update) -> tuple[T, Progress]:
            if (progress := self._checked(update)).has(step):
                self._progress = progress
                raise _DoneAlreadyError
            progress.advance(self._offset, [*self._published, step])
            progress.restored_at = time.time_ns()
            result = change(update)
            repeat_header_change(update, step)
            return result, progress

        result, self._progress = write_again(store, step, marked)
        return result

    def _checked(self, update: Update) -> Progress:
        progress = followers.progress_of(update.records, self.progress_name)
        if progress.offset < self._progress.offset:
            raise BehindError
        return progress

    def _read_again(self, deed: Judged) -> list[Prepared] | None:
        places = [(p, offset) for p, first, last in deed.spans for offset in range(first, last + 1)]
        records = [record for place in places if (record := self._record_at(*place))]
        parts = self._intake.prepared(records, may_read_ahead=False)
        articles = [each.article for accepted, _ in parts for each in accepted]
        articles = articles[deed.skipped :][: deed.count]
        return articles if (len(records), len(articles)) == (len(places), deed.count) else None

    def _record_at(self, partition: int, offset: int) -> ConsumerRecord | None:
        """Most steps have only a few records, so those of later steps are fetched along."""
        ahead = self._read_ahead.get(partition)
        if not (ahead and next(iter(ahead)) <= offset <= next(reversed(ahead))):
            exists = partition in self._articles.partitions()
            end = self._articles.end_of(partition) if exists else 0
            records = next(filter(None, self._articles.read(partition, offset, end)), [])
            ahead = self._read_ahead[partition] = {offset: None}
            ahead |= {record.offset: record for record in records}
        return ahead.get(offset)

    def _is_in_window(self, step: Step) -> bool:
        return step.now >= self._store.now() - self._store.header.window_ticks

    def _meet_loss(self, problem: str, advice: str = "") -> None:
        if not advice:
            problem = f"the store has gone back in time, and cannot be restored in full: {problem}"
            advice = "Put a newer backup of the store in its place. To restore the rest instead,"
        if not self._accepts_loss:
            raise StreamdedupError(f"{problem}. {advice} {_ACCEPT}")
        self._store.troubles.report(
            "lost-writes", f"{problem}; going on, as --accept-loss is given"
        )


def _time_of(step: Step) -> str:
    return f"{datetime_at(step.now):%Y-%m-%d %H:%M:%S} UTC"
