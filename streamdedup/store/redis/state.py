"""A namespace's header and clock, which every update starts from."""

import hashlib
import random
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from streamdedup.model.errors import ServiceError
from streamdedup.store.base import Troubles
from streamdedup.store.clock import TOLERANCE_TICKS, Clock, Times, future_write_warning, tick_at
from streamdedup.store.header import Header, no_index_in
from streamdedup.store.redis.connection import Connection, Script
from streamdedup.store.redis.layout import state_keys

# A writer that dies with the commit lease holds up the others for this long.
LEASE_MS = 3000
_LONGEST_WAIT_SECONDS = 30
_POLL_SECONDS = 0.004
_REFRESH, _CREATE = Script("header", "refresh"), Script("header", "create")


class State:
    """What this process last heard of the header and the time.

    The time is the server's, so a writer whose own clock is wrong does no harm.
    """

    header: Header

    def __init__(
        self,
        redis: Connection,
        namespace: str,
        new_header: Header | None,
        clock: Clock | None,
        decode: Callable[[bytes], Header],
    ) -> None:
        self.troubles = Troubles()
        self.keys = state_keys(namespace)
        self.owner = secrets.token_hex(8)
        self.header_hash = "none yet"  # Scripts send the header only if its hash is another.
        self.now = 0
        self._redis = redis
        self._evicted: int | None = None
        self._clock, self._decode = clock, decode
        while (stored := redis.call(("HGET", self.keys.state, "header"))) is None:
            if new_header is None:
                raise no_index_in(namespace)
            redis.call(_CREATE([self.keys.state], new_header.to_json()))
        self.take_header(stored)

    def refresh(self) -> int:
        """Bring the header up to date without writing anything, and give the time."""
        header, server_time = self._redis.call(_REFRESH([self.keys.state], self.header_hash))
        self.take_header(header if header != b"missing" else b"")
        return self._tick_from(server_time)

    def take_header(self, stored: bytes) -> None:
        """Take what a script said of the header. Empty bytes mean that it has not changed.

        A server that has restarted empty gets its header back.
        """
        if stored == b"missing":
            self._redis.call(_CREATE([self.keys.state], self.header.to_json()))
        elif stored:
            self.header = self._decode(stored)
            self.header_hash = hashlib.sha1(stored, usedforsecurity=False).hexdigest()

    def times(self, server_time: list[bytes], committed: int, newest: int) -> Times:
        """Give an update's times, from the ticks of the last commit and of the newest record id."""
        now = self._tick_from(server_time)
        if committed > now + TOLERANCE_TICKS:
            self.troubles.report("clock", future_write_warning(committed))
        # Nothing would expire any more if new ids followed a tick that is over a window ahead.
        latest = now + max(self.header.window_ticks, TOLERANCE_TICKS)
        last = next(tick for tick in (committed, newest, now) if tick <= latest)
        return Times(now, last, trusted=now)

    def note_loss(self, cause: str) -> None:
        """Mark the store as no longer whole, for every process to see."""
        self._redis.call(("HSET", self.keys.state, "loss", cause))
        self.troubles.report("lost-writes", f"Redis at {self._redis.address}: {cause}")

    def loss(self) -> str | None:
        """See `Store.loss`. Redis does not say whose keys it evicts, so any eviction counts."""
        count = sum(node.get("evicted_keys", 0) for node in self._redis.reports("stats"))
        cause, noted = self._redis.call(("HMGET", self.keys.state, "loss", "evicted"))
        # The noted count may itself have been evicted. After a restart, Redis counts from zero.
        known = [int(each) for each in (noted, self._evicted) if each is not None]
        if count > min(known, default=count):
            cause = b"it has evicted keys, so give it room and maxmemory-policy noeviction"
        self._evicted = count
        if noted is None or int(noted) != count:
            fields = ("evicted", count, "loss", cause) if cause else ("evicted", count)
            with suppress(ServiceError):  # It may be too full even for this.
                self._redis.call(("HSET", self.keys.state, *fields))
        return cause.decode() if cause else None

    def accept_loss(self) -> None:
        self._redis.call(("HDEL", self.keys.state, "loss"))

    def wait_for_lease(self, ask: Callable[[], list[Any]]) -> list[Any]:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while not (reply := ask()):
            if time.monotonic() > deadline:
                raise self._redis.failure("too busy to give this writer a turn")
            time.sleep(random.uniform(0, _POLL_SECONDS))
        return reply

    def _tick_from(self, server_time: list[bytes]) -> int:
        """Take the reply to Redis's TIME as `now`, and report if this machine disagrees."""
        server_seconds = int(server_time[0]) + int(server_time[1]) / 1e6
        self.now = tick_at(self._clock() if self._clock else server_seconds)
        if abs(tick_at(time.time() - server_seconds)) > TOLERANCE_TICKS:
            theirs = f"that of Redis at {self._redis.address}"
            self.troubles.report("clock", f"this machine's clock is not {theirs}, which is used")
        return self.now
