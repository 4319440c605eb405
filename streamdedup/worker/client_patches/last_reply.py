"""kafka-python drops a reply that it reads together with the end of the connection.

A broker hangs up right after it refuses a login, so a busy client would never learn why.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

Read = Callable[[Any], tuple[bytes, Exception | None]]


@cache
def keep_last_replies() -> None:
    for transport in (KafkaTCPTransport, KafkaSSLTransport):
        transport._sock_recv = _data_first(transport._sock_recv)


def _data_first(read: Read) -> Read:
    def read_data_first(transport: Any) -> tuple[bytes, Exception | None]:
        data, error = read(transport)
        return data, None if data else error  # the next read meets the closed socket again

    return read_data_first
