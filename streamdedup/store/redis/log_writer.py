"""How a store of format 2 is written: writers decide at the same time, and commit in turn.

1. Look: note the last commit, and fetch the log entries that the shards may still lack.
2. Decide, reading from the shards into a view.
3. Commit, by adding the changes to the log, if nobody else has committed meanwhile. If somebody
   has: take the turn, lay the new entries over the view, and decide again. That is quick, as the
   view has nearly all reads, and the caller remembers its verdicts. Nobody commits during another's
   turn, so the second try succeeds. The turn is a lease that only saves wasted work: safety comes
   from the check in the commit.
4. Apply the changes to the shards. Each shard takes commits in their order. What a dead writer left
   unapplied is applied by the next.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from streamdedup.store.base import Changes, T
from streamdedup.store.clock import Times
from streamdedup.store.redis.connection import Connection, Script
from streamdedup.store.redis.shards import Shards
from streamdedup.store.redis.state import LEASE_MS, State
from streamdedup.store.redis.view import LogEntry, View

_LOOK, _TAKE_TURN, _COMMIT, _SETTLE = (
    Script("header", "log/common", f"log/{name}")
    for name in ("look", "take_turn", "commit", "settle")
)
_DONE = [1]
# While the writer before applies its commit. After these, it is taken for dead.
_PAUSES_SECONDS = (0.002, 0.01, 0.03, 0.1)
_decode_entry = msgspec.msgpack.Decoder(LogEntry).decode


class LogWriter:
    def __init__(self, redis: Connection, state: State, shards: Shards) -> None:
        self._redis, self._state, self._shards = redis, state, shards
        self.view: View | None = None  # while deciding

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        view, times = self._look()
        lease_ms = LEASE_MS
        while True:
            self.view = view
            try:
                changes, result = decide(times)
                if changes is None or changes.header:  # entries must not outlive their header
                    self.settle()
            finally:
                self.view = None
            if (reply := self._commit(view, changes, lease_ms)) == _DONE:
                break
            take_turn = partial(self._run, _TAKE_TURN, view.tick, lease_ms)
            view, times = self._caught_up(view, reply or self._state.wait_for_turn(take_turn))
            lease_ms *= 2  # in case it runs out
        if changes is not None:
            self._apply(view, changes)
        return result

    def settle(self) -> None:
        """Make sure that the shards have all that the view has."""
        if self.view and self.view.unsettled:
            self._apply_unsettled(self.view)
            self._run(_SETTLE, self.view.tick)

    def _look(self) -> tuple[View, Times]:
        view = View()
        entries, tick, settled, times = self._read(self._run(_LOOK))
        view.catch_up(entries, tick, settled)
        return view, times

    def _caught_up(self, view: View, reply: list[Any]) -> tuple[View, Times]:
        entries, tick, settled, times = self._read(reply)
        if not view.is_continued_by(entries, tick):
            return self._look()
        view.catch_up(entries, tick, settled)
        return view, times

    def _read(self, reply: list[Any]) -> tuple[list[LogEntry], int, int, Times]:
        header, tick, settled, newest, server_time, encoded = reply
        self._state.take_header(header)
        entries = []
        for each in encoded:
            try:
                entries.append(_decode_entry(each))
            except ValueError:
                self._state.troubles.report("damaged-record", "a commit in the store is damaged")
        times = self._state.times(server_time, int(tick), int(newest))
        return entries, int(tick), int(settled), times

    def _commit(self, view: View, changes: Changes | None, lease_ms: int) -> list[Any]:
        if changes is None:
            return self._run(_COMMIT, view.tick, lease_ms, 0, 0, b"", b"")
        newest, changes.tick = changes.tick, max(changes.tick, view.tick + 1)
        entry = msgspec.msgpack.encode(LogEntry(view.tick, changes))
        header = changes.header.to_json() if changes.header else b""
        reply = self._run(_COMMIT, view.tick, lease_ms, changes.tick, newest, entry, header)
        if reply == _DONE:
            self._state.take_header(header)
        return reply

    def _apply(self, view: View, changes: Changes) -> None:
        waiting = self._shards.apply(changes, after=view.tick if view.unsettled else 0)
        for pause in _PAUSES_SECONDS:
            if waiting:
                time.sleep(pause)
                waiting = self._shards.send_again(waiting)
        if waiting:
            self._apply_unsettled(view)
            self._shards.apply(changes)
        self._run(_SETTLE, changes.tick)

    def _apply_unsettled(self, view: View) -> None:
        while view.unsettled:
            self._shards.apply(view.unsettled.pop(0).changes)

    def _run(self, script: Script, *arguments: bytes | int) -> list[Any]:
        state = self._state
        reply: list[Any] = self._redis.call(
            script(state.keys, state.header_hash, state.owner, *arguments)
        )
        return reply
