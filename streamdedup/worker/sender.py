"""Producing with every acknowledgement checked."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from kafka.errors import (
    InvalidRecordError,
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    RecordListTooLargeError,
)

from streamdedup.model.errors import InvalidArticleError
from streamdedup.worker.client_patches import allow_null_header_values, close_at_once
from streamdedup.worker.kafka_config import KafkaConfig

_REJECTIONS = (InvalidRecordError, MessageSizeTooLargeError, RecordListTooLargeError)


class Message(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]]
    # Called with the reason if the broker rejects this message. Gives another to send, or none.
    instead: Callable[[InvalidArticleError], "Message | None"] | None = None
    # Stands in for a missing key on a compacted topic, which takes no record without one.
    spare_key: bytes | None = None
    partition: int | None = None


class RejectedError(KafkaError):  # type: ignore[misc]
    """A message was refused for what it is, so sending it again would not help."""

    def __init__(self, reason: Exception) -> None:
        super().__init__(str(reason))
        self.is_too_large = not isinstance(reason, InvalidRecordError)


class Sender:
    def __init__(self, config: KafkaConfig, *topics: str) -> None:
        allow_null_header_values()
        self._config = config
        self._topics = topics
        self._topics_that_need_keys: set[str] = set()
        self._producer: Any = None
        try:
            with config.errors(self._access()):
                self._connect()
            for topic in topics:
                self.require(topic)
        except BaseException:
            self.close()
            raise

    def send(self, pending: list[Message]) -> None:
        """Empty the list. After a ServiceError it holds what was not acknowledged."""
        with self._config.errors(self._access()):
            with suppress(RejectedError):
                self._send_together(pending)
            # One rejected message fails those batched with it, so find it by sending singly.
            while pending:
                self._send_first(pending)

    def require(self, topic: str) -> None:
        """Raise ServiceError unless the topic exists, or the broker creates it."""
        with self._config.errors(f"access to the topic {topic}"):
            try:
                self._producer.partitions_for(topic)
            except KafkaTimeoutError as error:
                raise self._config.failure(f"the topic {topic} does not exist") from error

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            close_at_once(producer)

    def _new_producer(self) -> Any:
        return self._config.producer()

    def _connect(self) -> None:
        if self._producer is None:
            self._producer = self._new_producer()

    def _send_first(self, pending: list[Message]) -> Message | None:
        """Send the first message, and give it. If it is rejected, its stand-in takes its place."""
        message = pending[0]
        try:
            self._send_together([message])
        except RejectedError as rejection:
            pending[:1] = filter(None, [self._stand_in(message, rejection)])
            return None
        return pending.pop(0)

    def _stand_in(self, message: Message, rejection: RejectedError) -> Message | None:
        topic = message.topic
        if rejection.is_too_large:
            reason = InvalidArticleError("too-large", f"too large for the broker, in {topic}")
        elif self._key_of(message) is None and message.spare_key:
            self._topics_that_need_keys.add(topic)
            return message
        else:
            reason = InvalidArticleError("shape", f"the topic {topic} rejects it as invalid")
        if message.instead is None:
            raise self._config.failure(f"even a short dead letter is refused: {reason}")
        return message.instead(reason)

    def _key_of(self, message: Message) -> bytes | None:
        needs_one = message.key is None and message.topic in self._topics_that_need_keys
        return message.spare_key if needs_one else message.key

    def _send_together(self, pending: list[Message]) -> None:
        """Send the messages, and remove those that are acknowledged. Raises if any are left."""
        self._connect()
        futures, errors = [], []
        try:
            for message in pending:
                parts = message.value, self._key_of(message), message.headers, message.partition
                futures.append(self._producer.send(message.topic, *parts))
        except KafkaTimeoutError:
            errors.append(KafkaError(f"the topic {message.topic} is missing or out of reach"))
        except KafkaError as error:
            errors.append(error)
        self._wait_for(futures)
        errors += [future.exception for future in futures if future.failed()]
        sent = {position for position, future in enumerate(futures) if future.succeeded()}
        pending[:] = [message for position, message in enumerate(pending) if position not in sent]
        if pending:
            self.close()  # an idempotent producer stays stuck after a failure
            if rejections := [error for error in errors if isinstance(error, _REJECTIONS)]:
                raise RejectedError(rejections[0])
            raise errors[0] if errors else KafkaError("no acknowledgement")

    def _wait_for(self, futures: list[Any]) -> None:
        seconds = self._producer.config["delivery_timeout_ms"] / 1000 + 2
        deadline = time.monotonic() + seconds
        self._config.before_waiting()
        # This only hurries them: it gives up when the client splits a batch that was too large.
        with suppress(KafkaError):
            self._producer.flush(seconds)
        for future in futures:
            with suppress(KafkaError, OSError):  # the future keeps its error
                future.get(max(0, deadline - time.monotonic()))

    def _access(self) -> str:
        return f"Write on the topics {', '.join(self._topics)}"
