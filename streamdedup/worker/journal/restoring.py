"""Repeats the steps that a store has lost, in their order, and publishes nothing for them.

Each step is a single write that also marks it as done. So a restore can be interrupted, and any
number of workers can make it side by side. What cannot be repeated is noted, and stops the workers
only after the rest, so that the store has its blocks back while it waits for an operator.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import TypeVar

from streamdedup.core.corrections.repeating import repeat_correction, repeat_header_change
from streamdedup.core.index import change_log, followers
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    Began,
    Corrected,
    Judged,
    Progress,
    Rethreading,
    Span,
    Step,
    TookKills,
)
from streamdedup.core.index.update import Update, write, write_again
from streamdedup.core.steps.blocks import exchange_blocks
from streamdedup.core.steps.holds import end_embargoes
from streamdedup.model.errors import NotFoundError, SettingsError, StreamdedupError
from streamdedup.similarity.fingerprint.fingerprint import Prepared, key_of
from streamdedup.store.base import Store
from streamdedup.store.clock import datetime_at
from streamdedup.store.header import Block
from streamdedup.threads import editing
from streamdedup.threads.following import Threader
from streamdedup.wire.engine import WireEngine
from streamdedup.worker.health import Outages
from streamdedup.worker.intake import Accepted, Intake
from streamdedup.worker.journal.topic import JournalTopic
from streamdedup.worker.messages import ConsumerRecord, Topics
from streamdedup.worker.reader import Reader

T = TypeVar("T")

_RESTORE = "restore"  # A worker is not ready while this is among the things that fail.
_SECONDS_BETWEEN_REPORTS = 30

log = logging.getLogger(__name__)


def described(accepted: list[Accepted], start: int, stop: int, group: str) -> Judged:
    """Describe a slice of the articles that some records gave. It may cut through a record."""
    some, first = accepted[start:stop], accepted[start].record
    spans = [Span(first.partition, first.offset, first.offset)]
    for record, _, _ in some:
        if record.partition == spans[-1].partition and record.offset <= spans[-1].last + 1:
            spans[-1] = spans[-1]._replace(last=record.offset)
        else:
            spans.append(Span(record.partition, record.offset, record.offset))
    skipped = sum(each.record is first for each in accepted[:start])
    return Judged(first.topic, spans, skipped, len(some), key_of(f"{group} {first.partition}"))


class PastArticles:
    """Reads a batch again from the places in Kafka that `described` has given."""

    def __init__(self, intake: Intake, new_reader: Callable[[str], Reader]) -> None:
        self._intake, self._reader_of = intake, cache(new_reader)
        self._fetched: dict[tuple[str, int], dict[int, ConsumerRecord]] = {}

    def of(self, deed: Judged) -> list[Prepared]:
        """Give the batch's articles. They are fewer than its `count` if Kafka has lost some."""
        records = [
            self._record_at(deed.topic, partition, offset)
            for partition, first, last in deed.spans
            for offset in range(first, last + 1)
        ]
        parts = self._intake.prepared(list(filter(None, records)), may_read_ahead=False)
        articles = [each.article for accepted, _ in parts for each in accepted]
        return articles[deed.skipped if records[0] else 0 :][: deed.count]

    def let_go(self) -> None:
        for topic, _ in self._fetched:
            self._reader_of(topic).close()
        self._fetched = {}

    def _record_at(self, topic: str, partition: int, offset: int) -> ConsumerRecord | None:
        """Most batches have only a few records, so those of later ones are fetched along."""
        fetched, reader = self._fetched.get((topic, partition)), self._reader_of(topic)
        if not (fetched and next(iter(fetched)) <= offset <= next(reversed(fetched))):
            end = reader.end_of(partition) if partition in reader.partitions() else 0
            records = next(filter(None, reader.read(partition, offset, end)), [])
            fetched = {offset: None} | {record.offset: record for record in records}
            self._fetched[topic, partition] = fetched
        return fetched.get(offset)


class BehindError(Exception):
    """The store lacks a step that it was seen to have, or that the journal has."""


class _DoneAlreadyError(Exception):
    """Another worker has repeated this step."""


