"""Publishing the notices that other processes have left in the store.

Feeds the story topic from the store's queue of changed stories.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from streamdedup.core.index import story_queue
from streamdedup.core.index.outbox import WAITING_NOTICES
from streamdedup.core.index.states import every_story, latest_news
from streamdedup.core.index.stories import ChangedStory
from streamdedup.core.index.update import Update, write
from streamdedup.model.events import Notice
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.worker.health import Outages
from streamdedup.worker.messages import notice_message
from streamdedup.worker.sender import Sender
from streamdedup.worker.story_sender import States, StorySender

_AT_A_TIME = 200

log = logging.getLogger(__name__)


@dataclass
class Relay:
    """A notice leaves the store once it is published: a crash can repeat it, but not lose it."""

    store: Store
    sender: Sender
    topic: str
    outages: Outages

    def publish_waiting(self) -> bool:
        """Publish the oldest notices, and tell whether more may be waiting."""
        if waiting := self.outages.keep_trying("store", self._waiting):
            pending = [notice_message(each, self.topic) for each in waiting.values() if each]
            self.outages.keep_trying("broker", partial(self.sender.send, pending))
            self.outages.keep_trying("store", partial(self._remove, list(waiting)))
        return len(waiting) == _AT_A_TIME

    def _waiting(self) -> dict[RecordId, Notice | None]:
        # Outside an update, a notice that is listed but not yet applied would pass for expired.
        return write(self.store, lambda update: WAITING_NOTICES.read(update.records, _AT_A_TIME))

    def _remove(self, record_ids: list[RecordId]) -> None:
        write(self.store, lambda update: WAITING_NOTICES.remove(update.records, record_ids))


class StoryRelay:
    """A story leaves the queue only once its state is committed, so a crash can lose nothing."""

    def __init__(self, store: Store, sender: StorySender, topic: str, outages: Outages) -> None:
        self._store, self._sender, self._topic, self._outages = store, sender, topic, outages
        self._older_stories: Iterator[list[ChangedStory]] | None = None
        self._is_replaced = False

    def announce(self) -> None:
        """Have all writers of the store queue their changes for this topic from now on."""

        def change(update: Update) -> None:
            if update.header.story_topic != self._topic:
                update.header = replace(
                    update.header, story_topic=self._topic, has_unpublished_stories=True
                )

        write(self._store, change)

    def publish_waiting(self) -> bool:
        """Publish some of the stories that are due, and tell whether more are waiting."""
        waiting = self._outages.keep_trying("store", self._waiting)
        if not self._is_the_stores_topic():
            return False
        if waiting.numbers and self._publish(waiting.stories):
            self._outages.keep_trying("store", partial(self._remove, waiting.numbers))
        if self._store.header.has_unpublished_stories:
            self._publish_older_stories()
            return True
        return waiting.has_more

    def rest(self) -> None:
        """Let go of the producer, as another worker publishes now."""
        self._sender.close()
        self._older_stories = None

    def _is_the_stores_topic(self) -> bool:
        """Tell whether the queue is still for this topic. A store feeds the one named last."""
        theirs = self._store.header.story_topic
        if theirs != self._topic and not self._is_replaced:
            log.warning(
                "the store's story topic is now %s, so %s gets no more", theirs, self._topic
            )
        self._is_replaced = theirs != self._topic
        return not self._is_replaced

    def _publish_older_stories(self) -> None:
        """Take a step through the stories that the store had before it was given this topic."""
        some = self._outages.keep_trying("store", self._next_older_stories)
        if some is None:
            self._outages.keep_trying("store", partial(write, self._store, self._note_all_done))
        if some is None or not self._publish(some):
            self._older_stories = None

    def _next_older_stories(self) -> list[ChangedStory] | None:
        # A pass that has failed cannot go on, so it is kept only after a step that worked.
        stories, self._older_stories = self._older_stories or every_story(self._store), None
        some = next(stories, None)
        self._older_stories = stories
        return some

    def _note_all_done(self, update: Update) -> None:
        if update.header.story_topic == self._topic:
            update.header = replace(update.header, has_unpublished_stories=False)

    def _publish(self, stories: list[ChangedStory]) -> bool:
        def read() -> States:
            reading = partial(write, self._store, lambda u: latest_news(u.records, stories))
            return self._outages.keep_trying("store", reading)

        return not stories or self._outages.keep_trying(
            "broker", partial(self._sender.publish, read)
        )

    def _waiting(self) -> story_queue.Waiting:
        # Outside an update, an entry that is counted but not yet applied would pass for expired.
        return write(self._store, lambda update: story_queue.waiting(update.records))

    def _remove(self, numbers: range) -> None:
        write(self._store, lambda update: story_queue.remove(update.records, numbers))
