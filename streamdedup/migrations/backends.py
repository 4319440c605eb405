"""A file or a Redis of an older format, opened as bytes, with the first and last step to leave it.

`lock` makes older releases refuse the store, and readies it for ordinary updates. `finish` deletes
what only older formats had, and writes today's header. Both may be repeated, also by two processes.
"""

from collections.abc import Collection, Iterator
from typing import TypeVar

import msgspec
from msgspec.structs import astuple

from streamdedup.migrations.headers import OldHeader, decode_any_header
from streamdedup.model.batches import batches_of
from streamdedup.model.settings import Settings
from streamdedup.store.base import NAMES_PER_STEP, Changes
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import FORMAT_VERSION, Header
from streamdedup.store.names import KINDS, Name, kind_of
from streamdedup.store.redis import RedisStore
from streamdedup.store.sqlite import SqliteStore
from streamdedup.store.sqlite_tables import PostingTables, RecordTables

K = TypeVar("K")

# Format 3 had these kinds of record in place of the change log.
OUTBOX, QUEUE_ENTRIES, QUEUE_ENDS, _JOURNAL = b"O", b"Q", b"U", b"J"
_OLD_KINDS = {
    OUTBOX: "outbox",
    QUEUE_ENTRIES: "queue_entries",
    QUEUE_ENDS: "queue_ends",
    _JOURNAL: "journal",
}


class OldFile(SqliteStore):
    """Formats 1 and 2 had their header and their progress in a table `state`."""

    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        self._settings, self._stored_header = settings, b""
        super().__init__(settings, new_header, clock)

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        with self._db.errors():
            return self._records.read(names) | self._old_records.read(names)

    def check_writable(self) -> None:
        if self.header.is_current:
            super().check_writable()
        else:
            with self._db.transaction():  # This fails on a read-only file, and changes no byte.
                self._read_header()
                self._db.run("UPDATE {progress} SET swept = swept")

    def last_tick(self) -> int:
        with self._db.errors():
            return self._db.number("SELECT tick FROM {progress}")

    def lock(self) -> None:
        with self._db.transaction():
            self._read_header()
            if isinstance(self.header, OldHeader) and not self.header.migrating_from:
                self._stored_header = b""  # If this fails, the tables must be looked for again.
                if self._db.names.pop("progress") == self._db.names["state"]:
                    self._db.run(
                        "CREATE TABLE {progress} AS SELECT began, tick, swept FROM {state}"
                    )
                    self._db.run("DROP TABLE {state}")
                self._db.run("DROP VIEW IF EXISTS {state}")
                self._create_tables()
                self._write_header(self.header)
        self.now()

    def finish(self) -> None:
        with self._db.transaction():
            self._read_header()
            if isinstance(self.header, OldHeader):
                for table in ("copies", *_OLD_KINDS.values()):
                    self._db.run(f"DROP TABLE IF EXISTS {{{table}}}")
                self._write_header(self.header.plain(FORMAT_VERSION))
        self.now()

    def _read_header(self) -> None:
        db = self._db
        [stored] = db.run("SELECT header FROM {state}").fetchone()
        if stored == self._stored_header:
            return
        self.header = decode_any_header(stored, self._settings)
        db.names.pop("progress", None)
        if not db.has("progress"):
            db.names["progress"] = db.names["state"]
        self._postings = PostingTables(db)
        self._records, self._old_records = (
            RecordTables(db, {kind: table for kind, table in kinds.items() if db.has(table)})
            for kinds in (KINDS, _OLD_KINDS)
        )
        self._stored_header = stored


class _Changes(msgspec.Struct, array_like=True):
    """Every format's commits begin with these fields. The later ones need no applying."""

    tick: int
    postings: dict[int, bytes]
    records: dict[Name, bytes]
    renewed: set[Name]


class OldRedis(RedisStore):
    """Its reads show the last commits of an older writer that died before it had applied them."""

    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        self._settings, self._stored_header = settings, b""
        super().__init__(settings, new_header, clock)
        self._unapplied = Changes(0)
        self.now()

    def now(self) -> int:
        now, self._unapplied = super().now(), Changes(0)
        for changes in self._unapplied_commits():
            self._unapplied.extend(changes)
        return now

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        return _laid_over(super().postings(keys), self._unapplied.postings, keys)

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        return _laid_over(super().records(names), self._unapplied.records, names)

    def all_names(self) -> Iterator[list[Name]]:
        unapplied = self._unapplied.records
        for names in super().all_names():
            yield [n for n in names if n not in unapplied and kind_of(n) not in _OLD_KINDS]
        yield [name for name, data in unapplied.items() if data and kind_of(name) not in _OLD_KINDS]

    def last_tick(self) -> int:
        return int(self._redis.call(("HGET", self._state.keys.state, "tick")) or 0)

    def lock(self) -> None:
        def decide(times: Times) -> tuple[Changes | None, None]:
            if isinstance(self.header, OldHeader) and not self.header.migrating_from:
                return Changes(times.last + 1, header=self.header), None
            return None, None

        self.now()
        state = self._state.keys.state
        for changes in self._unapplied_commits():
            self._shards.apply(changes)
            self._redis.call(("HSET", state, "settled", changes.tick))
        self._redis.call(("HDEL", state, "pending"))
        self._unapplied = Changes(0)
        self.update(decide)

    def finish(self) -> None:
        def decide(times: Times) -> tuple[Changes | None, None]:
            if isinstance(self.header, OldHeader):
                return Changes(times.last + 1, header=self.header.plain(FORMAT_VERSION)), None
            return None, None

        for ending in ("*:copies", f"[{b''.join(_OLD_KINDS).decode()}]" + "[0-9a-f]" * 12):
            keys = self._redis.names_like(f"{self._settings.namespace}:{{?}}:{ending}")
            for some in batches_of(keys, NAMES_PER_STEP):
                self._redis.send(("DEL", key) for key in some)
        self.update(decide)

    def _decode_header(self, stored: bytes) -> Header:
        # Formats 1 and 2 did not store a hash of the header, so it is sent with every reply.
        if stored == self._stored_header:
            return self.header
        header, self._stored_header = decode_any_header(stored, self._settings), stored
        return header

    def _unapplied_commits(self) -> Iterator[Changes]:
        """Give them oldest first. Format 1 had no log, and kept its last commit in `pending`."""
        if not isinstance(self.header, OldHeader) or self.header.migrating_from:
            return
        keys = self._state.keys
        settled, pending = self._redis.call(("HMGET", keys.state, "settled", "pending"))
        logged = self._redis.call(("ZRANGEBYSCORE", keys.log, b"(" + (settled or b"0"), "+inf"))
        for encoded in [*logged, pending] if pending else logged:
            try:
                if encoded is pending:
                    old = msgspec.msgpack.decode(encoded, type=_Changes)
                else:
                    _, old = msgspec.msgpack.decode(encoded, type=tuple[int, _Changes])
            except ValueError:
                self.troubles.report("damaged-record", "a commit in the store is damaged")
                continue
            yield Changes(*astuple(old))


def _laid_over(
    found: dict[K, bytes], newer: dict[K, bytes], wanted: Collection[K]
) -> dict[K, bytes]:
    found |= {key: newer[key] for key in newer.keys() & wanted}
    return {key: value for key, value in found.items() if value}