class Restorer:
    """Raises StreamdedupError for a loss that it cannot make good, unless it `accepts_loss`."""

    def __init__(
        self,
        engine: WireEngine,
        topic: JournalTopic,
        articles: PastArticles,
        outages: Outages,
        outputs: Topics,
        accepts_loss: bool,
    ) -> None:
        self._engine, self._store = engine, engine.store
        self._topic, self._articles, self._outages = topic, articles, outages
        self._outputs, self._accepts_loss = outputs, accepts_loss
        self.progress_name = followers.name_for(topic.name, engine.settings.namespace)
        # These are the store's progress as it was last seen, the offset after the step in hand,
        # and the steps before that which still wait in the store.
        self._progress, self._offset, self._published = Progress(), 0, list[Step]()
        self._log_position = change_log.START  # The change log ended here before the restore.
        self._gap = ""  # This says so if the journal does not reach back to the store.
        self._later_blocks: set[Block] = set()
        self._reported_at = 0.0
        self._threader: Threader | None = None

    def require_no_holes(self) -> None:
        if cause := self._store.loss():
            self._stop_unless_accepted(
                f"Redis has lost a part of the store: {cause}",
                "stop all workers, back the store up, and delete the keys that begin with"
                f" {self._engine.settings.namespace}: from Redis. The workers then fill it again,"
                " but only with what they have judged since their journal began",
            )
            self._store.accept_loss()

    def restore(self, progress: Progress, end: int) -> None:
        """Repeat what the store lacks of the journal up to `end`, and note that offset in it."""
        self._progress, self._published, has_begun = progress, [], False
        for offset, step in self._topic.steps(progress.offset, end):
            if any(each.at == step.at for each in progress.waiting):
                self._published.append(step)
            elif not self._progress.has(step):
                if not has_begun:
                    self._begin(step, end)
                has_begun, self._offset = True, offset + 1
                self._report(step)
                with suppress(_DoneAlreadyError):
                    self._repeat(step)
                self._gap = ""
        write(self._store, partial(self._finish, end))

    def conclude(self, progress: Progress) -> None:
        """Call this whenever the store is found to be current, whichever worker has made it so."""

        def accept(update: Update) -> None:
            followers.progress_of(update.records, self.progress_name).loss = ""

        if progress.loss:
            problem = "the store has gone back in time, and could not be restored in full"
            self._stop_unless_accepted(f"{problem}: {progress.loss}", "put a newer backup in place")
            write(self._store, accept)
        if _RESTORE in self._outages.health.failing:
            self._outages.health.failing.remove(_RESTORE)
            self._articles.let_go()
            self._threader = None
            log.warning("the store is restored")

    def _begin(self, first: Step, end: int) -> None:
        if _RESTORE not in self._outages.health.failing:
            self._outages.health.failing.add(_RESTORE)
            self._store.troubles.on_report("lost-writes")
            self._log_position = change_log.end(Records(self._store))
            self._reported_at = time.monotonic()
            lack = f"lacks the writes from {_time_of(first)} on"
            log.warning("the store has gone back in time, and %s; restoring them from Kafka", lack)
        is_cut = self._progress.offset < self._topic.start() and self._is_in_window(first)
        self._gap = f"the journal begins only at {_time_of(first)}" if is_cut else ""
        if self._progress == Progress():
            edits = (s for _, s in self._topic.steps(0, end) if isinstance(s.deed, Corrected))
            self._later_blocks = {block for step in edits for block in step.blocks_added}

    def _report(self, step: Step) -> None:
        self._outages.exit_if_stopped()
        if time.monotonic() > self._reported_at + _SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            log.info("the restore has reached %s", _time_of(step))

    def _repeat(self, step: Step) -> None:
        deed, store, reference = step.deed, self._store, self._engine.reference
        if not (isinstance(deed, Corrected) or self._is_in_window(step)):
            deed = None
        if isinstance(deed, Judged):
            self._judge_again(step, deed)
        elif isinstance(deed, Corrected):
            if isinstance(deed.correction, Rethreading):  # It must find what the editor saw.
                self._threader = self._threader or Threader(store)
                self._threader.catch_up(lambda _: self._report(step))
            try:
                self._write(step, "", store, partial(self._correct, deed))
            except (NotFoundError, SettingsError):  # It is undone, or concerns what has expired.
                self._pass_over(step)
        elif isinstance(deed, TookKills) and reference:
            kills = Records(reference.store).load(deed.record_ids)
            self._write(step, "", store, partial(self._engine.apply_kills, kills))
        elif deed == "embargoes":
            self._write(step, "", store, end_embargoes)
        elif deed == "other articles":
            self._pass_over(
                step, f"it lacks what came from a scan or over HTTP at {_time_of(step)}"
            )
        elif isinstance(deed, Began) and deed.log_end > self._log_position.at:
            self._pass_over(
                step, f"it lacks what came before the journal began at {_time_of(step)}"
            )
        else:
            self._pass_over(step)

    def _judge_again(self, step: Step, deed: Judged) -> None:
        articles, (partition, offset, _), loss = self._articles.of(deed), deed.spans[0], ""
        if len(articles) < deed.count:
            loss = f"Kafka no longer has all articles from {deed.topic}:{partition}:{offset} on"
        if articles:
            self._engine.process(articles, partial(self._write, step, loss))
        else:
            self._pass_over(step, loss)

    def _pass_over(self, step: Step, loss: str = "") -> None:
        """Repeat only what a step did to the header."""
        self._write(step, loss, self._store, lambda _: None)

    def _correct(self, deed: Corrected, update: Update) -> None:
        if isinstance(deed.correction, Rethreading):
            editing.repeat(update, deed.made, deed.correction)
        else:
            repeat_correction(update, deed, self._log_position)

    def _write(self, step: Step, loss: str, store: Store, change: Callable[[Update], T]) -> T:
        def marked(update: Update) -> tuple[T, Progress]:
            if (progress := self._checked(update)).has(step):
                self._progress = progress
                raise _DoneAlreadyError
            # An empty Redis has got a process's latest header back, whose blocks would keep out
            # articles that began stories before they were blocked.
            if progress == Progress():
                exchange_blocks(update, self._later_blocks, [])
            for topic in self._outputs.of_states():  # Repeated erasures must reach them.
                followers.erasures_for(update.records, topic)
            later = [each.deed for each in progress.waiting if each.at > step.at]
            erasures = [each for each in later if isinstance(each, Corrected) and each.erased]
            progress.early_erasures += [e for e in erasures if e not in progress.early_erasures]
            progress.advance(self._offset, [*self._published, step])
            progress.restored_at, progress.loss = time.time_ns(), progress.loss or self._gap or loss
            result = change(update)
            repeat_header_change(update, step)
            return result, progress

        result, self._progress = write_again(store, step, marked)
        return result

    def _finish(self, end: int, update: Update) -> None:
        progress, update.journals = self._checked(update), []
        progress.advance(end, self._published)
        if topic := self._outputs.threads:  # Threads that are made again may not be the lost ones.
            change_log.ask_for_full_passes(update.records, change_log.story_cursor_name(topic))
        while progress.early_erasures:
            erasure = progress.early_erasures.pop(0)
            update.at = int.from_bytes(erasure.made)  # So it keeps its single entry in the log.
            self._correct(erasure, update)

    def _checked(self, update: Update) -> Progress:
        progress = followers.progress_of(update.records, self.progress_name)
        if progress.offset < self._progress.offset:
            raise BehindError
        return progress

    def _is_in_window(self, step: Step) -> bool:
        return step.now >= self._store.now() - self._store.header.window_ticks

    def _stop_unless_accepted(self, problem: str, cure: str) -> None:
        if not self._accepts_loss:
            raise StreamdedupError(
                f"{problem}. To go on with what is left, start a worker once with --accept-loss;"
                f" some stories may then be forwarded again. Or else {cure}"
            )
        self._store.troubles.on_report("lost-writes")
        log.warning("%s. Going on, as --accept-loss is given", problem)


def _time_of(step: Step) -> str:
    return f"{datetime_at(step.now):%Y-%m-%d %H:%M:%S} UTC"
