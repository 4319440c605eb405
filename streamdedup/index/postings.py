"""The look-up tables, as one batch sees and changes them.

A posting is an article's record id and a six-byte mark. Under one key a posting replaces an older
one with the same mark. In the simhash tables the mark is the rest of the simhash; elsewhere it is
the article's story. So any number of copies take one place under a key, and crowd out nothing.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from streamdedup.fingerprint.anchors import QUOTAS
from streamdedup.fingerprint.parameters import BODY_ANCHORS
from streamdedup.fingerprint.simhash import MAX_DISTANCE
from streamdedup.index.keys import Keys, pickup_key, story_key
from streamdedup.index.records import Record
from streamdedup.store.base import POSTING_BYTES, RECORD_ID_BYTES, RecordId, Store, horizon_at
from streamdedup.store.clock import Times

# An anchor that this many stories share is boilerplate or a stock phrase, and takes no more.
STORIES_PER_KEY = 8
CROWDED_BYTES = STORIES_PER_KEY * POSTING_BYTES
_CROWDED_ANCHORS_OF_A_FORM = 10

_POSTINGS_WORTH_NUMPY = 24
_PICKUPS_PER_DISPATCH = 2000

postings_in = struct.Struct("6s6s").iter_unpack
_marks_in = struct.Struct("6x6s").iter_unpack


class Hits(NamedTuple):
    """What an article's keys lead to."""

    delivered: list[RecordId]  # may be this very article; with the heads of their stories
    near: list[RecordId]  # simhash within MAX_DISTANCE
    exact: list[RecordId]
    named: list[RecordId]
    anchored: dict[RecordId, list[RecordId]]  # by story: an article for each shared anchor
    promising: dict[RecordId, int]  # the stories worth verifying, with their uncrowded anchors
    is_form: bool  # many of its anchors are crowded

    def reachable(self) -> list[RecordId]:
        """Every stored record that judging the article could need, whatever is added first."""
        return [
            *self.delivered,
            *self.near,
            *self.exact,
            *self.named,
            *chain(*self.anchored.values()),
        ]


