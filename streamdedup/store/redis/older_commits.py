"""Reads the last commits of a format 1 or 2 writer, which may have died before applying them."""

import msgspec

from streamdedup.store.base import Changes
from streamdedup.store.names import RecordId
from streamdedup.store.redis.shards import Shards
from streamdedup.store.redis.view import LogEntry


class _OlderChanges(msgspec.Struct, array_like=True):
    """The fields after these do not matter: what they describe is done or needs no doing."""

    tick: int
    postings: dict[int, bytes]
    records: dict[RecordId, bytes]
    renewed: set[RecordId]
    joined: list[tuple[RecordId, RecordId]]


def taken_over(encoded: bytes, shards: Shards) -> LogEntry:
    """Give an older commit as an entry of today's log. Raises ValueError if it is damaged.

    Today's entries have no lists of copies, so that part of the commit is applied at once.
    """
    try:
        previous, old = msgspec.msgpack.decode(encoded, type=tuple[int, _OlderChanges])
    except ValueError:  # Format 1 did not name the commit before.
        previous, old = 0, msgspec.msgpack.decode(encoded, type=_OlderChanges)
    shards.list_older_copies(old.joined)
    return LogEntry(previous, Changes(old.tick, old.postings, old.records, old.renewed))
