"""The shared store: Redis, alone, clustered or behind Sentinel.

An update takes a lease, reads, commits its changes as one value under one key, and then applies
them to the shards. The lease only saves wasted work: safety comes from the commit, which fails
if anyone has written since the read. Whoever comes next applies what a dead writer committed.

Time is the server's, so a writer whose own clock is wrong does no harm.
"""

import logging
import random
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from importlib.resources import files
from itertools import islice
from typing import Any

import msgspec
from redis import RedisCluster
from redis.exceptions import RedisClusterException, RedisError, ResponseError

from streamdedup.errors import ServiceError
from streamdedup.settings import Settings
from streamdedup.store.base import RECORD_ID_BYTES, Changes, RecordId, T, window_ticks
from streamdedup.store.clock import TOLERANCE_TICKS, Clock, Times, tick_at, written_ahead
from streamdedup.store.header import Header, agreed_header
from streamdedup.store.redis.client import address_of, connect
from streamdedup.store.redis.layout import Layout, postings_in, state_keys
from streamdedup.store.troubles import Troubles

Command = tuple[str | bytes | int, ...]

# How long a writer that dies holds up the others.
LEASE_SECONDS = 3
_LONGEST_WAIT_SECONDS = 30
_POLL_SECONDS = 0.004


def _script(*names: str) -> bytes:
    return b"".join((files(__package__) / "lua" / f"{name}.lua").read_bytes() for name in names)


# Sent whole each time: they are small, and no restart or failover can have lost them.
_BEGIN, _COMMIT, _FINISH = _script("begin"), _script("commit"), _script("finish")
_POSTINGS, _APPLY = _script("cells", "postings"), _script("cells", "apply")
_TIME = b"return redis.call('TIME')"

log = logging.getLogger(__name__)


