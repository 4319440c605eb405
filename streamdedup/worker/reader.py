"""Reads any stretch of a topic, outside the consumer group."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from streamdedup.worker.client_patches import close_consumer
from streamdedup.worker.health import Outages
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.messages import ConsumerRecord

T = TypeVar("T")

_POLL_MS = 100
_CALL_MS = 10_000
# The client keeps asking a dead leader for offsets, while a new client finds the next at once. So
# the first wait is short, and each further one is longer, for a broker that is merely slow.
_FIRST_WAIT_MS, _LONGER_BY_MS, _LONGEST_WAIT_MS = 2_000, 1_000, 30_000


class Reader:
    """Connects at its first call. Every call waits out an outage of the broker."""

    def __init__(self, config: KafkaConfig, topic: str, outages: Outages) -> None:
        self.topic, self._config, self._outages = topic, config, outages
        self._consumer: Any = None
        self._wait_ms = _FIRST_WAIT_MS

    def partitions(self) -> list[int]:
        return self._ask(lambda consumer: sorted(consumer.partitions_for_topic(self.topic)))

    def start_of(self, partition: int) -> int:
        place = TopicPartition(self.topic, partition)
        return int(self._ask(lambda c: c.beginning_offsets([place], self._wait_ms)[place]))

    def end_of(self, partition: int) -> int:
        place = TopicPartition(self.topic, partition)
        return int(self._ask(lambda c: c.end_offsets([place], self._wait_ms)[place]))

    def read(self, partition: int, start: int, end: int) -> Iterator[list[ConsumerRecord]]:
        """Give those records between two offsets that still exist. `end` must have been reached."""
        place = TopicPartition(self.topic, partition)
        while start < end:
            records, start = self._ask(partial(_next_records, place, start))
            yield [record for record in records if record.offset < end]

    def require_access(self) -> None:
        """Raise now if this user may not read the topic, and not only once that matters."""

        def fetch(consumer: Any) -> None:
            consumer.assign([place := TopicPartition(self.topic, 0)])
            consumer.seek(place, end)
            consumer.poll(_POLL_MS)

        end = self.end_of(0)
        self._ask(fetch)

    def close(self) -> None:
        consumer, self._consumer = self._consumer, None
        close_consumer(consumer, _POLL_MS)

    def _ask(self, call: Callable[[Any], T]) -> T:
        def attempt() -> T:
            try:
                self._consumer = self._consumer or self._config.reader()
                with self._config.errors(f"Read on the topic {self.topic}"):
                    return call(self._consumer)
            except BaseException:
                self.close()  # A new client also finds brokers that have all moved.
                self._wait_ms = min(self._wait_ms + _LONGER_BY_MS, _LONGEST_WAIT_MS)
                raise

        result = self._outages.keep_trying("broker", attempt)
        self._wait_ms = _FIRST_WAIT_MS
        return result


def _next_records(place: Any, offset: int, consumer: Any) -> tuple[list[ConsumerRecord], int]:
    """Give some records from this offset on, and the offset after them.

    There may be none, as transactions and compaction leave offsets without a record.
    """
    if consumer.assignment() != {place}:
        consumer.assign([place])
        consumer.seek(place, offset)
    elif consumer.position(place, _CALL_MS) != offset:
        consumer.seek(place, offset)
    deadline = time.monotonic() + _CALL_MS / 1000
    while time.monotonic() < deadline:
        records = consumer.poll(_POLL_MS).get(place, [])
        if (position := consumer.position(place, _CALL_MS) or 0) > offset:
            return records, position
    raise KafkaTimeoutError(f"{place.topic}:{place.partition}:{offset} cannot be read")
