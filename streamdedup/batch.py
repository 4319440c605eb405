"""One batch of articles, judged in order against a store.

Everything that the batch could need is read first, in three round trips. Each article then sees
the store plus the articles before it, so the size of a batch never changes an event.
"""

from typing import NamedTuple

from streamdedup.events import Event
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.fingerprint.simhash import hamming
from streamdedup.match.choice import Match, best_match, nearest_simhash, relation_of
from streamdedup.match.drift import Outline
from streamdedup.match.pair import Side
from streamdedup.settings import Settings
from streamdedup.shortlist import shortlist
from streamdedup.store.base import ALL_COPIES, Changes, Ref, Store, horizon_at, ref_at, window_ticks
from streamdedup.store.clock import Times
from streamdedup.store.index import Hits, Index
from streamdedup.store.keys import Keys, keys_of
from streamdedup.store.records import Link, Record, encode_record, event_for
from streamdedup.store.shelf import Shelf

# A redelivery keeps its article alive, but to spare writes only this often in a window.
_RENEWALS_PER_WINDOW = 16


class Outcome(NamedTuple):
    """An event, and what lies behind it."""

    event: Event
    ref: Ref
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
        self._keys = [keys_of(article.fingerprint, article.anchors) for article in articles]
        self._changes = Changes(tick=max(times.now, times.last))
        self._renew_before = ref_at(times.now - window_ticks(store.header) // _RENEWALS_PER_WINDOW)
        self._index = Index(store, set().union(*(keys.every for keys in self._keys)), times)
        self._stored_hits = list(map(self._index.hits, self._keys))
        self._shelf = Shelf(store, horizon_at(times.now, store.header))
        self._shelf.load(set().union(*(hits.reachable() for hits in self._stored_hits)))

    def process(self) -> tuple[Changes | None, list[Outcome]]:
        outcomes = list(map(self._judge, self._articles, self._keys, self._stored_hits))
        self._changes.postings = self._index.lists_to_write()
        return self._changes if self._changes.records else None, outcomes

    def _judge(self, article: Prepared, keys: Keys, stored_hits: Hits) -> Outcome:
        new = article.fingerprint
        hits = self._index.hits(keys) if self._index.has_changed(keys) else stored_hits
        for earlier in self._shelf.get_all(hits.delivered):
            if earlier.article.event_id == new.event_id:
                if earlier.last_seen < self._renew_before:
                    self._keep_alive(earlier, keys)
                event = event_for(earlier, self._shelf.head_of(earlier), article.title)
                same_ticket = bool(article.ticket) and article.ticket == earlier.ticket
                return Outcome(event, earlier.ref, redelivery=True, same_ticket=same_ticket)
        match = self._find_match(new, hits)
        self._changes.tick += 1
        record = head = Record(new, ref_at(self._changes.tick), number=1, ticket=article.ticket)
        if match is not None and match.outline is not None:
            head = self._shelf.head_of(self._shelf.record_of(match.article))
            record.link = Link(
                story=head.story,
                story_id=head.story_id,
                duplicate_of=match.article.id,
                relation=relation_of(new, match.article),
                similarity=round(match.verdict.score, 3),
                hamming=hamming(new.simhash, match.article.simhash),
            )
            self._join(record, head, match.outline)
        caps = ["length"] if article.truncated else []
        self._shelf.put(record.ref, record)
        self._changes.records[record.ref] = encode_record(record)
        caps += self._index.add(record, keys)
        return Outcome(
            event_for(record, head, article.title), record.ref, False, match, tuple(caps)
        )

    def _keep_alive(self, record: Record, keys: Keys) -> None:
        """A posting expires by its ref, so the record is filed again under a new one."""
        changes = self._changes
        if record.seen:
            changes.records[record.seen] = b""
        changes.tick += 1
        record.seen = ref_at(changes.tick)
        self._shelf.put(record.seen, record)
        changes.records[record.ref] = changes.records[record.seen] = encode_record(record)
        changes.renewed.add(record.story)
        self._index.add(record, keys)

    def _find_match(self, new: Fingerprint, hits: Hits) -> Match | None:
        if new.too_short or not (hits.near or hits.exact or hits.anchored):
            return None
        if self._settings.matching == "simhash":
            return nearest_simhash(new, [near.article for near in self._shelf.get_all(hits.near)])
        candidates = shortlist(new, hits, self._shelf)
        return best_match(Side(new), candidates, self._settings.threshold) if candidates else None

    def _join(self, record: Record, head: Record, outline: Outline) -> None:
        record.number = head.story_size = self._size_of(head) + 1
        head.outline = None if outline == Outline() else outline
        self._changes.joined.append((head.story, record.ref))
        self._changes.records[head.story] = encode_record(head)  # which also renews it

    def _size_of(self, head: Record) -> int:
        if head.number is None and head.story_size is None:  # release 0.1.0 did not count
            return 1 + len(self._store.copies(head.story, head.ref, ALL_COPIES))
        return head.story_size or 1
