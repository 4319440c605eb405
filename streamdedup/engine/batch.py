"""One batch of articles, judged in order against a store.

Everything that the batch could need is read first, in three round trips. Each article then sees
the store plus the articles before it, so the size of a batch never changes an event.
"""

from typing import NamedTuple

from streamdedup.engine.candidates import shortlist
from streamdedup.engine.verdict_events import event_for
from streamdedup.events import Event
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared, StoryText
from streamdedup.fingerprint.simhash import hamming
from streamdedup.index.keys import Keys, keys_of
from streamdedup.index.postings import Hits, Index
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Link, Record, encode_record
from streamdedup.match.choice import Match, best_match, nearest_simhash, relation_of
from streamdedup.match.pair import Unpacked
from streamdedup.settings import Settings
from streamdedup.store.base import (
    ALL_COPIES,
    Changes,
    RecordId,
    Store,
    horizon_at,
    record_id_at,
    window_ticks,
)
from streamdedup.store.clock import Times

# A redelivery keeps its article alive, but to spare writes only this often in a window.
_RENEWALS_PER_WINDOW = 16


class Outcome(NamedTuple):
    """An event, and what lies behind it."""

    event: Event
    record_id: RecordId
    redelivery: bool = False
    match: Match | None = None
    caps: tuple[str, ...] = ()  # the limits that bit
    same_ticket: bool = False  # a redelivery that repeats the very first delivery


class Batch:
    def __init__(
        self, store: Store, settings: Settings, articles: list[Prepared], times: Times
    ) -> None:
        self._store = store
        self._settings = settings
        self._articles = articles
        self._unpacked: dict[RecordId, Unpacked] = {}
        self._keys = [keys_of(article.fingerprint, article.anchors) for article in articles]
        self._changes = Changes(tick=max(times.now, times.last))
        self._renew_before = record_id_at(
            times.now - window_ticks(store.header) // _RENEWALS_PER_WINDOW
        )
        self._index = Index(store, set().union(*(keys.every for keys in self._keys)), times)
        self._stored_hits = list(map(self._index.hits, self._keys))
        self._records = RecordCache(store, horizon_at(times.now, store.header))
        self._records.load(set().union(*(hits.reachable() for hits in self._stored_hits)))

    def process(self) -> tuple[Changes | None, list[Outcome]]:
        outcomes = list(map(self._judge, self._articles, self._keys, self._stored_hits))
        self._changes.postings = self._index.lists_to_write()
        return self._changes if self._changes.records else None, outcomes

    def _judge(self, article: Prepared, keys: Keys, stored_hits: Hits) -> Outcome:
        new = article.fingerprint
        hits = self._index.hits(keys) if self._index.has_changed(keys) else stored_hits
        for earlier in self._records.get_all(hits.delivered):
            if earlier.article.event_id == new.event_id:
                if earlier.last_seen < self._renew_before:
                    self._keep_alive(earlier, keys)
                event = event_for(earlier, self._records.head_of(earlier), article.title)
                same_ticket = bool(article.ticket) and article.ticket == earlier.ticket
                return Outcome(event, earlier.record_id, redelivery=True, same_ticket=same_ticket)
        match = self._find_match(new, hits)
        self._changes.tick += 1
        record = head = Record(
            new, record_id_at(self._changes.tick), number=1, ticket=article.ticket
        )
        if match is not None and match.story_text is not None:
            head = self._records.head_of(self._records.record_of(match.article))
            record.link = Link(
                story=head.story,
                story_id=head.story_id,
                duplicate_of=match.article.id,
                relation=relation_of(new, match.article),
                similarity=round(match.verdict.score, 3),
                hamming=hamming(new.simhash, match.article.simhash),
            )
            self._join(record, head, match.story_text)
        caps = ["length"] if article.truncated else []
        self._records.put(record.record_id, record)
        self._changes.records[record.record_id] = encode_record(record)
        caps += self._index.add(record, keys)
        return Outcome(
            event_for(record, head, article.title), record.record_id, False, match, tuple(caps)
        )

    def _keep_alive(self, record: Record, keys: Keys) -> None:
        """A posting expires by its record_id, so the record is filed again under a new one."""
        changes = self._changes
        if record.seen:
            changes.records[record.seen] = b""
        changes.tick += 1
        record.seen = record_id_at(changes.tick)
        self._records.put(record.seen, record)
        changes.records[record.record_id] = changes.records[record.seen] = encode_record(record)
        changes.renewed.add(record.story)
        self._index.add(record, keys)

    def _find_match(self, new: Fingerprint, hits: Hits) -> Match | None:
        if new.too_short or not (hits.near or hits.exact or hits.anchored):
            return None
        if self._settings.matching == "simhash":
            return nearest_simhash(new, [near.article for near in self._records.get_all(hits.near)])
        candidates = shortlist(new, hits, self._records, self._unpack)
        return (
            best_match(Unpacked(new), candidates, self._settings.threshold) if candidates else None
        )

    def _unpack(self, record: Record) -> Unpacked:
        if record.record_id not in self._unpacked:
            self._unpacked[record.record_id] = Unpacked(record.article)
        return self._unpacked[record.record_id]

    def _join(self, record: Record, head: Record, story_text: StoryText) -> None:
        record.number = head.story_size = self._size_of(head) + 1
        head.story_text = None if story_text == StoryText() else story_text
        self._changes.joined.append((head.story, record.record_id))
        self._changes.records[head.story] = encode_record(head)  # which also renews it

    def _size_of(self, head: Record) -> int:
        if head.number is None and head.story_size is None:  # release 0.1.0 did not count
            return 1 + len(self._store.copies(head.story, head.record_id, ALL_COPIES))
        return head.story_size or 1
