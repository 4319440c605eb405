"""The lists of postings under a store's keys, and the look-up of an article in them.

A posting is the record id at which an article was last seen, and a six-byte mark. Under the same
key, a posting replaces an older one with the same mark. The mark is usually the key of the
article's story. So any number of copies take a single place under a key, and crowd out nothing.

Exact keys find the articles with the same id, address or headline. Anchors find the stories that
share passages with it. And each of a simhash's four 16-bit blocks is a key, because two simhashes
within three bits of each other must have a block in common. There a posting's mark is the other 48
bits, so no article has to be read.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdedup.core.index.records import Records
from streamdedup.similarity.fingerprint.keys import Keys
from streamdedup.similarity.fingerprint.simhash import MAX_DISTANCE
from streamdedup.store.base import POSTING_BYTES
from streamdedup.store.names import RECORD_ID_BYTES, RecordId

# A key that this many stories share is crowded. It is likely to be boilerplate or a stock phrase.
STORIES_PER_KEY = 8
CROWDED_BYTES = STORIES_PER_KEY * POSTING_BYTES

# This splits a list into pairs of a record id and a mark.
postings_in = struct.Struct("6s6s").iter_unpack

# An article with this many crowded anchors is taken for a filled-in form.
_CROWDED_ANCHORS_OF_A_FORM = 10

_marks_in = struct.Struct("6x6s").iter_unpack
_POSTINGS_WORTH_NUMPY = 24


class Postings:
    """Holds the lists that `read` has fetched, without the postings that have expired."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self.lists: dict[int, bytes] = {}  # A key with no postings may be absent or empty.
        self.changed: dict[int, bytes] = {}
        self._asked: set[int] = set()
        self._expired: dict[int, bytes] = {}  # These are hidden, but kept in case of a wrong clock.

    def read(self, keys: Iterable[int]) -> None:
        """Fetch those of the keys that are not in hand. Read a key before using or changing it."""
        if not (missing := set(keys).difference(self._asked, self.changed)):
            return
        self._asked |= missing
        horizon, trusted = self._records.horizon, self._records.trusted_horizon
        found = self._records.store.postings(missing)
        for key, postings in found.items():
            if postings < horizon or len(postings) % POSTING_BYTES:
                whole = postings[: len(postings) - len(postings) % POSTING_BYTES]
                each = [record_id + mark for record_id, mark in postings_in(whole)]
                found[key] = b"".join([p for p in each if p >= horizon])
                self._expired[key] = b"".join([p for p in each if trusted <= p < horizon])
        self.lists |= found

    def under(self, keys: Iterable[int]) -> list[RecordId]:
        """Give the record ids under these keys, key by key and oldest first."""
        lists = self.lists
        return [found for key in keys if key in lists for found, _ in postings_in(lists[key])]

    def marks_under(self, keys: Iterable[int]) -> list[bytes]:
        """Give the marks under these keys, key by key and oldest first."""
        lists = self.lists
        return [mark for key in keys if key in lists for _, mark in postings_in(lists[key])]

    def post(self, key: int, posting: bytes, most: int = STORIES_PER_KEY) -> bool:
        """Add a posting to a list of at most `most`. Gives true if the oldest had to make room."""
        if key not in self.lists:
            self.lists[key] = self.changed[key] = posting
            return False
        postings, mark = self.lists[key], posting[RECORD_ID_BYTES:]
        at = postings.find(mark, RECORD_ID_BYTES)
        while at >= 0 and at % POSTING_BYTES != RECORD_ID_BYTES:
            at = postings.find(mark, at + 1)
        is_full = at < 0 and len(postings) >= most * POSTING_BYTES
        if at >= 0:
            postings = postings[: at - RECORD_ID_BYTES] + postings[at + RECORD_ID_BYTES :]
        elif is_full:
            postings = postings[POSTING_BYTES:]
        self.lists[key] = self.changed[key] = postings + posting
        return is_full

    def post_all(self, keys: Collection[int], posting: bytes) -> bool:
        """Do what `post` does for each key. Most of a new article's keys have no list yet."""
        in_use = self.lists.keys() & keys
        self.overwrite(set(keys) - in_use if in_use else keys, posting)
        were_full = [self.post(key, posting) for key in in_use]
        return any(were_full)

    def overwrite(self, keys: Iterable[int], posting: bytes) -> None:
        """Make this the only posting under each of the keys, which need not have been read."""
        lists = dict.fromkeys(keys, posting)
        self.lists |= lists
        self.changed |= lists

    def remove(self, record_ids: Container[RecordId]) -> None:
        """Take the postings with these record ids out of every list in hand."""
        for key, postings in self.lists.items():
            kept = b"".join(
                record_id + mark
                for record_id, mark in postings_in(postings)
                if record_id not in record_ids
            )
            if kept != postings:
                self.lists[key] = self.changed[key] = kept

    def restore_order(self) -> None:
        """Sort the changed lists, which is needed after filing articles that are not the newest."""
        for key, postings in self.changed.items():
            ordered = sorted(record_id + mark for record_id, mark in postings_in(postings))
            self.lists[key] = self.changed[key] = b"".join(ordered)

    def lists_to_write(self) -> dict[int, bytes]:
        """Give the changed lists, each with the expired postings that may not be deleted yet."""
        kept = self._expired.keys() & self.changed
        return self.changed | {key: self._expired[key] + self.changed[key] for key in kept}


