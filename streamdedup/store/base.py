"""The narrow interface that every store implements.

A store holds bytes and decides nothing, which is why all stores give the same events.
"""

import logging
from collections.abc import Callable, Collection, Container, Iterator
from typing import Literal, Protocol, TypeVar

import msgspec

from streamdedup.store.clock import Times
from streamdedup.store.header import Header
from streamdedup.store.names import Name

Trouble = Literal["clock", "damaged-record", "lost-writes"]

_MOST_MESSAGES = 100

log = logging.getLogger(__name__)

T = TypeVar("T")

# A list of postings lies under a 48-bit key, oldest first. Each posting starts with a record id,
# from which the store can tell when it expires.
POSTING_BYTES = 12
# `Store.all_names` gives about this many names at a time.
NAMES_PER_STEP = 1000


class Troubles:
    """Problems that a store works around, but that its operator should know of.

    Each message is logged once, but `on_report` is called every time, for a metric to count them.
    Troubles of the kinds that are `expected` are passed over.
    """

    def __init__(self, expected: Container[Trouble] = ()) -> None:
        self._expected = expected
        self.on_report: Callable[[Trouble], None] = lambda _: None
        self._logged: set[str] = set()

    def report(self, trouble: Trouble, message: str) -> None:
        if trouble in self._expected:
            return
        self.on_report(trouble)
        if message not in self._logged and len(self._logged) < _MOST_MESSAGES:
            self._logged.add(message)
            log.warning("%s", message)


class Changes(msgspec.Struct, array_like=True):
    """Everything that an update writes. An empty value deletes what was stored in its place."""

    tick: int  # It is later than `Times.last`, and no earlier than any new record id.
    postings: dict[int, bytes] = {}
    records: dict[Name, bytes] = {}
    renewed: set[Name] = set()  # These records stay as they are, and live for another window.
    header: Header | None = None  # If it is given, it replaces the store's.

    def extend(self, later: "Changes") -> None:
        """Add the postings and records of a later update, so that both can be written at once."""
        self.tick = later.tick
        self.postings |= later.postings
        self.records |= later.records
        self.renewed |= later.renewed


class Store(Protocol):
    """A place for records and postings. Every method raises ServiceError when the store fails.

    What was written or renewed over a window ago may be deleted at any time, and is deleted for
    sure while writing goes on. Uses have a longer life, and the records of followers stay.
    """

    troubles: Troubles

    @property
    def header(self) -> Header:
        """The store's header, as it was last read."""

    def now(self) -> int:
        """Give the time in ticks by this store's clock, and bring `header` up to date."""

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        """Call `decide`, write all of its changes or none, and give its result.

        The outcome is as if no other update had come between its reads and that write. To achieve
        this, a store may call `decide` more than once. `header` is up to date at each call.
        """

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        """Read the lists under these keys in a single round trip. Keys with none are left out."""

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        """Read records of any kinds in a single round trip. Names with no record are left out."""

    def all_names(self) -> Iterator[list[Name]]:
        """Give the name of every record once, in short lists and in no particular order.

        No lock is held between two lists. A record that is written meanwhile may be left out.
        """

    def size_bytes(self) -> int:
        """Give the size of the file, or the memory of the servers, with all their namespaces."""

    def fullness(self) -> float:
        """Give the share that is in use of the file's disk, or of the fullest server's memory.

        It is NaN if that cannot be known.
        """

    def check_writable(self) -> None:
        """Raise ServiceError if the store is full or read-only."""

    def loss(self) -> str | None:
        """Say why the store is no longer whole, if it is known to have lost some part of its data.

        A store that has gone back in time as a whole cannot tell. See worker/journal for that.
        """

    def accept_loss(self) -> None:
        """Let the store count as whole again, as it is."""

    def close(self) -> None:
        """Let go of the file or the connections."""
