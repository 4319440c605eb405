"""Says which Redis key holds what. All of this is stored format."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamdedup.model.batches import batches_of
from streamdedup.store.base import POSTING_BYTES, Changes
from streamdedup.store.header import Header
from streamdedup.store.names import (
    FOLLOWERS,
    KINDS,
    KINDS_OF_USES,
    RECORD_ID_BYTES,
    Name,
    kind_of,
    spelled_out,
)

# Each letter is the hash tag of a shard, so that a script may touch any of that shard's keys. These
# letters spread evenly over the slots of a cluster.
SHARDS = "3Dbn2Ack1Bdq0Cae"
TAG_BYTES = 4
# ElastiCache Serverless takes 3,999 arguments in a request, and a write has two for each key.
KEYS_PER_COMMAND = 1990

# A Redis key costs over 100 bytes, so many postings share a key, which is called a bucket. A script
# takes longer the more bytes it reads, so a bucket of a full store has about 70 postings, or
# 100 in simhash matching. With 15 buckets in place of 40, such a store took 1.8 times Redis's CPU.
_BUCKETS_PER_100_ARTICLES = {"verified": 40, "simhash": 5}
_FEWEST_BUCKETS = 1024
_CELL_BYTES = TAG_BYTES + POSTING_BYTES


class StateKeys(NamedTuple):
    """The keys through which a namespace's writers work together. All are in the first shard."""

    state: str  # This hash has the header, and the tick of the last commit.
    lease: str  # This names the only writer that may commit now.
    log: str  # This sorted set has the recent commits.
    readers: str  # This hash says which commit each writer has last seen.


def state_keys(namespace: str) -> StateKeys:
    return StateKeys(*(f"{namespace}:{{{SHARDS[0]}}}:{name}" for name in StateKeys._fields))


class Places(NamedTuple):
    """Some keys, with the name of each one's bucket and the tag that it has in there."""

    keys: list[int]
    buckets: list[bytes]
    tags: bytes  # They are laid end to end.

    def each_tag(self) -> list[bytes]:
        return [self.tags[at : at + TAG_BYTES] for at in range(0, len(self.tags), TAG_BYTES)]

    def pieces(self) -> Iterator["Places"]:
        """Give the places in as many pieces as it takes commands to read them."""
        for start in range(0, len(self.keys), KEYS_PER_COMMAND):
            end = start + KEYS_PER_COMMAND
            tags = self.tags[start * TAG_BYTES : end * TAG_BYTES]
            yield Places(self.keys[start:end], self.buckets[start:end], tags)


class Writes(NamedTuple):
    """A shard's part of a commit, with an instruction for each key as apply.lua takes it."""

    applied: bytes  # This key holds the tick of the last commit that the shard has applied.
    keys: list[bytes]
    instructions: list[bytes]