class RedisStore:
    def __init__(
        self, settings: Settings, shaping: dict[str, str] | None, clock: Clock | None
    ) -> None:
        self.troubles = Troubles()
        self._clock = clock
        self._address = address_of(str(settings.store))
        self._namespace = settings.namespace
        self._state, self._lease = state_keys(settings.namespace)
        self._owner = secrets.token_hex(8)
        self._shaping = shaping
        self._connect = partial(connect, str(settings.store), settings.store_password)
        with self._errors():
            self.header = self._open(settings)
        self._layout = Layout(settings.namespace, self.header)
        # From here on the window is the store's, and the layout must stay.
        self._settings = replace(settings, window=None, capacity=self.header.capacity)
        if shaping is not None:
            self._finish_widening()
            self._warn_of_eviction()

    @cached_property
    def _client(self) -> Any:
        return self._connect()

    def _open(self, settings: Settings) -> Header:
        while (stored := self._client.hget(self._state, "header")) is None:
            new = agreed_header(None, settings, self._shaping)
            self._client.hsetnx(self._state, "header", new.to_json())
        header = agreed_header(stored, settings, self._shaping)
        if header.to_json() != stored:
            is_wider = header.window_seconds > agreed_header(stored, settings, None).window_seconds
            fields = {"header": header.to_json(), **({"widening": b"1"} if is_wider else {})}
            self._client.hset(self._state, mapping=fields)
        return header

    def _finish_widening(self) -> None:
        """Keys keep the expiry that they were written with, so a wider window must renew them."""
        with self._errors():
            if not self._client.hexists(self._state, "widening"):
                return
            self.update(lambda _: (None, None))  # waits for a write under the old window
            names = self._client.scan_iter(self._layout.expiring_pattern, count=5000)
            while some := list(islice(names, 5000)):
                self._send(("PEXPIRE", name, self._window_ms()) for name in some)
            self._client.hdel(self._state, "widening")

    def now(self) -> int:
        return self._tick_from(self._send([_eval(_TIME, [self._state])])[0])

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        lease_seconds = LEASE_SECONDS
        while True:
            version, times = self._begin(lease_seconds)
            changes, result = decide(times)
            if changes is None or self._commit(version, changes, times):
                applied = changes.tick if changes else version
                self._send([_eval(_FINISH, [self._state, self._lease], self._owner, applied)])
                return result
            lease_seconds *= 2  # it ran out, and another wrote

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        shards = self._layout.buckets_by_shard(keys).values()
        replies = self._send(
            _eval(_POSTINGS, [name for _, name, _ in places], b"".join([p[2] for p in places]))
            for places in shards
        )
        return {
            place[0]: postings_in(cells)
            for places, reply in zip(shards, replies, strict=True)
            for place, cells in zip(places, reply, strict=True)
            if cells
        }

    def records(self, record_ids: Collection[RecordId]) -> dict[RecordId, bytes]:
        shards = self._layout.record_ids_by_shard(record_ids)
        replies = self._send(("MGET", *map(self._layout.record, shard)) for shard in shards)
        return {
            record_id: data
            for shard, reply in zip(shards, replies, strict=True)
            for record_id, data in zip(shard, reply, strict=True)
            if data
        }

    def copies(self, story: RecordId, after: RecordId, limit: int) -> list[RecordId]:
        key, start = self._layout.copies(story), f"({int.from_bytes(after)}"
        with self._errors():
            return list(self._client.zrangebyscore(key, start, "+inf", 0, limit))

    def all_records(self) -> Iterator[tuple[RecordId, bytes]]:
        with self._errors():
            names = self._client.scan_iter(self._layout.record_pattern, count=5000)
            record_ids = list(
                {bytes.fromhex(name[-2 * RECORD_ID_BYTES :].decode()) for name in names}
            )
        for start in range(0, len(record_ids), 1000):
            yield from self.records(record_ids[start : start + 1000]).items()

    def size_bytes(self) -> int:
        return sum(node.get("used_memory", 0) for node in self._memory_reports())

    def check_writable(self) -> None:
        self._send(("SET", name, 1, "PX", 1000) for name in self._layout.probes)

    def close(self) -> None:
        """A later call connects anew."""
        if client := vars(self).pop("_client", None):
            client.close()

    def _begin(self, lease_seconds: int) -> tuple[int, Times]:
        """Takes the lease. The version is the tick of the last commit, which only ever rises."""
        keys, deadline = [self._state, self._lease], time.monotonic() + _LONGEST_WAIT_SECONDS
        begin = _eval(_BEGIN, keys, self._owner, lease_seconds * 1000, self.header.to_json())
        while not (state := self._send([begin])[0]):
            if time.monotonic() > deadline:
                raise ServiceError(f"Redis at {self._address}: too busy to give this writer a turn")
            time.sleep(random.uniform(0, _POLL_SECONDS))
        stored, version, pending, newest, server_time = state
        self.header = agreed_header(stored, self._settings, self._shaping)
        times = self._times(self._tick_from(server_time), int(version), int(newest))
        if pending:
            try:
                self._apply(msgspec.msgpack.decode(pending, type=Changes), times)
            except msgspec.DecodeError:
                self.troubles.report("damaged-record", "the store's last commit is damaged")
        return int(version), times

    def _tick_from(self, server_time: list[bytes]) -> int:
        if self._clock:
            return tick_at(self._clock())
        now = tick_at(int(server_time[0]) + int(server_time[1]) / 1e6)
        if abs(tick_at(time.time()) - now) > TOLERANCE_TICKS:
            message = f"this machine's clock is not that of Redis at {self._address}, which is used"
            self.troubles.report("clock", message)
        return now

    def _times(self, now: int, version: int, newest: int) -> Times:
        if version > now + TOLERANCE_TICKS:
            self.troubles.report("clock", written_ahead(version))
        # To follow a tick that is over a window ahead would stop expiry.
        latest = now + max(window_ticks(self.header), TOLERANCE_TICKS)
        last = next(tick for tick in (version, newest, now) if tick <= latest)
        return Times(now, last, trusted=now)

    def _commit(self, version: int, changes: Changes, times: Times) -> bool:
        newest, changes.tick = changes.tick, max(changes.tick, version + 1)
        encoded = msgspec.msgpack.encode(changes)
        commit = _eval(_COMMIT, [self._state], version, changes.tick, encoded, newest)
        [committed] = self._send([commit])
        if committed:
            self._apply(changes, times)
        return bool(committed)

    def _apply(self, changes: Changes, times: Times) -> None:
        expiry = (self._window_ms(), times.trusted - window_ticks(self.header))
        self._send(
            _eval(_APPLY, [key for key, _ in writes], *[w for _, w in writes], *expiry)
            for writes in self._layout.writes_by_shard(changes)
        )

    def _window_ms(self) -> int:
        return round(self.header.window_seconds * 1000)

    def _warn_of_eviction(self) -> None:
        policies = {node.get("maxmemory_policy", "noeviction") for node in self._memory_reports()}
        for policy in sorted(policies - {"noeviction"}):
            log.warning(
                "Redis has maxmemory-policy %s: when full it will silently drop articles,"
                " and their duplicates will pass as new. Set it to noeviction",
                policy,
            )

    def _send(self, commands: Iterable[Command]) -> list[Any]:
        """One round trip to each server involved."""
        with self._errors(), self._client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            replies: list[Any] = pipeline.execute(raise_on_error=False)
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
            return replies

    def _memory_reports(self) -> list[dict[str, Any]]:
        with self._errors():
            try:
                if not isinstance(self._client, RedisCluster):
                    return [self._client.info("memory")]
                nodes = self._client.get_primaries()
                return [self._client.info("memory", target_nodes=node) for node in nodes]
            except ResponseError:  # an ACL may forbid INFO
                return []

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        # redis-py raises AttributeError when a slot moves to a node that it has not heard of.
        except (RedisError, RedisClusterException, OSError, AttributeError) as error:
            # The client may hold on to a master that is now a replica, or to a stale map of slots.
            self.close()
            cause = str(error).partition(" script: ")[0]
            raise ServiceError(f"Redis at {self._address}: {cause}") from error


def _eval(script: bytes, keys: Collection[str | bytes], *arguments: str | bytes | int) -> Command:
    return ("EVAL", script, len(keys), *keys, *arguments)