class Anchored(NamedTuple):
    """The stories that share at least two anchors with an article, by their keys."""

    articles: dict[RecordId, list[RecordId]]  # Each story has an article for each shared anchor.
    promising: dict[RecordId, int]  # These are worth verifying, and have so many uncrowded anchors.
    is_form: bool  # Many of the article's anchors are crowded, as those of a filled-in form are.


_NOTHING = Anchored({}, {}, is_form=False)


class Hits(NamedTuple):
    """What an article's keys lead to. Each list has the oldest first."""

    same_event_id: list[RecordId]
    same_identity: list[RecordId]
    same_name: list[RecordId]
    same_wording: list[RecordId]
    own_stories: list[RecordId]  # A story with one of these keys may have begun with this article.
    near: list[RecordId]  # These have a simhash within MAX_DISTANCE.
    anchored: Anchored

    @property
    def named(self) -> list[RecordId]:
        """The articles with the same id, address or article number."""
        return self.same_identity + self.same_name

    def record_ids(self) -> list[RecordId]:
        exact = self.same_event_id, self.same_identity, self.same_name, self.same_wording
        return list(chain(*exact, self.near, *self.anchored.articles.values()))


NO_HITS = Hits([], [], [], [], [], [], _NOTHING)


def look_up_all(postings: Postings, articles: list[Keys]) -> list[Hits]:
    """Give what `look_up` gives for each article, but spare those that have no candidate.

    They are the great majority, although nearly all have a block or a phrase that is in use. So all
    the postings under the batch's keys are first sifted together, as arrays.
    """
    lists = postings.lists
    is_found = np.array([any(map(lists.get, a.exact + a.own_story)) for a in articles], np.bool_)

    tables = [(row, key, rest) for row, a in enumerate(articles) for key, rest in a.tables]
    if tables := [each for each in tables if each[1] in lists]:
        origins, is_near = _are_near([(lists[key], rest) for _, key, rest in tables])
        is_found[np.take([row for row, _, _ in tables], origins[is_near])] = 1

    anchors = [lists.keys() & chain(*each.anchors) for each in articles]
    origins, stories = _marks_of([b"".join(map(lists.__getitem__, keys)) for keys in anchors])
    order = np.lexsort((stories, origins))
    origins, stories = origins[order], stories[order]
    is_found[origins[1:][(origins[1:] == origins[:-1]) & (stories[1:] == stories[:-1])]] = 1

    found = zip(articles, is_found.tolist(), strict=True)
    return [look_up(postings, keys) if has_any else NO_HITS for keys, has_any in found]