class Buckets:
    """The buckets for a given capacity. `generation` counts the capacities that came before it."""

    def __init__(
        self, prefixes: list[bytes], capacity: int, matching: str, generation: int
    ) -> None:
        self._count = max(_FEWEST_BUCKETS, capacity * _BUCKETS_PER_100_ARTICLES[matching] // 100)
        self._prefixes = [p + (b"p%d." % generation if generation else b"p") for p in prefixes]

    def by_shard(self, keys: Iterable[int]) -> Iterator[Places]:
        """Give the places of these keys for each shard in turn, even if it has none of them."""
        numbers = np.fromiter(keys, np.int64)
        rests, buckets = np.divmod(numbers, self._count)
        tags, shards = rests.astype(f">u{TAG_BYTES}"), buckets % len(SHARDS)
        for shard, prefix in enumerate(self._prefixes):
            own = (shards == shard).nonzero()[0]
            names = (prefix + b"%x ") * len(own) % tuple(buckets[own].tolist())
            yield Places(numbers[own].tolist(), names.split(), tags[own].tobytes())


class Layout:
    def __init__(self, namespace: str) -> None:
        self._prefixes = [f"{namespace}:{{{shard}}}:".encode() for shard in SHARDS]
        self.record_pattern = f"{namespace}:{{?}}:*" + "[0-9a-f]" * 2 * RECORD_ID_BYTES
        self.probes = [prefix + b"writable" for prefix in self._prefixes]
        # This matches the buckets and records that live for a window, but no key of the state.
        kinds = b"".join(KINDS.keys() - {FOLLOWERS, *KINDS_OF_USES}).decode()
        self.expiring_pattern = f"{namespace}:{{?}}:[0-9a-fp{kinds}][0-9a-f]*"
        self.uses_pattern = f"{namespace}:{{?}}:[{b''.join(KINDS_OF_USES).decode()}][0-9a-f]*"

    def buckets(self, header: Header, now: int) -> list[Buckets]:
        """Give the buckets to write to, then those of earlier capacities that are still read."""
        matching = header.recipes[0].own.matching
        capacities = [
            (generation, earlier.capacity)
            for generation, earlier in enumerate(header.earlier_capacities)
            if header.is_still_needed(earlier.replaced_at, now)
        ]
        capacities.append((len(header.earlier_capacities), header.capacity))
        return [Buckets(self._prefixes, size, matching, n) for n, size in reversed(capacities)]

    def record(self, name: Name) -> bytes:
        return self._prefixes[_shard_of(name)] + spelled_out(name)

    def name_at(self, key: bytes) -> Name:
        spelled, digits = key[len(self._prefixes[0]) :], 2 * RECORD_ID_BYTES
        return spelled[:-digits] + bytes.fromhex(spelled[-digits:].decode())

    def names_by_shard(self, names: Iterable[Name]) -> list[list[Name]]:
        """Group names so that the records of each group can be read with a single command."""
        shards = defaultdict(list)
        for name in names:
            shards[_shard_of(name)].append(name)
        return [some for own in shards.values() for some in batches_of(own, KEYS_PER_COMMAND)]

    def writes_by_shard(
        self, changes: Changes, buckets: list[Buckets], uses_ms: int
    ) -> Iterator[Writes]:
        """Give what each shard has to write in turn, even if that is nothing."""
        records: dict[int, dict[bytes, bytes]] = defaultdict(dict)
        lives = {FOLLOWERS: b"l0 "} | dict.fromkeys(KINDS_OF_USES, b"l%d " % uses_ms)
        for name in changes.renewed:
            records[_shard_of(name)][self.record(name)] = b"k"
        for name, data in changes.records.items():
            records[_shard_of(name)][self.record(name)] = lives.get(kind_of(name), b"r") + data
        postings = changes.postings
        # A deleted list must not be found again in the buckets of an earlier capacity.
        deleted = [key for key, value in postings.items() if not value] if buckets[1:] else []
        places = [buckets[0].by_shard(postings), *(each.by_shard(deleted) for each in buckets[1:])]
        for shard, prefix in enumerate(self._prefixes):
            keys: list[bytes] = []
            instructions: list[bytes] = []
            for own in map(next, places):
                keys += own.buckets
                instructions += map(_new_cells, own.each_tag(), map(postings.__getitem__, own.keys))
            keys += records[shard]
            instructions += records[shard].values()
            yield Writes(prefix + b"applied", keys, instructions)


def without_tags(cells: bytes) -> bytes:
    """Turn a key's cells, as a bucket holds them, into its list of postings."""
    if len(cells) == _CELL_BYTES:
        return cells[TAG_BYTES:]
    return b"".join(_postings(len(cells) // _CELL_BYTES, TAG_BYTES).unpack(cells))


def _new_cells(tag: bytes, postings: bytes) -> bytes:
    """Give the instruction to store these postings, each after its key's tag.

    The tag alone stands for an empty list.
    """
    if len(postings) > POSTING_BYTES:
        postings = tag.join(_postings(len(postings) // POSTING_BYTES, 0).unpack(postings))
    return b"p" + tag + postings


@lru_cache(maxsize=512)
def _postings(count: int, gap_bytes: int) -> struct.Struct:
    """Give the format of so many postings in a row, each after a gap."""
    return struct.Struct(f"{gap_bytes}x{POSTING_BYTES}s" * count)


def _shard_of(name: Name) -> int:
    return name[-1] % len(SHARDS)
