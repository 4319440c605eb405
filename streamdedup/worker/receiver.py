"""Consuming in a group, with offsets committed only on request."""

import logging
from typing import Any

from kafka import OffsetAndMetadata
from kafka.errors import (
    CommitFailedError,
    IllegalGenerationError,
    RebalanceInProgressError,
    UnknownMemberIdError,
)

from streamdedup.worker.header_names import tolerate_bad_header_names
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.messages import ConsumerRecord
from streamdedup.worker.zipped_batches import limit_zipped_batches

_POLL_MS = 500
_CALL_MS = 5_000
_REBALANCED = (
    CommitFailedError,
    IllegalGenerationError,
    RebalanceInProgressError,
    UnknownMemberIdError,
)

log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, config: KafkaConfig, topic: str, group: str) -> None:
        tolerate_bad_header_names()
        limit_zipped_batches()
        self._config = config
        self._consumer = config.consumer(group)
        self._consumer.subscribe([topic])
        self._polled: dict[Any, OffsetAndMetadata] = {}

    def poll(self) -> list[ConsumerRecord]:
        with self._config.errors():
            by_partition = self._consumer.poll(_POLL_MS)
        self._polled = {
            partition: OffsetAndMetadata(records[-1].offset + 1, "", -1)
            for partition, records in by_partition.items()
        }
        return [record for records in by_partition.values() for record in records]

    def commit(self) -> None:
        """Mark the records of the last poll as done."""
        with self._config.errors():
            try:
                self._consumer.commit(self._polled, timeout_ms=_CALL_MS)
            except _REBALANCED:
                log.info("the group was rebalanced; the last batch may be delivered again")

    def lag(self) -> int:
        """Asks the broker, so it also shows an outage, about which `poll` is silent."""
        with self._config.errors():
            if not (partitions := list(self._consumer.assignment())):
                self._consumer.topics()
                return 0
            ends = self._consumer.end_offsets(partitions, timeout_ms=_CALL_MS)
            still_ours = self._consumer.assignment() & ends.keys()
            positions = {p: self._consumer.position(p, timeout_ms=_CALL_MS) for p in still_ours}
        return sum(max(0, ends[p] - at) for p, at in positions.items() if at is not None)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=_CALL_MS)
