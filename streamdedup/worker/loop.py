"""Poll, judge, publish, commit.

An offset is committed only after the store and the broker have acknowledged all that came of its
record. A crash therefore repeats work, and repeated work gives the same events.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from streamdedup.core.index.logbook import save_dead_letter
from streamdedup.core.index.schema import DeadLetter
from streamdedup.core.index.update import Update, write
from streamdedup.core.outcome import Outcome, is_due, is_forwarded
from streamdedup.model.article import without_lone_surrogates
from streamdedup.model.batches import BATCH_SIZE
from streamdedup.model.errors import InvalidArticleError
from streamdedup.model.events import Kind
from streamdedup.monitoring.metrics import Metrics
from streamdedup.threads.states import news_in
from streamdedup.wire.engine import WireEngine
from streamdedup.worker.contents import is_tombstone, names_in
from streamdedup.worker.health import Gauges, Outages
from streamdedup.worker.intake import Accepted, Intake, Refused
from streamdedup.worker.journal.keeper import Journal
from streamdedup.worker.journal.restoring import described
from streamdedup.worker.messages import (
    DETAIL_CHARACTERS,
    ConsumerRecord,
    Message,
    Topics,
    dead_letter,
    event_message,
    forwarded,
    notice_message,
    place_of,
)
from streamdedup.worker.poison import POISONOUS, poisonous_among
from streamdedup.worker.receiver import Receiver
from streamdedup.worker.relay import Relay
from streamdedup.worker.sender import Sender, TransactionalSender

# So often the store is measured, and what waits in it is published. The pause gathers a flood of
# copies into few records of the story topic.
_PAUSE_BETWEEN_CHORES_SECONDS = 2
# With a backlog, publishing gives way to a batch of articles after this long.
_LONGEST_RELAY_SECONDS = 2

log = logging.getLogger(__name__)


@dataclass
class Worker:
    engine: WireEngine
    journal: Journal
    intake: Intake
    receiver: Receiver
    sender: Sender
    topics: Topics
    forward: Collection[Kind]
    metrics: Metrics
    gauges: Gauges
    outages: Outages
    relays: list[Relay] = field(default_factory=list)
    _letters_to_note: list[Refused] = field(default_factory=list)

    def run(self, stop: threading.Event, on_joined: Callable[[], None]) -> None:
        """Work until `stop` is set. The batch in hand is finished first."""
        next_chores, has_joined = 0.0, False
        while not stop.is_set():
            records = self.outages.keep_trying("broker", self._poll)
            if not has_joined and (has_joined := self.receiver.membership.has_joined):
                on_joined()
            if records:
                self._handle(records)
            is_time = time.monotonic() >= next_chores and not stop.is_set()
            if is_time or not records:  # An editor may be waiting for the journal.
                self.journal.do_chores()
            if is_time:
                self.outages.keep_trying("store", partial(self.metrics.measure, self.engine.store))
                is_behind = self._relay_for_a_while()
                news = self.outages.keep_trying("store", partial(news_in, self.engine.store))
                self.metrics.show_news(news)
                next_chores = time.monotonic() + (0 if is_behind else _PAUSE_BETWEEN_CHORES_SECONDS)
            if has_joined:
                self.metrics.last_success.set_to_current_time()

    def _relay_for_a_while(self) -> bool:
        """Publish what waits in the store, and tell whether some is left when the time is up.

        Only the worker that has the first partition does, so that workers do not compete.
        """
        if not self.receiver.has_first_partition():
            for relay in self.relays:
                relay.rest()
            return False
        behind = self.relays
        deadline = time.monotonic() + _LONGEST_RELAY_SECONDS
        while behind and time.monotonic() < deadline:
            behind = [relay for relay in behind if relay.publish_waiting()]
        return bool(behind)

    def _poll(self) -> list[ConsumerRecord]:
        lag = None
        try:
            records = self.receiver.poll()
            lag = self.receiver.membership.lag()
        finally:
            self.gauges.note_poll(lag, self.receiver.partitions())
        return records

    def _handle(self, records: list[ConsumerRecord]) -> None:
        self.intake.fetch_schemas(records)
        find_poison = partial(poisonous_among, records, self.receiver, self.intake.try_to_read)
        poisonous = self.outages.keep_trying("broker", find_poison)
        refused = [Refused(r, POISONOUS) for r in records if place_of(r) in poisonous]
        parts = self.intake.prepared([r for r in records if place_of(r) not in poisonous])
        accepted: list[Accepted] = []

        def judge_all() -> list[Outcome]:
            outcomes = []
            for some, more_refused in parts:
                accepted.extend(some)
                refused.extend(more_refused)
                with self.metrics.timing("match"):
                    outcomes += self._judge(some)
            return outcomes

        if (outcomes := self.journal.secured(judge_all)) is None:
            self.receiver.rewind()  # After a long restore, the records may be another worker's.
            return
        with self.metrics.timing("publish"):
            pending = [self._dead_letter(record, error) for record, error in refused]
            for each, outcome in zip(accepted, outcomes, strict=True):
                pending += self._messages_for(each, outcome)
            # Sending may commit the offsets, so the store is told first. It is told again of what
            # the broker rejects.
            self._note_dead_letters({each.article.fingerprint.id for each in accepted})
            self.outages.keep_trying("broker", partial(self.sender.send, pending))
            self._note_dead_letters(set())
        articles = (each.article for each in accepted)
        self.metrics.count(articles, outcomes, self.engine.store.header.aliases)
        now = time.time()
        for record, _, _ in accepted:
            if record.timestamp > 0:
                self.metrics.latency.observe(max(0, now - record.timestamp / 1000))
        if not isinstance(self.sender, TransactionalSender):  # which has committed already
            with self.metrics.timing("commit"):
                self.outages.keep_trying("broker", self.receiver.commit)

    def _judge(self, accepted: list[Accepted]) -> list[Outcome]:
        outcomes, articles = [], [each.article for each in accepted]
        for start in range(0, len(accepted), BATCH_SIZE):
            deed = described(accepted, start, start + BATCH_SIZE, self.receiver.group)
            outcomes += self.journal.judge(articles[start : start + BATCH_SIZE], deed)
        return outcomes

    def _messages_for(self, accepted: Accepted, outcome: Outcome) -> list[Message]:
        record, item, _ = accepted
        if is_tombstone(record) and not is_due(outcome):  # It follows a delete.
            return []
        last_resort = partial(self._dead_letter, record)
        messages = [event_message(outcome.event, self.topics.events, last_resort)]
        if self.topics.unique and is_forwarded(outcome, self.forward):
            messages.append(forwarded(record, item, outcome.event, self.topics.unique, last_resort))
        if self.topics.changes and is_due(outcome):
            messages += [notice_message(each, self.topics.changes) for each in outcome.notices]
        return messages

    def _dead_letter(self, record: ConsumerRecord, error: InvalidArticleError) -> Message:
        log.warning("%s: %s", place_of(record), error)
        self.metrics.errors.labels(error.cause).inc()
        self.metrics.dead_letters.inc()
        self._letters_to_note.append(Refused(record, error))
        return dead_letter(record, error, self.topics.dead_letters)

    def _note_dead_letters(self, accepted_ids: set[str]) -> None:
        """Leave the causes in the store for `explain`. A record may hold good articles as well."""
        letters, self._letters_to_note = self._letters_to_note, []
        named = [
            (each, names_in(each.record, self.intake.mapper) - accepted_ids) for each in letters
        ]

        def change(update: Update) -> None:
            for (record, error), names in named:
                detail = without_lone_surrogates(error.detail[:DETAIL_CHARACTERS])
                letter = DeadLetter(update.new_record_id(), error.cause, detail, place_of(record))
                save_dead_letter(update.records, names, letter)

        if any(names for _, names in named):
            self.outages.keep_trying("store", partial(write, self.engine.store, change))
