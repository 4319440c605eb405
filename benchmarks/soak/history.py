"""The order in which the store took its commits, read from its log as a writer would."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from redis import RedisError

from streamdedup.core.index.schema import decode
from streamdedup.store.names import ARTICLES, kind_of
from streamdedup.store.redis.layout import state_keys
from streamdedup.store.redis.log_writer import Commit

_FOR_EVER = 2**40


class History(threading.Thread):
    """The log keeps an entry until every reader has seen it, and this is one of them."""

    def __init__(self, client: Any, namespace: str) -> None:
        super().__init__(daemon=True)
        self._client, self._keys = client, state_keys(namespace)
        self._commits: list[tuple[int, int, list[str]]] = []
        self._stopping = threading.Event()
        self._read()

    def run(self) -> None:
        while not self._stopping.wait(0.1):
            with suppress(RedisError):  # it is full
                self._read()

    def latest_ids(self) -> list[str]:
        return sorted({name for _, _, ids in self._commits[-200:] for name in ids})

    def commits(self) -> Iterator[tuple[int, list[str]]]:
        """Ends the reading, and gives each commit's tick and the ids of the articles it added."""
        self._stopping.set()
        self.join()
        self._read()
        last = 0
        for previous, tick, ids in self._commits:
            if previous != last:
                raise AssertionError(f"the log has a gap between the ticks {last} and {previous}")
            yield (last := tick), ids

    def _read(self) -> None:
        seen = self._commits[-1][1] if self._commits else 0
        self._client.hset(self._keys.readers, "soak", f"{seen} {_FOR_EVER}")
        self._client.persist(self._keys.readers)
        for encoded in self._client.zrangebyscore(self._keys.log, f"({seen}", "+inf"):
            previous, changes = msgspec.msgpack.decode(encoded, type=Commit)
            written = sorted(
                each for each in changes.records.items() if kind_of(each[0]) == ARTICLES
            )
            new = (decode(name, data) for name, data in written if int.from_bytes(name) > previous)
            self._commits.append((previous, changes.tick, [r.fingerprint.id for r in new if r]))
