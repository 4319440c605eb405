"""A namespace's header and clock, which every update starts from."""

import hashlib
import random
import secrets
import time
from collections.abc import Callable
from typing import Any

from streamdedup.store.clock import TOLERANCE_TICKS, Clock, Times, tick_at, written_ahead
from streamdedup.store.header import Header, decode_header, no_index_in
from streamdedup.store.redis.connection import Connection, Script
from streamdedup.store.redis.layout import state_keys
from streamdedup.store.troubles import Troubles

# How long a writer that dies holds up the others.
LEASE_MS = 3000
_LONGEST_WAIT_SECONDS = 30
_POLL_SECONDS = 0.004
_REFRESH = Script("header", "refresh")


class State:
    """Time is the server's, so a writer whose own clock is wrong does no harm."""

    header: Header

    def __init__(
        self, redis: Connection, namespace: str, new_header: Header | None, clock: Clock | None
    ) -> None:
        self.troubles = Troubles()
        self.keys = state_keys(namespace)
        self.owner = secrets.token_hex(8)
        self.header_hash = "none yet"  # scripts send the header only if it has another
        self.now = 0  # as last heard
        self._redis = redis
        self._clock = clock
        while (stored := redis.call(("HGET", self.keys.state, "header"))) is None:
            if new_header is None:
                raise no_index_in(namespace)
            redis.call(("HSETNX", self.keys.state, "header", new_header.to_json()))
        self.take_header(stored)

    def refresh(self) -> int:
        header, server_time = self._redis.call(_REFRESH([self.keys.state], self.header_hash))
        self.take_header(header if header != b"missing" else b"")
        return self._tick_from(server_time)

    def take_header(self, stored: bytes) -> None:
        """Empty bytes leave it as it is. A server that restarted empty gets its header back."""
        if stored == b"missing":
            self._redis.call(("HSETNX", self.keys.state, "header", self.header.to_json()))
        elif stored:
            self.header = decode_header(stored)
            self.header_hash = hashlib.sha1(stored, usedforsecurity=False).hexdigest()

    def times(self, server_time: list[bytes], version: int, newest: int) -> Times:
        """`version` is the tick of the last commit, and `newest` that of the last article."""
        now = self._tick_from(server_time)
        if version > now + TOLERANCE_TICKS:
            self.troubles.report("clock", written_ahead(version))
        # To follow a tick that is over a window ahead would stop expiry.
        latest = now + max(self.header.window_ticks, TOLERANCE_TICKS)
        last = next(tick for tick in (version, newest, now) if tick <= latest)
        return Times(now, last, trusted=now)

    def wait_for_turn(self, ask: Callable[[], list[Any]]) -> list[Any]:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while not (reply := ask()):
            if time.monotonic() > deadline:
                raise self._redis.failure("too busy to give this writer a turn")
            time.sleep(random.uniform(0, _POLL_SECONDS))
        return reply

    def _tick_from(self, server_time: list[bytes]) -> int:
        server_seconds = int(server_time[0]) + int(server_time[1]) / 1e6
        self.now = tick_at(self._clock() if self._clock else server_seconds)
        if abs(tick_at(time.time() - server_seconds)) > TOLERANCE_TICKS:
            theirs = f"that of Redis at {self._redis.address}"
            self.troubles.report("clock", f"this machine's clock is not {theirs}, which is used")
        return self.now
