"""How Redis is written: writers decide at the same time, and commit in turn.

1. Look: note the last commit, and fetch the log entries that the shards may still lack.
2. Decide, reading from the shards into a view.
3. Commit, by adding the changes to the log, if nobody else has committed meanwhile. If somebody
   has: take the commit lease, lay the new entries over the view, and decide again. That is quick,
   as the view has nearly all reads, and the caller remembers its verdicts. Nobody commits while
   another has the lease, so the second try succeeds. The lease only saves wasted work: safety comes
   from the check in the commit.
4. Apply the changes to the shards. Each shard takes commits in their order. What a dead writer left
   unapplied is applied by the next.
"""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec

from streamdedup.model.errors import ServiceError, UnconfirmedWriteError
from streamdedup.store.base import Changes, T
from streamdedup.store.clock import Times
from streamdedup.store.names import Name
from streamdedup.store.redis.connection import Connection, Script
from streamdedup.store.redis.shards import Shards
from streamdedup.store.redis.state import LEASE_MS, State

K = TypeVar("K")

_LOOK, _TAKE_LEASE, _DROP_LEASE, _COMMIT, _SETTLE = (
    Script("header", "log/common", f"log/{name}")
    for name in ("look", "take_lease", "drop_lease", "commit", "settle")
)
_DONE = [1]
# A writer waits this long for the writer before it to apply its commit, and then takes it for dead.
_PAUSES_SECONDS = (0.002, 0.01, 0.03, 0.1)


class Commit(NamedTuple):
    """A commit, with the tick of the commit before it."""

    previous: int
    changes: Changes


class View:
    """What was read from the shards, with the log's entries laid over it.

    A read may catch part of a later commit. That is harmless: nothing is committed until the view
    has caught up with the log, and the later commit's entry then replaces what was read.
    """

    def __init__(self) -> None:
        self.tick = 0
        self.unsettled: list[Commit] = []  # The shards may still lack these.
        # Empty bytes stand for what is known to be absent.
        self.postings: dict[int, bytes] = {}
        self.records: dict[Name, bytes] = {}

    def catch_up(self, entries: list[Commit], tick: int, settled: int) -> None:
        """Lay new entries over the view. The shards have applied all up to the tick `settled`."""
        for entry in entries:
            self.postings |= entry.changes.postings
            self.records |= entry.changes.records
        self.unsettled = [e for e in self.unsettled + entries if e.changes.tick > settled]
        self.tick = tick

    def is_continued_by(self, entries: list[Commit], tick: int) -> bool:
        """Tell whether the entries lead from this view to `tick` with no commit left out."""
        ends = [self.tick, *(entry.changes.tick for entry in entries)]
        return ends == [*(entry.previous for entry in entries), tick]


def read_through(
    known: dict[K, bytes], wanted: Collection[K], fetch: Callable[[Collection[K]], dict[K, bytes]]
) -> dict[K, bytes]:
    """Give the wanted values that exist. Those not yet in `known` are fetched, and added to it."""
    if missing := set(wanted).difference(known):
        known |= dict.fromkeys(missing, b"") | fetch(missing)
    return {key: value for key in wanted if (value := known[key])}


_decode_commit = msgspec.msgpack.Decoder(Commit).decode


