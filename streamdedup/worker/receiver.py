"""Consuming in a group, with offsets committed only on request."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import (
    CommitFailedError,
    IllegalGenerationError,
    RebalanceInProgressError,
    UnknownMemberIdError,
)

from streamdedup.model.errors import ServiceError
from streamdedup.worker.client_patches import (
    Membership,
    close_consumer,
    finish_slow_joins,
    limit_poll_bytes,
    limit_zipped_batches,
    tolerate_bad_header_names,
)
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.messages import ConsumerRecord

# The group has moved on without this member, so its partitions may be another's by now.
REBALANCED = (
    CommitFailedError,
    IllegalGenerationError,
    RebalanceInProgressError,
    UnknownMemberIdError,
)

_POLL_MS = 500
_CALL_MS = 5_000
# A coordinator that is gone for this long is an outage.
_OUTAGE_SECONDS = 5
# Longer than a cluster takes to replace a dead coordinator. After that we suspect our client,
# which never returns to the bootstrap address, and so cannot follow brokers that have all moved.
_RECONNECT_SECONDS = 15
# Longer than a rebalance takes that has to wait for a dead member.
_REBALANCE_SECONDS = 30

log = logging.getLogger(__name__)


class Receiver:
    """Reads a topic in a group. A call that has raised ServiceError may be repeated."""

    def __init__(self, config: KafkaConfig, topic: str, group: str) -> None:
        tolerate_bad_header_names()
        limit_zipped_batches()
        limit_poll_bytes()
        finish_slow_joins()
        self._config, self._topic, self.group = config, topic, group
        self._consumer = config.consumer(group)
        self.membership = Membership(self._consumer, topic)
        self._is_broken = False
        # For each partition in the last poll, the offset to commit once its records are done.
        self.offsets: dict[Any, OffsetAndMetadata] = {}

    def poll(self) -> list[ConsumerRecord]:
        self.membership.partitions_read |= {each.partition for each in self.offsets}
        self.offsets = {}
        if self._is_broken:
            self._reconnect()
        self._is_broken = True  # a client that has raised, over a login for one, stays that way
        with self._config.errors(self._access()):
            by_partition = self._consumer.poll(_POLL_MS)
        self._is_broken = False
        self.offsets = {
            partition: OffsetAndMetadata(records[-1].offset + 1, "", -1)
            for partition, records in by_partition.items()
        }
        if not by_partition:
            self._check_membership()
        return [record for records in by_partition.values() for record in records]

    def commit(self) -> None:
        """Mark the records of the last poll as done, or else have them delivered again."""
        self._commit(self.offsets)

    def note_at(self, record: ConsumerRecord) -> str:
        """Give what `leave_note` wrote in this record's partition, unless a commit followed."""
        partition = TopicPartition(record.topic, record.partition)
        with self._asking_the_coordinator():
            committed = self._consumer.committed(partition, metadata=True, timeout_ms=_CALL_MS)
        return (committed and committed.metadata) or ""

    def leave_note(self, first: ConsumerRecord, note: str) -> None:
        """Commit a note beside an offset, which stays: `first` is the poll's first record there."""
        partition = TopicPartition(first.topic, first.partition)
        if partition in self.offsets:  # else the client was replaced
            self._commit({partition: OffsetAndMetadata(first.offset, note, -1)})

    def rewind(self) -> None:
        """Give up on the last poll, and go on from the committed offsets."""
        self.offsets = {}
        self.membership.rewind()

    def partitions(self) -> list[Any]:
        return list(self._consumer.assignment())

    def has_first_partition(self) -> bool:
        return any(each.partition == 0 for each in self.partitions())

    def close(self) -> None:
        close_consumer(self._consumer, _CALL_MS)

    def _commit(self, offsets: dict[Any, OffsetAndMetadata]) -> None:
        with self._asking_the_coordinator():
            try:
                if self.offsets:  # a new client owns no partition yet, and will read them again
                    self._consumer.commit(offsets, timeout_ms=_CALL_MS)
            except REBALANCED:
                log.info("the group was rebalanced; the last batch may be delivered again")

    @contextmanager
    def _asking_the_coordinator(self) -> Iterator[None]:
        if self._is_broken:
            self._reconnect()
        try:
            with self._config.errors(self._access()):
                yield
        except ServiceError:
            self._check_membership()
            raise

    def _check_membership(self) -> None:
        membership = self.membership
        silent_seconds = membership.silent_seconds()
        if not membership.has_coordinator() and silent_seconds > _OUTAGE_SECONDS:
            self._is_broken = silent_seconds > _RECONNECT_SECONDS
            problem = f"no coordinator answers for the group {self.group}"
        elif silent_seconds > _REBALANCE_SECONDS:
            problem = f"cannot join the group {self.group}: its rebalance does not end"
        elif membership.is_topic_missing():
            problem = f"the topic {self._topic} does not exist"
        else:
            return
        raise self._config.failure(problem)

    def _reconnect(self) -> None:
        consumer = self._config.consumer(self.group)  # first, as it may fail
        self.close()
        self._consumer, self.membership = consumer, Membership(consumer, self._topic)
        self.offsets, self._is_broken = {}, False

    def _access(self) -> str:
        return f"Read on the topic {self._topic} and on the group {self.group}"
