"""Producing with every acknowledgement checked, in transactions where output needs those."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from kafka.errors import (
    InvalidProducerEpochError,
    InvalidRecordError,
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    ProducerFencedError,
    RecordListTooLargeError,
)
from msgspec.structs import replace

from streamdedup.model.batches import batches_by_size
from streamdedup.model.errors import InvalidArticleError
from streamdedup.model.events import State, StoryState
from streamdedup.worker.client_patches import allow_null_header_values, close_at_once, quota
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.messages import Message
from streamdedup.worker.receiver import REBALANCED, Receiver

_REJECTIONS = (InvalidRecordError, MessageSizeTooLargeError, RecordListTooLargeError)

# These are states by the id of their story or thread. None stands for a tombstone.
States = Mapping[str, State | None]

log = logging.getLogger(__name__)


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

    def _connect(self) -> None:
        if self._producer is None:
            self._producer = self._config.producer()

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


class InTransactions(Sender):
    """A sender whose producer always has a transaction open.

    After any failure the producer is replaced. The new one has the same transactional id, so the
    broker aborts whatever the old one left open.
    """

    def __init__(self, config: KafkaConfig, transactional_id: str, *topics: str) -> None:
        self._id = transactional_id
        super().__init__(config, *topics)

    def _connect(self) -> None:
        if self._producer is None:
            self._producer = self._config.producer(self._id)
            try:
                self._producer.init_transactions()
                self._producer.begin_transaction()
            except BaseException:
                self.close()
                raise

    def _commit_transaction(self) -> None:
        self._in_time(self._producer.commit_transaction)
        self._producer.begin_transaction()  # The broker hears of it only with the first message.

    def _in_time(self, call: Callable[[], object]) -> None:
        """Make a call of the client that would wait for ever if the broker is gone."""
        outcome: Future[object] = Future()

        def run() -> None:
            try:
                outcome.set_result(call())
            except Exception as error:
                outcome.set_exception(error)

        self._config.before_waiting()
        threading.Thread(target=run, daemon=True).start()
        try:
            outcome.result(self._producer.config["request_timeout_ms"] / 1000)
        except TimeoutError:
            raise KafkaTimeoutError("the transaction coordinator does not answer") from None

    def _access(self) -> str:
        return f"{super()._access()} and on the transactional id {self._id}"


class TransactionalSender(InTransactions):
    """Sends for a single receiver, and commits that receiver's offsets with the messages."""

    def __init__(self, config: KafkaConfig, receiver: Receiver, group: str, *topics: str) -> None:
        self._receiver = receiver
        # Any id will do: the group, and not the id, fences a worker that has lost its partitions.
        super().__init__(config, f"{group}-{secrets.token_hex(8)}", *topics)

    def send(self, pending: list[Message]) -> None:
        """Commit the messages and the offsets, or else rewind the receiver.

        After a ServiceError, call it again with the same list.
        """
        with self._config.errors(self._access()):
            try:
                self._connect()
                if self._receiver.offsets:  # else an earlier attempt has rewound
                    self._fill_transaction(pending)
                    self._commit()
            except REBALANCED:
                log.info("the group was rebalanced; the last batch will be read again")
                self._receiver.rewind()
                self.close()
                self._connect()
            except BaseException:
                self.close()
                if quota.is_reached():  # The same batch might never fit into a transaction.
                    self._receiver.rewind()
                raise

    def _fill_transaction(self, pending: list[Message]) -> None:
        try:
            self._send_together(list(pending))
        except RejectedError:
            # A rejection spoils its transaction. So try each message in transactions that are
            # never committed, and then send those that passed.
            accepted: list[Message] = []
            try:
                while pending:
                    accepted += filter(None, [self._send_first(pending)])
            finally:
                pending[:0] = accepted
            self.close()
            self._send_together(list(pending))

    def _commit(self) -> None:
        producer, receiver = self._producer, self._receiver
        offsets, identity = receiver.offsets, receiver.membership.identity
        self._in_time(lambda: producer.send_offsets_to_transaction(offsets, identity))
        try:
            self._commit_transaction()
        except BaseException:
            receiver.rewind()  # it may have been committed: the offsets will tell
            raise


class StorySender(InTransactions):
    """Writes to a story or thread topic so that an older state can never follow a newer one.

    Any worker may be frozen between reading a state and sending it, while another takes over. So
    all workers use the same transactional id, and read the states only after they have claimed it,
    also after a failure. The broker then refuses whatever an earlier holder still tries to send.
    """

    def __init__(self, config: KafkaConfig, topic: str) -> None:
        self._topic = topic
        super().__init__(config, f"streamdedup-{topic}", topic)

    def publish(self, read: Callable[[], States]) -> bool:
        """Publish all that `read` gives. Gives false if another worker took over meanwhile."""
        too_large: set[str] = set()
        with self._config.errors(self._access()):
            try:
                while not self._tried(read, too_large):
                    pass
            except (ProducerFencedError, InvalidProducerEpochError):
                self.close()
                return False
            except BaseException:
                self.close()
                raise
        return True

    def _tried(self, read: Callable[[], States], too_large: set[str]) -> bool:
        """Commit the states and give true, or add those that the broker rejects to `too_large`."""
        self._connect()
        messages = [self._message(*each, each[0] in too_large) for each in read().items()]
        batches = batches_by_size(
            messages, lambda each: len(each.value or b""), quota.batch_bytes()
        )
        return all(self._committed(batch, too_large) for batch in batches)

    def _committed(self, messages: list[Message], too_large: set[str]) -> bool:
        try:
            self._send_together(list(messages))
        except RejectedError:
            # A rejection spoils its transaction. So try each singly, and commit none of them.
            for message in filter(self._is_rejected, messages):
                if (story_id := (message.key or b"").decode()) in too_large:
                    problem = f"{self._topic} rejects story {story_id} even without its record"
                    raise self._config.failure(problem) from None
                log.warning("story %s is too large for %s with its record", story_id, self._topic)
                too_large.add(story_id)
            self.close()
            return False
        self._commit_transaction()
        return True

    def _is_rejected(self, message: Message) -> bool:
        try:
            self._send_together([message])
        except RejectedError:
            return True
        return False

    def _message(self, story_id: str, state: State | None, is_too_large: bool) -> Message:
        if isinstance(state, StoryState) and is_too_large:
            state = replace(state, record=None)
        return Message(self._topic, story_id.encode(), state.to_json() if state else None, [])
