"""Kafka client settings, and client errors as one line."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import KafkaConfigurationError, KafkaError

from streamdedup import limits
from streamdedup.errors import ServiceError, SettingsError

# The delivery promises rest on these.
_RESERVED = {
    "acks", "bootstrap_servers", "enable_auto_commit", "group_id", "transactional_id",
    "key_deserializer", "key_serializer", "value_deserializer", "value_serializer",
}  # fmt: skip
_COMMON = {
    "bootstrap_timeout_ms": 10_000,
    "reconnect_backoff_max_ms": 2_000,
    "metrics_enabled": False,
}
_CONSUMER = {
    "auto_offset_reset": "earliest",
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "session_timeout_ms": 15_000,
}
_PRODUCER = {
    "batch_size": 256 * 1024,
    "delivery_timeout_ms": 20_000,
    "linger_ms": 5,
    "max_block_ms": 10_000,
    "max_request_size": 2
    * limits.ARTICLE_BYTES,  # so that the broker's limit is the one that counts
    "request_timeout_ms": 10_000,
}


class _LastComplaint(logging.Handler):
    """The client's time-outs name no cause; only its log does, and that far too often to show."""

    message = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR or not self.message:
            self.message = record.getMessage()


_complaint = _LastComplaint(logging.WARNING)
logging.getLogger("kafka").addHandler(_complaint)
logging.getLogger("kafka").propagate = False


class KafkaConfig:
    """`options` are kafka-python's own, with values as typed on a command line."""

    def __init__(
        self, brokers: str, options: Mapping[str, str], password: str | None = None
    ) -> None:
        known = KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
        if unknown := options.keys() - known.keys():
            raise SettingsError(f"kafka: there is no client setting {min(unknown)}")
        if reserved := options.keys() & _RESERVED:
            raise SettingsError(f"kafka: {min(reserved)} cannot be changed")
        self.brokers = brokers
        self._options = {name: _typed(name, value, known[name]) for name, value in options.items()}
        self._options["bootstrap_servers"] = [broker.strip() for broker in brokers.split(",")]
        if password:
            self._options["sasl_plain_password"] = password

    def consumer(self, group: str) -> Any:
        return self._client(KafkaConsumer, _CONSUMER | {"group_id": group})

    def producer(self) -> Any:
        return self._client(KafkaProducer, _PRODUCER)

    @contextmanager
    def errors(self, doing: str = "") -> Iterator[None]:
        _complaint.message = ""
        try:
            yield
        except (KafkaError, OSError) as error:
            cause = f"{error} ({_complaint.message})" if _complaint.message else str(error)
            raise ServiceError(f"Kafka at {self.brokers}: {doing}{cause}") from error

    def _client(self, kind: Any, defaults: Mapping[str, object]) -> Any:
        own = {name: v for name, v in self._options.items() if name in kind.DEFAULT_CONFIG}
        with self.errors():
            try:
                return kind(**{**_COMMON, **defaults, **own})
            except (KafkaConfigurationError, AssertionError, TypeError, ValueError) as error:
                raise SettingsError(f"kafka: {error}") from error


def _typed(name: str, value: str, default: object) -> object:
    if name == "api_version":
        value = f"[{value.strip('[]').replace('.', ',')}]"
    elif not isinstance(default, int | float) and not name.endswith("_bytes"):
        return value
    try:
        parsed = json.loads(value.lower())
    except ValueError:
        raise SettingsError(f"kafka: {name} takes a number, or true or false") from None
    return tuple(parsed) if isinstance(parsed, list) else parsed
