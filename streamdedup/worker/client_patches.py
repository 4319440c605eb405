"""Everything that reaches into kafka-python's private parts: connections, consumers and records.

pyproject.toml therefore admits only releases that the tests have passed on.
"""

import gzip
import io
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import lz4.frame
import zstandard
from kafka import ConsumerRebalanceListener
from kafka.consumer.fetcher import Fetcher
from kafka.coordinator.base import BaseCoordinator
from kafka.errors import KafkaConnectionError, KafkaError
from kafka.net.compat import KafkaNetClient
from kafka.net.connection import KafkaConnection
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.record.default_records import (
    DefaultRecord,
    DefaultRecordBatch,
    DefaultRecordBatchBuilder,
)

from streamdedup.inputs.streams import read_whole
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

# A shorter pause endangers no time-out.
_SHORTEST_QUOTA_PAUSE_MS = 1000
_QUOTA_REMEMBERED_SECONDS = 600

Read = Callable[[Any], tuple[bytes, Exception | None]]

log = logging.getLogger(__name__)

# Snappy needs no check, as it unzips to at most 22 times the size.
_UNZIPPERS: dict[int, Callable[[io.BytesIO], Any]] = {
    DefaultRecordBatch.CODEC_GZIP: gzip.open,
    DefaultRecordBatch.CODEC_LZ4: lz4.frame.open,
    DefaultRecordBatch.CODEC_ZSTD: lambda zipped: zstandard.ZstdDecompressor().stream_reader(
        zipped, read_across_frames=True
    ),
}


class Quota:
    """Knows whether a broker has lately slowed this process's writes down."""

    def __init__(self) -> None:
        self._reached_at = -math.inf

    def note_pause(self) -> None:
        if not self.is_reached():
            log.warning("the broker enforces a quota, so batches get smaller and more time")
        self._reached_at = time.monotonic()

    def is_reached(self) -> bool:
        return time.monotonic() < self._reached_at + _QUOTA_REMEMBERED_SECONDS

    def batch_bytes(self) -> int:
        """Give the size at which a poll, or a transaction of stories, should end."""
        return limits.KAFKA_THROTTLED_BYTES if self.is_reached() else limits.KAFKA_POLL_BYTES


# A quota belongs to a user, so it holds for all clients of the process.
quota = Quota()


@cache
def watch_for_throttling() -> None:
    """kafka-python waits while a broker enforces a quota, but does not tell its caller."""
    throttle = KafkaConnection._maybe_throttle

    def noting(connection: Any, response: Any) -> None:
        pause_ms = getattr(response, "throttle_time_ms", 0) or 0
        if pause_ms >= _SHORTEST_QUOTA_PAUSE_MS and type(response).__name__.startswith("Produce"):
            quota.note_pause()
        throttle(connection, response)

    KafkaConnection._maybe_throttle = noting


@cache
def keep_last_replies() -> None:
    """kafka-python drops a reply that it reads together with the end of the connection.

    A broker hangs up right after it refuses a login, so a busy client would never learn why.
    """
    for transport in (KafkaTCPTransport, KafkaSSLTransport):
        transport._sock_recv = _data_first(transport._sock_recv)


def _data_first(read: Read) -> Read:
    def read_data_first(transport: Any) -> tuple[bytes, Exception | None]:
        data, error = read(transport)
        return data, None if data else error  # the next read meets the closed socket again

    return read_data_first


class RetryingClient(KafkaNetClient):  # type: ignore[misc]
    """A producer drops a transaction's request if connecting to the coordinator raises.

    The caller then waits for an answer that cannot come. Told that the coordinator is not ready,
    the producer looks it up again and repeats the request.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._pause_seconds = settings["retry_backoff_ms"] / 1000

    def await_ready(self, node_id: object, timeout_ms: int = 30_000) -> bool:
        try:
            return bool(super().await_ready(node_id, timeout_ms))
        except KafkaConnectionError:
            time.sleep(self._pause_seconds)  # the cluster names a dead coordinator for a while
            return False

    def connection_delay(self, node_id: object) -> float:
        """Count a quota's pause too, or the producer would keep a core busy while it waits."""
        return float(max(super().connection_delay(node_id), self.throttle_delay(node_id)))


