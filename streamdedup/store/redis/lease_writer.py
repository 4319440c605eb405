"""How a store of format 1 is written: one writer at a time, as release 0.1.0 expects.

An update takes a lease, reads, commits its changes as one value under one key, and then applies
them to the shards. The lease only saves wasted work: safety comes from the commit, which fails
if anyone has written since the read. Whoever comes next applies what a dead writer committed.
"""

from collections.abc import Callable
from functools import partial

import msgspec

from streamdedup.store.base import Changes, T
from streamdedup.store.clock import Times
from streamdedup.store.redis.connection import Connection, Script
from streamdedup.store.redis.shards import Shards
from streamdedup.store.redis.state import LEASE_MS, State

_BEGIN = Script("header", "lease/begin")
_COMMIT, _FINISH = Script("lease/commit"), Script("lease/finish")


class LeaseWriter:
    def __init__(self, redis: Connection, state: State, shards: Shards) -> None:
        self._redis, self._state, self._shards = redis, state, shards
        self._keys = [state.keys.state, state.keys.lease]

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> tuple[T] | None:
        """None, with nothing done, if the store turns out to have been upgraded."""
        lease_ms = LEASE_MS
        while True:
            version, times = self._begin(lease_ms)
            if self._state.header.format_version > 1:
                self._finish(version)
                return None
            changes, result = decide(times)
            if changes is None or self._commit(version, changes):
                self._finish(changes.tick if changes else version)
                return (result,)
            lease_ms *= 2  # it ran out, and another wrote

    def _begin(self, lease_ms: int) -> tuple[int, Times]:
        state = self._state
        begin = _BEGIN(self._keys, state.header_hash, state.owner, lease_ms)
        reply = state.wait_for_turn(partial(self._redis.call, begin))
        header, version, pending, newest, server_time = reply
        state.take_header(header)
        times = state.times(server_time, int(version), int(newest))
        if pending:
            try:
                self._shards.apply(msgspec.msgpack.decode(pending, type=Changes))
            except msgspec.DecodeError:
                state.troubles.report("damaged-record", "the store's last commit is damaged")
        return int(version), times

    def _commit(self, version: int, changes: Changes) -> bool:
        newest, changes.tick = changes.tick, max(changes.tick, version + 1)
        header = changes.header.to_json() if changes.header else b""
        encoded = msgspec.msgpack.encode(changes)
        if not self._redis.call(
            _COMMIT(self._keys[:1], version, changes.tick, encoded, newest, header)
        ):
            return False
        self._state.take_header(header)
        self._shards.apply(changes)
        return True

    def _finish(self, applied: int) -> None:
        self._redis.call(_FINISH(self._keys, self._state.owner, applied))