class Index:
    def __init__(self, store: Store, keys: Collection[int], times: Times) -> None:
        """Only `keys` may be used from here on."""
        horizon, trusted = (horizon_at(tick, store.header) for tick in (times.now, times.trusted))
        self._lists = store.postings(keys)
        self._expired: dict[int, bytes] = {}  # hidden, but kept in case the clock is wrong
        for key, postings in self._lists.items():
            if postings < horizon or len(postings) % POSTING_BYTES:
                whole = postings[: len(postings) - len(postings) % POSTING_BYTES]
                each = [record_id + mark for record_id, mark in postings_in(whole)]
                self._lists[key] = b"".join([p for p in each if p >= horizon])
                self._expired[key] = b"".join([p for p in each if trusted <= p < horizon])
        # Eight times a bucket's even share, so that only a flood of look-alikes fills one.
        self._per_table_bucket = max(128, 8 * store.header.capacity >> 16)
        self.changed: dict[int, bytes] = {}

    def lists_to_write(self) -> dict[int, bytes]:
        kept = self._expired.keys() & self.changed
        return self.changed | {key: self._expired[key] + self.changed[key] for key in kept}

    def has_changed(self, keys: Keys) -> bool:
        return not self.changed.keys().isdisjoint(keys.every)

    def hits(self, keys: Keys) -> Hits:
        lists = self._lists
        delivered = [
            record_id for both in postings_in(lists.get(keys.delivery, b"")) for record_id in both
        ]
        near = _near([(lists[key], rest) for key, rest in keys.tables if key in lists])
        exact, named = self.under(keys.exact), self.under(keys.names)
        searched = {*keys.anchors.body, *keys.anchors.lead, *keys.anchors.headline}
        found = [lists[key] for key in lists.keys() & searched]
        uncrowded = [postings for postings in found if len(postings) < CROWDED_BYTES]
        crowded = len(found) - len(uncrowded)
        is_form = crowded >= _CROWDED_ANCHORS_OF_A_FORM
        if not (anchored := _stories_met_twice(b"".join(found))):
            return Hits(delivered, near, exact, named, {}, {}, is_form)
        # For a filled-in form, a candidate must share over half of the uncrowded anchors.
        needed = min(len(searched) - crowded, BODY_ANCHORS.written) // 2 + 1 if is_form else 1
        stories = [story for _, story in postings_in(b"".join(uncrowded)) if story in anchored]
        promising = {story: count for story, count in Counter(stories).items() if count >= needed}
        return Hits(delivered, near, exact, named, anchored, promising, is_form)

    def under(self, keys: Iterable[int]) -> list[RecordId]:
        """Oldest first, key by key."""
        lists = self._lists
        return [found for key in keys if key in lists for found, _ in postings_in(lists[key])]

    def add(self, record: Record, keys: Keys, heads: Iterable[Record]) -> set[str]:
        """File an article, and name the caps that had an effect. `heads` are of its story."""
        story, posting, caps = record.story, record.last_seen + record.story, set()
        for key, rest in keys.tables:
            if self._post(key, record.last_seen + rest, self._per_table_bucket):
                caps.add("simhash-bucket")
        for key in (keys.delivery, *keys.exact, *keys.names):
            if self._post(key, posting, STORIES_PER_KEY):
                caps.add("exact-key")
        for head in heads:
            if (key := story_key(head.story_id)) != keys.delivery:
                # This key was not read, so its list is replaced by one posting for the head.
                self._lists[key] = self.changed[key] = record.last_seen + head.story
        for pickup in record.pickups or ():
            key = pickup_key(pickup.dispatch_id)
            self._post(key, record.last_seen + record.record_id, _PICKUPS_PER_DISPATCH)
        chosen = set()
        for searched, quota in zip(keys.anchors, QUOTAS, strict=True):
            wanted = searched[: quota.written]
            # Crowded anchors are passed over, so a template is filed under what sets it apart.
            if self._closed_to(story, wanted):
                closed = self._closed_to(story, searched)
                wanted = [key for key in searched if key not in closed][: quota.written]
                caps.add("anchor")
            chosen.update(wanted)
        known = self._lists.keys() & chosen
        for key in known:
            self._post(key, posting, STORIES_PER_KEY)
        fresh = dict.fromkeys(chosen - known, posting)
        self._lists.update(fresh)
        self.changed.update(fresh)
        return caps

    def add_passages(self, record: Record, keys: Iterable[int]) -> None:
        for key in keys:
            self._post(key, record.last_seen + record.story, STORIES_PER_KEY)

    def remove(self, record_ids: Container[RecordId]) -> None:
        for key, postings in self._lists.items():
            kept = b"".join(
                record_id + mark
                for record_id, mark in postings_in(postings)
                if record_id not in record_ids
            )
            if kept != postings:
                self._lists[key] = self.changed[key] = kept

    def restore_order(self) -> None:
        """Needed after filing articles that are not the newest."""
        for key, postings in self.changed.items():
            self.changed[key] = b"".join(
                sorted(record_id + mark for record_id, mark in postings_in(postings))
            )

    def _closed_to(self, story: RecordId, keys: list[int]) -> list[int]:
        lists = self._lists
        return [
            k
            for k in lists.keys() & keys
            if len(lists[k]) >= CROWDED_BYTES and story not in lists[k]
        ]

    def _post(self, key: int, posting: bytes, most: int) -> bool:
        """True if the oldest posting had to make room."""
        if key not in self._lists:
            self._lists[key] = self.changed[key] = posting
            return False
        postings, mark = self._lists[key], posting[RECORD_ID_BYTES:]
        at = postings.find(mark, RECORD_ID_BYTES)
        while at >= 0 and at % POSTING_BYTES != RECORD_ID_BYTES:
            at = postings.find(mark, at + 1)
        is_full = at < 0 and len(postings) >= most * POSTING_BYTES
        if at >= 0:
            postings = postings[: at - RECORD_ID_BYTES] + postings[at + RECORD_ID_BYTES :]
        elif is_full:
            postings = postings[POSTING_BYTES:]
        self._lists[key] = self.changed[key] = postings + posting
        return is_full


def _stories_met_twice(postings: bytes) -> dict[RecordId, list[RecordId]]:
    """With their articles. One shared anchor is chance, and usually that is all there is."""
    if len(set(_marks_in(postings))) == len(postings) // POSTING_BYTES:
        return {}
    by_story = defaultdict(list)
    for record_id, story in postings_in(postings):
        by_story[story].append(record_id)
    return {story: record_ids for story, record_ids in by_story.items() if len(record_ids) > 1}


def _near(buckets: list[tuple[bytes, bytes]]) -> list[RecordId]:
    """Of each table's bucket, the articles whose other 48 bits are close to those beside it."""
    counts = [len(postings) // POSTING_BYTES for postings, _ in buckets]
    if sum(counts) < _POSTINGS_WORTH_NUMPY:
        return [
            record_id
            for postings, rest in buckets
            for record_id, other in postings_in(postings)
            if (int.from_bytes(rest) ^ int.from_bytes(other)).bit_count() <= MAX_DISTANCE
        ]
    joined = b"".join([postings for postings, _ in buckets])
    bits = np.array([int.from_bytes(rest) for _, rest in buckets], np.uint64).repeat(counts)
    last_words = np.ndarray(len(bits), ">u8", joined, POSTING_BYTES - 8, (POSTING_BYTES,))
    close = np.bitwise_count((last_words & (2**48 - 1)) ^ bits) <= MAX_DISTANCE
    return [
        joined[at : at + RECORD_ID_BYTES] for at in (close.nonzero()[0] * POSTING_BYTES).tolist()
    ]
