"""The lists of postings that a reader or an update has in hand.

A posting is the record id at which an article was last seen, and a six-byte mark. Under the same
key, a posting replaces an older one with the same mark. The mark is usually the key of the
article's story. So any number of copies take a single place under a key, and crowd out nothing.
"""

import struct
from collections.abc import Container, Iterable

from streamdedup.core.index.records import Records
from streamdedup.store.base import POSTING_BYTES
from streamdedup.store.names import RECORD_ID_BYTES, RecordId

# A key that this many stories share is crowded. It is likely to be boilerplate or a stock phrase.
STORIES_PER_KEY = 8
CROWDED_BYTES = STORIES_PER_KEY * POSTING_BYTES

# This splits a list into pairs of a record id and a mark.
postings_in = struct.Struct("6s6s").iter_unpack


class Postings:
    """Holds the lists that `read` has fetched, without the postings that have expired."""

    def __init__(self, records: Records) -> None:
        """Take the store and the horizons from these records."""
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
