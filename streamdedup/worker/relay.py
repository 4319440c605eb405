"""Publishes what any writer has put in the store's change log: notices, and states."""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec

from streamdedup.core.index import change_log, followers
from streamdedup.core.index.change_log import News
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import ChangedStory, Cursor, HashedName, LogEntry
from streamdedup.core.index.states import is_event_id, latest_news
from streamdedup.core.index.update import Update, write
from streamdedup.core.index.walk import every_story
from streamdedup.core.steps.blocks import source_key
from streamdedup.model.events import Original
from streamdedup.similarity.fingerprint.keys import address_key, name_key
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.base import Store
from streamdedup.store.names import record_id_at
from streamdedup.threads.following import Threader
from streamdedup.threads.states import every_thread, latest_news_of_threads
from streamdedup.worker.health import Outages
from streamdedup.worker.journal.keeper import Journal
from streamdedup.worker.messages import ConsumerRecord, notice_message
from streamdedup.worker.reader import Reader
from streamdedup.worker.sender import Sender, States, StorySender

T = TypeVar("T")

_RECORDS_AT_A_TIME = 1000

log = logging.getLogger(__name__)


class Relay(ABC):
    """Follows the log from a named cursor.

    The cursor moves only once the broker has what it passes, so a crash can repeat a message, but
    not lose it.
    """

    def __init__(self, store: Store, cursor_name: str, journal: Journal, outages: Outages) -> None:
        self._store, self._cursor_name = store, cursor_name
        self._journal, self._outages = journal, outages
        self._pass: Iterator[list[ChangedStory]] | None = None
        self._keeps_records = store.header.keeps_records  # This is as it was when that pass began.

    def publish_waiting(self) -> bool:
        """Publish some of what is due, and tell whether more is waiting."""

        def read(update: Update) -> tuple[Cursor, News]:
            old = self._cursor(update.records)
            return old, change_log.read(update.records, old.position, _RECORDS_AT_A_TIME)

        def move_on(update: Update) -> None:
            self._tidy(update.records, news.entries)
            now = self._cursor(update.records)
            if now.position == old.position:  # Otherwise another worker has gone on meanwhile.
                is_done = has_ended_pass and update.header.keeps_records == self._keeps_records
                needs_full_pass = news.has_gap or (now.needs_full_pass and not is_done)
                moved = Cursor(news.position, needs_full_pass)
                change_log.set_cursor(update.records, self._cursor_name, moved)

        old, news = self._in_store(read)
        keeps_records = self._store.header.keeps_records
        # A pass does not see what changes behind it, so one that may have missed that is dropped.
        if news.has_gap or not old.needs_full_pass or keeps_records != self._keeps_records:
            self._pass, self._keeps_records = None, keeps_records
        if not self._publish(news.entries):
            return False  # If both tried again at once, they would keep stopping each other.
        has_ended_pass = old.needs_full_pass and not self._step_through_the_store()
        if news.position != old.position or has_ended_pass:
            self._in_store(move_on)
        return news.has_more or news.has_gap or (old.needs_full_pass and not has_ended_pass)

    def rest(self) -> None:
        """Let go of what publishing takes, as another worker does that now."""
        self._pass = None

    @abstractmethod
    def _publish(self, entries: list[LogEntry]) -> bool:
        """Gives false if another worker has taken over meanwhile."""

    def _step_through_the_store(self) -> bool:
        """Publish a part of what the log cannot show, and tell whether more is left."""
        return False

    def _tidy(self, records: Records, published: list[LogEntry]) -> None:  # noqa: B027
        """Delete what was stored only to be published."""

    def _cursor(self, records: Records) -> Cursor:
        return change_log.cursor(records, self._cursor_name) or Cursor(change_log.START, True)

    def _in_store(self, change: Callable[[Update], T]) -> T:
        # Outside an update, a record that is committed but not yet applied would pass for expired.
        return self._outages.keep_trying("store", partial(write, self._store, change))

    def _read_to_publish(self, read: Callable[[Update], T]) -> T:
        while (result := self._journal.secured(partial(self._in_store, read))) is None:
            pass
        return result


class NoticeRelay(Relay):
    def __init__(
        self, store: Store, sender: Sender, topic: str, journal: Journal, outages: Outages
    ) -> None:
        super().__init__(store, "notices", journal, outages)
        self._sender, self._topic = sender, topic

    def _publish(self, entries: list[LogEntry]) -> bool:
        if names := change_log.notices_in(entries):
            notices = self._read_to_publish(lambda update: update.records.get_all(names))
            pending = [notice_message(each, self._topic) for each in notices if each]
            self._outages.keep_trying("broker", partial(self._sender.send, pending))
        return True

    def _tidy(self, records: Records, published: list[LogEntry]) -> None:
        for name in change_log.notices_in(published):
            records.put(name, None)


