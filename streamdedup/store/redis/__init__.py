"""The store in Redis, which may be a single server, a cluster, or a group behind Sentinel."""

import logging
import math
from collections.abc import Callable, Collection, Iterator

from streamdedup.model.settings import Settings
from streamdedup.store.base import Changes, T
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header, decode_header
from streamdedup.store.names import Name
from streamdedup.store.redis.connection import Connection
from streamdedup.store.redis.log_writer import LogWriter, read_through
from streamdedup.store.redis.shards import Shards, lives_in_ms
from streamdedup.store.redis.state import State

# This field of the state is set before the window changes, and deleted once every key has its new
# expiry. So the next process can finish the work if this one dies.
_RENEWING = "renewing"

log = logging.getLogger(__name__)


class RedisStore:
    """Implements `Store`. During an update, reads go through the writer's view."""

    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        self._redis = redis = Connection(str(settings.store), settings.store_password)
        self._state = state = State(
            redis, settings.namespace, new_header, clock, self._decode_header
        )
        self._shards = Shards(redis, state, settings.namespace)
        self._log_writer = LogWriter(redis, state, self._shards)
        self.troubles = state.troubles
        if new_header is not None:
            self._finish_renewing()
            self._warn_of_eviction()

    @property
    def header(self) -> Header:
        return self._state.header

    def now(self) -> int:
        return self._state.refresh()

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        changes_window = False

        def watched(times: Times) -> tuple[Changes | None, T]:
            nonlocal changes_window
            changes, result = decide(times)
            if changes and lives_in_ms(changes.header or self.header) != lives_in_ms(self.header):
                changes_window = True
                self._redis.call(("HSET", self._state.keys.state, _RENEWING, 1))
            return changes, result

        result = self._log_writer.update(watched)
        if changes_window:
            self._renew()
        return result

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        view, fetch = self._log_writer.view, self._shards.postings
        return read_through(view.postings, keys, fetch) if view else fetch(keys)

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        view, fetch = self._log_writer.view, self._shards.records
        return read_through(view.records, names, fetch) if view else fetch(names)

    def all_names(self) -> Iterator[list[Name]]:
        return self._shards.all_names()

    def size_bytes(self) -> int:
        return sum(node.get("used_memory", 0) for node in self._redis.reports("memory"))

    def fullness(self) -> float:
        shares = (
            node["used_memory"] / limit
            for node in self._redis.reports("memory")
            if "used_memory" in node
            if (limit := node.get("maxmemory") or node.get("total_system_memory"))
        )
        return max(shares, default=math.nan)

    def check_writable(self) -> None:
        self._shards.check_writable()

    def loss(self) -> str | None:
        return self._state.loss()

    def accept_loss(self) -> None:
        self._state.accept_loss()

    def close(self) -> None:
        self._redis.close()

    def _decode_header(self, stored: bytes) -> Header:
        return decode_header(stored)

    def _finish_renewing(self) -> None:
        if self._redis.call(("HEXISTS", self._state.keys.state, _RENEWING)):
            self._renew()

    def _renew(self) -> None:
        self._shards.renew_all()
        self._redis.call(("HDEL", self._state.keys.state, _RENEWING))

    def _warn_of_eviction(self) -> None:
        reports = self._redis.reports("memory")
        policies = {node.get("maxmemory_policy", "noeviction") for node in reports}
        for policy in sorted(policies - {"noeviction"}):
            log.warning(
                "Redis has maxmemory-policy %s: when full it will drop parts of the store, and"
                " workers will stop. Set it to noeviction",
                policy,
            )
