"""Reads and writes the keys that hold postings and records, which are spread over 16 shards."""

from collections.abc import Collection, Iterable, Iterator
from itertools import tee

from streamdedup.model.batches import batches_of
from streamdedup.store.base import NAMES_PER_STEP, Changes
from streamdedup.store.clock import TICKS_PER_SECOND
from streamdedup.store.header import FOREVER_SECONDS, Header
from streamdedup.store.names import Name
from streamdedup.store.redis.connection import Command, Connection, Script
from streamdedup.store.redis.layout import KEYS_PER_COMMAND, Buckets, Layout, Writes, without_tags
from streamdedup.store.redis.state import State

_POSTINGS, _APPLY = Script("cells", "postings"), Script("cells", "apply")
_NOT_YET = b"not yet"
_ANY_COMMIT = -1

# These commands write a shard's part of a commit. There are several only for a very large commit.
Pieces = list[Command]


class Shards:
    """The data of a namespace. Reads here do not see commits that are still only in the log."""

    def __init__(self, redis: Connection, state: State, namespace: str) -> None:
        self._redis, self._state = redis, state
        self._layout = Layout(namespace)

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        """Give the list under each of the keys that has one.

        For a window after the capacity has changed, a list may still lie in its old bucket.
        """
        places, to_ask = tee(
            piece
            for each in reversed(self._buckets())
            for shard in each.by_shard(keys)
            for piece in shard.pieces()
        )
        replies = self._redis.send(_POSTINGS(shard.buckets, shard.tags) for shard in to_ask)
        return {
            shard.keys[position]: without_tags(cells)
            for shard, reply in zip(places, replies, strict=True)
            for position, cells in zip(reply[::2], reply[1::2], strict=True)
        }

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        shards = self._layout.names_by_shard(names)
        replies = self._redis.send(("MGET", *map(self._layout.record, shard)) for shard in shards)
        return {
            name: data
            for shard, reply in zip(shards, replies, strict=True)
            for name, data in zip(shard, reply, strict=True)
            if data
        }

    def all_names(self) -> Iterator[list[Name]]:
        keys = self._redis.names_like(self._layout.record_pattern)
        given: set[Name] = set()
        for some in batches_of(keys, NAMES_PER_STEP):
            names = set(map(self._layout.name_at, some))
            yield list(names - given)
            given |= names

    def apply(self, changes: Changes, after: int = _ANY_COMMIT) -> list[Pieces]:
        """Write a commit's changes to every shard. It is safe to repeat.

        A shard refuses unless its last commit is the one with the tick `after`. The commands that
        were refused are returned, so that they can be sent again.
        """
        state, (window_ms, uses_ms) = self._state, lives_in_ms(self._state.header)
        options = (after, window_ms, state.now - state.header.window_ticks)
        writes = self._layout.writes_by_shard(changes, self._buckets(), uses_ms)
        return self.send_again(_pieces_of(each, changes.tick, options) for each in writes)

    def send_again(self, shards: Iterable[Pieces]) -> list[Pieces]:
        """Send commands that apply a commit, and give those that came too early.

        A shard's last piece marks the commit as applied, so each waits for the one before it.
        """
        refused = []
        while shards:
            sent, to_send = tee(shards)
            replies = self._redis.send(pieces[0] for pieces in to_send)
            answered = list(zip(sent, replies, strict=True))
            refused += [pieces for pieces, reply in answered if reply == _NOT_YET]
            shards = [pieces[1:] for pieces, reply in answered if reply != _NOT_YET and pieces[1:]]
        return refused

    def renew_all(self) -> None:
        """Give every key the expiry that the header says, which a change of that requires."""
        layout, lives = self._layout, lives_in_ms(self._state.header)
        for pattern, life in zip(
            (layout.expiring_pattern, layout.uses_pattern), lives, strict=True
        ):
            for some in batches_of(self._redis.names_like(pattern), 5000):
                self._redis.send(
                    ("PEXPIRE", key, life) if life else ("PERSIST", key) for key in some
                )

    def check_writable(self) -> None:
        """Write a short-lived key to each shard."""
        self._redis.send(("SET", name, 1, "PX", 1000) for name in self._layout.probes)

    def _buckets(self) -> list[Buckets]:
        return self._layout.buckets(self._state.header, self._state.now)


def lives_in_ms(header: Header) -> tuple[int, int]:
    """Give the window and the life of uses, each in milliseconds, or as 0 if it is for ever."""
    lives = header.window_seconds, header.uses_ticks / TICKS_PER_SECOND
    window, uses = (0 if each >= FOREVER_SECONDS else round(each * 1000) for each in lives)
    return window, uses


def _pieces_of(writes: Writes, tick: int, options: tuple[int, ...]) -> Pieces:
    """Give the commands for a shard. Even with nothing to write it gets the tick, to keep order."""
    pieces, count = [], len(writes.keys)
    for start in range(0, max(1, count), KEYS_PER_COMMAND):
        end = start + KEYS_PER_COMMAND
        keys = [writes.applied, *writes.keys[start:end]]
        pieces.append(
            _APPLY(keys, tick, *writes.instructions[start:end], *options, int(end >= count))
        )
    return pieces
