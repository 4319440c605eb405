"""Works out today's records for a part of an older store. Nothing here writes.

Most follow from a single older record. This adds what takes more: a story's list of copies
and of sources, a copy's match, the source that a kill meant, and the change log.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from streamdedup.core.index import change_log
from streamdedup.core.index.leads import best_of, current_versions, set_lead
from streamdedup.core.index.members import Members, source_hash
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    ChangedStory,
    Cursor,
    LogEntry,
    StoredArticle,
    Story,
    decode,
    encode,
)
from streamdedup.core.index.walk import walk
from streamdedup.migrations.backends import OUTBOX, QUEUE_ENDS, QUEUE_ENTRIES, OldFile, OldRedis
from streamdedup.migrations.headers import OldHeader
from streamdedup.migrations.records import convert
from streamdedup.similarity.fingerprint.fingerprint import key_of
from streamdedup.store.base import Changes, Store, T
from streamdedup.store.clock import Times
from streamdedup.store.names import ARTICLES, NOTICES, Name, RecordId, record_id_at


class Replacement(NamedTuple):
    records: dict[Name, bytes]  # Empty bytes stand for an older record that has no successor.
    unfiled: list[StoredArticle]  # The index may not lead to these by all of their names.


@dataclass
class _Survey:
    """What only a pass over all articles can show.

    Format 2 dropped a copy from its story's list a window after it arrived, even if redeliveries
    had kept it alive. So the older lists are never read, and each is made from the copies.
    """

    copies: dict[RecordId, list[RecordId]] = field(default_factory=dict)  # They are by story key.
    # Format 1 noted only the id of a copy's match. These are its copies by story key and id.
    by_id: dict[tuple[RecordId, str], list[RecordId]] = field(default_factory=dict)
    notices: list[RecordId] = field(default_factory=list)  # Only format 2's lie among articles.


class Conversion:
    """`shown` must read the `old` store through this very object. A survey calls `on_surveyed`."""

    def __init__(
        self, old: OldFile | OldRedis, shown: Store, on_surveyed: Callable[[int], None]
    ) -> None:
        self._old, self._shown, self._on_surveyed = old, shown, on_surveyed
        self._is_completing = False

    def replacement(self, stored: dict[Name, bytes]) -> Replacement:
        """Give what must take the place of those of these records that have an older format."""
        header = self._old.header
        found = ((name, convert(name, data, header.is_reference)) for name, data in stored.items())
        older = {name: each for name, each in found if each}
        new: dict[Name, Any] = dict.fromkeys(older)
        new |= {n: record for each in older.values() for n, record in each.records.items()}
        # What lay under another name too counts only if its own place is empty.
        elsewhere = {n for name, each in older.items() for n in each.records if n != name}
        for name in self._old.records(elsewhere):
            new.pop(name)
        new |= {name: each.records.get(name) for name, each in older.items()}

        is_doubtful = isinstance(header, OldHeader) and header.relisting_since is not None
        unlisted = [
            n for each in older.values() if each.lacks_list or is_doubtful for n in each.records
        ]
        unfiled = [
            n for each in older.values() if each.lacks_keys or is_doubtful for n in each.records
        ]
        listed = self._completed(new, [new[n] for n in unlisted if isinstance(new.get(n), Story)])
        encoded = {name: encode(record) if record else b"" for name, record in new.items()}
        articles = [new[name] for name in unfiled if isinstance(new.get(name), StoredArticle)]
        return Replacement(encoded | listed, articles)

    @cached_property
    def change_log(self) -> dict[Name, bytes]:
        """The pages of a log with what waits to be published, unless they are stored."""
        records, header = self.as_of_last_write(self._old), self._old.header
        if not isinstance(header, OldHeader) or records.get(change_log.HEAD):
            return {}
        first, at = record_id_at(0), record_id_at(self._old.last_tick())
        notices = self._survey.notices if header.format_version == 2 else []
        for listed in self._decoded([OUTBOX + first], list[RecordId]):
            notices = listed
        waiting = sorted(each for each in notices if each >= records.horizon)
        change_log.append(records, LogEntry(at, [], [], waiting))
        for start, stop in self._decoded([QUEUE_ENDS + first], tuple[int, int]):
            queue = [QUEUE_ENTRIES + record_id_at(number) for number in range(start, stop)]
            for stories in self._decoded(queue, list[ChangedStory]):
                change_log.append(records, LogEntry(at, [], stories, []))
        if header.story_topic:
            lacks_some = header.has_unpublished_stories or header.relisting_since is not None
            name = change_log.story_cursor_name(header.story_topic)
            change_log.set_cursor(records, name, Cursor(change_log.START, lacks_some))
        return _encoded_changes(records)

    def as_of_last_write(self, store: Store) -> Records:
        """Give records in which nothing has expired since then, for the sake of archives."""
        last = min(self._old.now(), self._old.last_tick())
        return Records(store, Times(last, last, trusted=0))

    def _completed(self, new: dict[Name, Any], stories: list[Story]) -> dict[Name, bytes]:
        """Fill in the new articles' links. Gives these stories with their lists and pages."""
        if self._is_completing:  # These records are only read along, to complete others.
            return {}
        copies = [each for each in new.values() if isinstance(each, StoredArticle) and each.link]
        for copy in copies:
            if copy.link and not copy.link.match:
                namesakes = self._survey.by_id.get((copy.story, copy.link.duplicate_of), [])
                earlier = (each for each in namesakes if each < copy.record_id)
                copy.link.match = max(earlier, default=copy.story)
        kills = [
            each for each in copies if each.fingerprint.is_kill and each.killed_sources is None
        ]
        stories = [story for story in stories if not story.merged_into and self._copies_of(story)]
        counted = [each for each in new.values() if isinstance(each, Story) and each.sources]
        if not (kills or stories or counted):
            return {}
        self._is_completing = True
        try:
            records = self.as_of_last_write(self._shown)
            for story in records.load_stories(each.key for each in counted):
                _hash_sources_anew(records, story)
            for kill in kills:
                kill.killed_sources = _sources_meant_by(kill, records)
            records.load(chain(*map(self._copies_of, stories)), keys := [s.key for s in stories])
            for story in records.stories(keys):
                _list_copies(records, story, records.articles(self._copies_of(story)))
            return _encoded_changes(records)
        finally:
            self._is_completing = False

    def _copies_of(self, story: Story) -> list[RecordId]:
        """Give its copies, and the first articles of the stories that were merged into it."""
        copies = (each for key in story.part_keys for each in self._survey.copies.get(key, ()))
        return sorted([*copies, *story.merged])

    def _decoded(self, names: list[Name], kind: type[T]) -> Iterator[T]:
        """Give those of the records that exist and are not damaged, in order."""
        for _, data in sorted(self._old.records(names).items()):
            with suppress(ValueError):
                yield msgspec.msgpack.decode(data, type=kind)

    @cached_property
    def _survey(self) -> _Survey:
        survey, count = _Survey(), 0
        for names in walk(self._old, ARTICLES):
            for name, data in self._old.records(names).items():
                older = convert(name, data, is_reference=False)
                article = older.records.get(name) if older else decode(name, data)
                if older and NOTICES + name in older.records:
                    survey.notices.append(name)
                elif article and article.is_member and article.story != name:
                    survey.copies.setdefault(article.story, []).append(name)
                    if (own := article.fingerprint).recipe == 0:
                        survey.by_id.setdefault((article.story, own.id), []).append(name)
            self._on_surveyed(count := count + len(names))
        return survey