class StoryRelay(Relay):
    def __init__(
        self, store: Store, sender: StorySender, reader: Reader, journal: Journal, outages: Outages
    ) -> None:
        super().__init__(store, change_log.story_cursor_name(reader.topic), journal, outages)
        self._sender, self._reader = sender, reader
        self._erasing: Iterator[bool] | None = None

    def announce(self, is_empty: bool) -> None:
        """Let a new topic start with the stories as they stand, and not with their past changes.

        One that has records needs those changes, for their tombstones. Its store is being restored.
        """

        def change(update: Update) -> None:
            self._erasures(update)
            if not change_log.cursor(records := update.records, self._cursor_name):
                start = change_log.end(records) if is_empty else change_log.START
                change_log.set_cursor(records, self._cursor_name, Cursor(start, True))

        write(self._store, change)

    def publish_waiting(self) -> bool:
        has_more = super().publish_waiting()
        self._erasing = self._erasing or self._erase_from_the_topic()
        if not (is_erasing := next(self._erasing, False)):
            self._erasing = None
        return has_more or is_erasing

    def rest(self) -> None:
        super().rest()
        self._erasing = None
        self._sender.close()

    def _erase_from_the_topic(self) -> Iterator[bool]:
        """Search the whole topic for erased articles, as the store forgets a story after a window.

        It yields after each few records, so that articles are judged meanwhile.
        """
        if not (names := self._in_store(self._erasures)):
            return
        search = _ErasedLeads(names)
        for partition in self._reader.partitions():
            for records in self._reader.read(partition, 0, self._reader.end_of(partition)):
                search.add(records)
                yield True
        self._reader.close()
        # A story that the store still has gets its present state, and any other a tombstone.
        found = [ChangedStory(record_id_at(0), each, True) for each in search.story_ids()]
        if self._send(found):
            self._in_store(lambda u: followers.end_erasures(u.records, self._reader.topic, names))
            log.info(
                "searched %s for erased articles, and found %d", self._reader.topic, len(found)
            )

    def _erasures(self, update: Update) -> list[HashedName]:
        return followers.erasures_for(update.records, self._reader.topic)

    def _publish(self, entries: list[LogEntry]) -> bool:
        return self._send([story for entry in entries for story in entry.stories])

    def _step_through_the_store(self) -> bool:
        some = self._outages.keep_trying("store", self._next_of_pass)
        if some is None or not self._send(some):
            self._pass = None
        return some is not None

    def _next_of_pass(self) -> list[ChangedStory] | None:
        # A pass that has failed cannot go on, so it is kept only after a step that worked.
        stories, self._pass = self._pass or self._all_there_are(), None
        some = next(stories, None)
        self._pass = stories
        return some

    def _send(self, stories: list[ChangedStory]) -> bool:
        read = partial(self._read_to_publish, lambda update: self._news_of(stories, update.records))
        send = partial(self._sender.publish, read)
        return not stories or self._outages.keep_trying("broker", send)

    def _all_there_are(self) -> Iterator[list[ChangedStory]]:
        return every_story(self._store)

    def _news_of(self, changed: list[ChangedStory], records: Records) -> States:
        return latest_news(records, changed)


class ThreadRelay(StoryRelay):
    """Makes the store's threads, and publishes their states as those of stories are published."""

    def __init__(
        self, store: Store, sender: StorySender, reader: Reader, journal: Journal, outages: Outages
    ) -> None:
        super().__init__(store, sender, reader, journal, outages)
        self._threader = Threader(store)

    def publish_waiting(self) -> bool:
        """Threads are made first, or a new topic would get every story as a thread of its own."""
        return self._outages.keep_trying("store", self._threader.step) or super().publish_waiting()

    def rest(self) -> None:
        super().rest()
        self._threader = Threader(self._store)  # This lets go of the recent stories.

    def _publish(self, entries: list[LogEntry]) -> bool:
        return self._send([thread for entry in entries for thread in entry.threads])

    def _all_there_are(self) -> Iterator[list[ChangedStory]]:
        return every_thread(self._store)

    def _news_of(self, changed: list[ChangedStory], records: Records) -> States:
        return latest_news_of_threads(records, changed)


class _State(msgspec.Struct):
    lead: Original
    also: list[Original] = []


class _ErasedLeads:
    """Finds the states in a topic that show an erased article, of which only hashes are known."""

    def __init__(self, names: list[HashedName]) -> None:
        self._names = set(names)
        self._found: dict[str, list[Original]] = {}

    def add(self, records: list[ConsumerRecord]) -> None:
        """Look at the next records of a partition. Only the last under each key counts."""
        for record in records:
            self._found.pop(key := (record.key or b"").decode(errors="replace"), None)
            with suppress(ValueError):  # It is a tombstone, or no state at all.
                state = msgspec.json.decode(record.value or b"", type=_State)
                shown = [a for a in (state.lead, *state.also) if self._names & _names_of(key, a)]
                if is_event_id(key) and shown:
                    self._found[key] = shown

    def story_ids(self) -> list[bytes]:
        """Give the keys found, but not by an id that several sources use, if none was named."""
        sources: dict[str, set[str | None]] = defaultdict(set)
        found = [(key, article) for key, shown in self._found.items() for article in shown]
        for _, article in found:
            sources[article.id].add(article.source)
        names = set(self._names)
        for name, users in sources.items():
            of_any_source = HashedName(address_key(name), 0)
            if len(users) > 1 and of_any_source in names and not address_of(name).page:
                log.error(
                    "%r is not erased from the story topic, as several sources use that id: forget"
                    " it again with --source, which may be any of %r",
                    *(name, sorted(each or "" for each in users)),
                )
                names.remove(of_any_source)
        return [bytes.fromhex(key) for key, article in found if names & _names_of(key, article)]


def _names_of(story_id: str, article: Original) -> set[HashedName]:
    names = filter(None, (story_id, article.id, article.url))
    keys = {key(name) for name in names for key in (address_key, name_key)}
    return {HashedName(key, source) for key in keys for source in (0, source_key(article.source))}
