"""Makes Kafka clients from the user's settings and login, and gives their errors as one line."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import AuthorizationError, KafkaConfigurationError, KafkaError
from kafka.net.sasl.oauth import AbstractTokenProvider

from streamdedup.model import limits
from streamdedup.model.errors import ServiceError, SettingsError, StreamdedupError
from streamdedup.model.logins import are_hosts
from streamdedup.worker.client_patches import (
    RetryingClient,
    keep_last_replies,
    quota,
    watch_for_throttling,
)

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
# A reader asks only for records that exist, and a fetch that waited would hold up its next call.
_READER = {
    "auto_offset_reset": "earliest",
    "fetch_max_wait_ms": 0,
    "isolation_level": "read_committed",
    "max_poll_records": 500,
}
_PRODUCER = {
    "batch_size": 256 * 1024,
    "kafka_client": RetryingClient,
    "linger_ms": 5,
    "max_block_ms": 10_000,
    # So that the broker's limit is the one that counts.
    "max_request_size": 2 * limits.ARTICLE_BYTES,
}
# A producer's request may take this long, and so may a transaction. It is short, because the open
# transaction of a killed worker holds up its partitions for as long.
_REQUEST_MS = 10_000
# Under a quota, the broker answers each large request with a pause.
_REQUEST_MS_UNDER_A_QUOTA = 90_000
# A message has this much longer, so that it can be sent again.
_RETRY_MS = 10_000

# kafka-python has no such setting, but takes extensions from the provider.
EXTENSIONS = "sasl_oauth_extensions"
_EXTENSION = re.compile(r"\s*([A-Za-z]+)\s*=\s*([!-~]+)\s*")


class _LastComplaint(logging.Handler):
    """Keeps the cause of a time-out, which the client only logs, and far too often to show."""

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
    """Makes clients. `options` are kafka-python's own, with values as a user types them."""

    def __init__(
        self,
        brokers: str,
        options: Mapping[str, str],
        password: str | None = None,
        token_file: Path | None = None,
    ) -> None:
        known = KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | {EXTENSIONS: None}
        if unknown := options.keys() - known.keys():
            raise SettingsError(f"kafka: there is no client setting {min(unknown)}")
        if reserved := options.keys() & _RESERVED:
            raise SettingsError(f"kafka: {min(reserved)} cannot be changed")
        # Like Kafka's own client, ours ignores a listener's name, such as `SASL_SSL://`.
        if not are_hosts(re.sub(r"[\w+]+://", "", brokers)):
            raise SettingsError(  # The value is not shown: it may hold a password.
                "brokers takes HOST:PORT,… and nothing else. Give a login with"
                " --kafka sasl_plain_username=NAME and --kafka-password"
            )
        self.brokers = brokers
        # It is called before each long wait, so that a series of those does not pass for a hang.
        self.before_waiting: Callable[[], None] = lambda: None
        self._options = {name: _typed(name, value, known[name]) for name, value in options.items()}
        self._options["bootstrap_servers"] = [broker.strip() for broker in brokers.split(",")]
        if password:
            self._options["sasl_plain_password"] = password
        if provider := token_provider(options, token_file):
            self._options["sasl_oauth_token_provider"] = provider

    def prefer(self, name: str, value: object) -> None:
        """Give later clients this setting, unless the user has chosen another value for it."""
        self._options.setdefault(name, value)

    def require_committed_reads(self) -> None:
        """Raise SettingsError if a consumer could start from offsets that are not yet final."""
        level = self._options.get("isolation_level", "read_committed")
        if str(level).lower() != "read_committed":
            raise SettingsError(
                "--exactly-once needs isolation_level=read_committed: with another level, a worker"
                " that takes over a partition may repeat the last batch"
            )

    def consumer(self, group: str) -> Any:
        return self._client(KafkaConsumer, _CONSUMER | {"group_id": group}, {})

    def reader(self) -> Any:
        return self._client(KafkaConsumer, _CONSUMER, _READER)

    def admin(self) -> Any:
        return self._client(KafkaAdminClient, {"request_timeout_ms": _REQUEST_MS}, {})

    def producer(self, transactional_id: str | None = None) -> Any:
        own = _PRODUCER | {"transactional_id": transactional_id}
        return self._client(KafkaProducer, own, self._time_outs())

    def failure(self, problem: str) -> ServiceError:
        return ServiceError(f"Kafka at {self.brokers}: {problem}")

    @contextmanager
    def errors(self, access: str) -> Iterator[None]:
        """Turn the client's errors into ours. `access` names the ACLs that the call needs.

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

    def _time_outs(self) -> dict[str, float]:
        """Give a producer's time-outs. The user's own hold, unless a quota needs longer ones."""
        is_throttled = quota.is_reached()
        request = self._number("request_timeout_ms", _REQUEST_MS)
        if is_throttled:
            request = max(request, _REQUEST_MS_UNDER_A_QUOTA)
        transaction = self._number("transaction_timeout_ms", max(request, _REQUEST_MS))
        delivery = self._number("delivery_timeout_ms", request + _RETRY_MS)
        if is_throttled:
            transaction = max(transaction, _REQUEST_MS_UNDER_A_QUOTA)
            delivery = max(delivery, request + _RETRY_MS)
        return {
            "request_timeout_ms": request,
            "transaction_timeout_ms": transaction,
            "delivery_timeout_ms": delivery,
        }

    def _number(self, name: str, default: float) -> float:
        value = self._options.get(name, default)
        if not isinstance(value, int | float):
            raise SettingsError(f"kafka: {name} takes a number")
        return max(value, 0)

    def _client(
        self, kind: Any, defaults: Mapping[str, object], final: Mapping[str, object]
    ) -> Any:
        keep_last_replies()
        watch_for_throttling()
        settings = {**_COMMON, **defaults, **self._options, **final}
        with self.errors("to connect"):
            try:
                return kind(**{n: v for n, v in settings.items() if n in kind.DEFAULT_CONFIG})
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


def token_provider(options: Mapping[str, str], token_file: Path | None) -> object | None:
    """Give the source of tokens for SASL/OAUTHBEARER, if the settings or a file ask for one."""
    if name := options.get("sasl_oauth_token_provider"):
        source = _named_source(name)
    elif token_file:
        # The file is read at every login, so that another program can renew the token.
        source = SimpleNamespace(token=lambda: token_file.read_text(encoding="utf-8-sig").strip())
    elif options.get("sasl_mechanism") == "OAUTHBEARER":
        raise SettingsError(
            "kafka: OAUTHBEARER needs --kafka-token-file, or"
            " --kafka sasl_oauth_token_provider=MODULE:NAME"
        )
    else:
        return None
    return _Provider(source, _extensions_in(options.get(EXTENSIONS, "")))


class _Provider(AbstractTokenProvider):  # type: ignore[misc]
    """Gives the client the class that it insists on, around anything with a `token` method."""

    def __init__(self, source: Any, extensions: dict[str, str]) -> None:
        self._source, self._extensions = source, extensions

    def token(self) -> str:
        return str(self._source.token())

    def extensions(self) -> dict[str, str]:
        return {**getattr(self._source, "extensions", dict)(), **self._extensions}


def _named_source(name: str) -> Any:
    """Load `module:attribute`, which is a provider, or a class or function that gives one."""
    try:
        found = resolve_name(name)
        source = found() if callable(found) else found
    except Exception as error:  # The user's code may raise anything.
        raise SettingsError(f"kafka: cannot load the token provider: {error!r}") from error
    if not callable(getattr(source, "token", None)):
        raise SettingsError(f"kafka: the token provider {name} has no method token()")
    return source


def _extensions_in(text: str) -> dict[str, str]:
    pairs = [_EXTENSION.fullmatch(pair) for pair in text.split(",") if pair.strip()]
    if not all(pairs):
        raise SettingsError(f"kafka: {EXTENSIONS} takes NAME=VALUE,NAME=VALUE")
    return {pair[1]: pair[2] for pair in pairs if pair}
