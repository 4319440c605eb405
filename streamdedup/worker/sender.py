"""Producing with every acknowledgement checked."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from kafka.errors import (
    InvalidRecordError,
    KafkaError,
    MessageSizeTooLargeError,
    RecordListTooLargeError,
)

from streamdedup.worker.kafka_config import KafkaConfig

_REJECTED = (InvalidRecordError, MessageSizeTooLargeError, RecordListTooLargeError)


class Message(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]]
    # Called if the broker will not take this message: gives one to send in its place, or none.
    instead: Callable[[], "Message | None"] | None = None


class Sender:
    def __init__(self, config: KafkaConfig, *topics: str) -> None:
        """Fails unless the topics exist, or the broker creates them."""
        self._config = config
        self._producer: Any = config.producer()
        try:
            for topic in topics:
                with config.errors(f"the topic {topic} is missing or forbidden: "):
                    self._producer.partitions_for(topic)
        except BaseException:
            self.close()
            raise

    def send(self, pending: list[Message]) -> None:
        """Empty the list. After a ServiceError it holds what was not acknowledged."""
        with self._config.errors():
            if self._send_together(pending):
                return
            # One oversized message fails those batched with it, so find it by sending singly.
            while pending:
                first = pending[:1]
                if self._send_together(first):
                    del pending[0]
                elif pending[0].instead is None:
                    raise MessageSizeTooLargeError(
                        f"{pending[0].topic} refuses even a short record"
                    )
                else:
                    pending[:1] = filter(None, [pending[0].instead()])

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            with suppress(KafkaError):
                producer.close(timeout=0)

    def _send_together(self, pending: list[Message]) -> bool:
        """Removes what is acknowledged. False if the broker rejected a message for what it is."""
        self._producer = self._producer or self._config.producer()
        futures, errors = [], []
        try:
            for topic, key, value, headers, _ in pending:
                futures.append(self._producer.send(topic, value, key, headers))
        except KafkaError as error:
            errors.append(error)
        self._wait_for(futures)
        errors += [future.exception for future in futures if future.failed()]
        sent = {position for position, future in enumerate(futures) if future.succeeded()}
        pending[:] = [message for position, message in enumerate(pending) if position not in sent]
        if not pending:
            return True
        self.close()  # an idempotent producer stays stuck after a failure
        if any(isinstance(error, _REJECTED) for error in errors):
            return False
        raise errors[0] if errors else KafkaError("no acknowledgement")

    def _wait_for(self, futures: list[Any]) -> None:
        seconds = self._producer.config["delivery_timeout_ms"] / 1000 + 5
        deadline = time.monotonic() + seconds
        # This only hurries them: it gives up when the client splits a batch that was too large.
        with suppress(KafkaError):
            self._producer.flush(seconds)
        for future in futures:
            with suppress(KafkaError, OSError):  # the future keeps its error
                future.get(max(0, deadline - time.monotonic()))
