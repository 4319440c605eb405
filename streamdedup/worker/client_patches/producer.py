"""Ending a producer that is stuck."""

from typing import Any

from kafka.errors import KafkaError


def close_at_once(producer: Any) -> None:
    """With a batch in flight `close` raises, and leaves a thread that would send it later."""
    try:
        producer.close(timeout=0)
    except KafkaError:
        producer._sender.force_close()
