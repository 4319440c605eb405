"""Looks into kafka-python's consumer, and mends its rebalances and the size of its polls."""

import time
from functools import cache
from typing import Any

from kafka import ConsumerRebalanceListener
from kafka.consumer.fetcher import Fetcher
from kafka.coordinator.base import BaseCoordinator

from streamdedup.worker.client_patches.connection import quota


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Subscribes the consumer to a topic, and knows its group and lag without asking a broker.

    The client's public calls for these can block for minutes, and its `poll` hides trouble.
    """

    def __init__(self, consumer: Any, topic: str) -> None:
        self._topic = topic
        self._cluster = consumer._cluster
        self._coordinator = consumer._coordinator
        self._subscription = consumer._subscription
        self._changed_at = time.monotonic()
        self.has_joined = False
        # As of the last assignment. The client blanks its own once it is expelled, and a broker
        # takes offsets under a blank one from anybody.
        self.identity: Any = None
        self.partitions_read: set[int] = set()  # to the end of a batch, since the last rebalance
        consumer.subscribe([topic], listener=self)

    def on_partitions_revoked(self, _: object) -> None:
        # The client would resume a partition where it stood, though another may have read on.
        self._forget_positions(keeping=[])

    def on_partitions_assigned(self, _: object) -> None:
        self._changed_at, self.has_joined = time.monotonic(), True
        self.identity = self._coordinator.group_metadata()
        self.partitions_read = set()

    def rewind(self) -> None:
        """Make the next poll start from the committed offsets."""
        self._forget_positions(keeping=list(self._subscription.assigned_partitions()))

    def silent_seconds(self) -> float:
        """Give the time since the group's coordinator last confirmed this member."""
        heard_at: float = max(self._changed_at, self._coordinator.heartbeat.last_receive)
        return time.monotonic() - heard_at

    def has_coordinator(self) -> bool:
        return not self._coordinator.coordinator_unknown()

    def is_topic_missing(self) -> bool:
        return self.has_joined and not self._cluster.partitions_for_topic(self._topic)

    def lag(self) -> int | None:
        """Give the records that waited at the last fetches, or None if there were none yet."""
        partitions = list(self._subscription.assignment.values())
        lags = [
            max(0, partition.highwater - partition.position.offset)
            for partition in partitions
            if partition.highwater is not None and partition.position is not None
        ]
        return sum(lags) if self.has_joined and (lags or not partitions) else None

    def _forget_positions(self, keeping: list[Any]) -> None:
        self._subscription.assign_from_subscribed([])
        self._coordinator._offset_fetch_futures.clear()  # answers to older questions
        self._subscription.assign_from_subscribed(keeping)


@cache
def finish_slow_joins() -> None:
    """kafka-python loses track of a rebalance that outlasts the poll in which it began.

    If new partitions caused it, no later poll finishes it, and the consumer never reads again. If
    it ends between two polls, its result is thrown away and the whole group is rebalanced anew.
    """
    join = BaseCoordinator.join_group_async

    async def join_or_resume(coordinator: Any, timeout_ms: float | None = None) -> Any:
        if coordinator.need_rejoin():
            coordinator.request_rejoin()  # unlike the other reasons, this lasts until it has joined
        task = coordinator._join_task
        if task is not None and task.succeeded() and coordinator.rebalance_in_progress():
            # The client takes the result only of a task that has yet to end.
            coordinator._join_task = coordinator._manager.call_soon(_result_of, task)
        return await join(coordinator, timeout_ms)

    BaseCoordinator.join_group_async = join_or_resume


async def _result_of(task: Any) -> Any:
    return task.value


@cache
def limit_poll_bytes() -> None:
    """kafka-python bounds a poll by its number of records, and not by their size."""
    append = Fetcher._append

    def append_within_limit(fetcher: Any, taken: Any, part: Any, most: int, update: bool) -> int:
        size = sum(_size_of(record) for records in taken.values() for record in records)
        most_bytes = quota.batch_bytes()
        for count in range(most):
            if size >= most_bytes:
                break  # and report that the poll is full
            if not append(fetcher, taken, part, 1, update):
                return count
            size += _size_of(taken[part.topic_partition][-1])
        return most

    Fetcher._append = append_within_limit


def _size_of(record: Any) -> int:
    parts = (record.key, record.value, *(value for _, value in record.headers))
    return sum(len(part) for part in parts if part)