def close_at_once(producer: Any) -> None:
    """End a producer. With a batch in flight, `close` alone would leave that to be sent."""
    try:
        producer.close(timeout=0)
    except KafkaError:
        producer._sender.force_close()


def close_consumer(consumer: Any, timeout_ms: int) -> None:
    """End a consumer, if there is one, and commit nothing."""
    if consumer is not None:
        with suppress(KafkaError):
            consumer.close(autocommit=False, timeout_ms=timeout_ms)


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
        # By this member and generation a broker refuses a former member's offsets. It is as of the
        # last assignment. The client blanks its own once it is expelled, and a broker takes offsets
        # under a blank one from anybody.
        self.identity: Any = None
        # Of these partitions, a whole batch was handled since the last rebalance.
        self.partitions_read: set[int] = set()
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


class _Null(bytes):
    pass


# Passes the producer's check that a header's value is bytes, and is then written as null.
NULL_VALUE = _Null()


@cache
def allow_null_header_values() -> None:
    """Kafka allows them, and kafka-python's producer fails on them."""
    append = DefaultRecordBatchBuilder.append

    def append_with_nulls(builder: Any, *record: Any) -> Any:
        *fields, headers = record
        return append(builder, *fields, [(n, None if v is NULL_VALUE else v) for n, v in headers])

    DefaultRecordBatchBuilder.append = append_with_nulls


@cache
def tolerate_bad_header_names() -> None:
    """Read a name that is not UTF-8 as question marks, or the client never gets past its batch."""
    read_record = DefaultRecordBatch._read_msg

    def read_leniently(batch: Any) -> Any:
        while True:
            try:
                return read_record(batch)
            except UnicodeDecodeError as error:
                name, at = error.object, _start_of_name(error)
                batch._buffer[at : at + len(name)] = b"?" * len(name)

    DefaultRecordBatch._read_msg = read_leniently


def _start_of_name(error: UnicodeDecodeError) -> int:
    """Give the position at which the reader failed. A search could find the value instead."""
    reader = error.__traceback__ and error.__traceback__.tb_next
    if reader is None:
        raise error
    return int(reader.tb_frame.f_locals["pos"])


class UnreadBatch(bytes):
    """The empty value of the one record that stands for a refused batch."""

    error: InvalidArticleError


@cache
def limit_zipped_batches() -> None:
    """kafka-python unzips a batch whole, and a megabyte can hold more than fits in memory."""
    read_records = DefaultRecordBatch.__iter__

    def read_within_limit(batch: Any) -> Any:
        try:
            _unzip(batch)
        except InvalidArticleError as error:
            return iter([_stand_in(batch, error)])
        return read_records(batch)

    DefaultRecordBatch.__iter__ = read_within_limit


def _unzip(batch: Any) -> None:
    """Unzip a batch within the limit, and leave it as the client's own unzipping would."""
    if batch.compression_type in _UNZIPPERS and not batch._decompressed:
        zipped = io.BytesIO(batch._buffer[batch._pos :])
        with _UNZIPPERS[batch.compression_type](zipped) as stream:
            batch._buffer = bytearray(read_whole(stream, limits.KAFKA_BATCH_BYTES))
        batch._pos, batch._decompressed = 0, True


def _stand_in(batch: Any, error: InvalidArticleError) -> Any:
    """Give a record with the batch's last offset, so that committing it passes the whole batch."""
    value, offsets = UnreadBatch(), f"offsets {batch.base_offset} to {batch.last_offset}"
    value.error = InvalidArticleError(error.cause, f"{offsets} unzip to {error} for one batch")
    return DefaultRecord(
        0, batch.last_offset, batch.max_timestamp, batch.timestamp_type, None, value, []
    )