class LogWriter:
    """Runs updates by the four steps above. It has a `view` only while an update is deciding."""

    def __init__(self, redis: Connection, state: State, shards: Shards) -> None:
        self._redis, self._state, self._shards = redis, state, shards
        self.view: View | None = None

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        self._met_another = self._may_have_written = False
        try:
            return self._update(decide)
        except BaseException as error:
            if self._met_another:  # The others need not wait until the lease runs out.
                with suppress(ServiceError):
                    self._run(_DROP_LEASE)
            if self._may_have_written and isinstance(error, ServiceError):
                raise UnconfirmedWriteError(str(error)) from error
            raise

    def _update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        view, times = self._look()
        lease_ms = LEASE_MS
        while True:
            self.view = view
            try:
                changes, result = decide(times)
            finally:
                self.view = None
            # An entry must be applied under the header that it was made under. And an update that
            # writes nothing must not answer from entries that a reader of the shards cannot see.
            if view.unsettled and (changes is None or changes.header):
                self._apply_unsettled(view)
                self._run(_SETTLE, view.tick)
            self._may_have_written = changes is not None
            if (reply := self._commit(view, changes, lease_ms)) == _DONE:
                break
            self._met_another, self._may_have_written = True, False
            take_lease = partial(self._run, _TAKE_LEASE, view.tick, lease_ms)
            view, times = self._caught_up(view, reply or self._state.wait_for_lease(take_lease))
            lease_ms *= 2  # If the lease runs out, the next must be long enough.
        if changes is not None:
            self._apply(view, changes)
        return result

    def _look(self) -> tuple[View, Times]:
        view = View()
        entries, tick, settled, times = self._read(self._run(_LOOK))
        view.catch_up(entries, tick, settled)
        return view, times

    def _caught_up(self, view: View, reply: list[Any]) -> tuple[View, Times]:
        """Bring the view up to a script's reply, or start anew if the log has a gap."""
        entries, tick, settled, times = self._read(reply)
        if not view.is_continued_by(entries, tick):
            return self._look()
        view.catch_up(entries, tick, settled)
        return view, times

    def _read(self, reply: list[Any]) -> tuple[list[Commit], int, int, Times]:
        """Give a reply's entries, the ticks last committed and last applied, and the times."""
        header, tick, settled, newest, server_time, encoded = reply
        self._state.take_header(header)
        entries = []
        for each in encoded:
            try:
                entries.append(_decode_commit(each))
            except ValueError:
                self._state.troubles.report("damaged-record", "a commit in the store is damaged")
        times = self._state.times(server_time, int(tick), int(newest))
        return entries, int(tick), int(settled), times

    def _commit(self, view: View, changes: Changes | None, lease_ms: int) -> list[Any]:
        """Try to add the changes to the log. With none, only check that the view is current."""
        if changes is None:
            return self._run(_COMMIT, view.tick, lease_ms, 0, 0, b"", b"")
        newest, changes.tick = changes.tick, max(changes.tick, view.tick + 1)
        entry = msgspec.msgpack.encode(Commit(view.tick, changes))
        header = changes.header.to_json() if changes.header else b""
        reply = self._run(_COMMIT, view.tick, lease_ms, changes.tick, newest, entry, header)
        if reply == _DONE:
            self._state.take_header(header)
        return reply

    def _apply(self, view: View, changes: Changes) -> None:
        """Write our own commit to the shards, once they have the commits before it."""
        waiting = self._shards.apply(changes, after=view.tick)
        for pause in _PAUSES_SECONDS:
            if waiting:
                time.sleep(pause)
                waiting = self._shards.send_again(waiting)
        if waiting:
            self._apply_unsettled(view)
            self._apply_now(Commit(view.tick, changes))
        self._run(_SETTLE, changes.tick)

    def _apply_unsettled(self, view: View) -> None:
        """Write other writers' commits to the shards, oldest first."""
        while view.unsettled:
            self._apply_now(view.unsettled.pop(0))

    def _apply_now(self, commit: Commit) -> None:
        """Write a commit whose forerunners were all applied. A refusal shows that Redis lost some.

        If it has lost this commit too, the store is older but whole, and must stay so. The client
        reconnects unnoticed after a restart, so only the log can tell that.
        """
        keys, tick = self._state.keys, commit.changes.tick
        ask_the_log = ("ZCOUNT", keys.log, tick, tick)
        is_logged, settled = self._redis.send([ask_the_log, ("HGET", keys.state, "settled")])
        is_known = is_logged or int(settled or 0) >= tick
        if is_known and not self._shards.apply(commit.changes, after=commit.previous):
            return
        if not self._redis.call(ask_the_log):
            raise self._redis.failure("it has lost the last writes")
        self._state.note_loss(
            "a part of it has lost writes that the rest has, as in a cluster's failover"
        )
        self._shards.apply(commit.changes)

    def _run(self, script: Script, *arguments: bytes | int) -> list[Any]:
        """Run a script of the log. They all start with the same keys and arguments."""
        state = self._state
        reply: list[Any] = self._redis.call(
            script(state.keys, state.header_hash, state.owner, *arguments)
        )
        return reply
