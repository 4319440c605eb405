"""One batch of articles, judged in order against a store.

What the batch needs is read first, usually in three round trips. Each article then sees
the store plus the articles before it, so the size of a batch never changes an event.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from streamdedup.engine.matcher import Matcher
from streamdedup.engine.verdict_events import blocked_event, event_for
from streamdedup.engine.withdrawals import is_killed_by, withdraw
from streamdedup.events import Event, Notice
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared, StoryText
from streamdedup.fingerprint.simhash import hamming
from streamdedup.index import outbox
from streamdedup.index.keys import Keys, block_keys, dispatch_keys, keys_of, pickup_key
from streamdedup.index.postings import Hits, Index
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Link, Record, encode_record
from streamdedup.index.stories import earliest_with
from streamdedup.match.choice import Match, relation_of
from streamdedup.store.base import Changes, RecordId, Store, horizon_at, record_id_at
from streamdedup.store.clock import Times
from streamdedup.store.header import Header
from streamdedup.text.addresses import address_of

# A redelivery keeps its article alive, but to spare writes only this often in a window.
_RENEWALS_PER_WINDOW = 16


class Outcome(NamedTuple):
    """An event, and what lies behind it."""

    event: Event
    record_id: RecordId
    redelivery: bool = False
    match: Match | None = None
    caps: tuple[str, ...] = ()  # the caps that had an effect
    same_ticket: bool = False  # a redelivery that repeats the very first delivery
    notice: Notice | None = None  # of a kill


class Entry(NamedTuple):
    """An article with its keys, which stay the same however often the batch is decided."""

    article: Prepared
    filed_under: Keys
    sought_under: Keys  # these have the keys of earlier recipes too
    passages: list[int]

    @classmethod
    def of(cls, article: Prepared, header: Header) -> "Entry":
        keys = [keys_of(each.fingerprint, each.anchors) for each in article.under_each_recipe()]
        passages = dispatch_keys(header, article.fingerprint, article.rest)
        return cls(article, keys[0], reduce(Keys.joined_with, keys), passages)


class Batch:
    def __init__(self, store: Store, matcher: Matcher, entries: list[Entry], times: Times) -> None:
        self._header = header = store.header
        self._matcher = matcher
        self._entries = entries
        self._changes = Changes(tick=max(times.now, times.last))
        self._renew_before = record_id_at(times.now - header.window_ticks // _RENEWALS_PER_WINDOW)
        self._index = Index(store, set(chain.from_iterable(_keys_to_read(entries))), times)
        self._stored_hits = [self._index.hits(entry.sought_under) for entry in entries]
        self._records = RecordCache(store, horizon_at(times.now, header))
        self._records.load(set().union(*(hits.reachable() for hits in self._stored_hits)))

    def process(self, posts_notices: bool) -> tuple[Changes | None, list[Outcome]]:
        outcomes = list(map(self._judge, self._entries, self._stored_hits))
        if posts_notices and self._header.format_version > 1:
            for outcome in outcomes:
                if outcome.notice and not outcome.redelivery:
                    outbox.post(self._changes, outcome.notice)
        self._changes.postings = self._index.lists_to_write()
        return self._changes if self._changes.records else None, outcomes

    def _judge(self, entry: Entry, stored_hits: Hits) -> Outcome:
        article, keys = entry.article, entry.sought_under
        new = article.fingerprint
        if self._header.blocked and not self._header.blocked.isdisjoint(block_keys(new)):
            return Outcome(blocked_event(new), b"")
        hits = self._index.hits(keys) if self._index.has_changed(keys) else stored_hits
        named = self._records.get_all(hits.named)
        for earlier in (*self._records.get_all(hits.delivered), *named):
            if earlier.article.event_id == new.event_id:
                return self._redeliver(earlier, entry, named)

        record = Record(
            new,
            self._changes.new_record_id(),
            number=1,
            ticket=article.ticket,
            pickups=article.pickups,
        )
        record.rest = article.rest if self._header.is_reference else b""
        match = None
        if named and (version := _version_to_follow(new, named)):
            record.pinned = version.pinned
            record.came_withdrawn = version.pinned == "withdrawn"
            self._join(record, version, 1.0, None)
        elif found := self._matcher.closest(article, hits, self._records):
            closest, match = found
            if match.story_text is not None:
                self._join(record, closest, round(match.verdict.score, 3), match.story_text)
        if new.is_kill:
            record.pinned, record.number = "withdrawn", None
        self._records.put(record.record_id, record)
        self._changes.records[record.record_id] = encode_record(record)
        caps = ("length",) * article.truncated + tuple(self._file(record, entry))
        event = event_for(record, self._records, article.title)
        return Outcome(
            event, record.record_id, False, match, caps, False, self._notice(record, named)
        )

    def _redeliver(self, record: Record, entry: Entry, named: list[Record]) -> Outcome:
        article = entry.article
        if record.last_seen < self._renew_before:
            self._keep_alive(record, entry)
        event = event_for(record, self._records, article.title)
        event.__dict__["_redelivered"] = True
        same_ticket = bool(article.ticket) and article.ticket == record.ticket
        notice = self._notice(record, named)
        return Outcome(event, record.record_id, True, same_ticket=same_ticket, notice=notice)

    def _keep_alive(self, record: Record, entry: Entry) -> None:
        """A posting expires by its record id, so the record is filed again under a new one."""
        changes, old, new = self._changes, record.article, entry.article.fingerprint
        if old.recipe != new.recipe:  # it moves to the current recipe, and keeps its event
            record.article = replace(
                new,
                lang=old.lang,
                simhash=old.simhash,
                too_short=old.too_short,
                url=old.url,
                published=old.published,
            )
            if record.story_text and not record.story_text.reference:
                record.story_text = None
        if record.seen:
            changes.records[record.seen] = b""
        record.seen = self._changes.new_record_id()
        self._records.put(record.seen, record)
        changes.records[record.record_id] = changes.records[record.seen] = encode_record(record)
        changes.renewed.update(head.story for head in self._records.heads_of(record))
        self._file(record, entry)

    def _join(
        self, record: Record, old: Record, score: float, story_text: StoryText | None
    ) -> None:
        new, head = record.article, self._records.head_of(old)
        first, *merged = heads = self._records.heads_of(old)
        record.link = Link(
            story=head.story,
            story_id=first.story_id,
            duplicate_of=old.article.id,
            relation="revision" if new.is_kill else relation_of(new, old.article),
            similarity=score,
            hamming=hamming(new.simhash, old.article.simhash),
            match=old.record_id,
        )
        if new.is_kill:  # which is no copy
            self._changes.renewed.update(each.story for each in heads)
            return
        # Release 0.1.0 did not count a story's articles.
        is_counted = first.state or first.number
        size = first.story_state().size if is_counted else len(self._records.members(heads))
        state = first.story_state()
        record.number = state.size = size + 1
        record.earliest = state.earliest = earliest_with(first, state.earliest, [record])
        if story_text is not None:
            head.story_text = None if story_text == StoryText() else story_text
        self._changes.joined.append((head.story, record.record_id))
        for each in (first, *merged):  # writing a head also renews it
            self._changes.records[each.story] = encode_record(each)

    def _file(self, record: Record, entry: Entry) -> set[str]:
        self._index.add_passages(record, entry.passages)
        return self._index.add(record, entry.filed_under, self._records.heads_of(record))

    def _notice(self, record: Record, named: list[Record]) -> Notice | None:
        if not record.article.is_kill:
            return None
        pickups = self._records.load(self._index.under([pickup_key(record.article.id)]))
        return withdraw(record, named, pickups, self._records, self._changes)


def _keys_to_read(entries: list[Entry]) -> Iterator[list[int]]:
    for article, _, keys, passages in entries:
        yield keys.every
        if passages:
            yield passages
        if article.pickups:
            yield [pickup_key(pickup.dispatch_id) for pickup in article.pickups]
        if article.fingerprint.is_kill:
            yield [pickup_key(article.fingerprint.id)]


def _version_to_follow(new: Fingerprint, named: list[Record]) -> Record | None:
    """An earlier version whose story `new` joins unjudged: one that was split off or withdrawn."""
    page = address_of(new.url).page
    for record in reversed(named):
        old = record.article
        if new.is_kill or old.is_kill:
            if is_killed_by(*((new, old) if new.is_kill else (old, new))):
                return record
        elif (record.pinned and new.is_version_of(old)) or (
            record.pinned == "split" and page and page == address_of(old.url).page
        ):
            return record
    return None
