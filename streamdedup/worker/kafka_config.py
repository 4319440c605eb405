"""Kafka client settings, and client errors as one line."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import AuthorizationError, KafkaConfigurationError, KafkaError

from streamdedup import limits
from streamdedup.errors import ServiceError, SettingsError, StreamdedupError
from streamdedup.worker.client_patches.last_reply import keep_last_replies
from streamdedup.worker.client_patches.producer import RetryingClient
from streamdedup.worker.oauth import TokenFile, named_provider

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
    "heartbeat_interval_ms": 1_000,
    "isolation_level": "read_committed",
    "max_partition_fetch_bytes": limits.KAFKA_POLL_BYTES,
    "session_timeout_ms": 15_000,
}
_PRODUCER = {
    "batch_size": 256 * 1024,
    "delivery_timeout_ms": 20_000,
    "kafka_client": RetryingClient,
    "linger_ms": 5,
    "max_block_ms": 10_000,
    # So that the broker's limit is the one that counts.
    "max_request_size": 2 * limits.ARTICLE_BYTES,
    "request_timeout_ms": 10_000,
    # How long the open transaction of a killed worker holds up its partitions.
    "transaction_timeout_ms": 10_000,
}


class _LastComplaint(logging.Handler):
    """The client's time-outs name no cause; only its log does, and that far too often to show."""

    message = ""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        is_cause = record.levelno >= logging.ERROR and not message.startswith("Bootstrap failed")
        # A refused login says more than the time-outs that follow it.
        if (is_cause and "Authentication" not in self.message) or not self.message:
            self.message = message


_complaint = _LastComplaint(logging.WARNING)
logging.getLogger("kafka").addHandler(_complaint)
logging.getLogger("kafka").propagate = False


class KafkaConfig:
    """`options` are kafka-python's own, with values as typed on a command line."""

    def __init__(
        self,
        brokers: str,
        options: Mapping[str, str],
        password: str | None = None,
        token_file: Path | None = None,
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
        if name := options.get("sasl_oauth_token_provider"):
            self._options["sasl_oauth_token_provider"] = named_provider(name)
        elif token_file:
            self._options["sasl_oauth_token_provider"] = TokenFile(token_file)
        elif options.get("sasl_mechanism") == "OAUTHBEARER":
            raise SettingsError(
                "kafka: OAUTHBEARER needs --kafka-token-file, or"
                " --kafka sasl_oauth_token_provider=MODULE:NAME"
            )

    def prefer(self, name: str, value: object) -> None:
        """Give later clients this setting, unless the user has chosen another value for it."""
        self._options.setdefault(name, value)

    def consumer(self, group: str) -> Any:
        return self._client(KafkaConsumer, _CONSUMER | {"group_id": group})

    def producer(self, transactional_id: str | None = None) -> Any:
        return self._client(KafkaProducer, _PRODUCER | {"transactional_id": transactional_id})

    def failure(self, problem: str) -> ServiceError:
        return ServiceError(f"Kafka at {self.brokers}: {problem}")

    @contextmanager
    def errors(self, access: str) -> Iterator[None]:
        """Turns the client's errors into ours. `access` names the ACLs that the call needs.

        A missing ACL is no ServiceError, as waiting does not cure it.
        """
        _complaint.message = ""
        try:
            yield
        except (KafkaError, OSError) as error:
            if isinstance(error, AuthorizationError) or "AuthorizationFailed" in str(error):
                problem = f"this user is not authorised, and needs {access}: {error}"
                raise StreamdedupError(str(self.failure(problem))) from error
            cause = f"{error} ({_complaint.message})" if _complaint.message else str(error)
            raise self.failure(cause) from error

    def _client(self, kind: Any, defaults: Mapping[str, object]) -> Any:
        keep_last_replies()
        own = {name: v for name, v in self._options.items() if name in kind.DEFAULT_CONFIG}
        with self.errors("to connect"):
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
