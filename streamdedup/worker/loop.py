"""Poll, judge, publish, commit.

An offset is committed only after the store and the broker have acknowledged all that came of its
record. A crash therefore repeats work, and repeated work gives the same events.
"""

import logging
import threading
import time
from dataclasses import dataclass
from functools import partial

from streamdedup.batch import Outcome
from streamdedup.detector import BATCH_SIZE, Engine, batches_of
from streamdedup.errors import InvalidArticleError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.inputs.items import Item, Refusal, items_in_json
from streamdedup.inputs.payloads import Mapper
from streamdedup.metrics import Metrics
from streamdedup.worker.messages import ConsumerRecord, Topics, dead_letter, event_message, place_of
from streamdedup.worker.outages import Outages
from streamdedup.worker.receiver import Receiver
from streamdedup.worker.sender import Message, Sender
from streamdedup.worker.zipped_batches import UnreadBatch

_PROBE_SECONDS = 3
_EVENT_TOO_LARGE = InvalidArticleError("too-large", "its event is too large for the output topic")

log = logging.getLogger(__name__)


@dataclass
class Worker:
    engine: Engine
    mapper: Mapper
    receiver: Receiver
    sender: Sender
    topics: Topics
    metrics: Metrics
    outages: Outages

    def run(self, stop: threading.Event) -> None:
        """Until told to stop; the batch in hand is finished first."""
        next_probe = 0.0
        while not stop.is_set():
            if records := self.outages.outlast("broker", self.receiver.poll):
                self._handle(records)
            if time.monotonic() >= next_probe and not stop.is_set():
                self.metrics.store_size.set(
                    self.outages.outlast("store", self.engine.store.size_bytes)
                )
                self.metrics.lag.set(self.outages.outlast("broker", self.receiver.lag))
                next_probe = time.monotonic() + _PROBE_SECONDS
            self.metrics.last_success.set_to_current_time()

    def _handle(self, records: list[ConsumerRecord]) -> None:
        accepted, refused = self._prepare(records)
        with self.metrics.timing("match"):
            outcomes: list[Outcome] = []
            for batch in batches_of((article for _, article in accepted), BATCH_SIZE):
                outcomes += self.outages.outlast("store", partial(self.engine.process, batch))
        with self.metrics.timing("publish"):
            pending = [self._dead_letter(record, error) for record, error in refused]
            for (record, _), outcome in zip(accepted, outcomes, strict=True):
                last_resort = partial(self._dead_letter, record, _EVENT_TOO_LARGE)
                pending.append(event_message(outcome.event, self.topics, last_resort))
            self.outages.outlast("broker", partial(self.sender.send, pending))
        self.metrics.count(outcomes)
        now = time.time()
        for record, _ in accepted:
            if record.timestamp > 0:
                self.metrics.latency.observe(max(0, now - record.timestamp / 1000))
        with self.metrics.timing("commit"):
            self.outages.outlast("broker", self.receiver.commit)

    def _prepare(
        self, records: list[ConsumerRecord]
    ) -> tuple[
        list[tuple[ConsumerRecord, Prepared]], list[tuple[ConsumerRecord, InvalidArticleError]]
    ]:
        """A record that holds several bad articles is refused once."""
        with self.metrics.timing("decode"):
            items = [(record, item) for record in records for item in self._items_in(record)]
        accepted = []
        refused: dict[str, tuple[ConsumerRecord, InvalidArticleError]] = {}
        with self.metrics.timing("fingerprint"):
            results = self.engine.fingerprinter.prepare(
                item.article for _, item in items if isinstance(item, Item)
            )
            for record, item in items:
                result = next(results) if isinstance(item, Item) else item.error
                if isinstance(result, Prepared):
                    accepted.append((record, result))
                else:
                    refused.setdefault(place_of(record), (record, result))
        return accepted, list(refused.values())

    def _items_in(self, record: ConsumerRecord) -> list[Item | Refusal]:
        place = place_of(record)
        if record.value is None:
            return [Refusal(place, InvalidArticleError("shape", "a tombstone, with no value"))]
        if isinstance(record.value, UnreadBatch):
            return [Refusal(place, record.value.error)]
        return list(items_in_json(record.value, place, self.mapper))

    def _dead_letter(self, record: ConsumerRecord, error: InvalidArticleError) -> Message:
        log.warning("%s: %s", place_of(record), error)
        self.metrics.errors.labels(error.cause).inc()
        self.metrics.dead_letters.inc()
        return dead_letter(record, error, self.topics)
