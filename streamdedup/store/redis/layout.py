"""Which Redis key holds what. All of this is stored format."""

import struct
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from streamdedup.store.base import POSTING_BYTES, Changes, RecordId
from streamdedup.store.header import Header

# A shard is a hash tag, so a script may touch any of its keys. These spread evenly over the
# slots of a cluster.
SHARDS = "3Dbn2Ack1Bdq0Cae"
TAG_BYTES = 4

# A Redis key costs over 100 bytes, so postings share one. But a script's time follows the bytes
# that it reads, so a full store has about 65 in each, or 100 where memory matters most.
_BUCKETS_PER_100_ARTICLES = {"verified": 40, "simhash": 5}
_FEWEST_BUCKETS = 1024
_CELL_BYTES = TAG_BYTES + POSTING_BYTES


class StateKeys(NamedTuple):
    state: str  # a hash, with the header and the tick of the last commit
    lease: str
    log: str
    readers: str


def state_keys(namespace: str) -> StateKeys:
    return StateKeys(*(f"{namespace}:{{{SHARDS[0]}}}:{name}" for name in StateKeys._fields))


class Buckets:
    """Where postings lie under one capacity. `generation` counts the capacities before it."""

    def __init__(
        self, prefixes: list[bytes], capacity: int, matching: str, generation: int
    ) -> None:
        self._count = max(_FEWEST_BUCKETS, capacity * _BUCKETS_PER_100_ARTICLES[matching] // 100)
        self._prefixes = [p + (b"p%d." % generation if generation else b"p") for p in prefixes]

    def by_shard(self, keys: Iterable[int]) -> dict[int, list[tuple[int, bytes, bytes]]]:
        """Each key with its bucket's name, and the tag that tells it from others there."""
        shards = defaultdict(list)
        for key in keys:
            rest, bucket = divmod(key, self._count)
            shard = bucket % len(SHARDS)
            name = b"%b%x" % (self._prefixes[shard], bucket)
            shards[shard].append((key, name, (rest & 0xFFFFFFFF).to_bytes(TAG_BYTES)))
        return shards


class Layout:
    def __init__(self, namespace: str) -> None:
        self._prefixes = [f"{namespace}:{{{shard}}}:".encode() for shard in SHARDS]
        self.record_pattern = f"{namespace}:{{?}}:" + "[0-9a-f]" * 12
        self.probes = [prefix + b"writable" for prefix in self._prefixes]
        # Records, lists of copies and buckets; not `applied` or the state keys.
        self.expiring_pattern = f"{namespace}:{{?}}:[0-9a-fp][0-9a-f]*"

    def buckets(self, header: Header, now: int) -> list[Buckets]:
        """Those that are written, then the earlier ones that are still read, newest first."""
        matching = header.format_1_settings.get("matching") or header.recipes[0].own.matching
        capacities = [
            (generation, earlier.capacity)
            for generation, earlier in enumerate(header.earlier_capacities)
            if header.is_still_needed(earlier.replaced_at, now)
        ]
        capacities.append((len(header.earlier_capacities), header.capacity))
        return [Buckets(self._prefixes, size, matching, n) for n, size in reversed(capacities)]

    def record(self, record_id: RecordId) -> bytes:
        return self._prefixes[_shard_of(record_id)] + record_id.hex().encode()

    def copies(self, story: RecordId) -> bytes:
        return self.record(story) + b":copies"

    def record_ids_by_shard(self, record_ids: Iterable[RecordId]) -> list[list[RecordId]]:
        shards = defaultdict(list)
        for record_id in record_ids:
            shards[_shard_of(record_id)].append(record_id)
        return list(shards.values())

    def writes_by_shard(
        self, changes: Changes, buckets: list[Buckets]
    ) -> list[list[tuple[bytes, bytes]]]:
        """Keys and instructions, as apply.lua takes them. Every shard hears of every commit."""
        shards = [[(prefix + b"applied", b"%d" % changes.tick)] for prefix in self._prefixes]
        postings = changes.postings
        for shard, places in buckets[0].by_shard(postings).items():
            shards[shard] += [
                (name, b"p" + _cells(tag, postings[key])) for key, name, tag in places
            ]
        for earlier in buckets[1:]:  # or a deleted list would be found there again
            for shard, places in earlier.by_shard(k for k, v in postings.items() if not v).items():
                shards[shard] += [(name, b"p" + tag) for _, name, tag in places]
        for record_id, data in changes.records.items():
            shards[_shard_of(record_id)].append((self.record(record_id), b"r" + data))
        for record_id in changes.renewed:
            shards[_shard_of(record_id)].append((self.record(record_id), b"k"))
        for letter, members in ((b"j", changes.joined), (b"l", changes.left)):
            for story, record_id in members:
                shards[_shard_of(story)].append((self.copies(story), letter + record_id))
        return shards


def postings_in(cells: bytes) -> bytes:
    if len(cells) == _CELL_BYTES:
        return cells[TAG_BYTES:]
    return b"".join(_postings(len(cells) // _CELL_BYTES, TAG_BYTES).unpack(cells))


def _cells(tag: bytes, postings: bytes) -> bytes:
    if len(postings) <= POSTING_BYTES:
        return tag + postings
    return tag + tag.join(_postings(len(postings) // POSTING_BYTES, 0).unpack(postings))


@lru_cache(maxsize=512)
def _postings(count: int, gap_bytes: int) -> struct.Struct:
    """Postings in a row, each after a gap."""
    return struct.Struct(f"{gap_bytes}x{POSTING_BYTES}s" * count)


def _shard_of(record_id: RecordId) -> int:
    return record_id[-1] % len(SHARDS)
