"""The narrow interface that every store implements.

A store holds opaque bytes and decides nothing, which is why all give the same events.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Protocol, TypeVar

import msgspec

from streamdedup.store.clock import Times
from streamdedup.store.header import Header
from streamdedup.store.troubles import Troubles

T = TypeVar("T")

# A record's name: its time of arrival in ticks, made unique, as six big-endian bytes.
RecordId = bytes
RECORD_ID_BYTES = 6
# Under a 48-bit key lies a list of postings, oldest first. Each starts with a record id.
POSTING_BYTES = 12
# As a limit for `Store.copies`.
ALL_COPIES = 2**31


class Changes(msgspec.Struct, array_like=True):
    """What one batch writes. Empty bytes delete."""

    tick: int  # later than `Times.last`, and no earlier than any new record id
    postings: dict[int, bytes] = {}
    records: dict[RecordId, bytes] = {}
    renewed: set[RecordId] = set()  # records that are to live for another window
    joined: list[tuple[RecordId, RecordId]] = []  # (story, copy)
    left: list[tuple[RecordId, RecordId]] = []
    header: Header | None = None  # replaces the store's

    def new_record_id(self) -> RecordId:
        self.tick += 1
        return record_id_at(self.tick)

    def extend(self, later: "Changes") -> None:
        self.tick = later.tick
        self.postings |= later.postings
        self.records |= later.records
        self.renewed |= later.renewed
        self.joined += later.joined
        self.left += later.left


class Store(Protocol):
    """Every method raises ServiceError when the store fails.

    What was written a window ago may go at any time, and does go while writing continues.
    """

    troubles: Troubles

    @property
    def header(self) -> Header: ...

    def now(self) -> int:
        """In ticks, by the clock that this store goes by. It also brings `header` up to date."""

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        """Call `decide`, and write its changes, all or none.

        The outcome is as if no other update had come between its reads and that write. To that
        end it may be called more than once, and `header` is up to date each time.
        """

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        """Those of the keys that have postings, in one round trip."""

    def records(self, record_ids: Collection[RecordId]) -> dict[RecordId, bytes]:
        """Those of the record ids that have a record, in one round trip."""

    def copies(self, story: RecordId, after: RecordId, limit: int) -> list[RecordId]:
        """The articles that joined a story, oldest first."""

    def all_records(self) -> Iterator[tuple[RecordId, bytes]]:
        """Every record once, oldest first."""

    def size_bytes(self) -> int:
        """The size of the file, or the memory of the servers, with all their namespaces."""

    def check_writable(self) -> None:
        """Raises ServiceError if the store is full or read-only."""

    def close(self) -> None: ...


def record_id_at(tick: int) -> RecordId:
    return max(0, tick).to_bytes(RECORD_ID_BYTES)


def horizon_at(tick: int, header: Header) -> RecordId:
    """What arrived before this has expired."""
    return record_id_at(tick - header.window_ticks)
