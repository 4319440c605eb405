"""Reading and writing the keys that hold postings, records and lists of copies."""

from collections.abc import Collection, Iterator
from itertools import islice

from streamdedup.store.base import RECORD_ID_BYTES, Changes, RecordId
from streamdedup.store.redis.connection import Command, Connection, Script
from streamdedup.store.redis.layout import Buckets, Layout, postings_in
from streamdedup.store.redis.state import State

_POSTINGS, _APPLY = Script("cells", "postings"), Script("cells", "apply")
_NOT_YET = b"not yet"


class Shards:
    def __init__(self, redis: Connection, state: State, namespace: str) -> None:
        self._redis, self._state = redis, state
        self._layout = Layout(namespace)

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        """For a window after the capacity has changed, a list may still lie in its old bucket."""
        places = [
            shard
            for buckets in reversed(self._buckets())
            for shard in buckets.by_shard(keys).values()
        ]
        replies = self._redis.send(
            _POSTINGS([name for _, name, _ in shard], b"".join([place[2] for place in shard]))
            for shard in places
        )
        return {
            place[0]: postings_in(cells)
            for shard, reply in zip(places, replies, strict=True)
            for place, cells in zip(shard, reply, strict=True)
            if cells
        }

    def records(self, record_ids: Collection[RecordId]) -> dict[RecordId, bytes]:
        shards = self._layout.record_ids_by_shard(record_ids)
        replies = self._redis.send(("MGET", *map(self._layout.record, shard)) for shard in shards)
        return {
            record_id: data
            for shard, reply in zip(shards, replies, strict=True)
            for record_id, data in zip(shard, reply, strict=True)
            if data
        }

    def copies(self, story: RecordId, after: RecordId, limit: int) -> list[RecordId]:
        key, start = self._layout.copies(story), f"({int.from_bytes(after)}"
        return list(self._redis.call(("ZRANGEBYSCORE", key, start, "+inf", "LIMIT", 0, limit)))

    def all_records(self) -> Iterator[tuple[RecordId, bytes]]:
        names = self._redis.names_like(self._layout.record_pattern)
        record_ids = sorted(
            {bytes.fromhex(name[-2 * RECORD_ID_BYTES :].decode()) for name in names}
        )
        for start in range(0, len(record_ids), 1000):
            yield from sorted(self.records(record_ids[start : start + 1000]).items())

    def apply(self, changes: Changes, after: int = 0) -> list[Command]:
        """Gives the commands of the shards that have not yet applied the commit `after`."""
        state = self._state
        options = (after, self._window_ms(), state.now - state.header.window_ticks)
        return self.send_again(
            [
                _APPLY([key for key, _ in writes], *[data for _, data in writes], *options)
                for writes in self._layout.writes_by_shard(changes, self._buckets())
            ]
        )

    def send_again(self, commands: list[Command]) -> list[Command]:
        replies = self._redis.send(commands)
        return [each for each, reply in zip(commands, replies, strict=True) if reply == _NOT_YET]

    def renew_all(self) -> None:
        """Keys keep the expiry that they were written with, so another window must renew them."""
        names, window_ms = self._redis.names_like(self._layout.expiring_pattern), self._window_ms()
        while some := list(islice(names, 5000)):
            self._redis.send(
                ("PEXPIRE", name, window_ms) if window_ms else ("PERSIST", name) for name in some
            )

    def check_writable(self) -> None:
        self._redis.send(("SET", name, 1, "PX", 1000) for name in self._layout.probes)

    def _buckets(self) -> list[Buckets]:
        return self._layout.buckets(self._state.header, self._state.now)

    def _window_ms(self) -> int:
        """0 for ever."""
        header = self._state.header
        return 0 if header.is_forever else round(header.window_seconds * 1000)
