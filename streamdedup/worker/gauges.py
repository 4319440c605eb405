"""Keeps a worker's gauges true while its loop is held up, which is when they matter most.

The loop learns its lag from each poll, at no cost. But it does not poll while it waits for a full
store, or restores one. A thread then asks the broker and the store, with connections of its own.
"""

import math
import threading
import time
from contextlib import closing, suppress
from typing import Any

from kafka.errors import KafkaError

from streamdedup.model.errors import StreamdedupError
from streamdedup.model.settings import Settings
from streamdedup.monitoring.metrics import Metrics
from streamdedup.store import open_store
from streamdedup.worker.kafka_config import KafkaConfig

_HELD_UP_SECONDS, _LOOK_EVERY_SECONDS = 5, 2
_CALL_MS = 5_000


class Gauges:
    def __init__(
        self, metrics: Metrics, settings: Settings, kafka: KafkaConfig, group: str
    ) -> None:
        self._metrics, self._settings, self._kafka, self._group = metrics, settings, kafka, group
        self._polled_at, self._partitions = math.inf, list[Any]()
        self._consumer: Any = None  # It subscribes to nothing, and so never joins the group.
        self._is_closed = threading.Event()
        metrics.lag.set(math.nan)
        threading.Thread(target=self._stand_in, daemon=True).start()

    def note_poll(self, lag: int | None, partitions: list[Any]) -> None:
        self._polled_at, self._partitions = time.monotonic(), partitions
        self._metrics.lag.set(math.nan if lag is None else lag)

    def close(self) -> None:
        self._is_closed.set()

    def _stand_in(self) -> None:
        while not self._is_closed.wait(_LOOK_EVERY_SECONDS):
            if time.monotonic() < self._polled_at + _HELD_UP_SECONDS:
                self._disconnect()
                continue
            self._metrics.lag.set(self._lag() if self._partitions else math.nan)
            if self._settings.store:
                with suppress(StreamdedupError), closing(open_store(self._settings, None)) as store:
                    self._metrics.measure(store)
        self._disconnect()

    def _lag(self) -> float:
        """Count from the group's offsets, as another worker may have taken the partitions over."""
        try:
            consumer = self._consumer = self._consumer or self._kafka.consumer(self._group)
            starts = consumer.beginning_offsets(partitions := self._partitions, _CALL_MS)
            done = {each: consumer.committed(each, timeout_ms=_CALL_MS) or 0 for each in partitions}
            ends = consumer.end_offsets(partitions, _CALL_MS)
        except (KafkaError, OSError, StreamdedupError):
            self._disconnect()
            return math.nan
        return float(sum(max(0, ends[each] - max(starts[each], done[each])) for each in partitions))

    def _disconnect(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer is not None:
            with suppress(KafkaError):
                consumer.close(autocommit=False, timeout_ms=_CALL_MS)