def look_up(postings: Postings, keys: Keys) -> Hits:
    """Give what lies under an article's keys, which must have been read. It may be `NO_HITS`."""
    hits = Hits(
        postings.under(keys.delivery),
        postings.under(keys.identity),
        postings.under(keys.names),
        postings.under(keys.wording),
        postings.marks_under(keys.own_story),
        find_near(postings, keys.tables),
        _find_anchored(postings, keys),
    )
    return hits if hits.own_stories or hits.record_ids() else NO_HITS


def load_hits(records: Records, hits: Iterable[Hits]) -> None:
    """Read every article and story that judging could need after these look-ups."""
    record_ids: set[RecordId] = set()
    story_keys: set[RecordId] = set()
    for each in (each for each in hits if each is not NO_HITS):
        record_ids.update(each.record_ids())
        story_keys.update(each.own_stories)
    records.load(record_ids, story_keys)


def find_near(postings: Postings, tables: list[tuple[int, bytes]]) -> list[RecordId]:
    """Give the articles within MAX_DISTANCE bits, once for each block that they share."""
    buckets = [(postings.lists[key], rest) for key, rest in tables if key in postings.lists]
    if sum([len(bucket) for bucket, _ in buckets]) < _POSTINGS_WORTH_NUMPY * POSTING_BYTES:
        return [
            record_id
            for bucket, rest in buckets
            for record_id, other in postings_in(bucket)
            if (int.from_bytes(rest) ^ int.from_bytes(other)).bit_count() <= MAX_DISTANCE
        ]
    joined = b"".join([bucket for bucket, _ in buckets])
    _, is_near = _are_near(buckets)
    return [
        joined[at : at + RECORD_ID_BYTES] for at in (is_near.nonzero()[0] * POSTING_BYTES).tolist()
    ]


def _are_near(buckets: list[tuple[bytes, bytes]]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Give for each posting its bucket's position, and whether it is near the bits beside that."""
    origins, marks = _marks_of([bucket for bucket, _ in buckets])
    own = np.array([int.from_bytes(rest) for _, rest in buckets], np.uint64)
    return origins, np.bitwise_count(marks ^ own[origins]) <= MAX_DISTANCE


def _marks_of(lists: list[bytes]) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    """Give for each posting in these lists the position of its list, and its mark as a number."""
    counts = np.fromiter(map(len, lists), np.intp) // POSTING_BYTES
    halves = np.frombuffer(b"".join(lists), [("id", "V6"), ("high", ">u2"), ("low", ">u4")])
    marks = halves["high"].astype(np.uint64) << np.uint64(32) | halves["low"]
    return np.arange(len(lists)).repeat(counts), marks


def _find_anchored(postings: Postings, keys: Keys) -> Anchored:
    searched = set(chain(*keys.anchors))
    found = [postings.lists[key] for key in postings.lists.keys() & searched]
    if len(found) < 2:
        return _NOTHING
    uncrowded = [each for each in found if len(each) < CROWDED_BYTES]
    crowded = len(found) - len(uncrowded)
    is_form = crowded >= _CROWDED_ANCHORS_OF_A_FORM
    if not (articles := _stories_met_twice(b"".join(found))):
        return Anchored({}, {}, is_form)
    # For a filled-in form, a candidate must share over half of the uncrowded anchors.
    needed = min(len(searched) - crowded, keys.quotas[0]) // 2 + 1 if is_form else 1
    stories = [story for _, story in postings_in(b"".join(uncrowded)) if story in articles]
    promising = {story: count for story, count in Counter(stories).items() if count >= needed}
    return Anchored(articles, promising, is_form)


def _stories_met_twice(postings: bytes) -> dict[RecordId, list[RecordId]]:
    """Group the postings by story. A story that has only one is left out, as that is chance."""
    if len(set(_marks_in(postings))) == len(postings) // POSTING_BYTES:
        return {}
    by_story = defaultdict(list)
    for record_id, story in postings_in(postings):
        by_story[story].append(record_id)
    return {story: record_ids for story, record_ids in by_story.items() if len(record_ids) > 1}