def _sources_meant_by(kill: StoredArticle, records: Records) -> tuple[str | None, ...] | None:
    """A kill of format 2 that named no source meant the article that it, or its match, links to."""
    while kill.link and (matches := records.load([kill.link.match])):
        if matches[0].record_id >= kill.record_id:
            break
        kill = matches[0]
        if kill.killed_sources or not kill.fingerprint.is_kill:
            return kill.killed_sources or (kill.fingerprint.source,)
    return None


def _hash_sources_anew(records: Records, story: Story) -> None:
    """Format 3 hashed a source's name as it was written. That of an expired copy is not known."""
    names = filter(None, (each.fingerprint.source for each in Members(records, story).all()))
    hashes = {key_of(name): source_hash(name) for name in names}
    older, story.sources = story.sources, {}
    for old, seen in older.items():
        new = hashes.get(old, old)
        story.sources[new] = max(seen, story.sources.get(new, b""))
    records.save(story)


def _list_copies(records: Records, story: Story, copies: list[StoredArticle]) -> None:
    """Add those of the copies that the story does not list, and count and choose its lead anew."""
    members = Members(records, story)
    listed = set(members.copy_ids())
    missing = [a for a in copies if a.record_id not in listed and records.story_of(a) is story]
    for article in filter(attrgetter("is_member"), missing):
        members.note(article)
    if missing:
        articles = [each for each in members.all() if each.is_member]
        story.size = max(story.size, len(articles))
        story.articles = max(story.articles, len(current_versions(articles)))
        set_lead(story, best_of(records.store.header, articles))
    records.save(story)  # Even if it lacked none: another migration may have listed them just now.


def _encoded_changes(records: Records) -> dict[Name, bytes]:
    records.add_to(changes := Changes(0))
    return changes.records
