"""Mends how kafka-python treats quotas, closed connections and a stuck producer."""

import logging
import math
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from kafka.errors import KafkaConnectionError, KafkaError
from kafka.net.compat import KafkaNetClient
from kafka.net.connection import KafkaConnection
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

from streamdedup.model import limits

# A shorter pause endangers no time-out.
_SHORTEST_PAUSE_MS = 1000
_REMEMBERED_SECONDS = 600

Read = Callable[[Any], tuple[bytes, Exception | None]]

log = logging.getLogger(__name__)


class Quota:
    """Knows whether a broker has lately slowed this process's writes down."""

    def __init__(self) -> None:
        self._reached_at = -math.inf

    def note_pause(self) -> None:
        if not self.is_reached():
            log.warning("the broker enforces a quota, so batches get smaller and more time")
        self._reached_at = time.monotonic()

    def is_reached(self) -> bool:
        return time.monotonic() < self._reached_at + _REMEMBERED_SECONDS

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
        if pause_ms >= _SHORTEST_PAUSE_MS and type(response).__name__.startswith("Produce"):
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
