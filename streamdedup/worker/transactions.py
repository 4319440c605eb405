"""Sending in Kafka transactions: exactly-once output, and the topics of states."""

import logging
import secrets
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from kafka.errors import InvalidProducerEpochError, KafkaTimeoutError, ProducerFencedError
from msgspec.structs import replace

from streamdedup.model.batches import batches_by_size
from streamdedup.model.events import StoryState, ThreadState
from streamdedup.worker.client_patches import close_at_once, quota
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.receiver import REBALANCED, Receiver
from streamdedup.worker.sender import Message, RejectedError, Sender

log = logging.getLogger(__name__)

# These are states by the id of their story or thread. None stands for a tombstone.
State = StoryState | ThreadState
States = Mapping[str, State | None]


class InTransactions(Sender):
    """A sender whose producer always has a transaction open.

    After any failure the producer is replaced. The new one has the same transactional id, so the
    broker aborts whatever the old one left open.
    """

    def __init__(self, config: KafkaConfig, transactional_id: str, *topics: str) -> None:
        self._id = transactional_id
        super().__init__(config, *topics)

    def _new_producer(self) -> Any:
        producer = self._config.producer(self._id)
        try:
            producer.init_transactions()
        except BaseException:
            close_at_once(producer)
            raise
        producer.begin_transaction()
        return producer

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
        offsets, identity = receiver.offsets, receiver.identity()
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
