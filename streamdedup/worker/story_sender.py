"""Writes to the story topic so that an older state can never follow a newer one.

Any worker may be frozen between reading a state and sending it, while another takes over. So all
workers write in transactions with the same transactional id, and read the states only after they
have claimed that id. The broker then refuses whatever an earlier holder still tries to send.
"""

import logging
from collections.abc import Callable

from kafka.errors import InvalidProducerEpochError, ProducerFencedError
from msgspec.structs import replace

from streamdedup.model.batches import batches_by_size
from streamdedup.model.events import StoryState
from streamdedup.worker.client_patches.connection import quota
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.sender import Message, RejectedError
from streamdedup.worker.transactions import InTransactions

# These are states by story id. None stands for a tombstone.
States = dict[str, StoryState | None]

log = logging.getLogger(__name__)


class StorySender(InTransactions):
    """Sends states. After a failure it claims the id again, and so reads the states again."""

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

    def _message(self, story_id: str, state: StoryState | None, is_too_large: bool) -> Message:
        if state and is_too_large:
            state = replace(state, record=None)
        return Message(self._topic, story_id.encode(), state.to_json() if state else None, [])
