"""What is stored of past happenings: changes, corrections and dead letters.

Fields are stored by position, so add new ones at the end. Articles are referred to by record ids
and hashes, and never by their own ids, so that an erasure need not look here.
"""

from typing import NamedTuple

import msgspec

from streamdedup.core.index.articles import Link
from streamdedup.store.header import Block
from streamdedup.store.names import RecordId


class JournalPage(NamedTuple):
    """A page of the journal. See journal.py."""

    number: int
    record_ids: bytes  # They are laid end to end.


class Undoing(NamedTuple):
    """When a correction was undone, and with what note."""

    at: RecordId
    note: str


class Place(NamedTuple):
    """Where a version of an article stood before it was split off, and what its event said."""

    record_id: RecordId
    story: RecordId
    story_id: bytes
    number: int | None
    link: Link | None  # Its `duplicate_of` is left empty.
    was_first: bool
    was_split_off: bool


class _Correction(msgspec.Struct, array_like=True, tag=str.lower):
    """What every correction has. It is stored under the record id of the time it was made."""

    note: str
    undone: Undoing | None


class Split(_Correction):
    """An article left these places, and began the story with the key `began`."""

    pair: tuple[RecordId, RecordId]  # These are the article, and one that it is no copy of.
    began: RecordId
    places: list[Place]


class Merge(_Correction):
    """The story that had these parts, and this size, was merged into an older one."""

    pair: tuple[RecordId, RecordId]  # These articles, one of each story, are the same report.
    part_keys: list[RecordId]
    size: int
    were_merged_before: tuple[bool, bool]  # An editor had merged the older, or the newer.


class Erasure(_Correction):
    """Articles were forgotten, and blocked too if there are `blocks`."""

    names: list[tuple[int, int]]  # These are the hashes of a name and of its source, or else 0.
    count: int
    blocks: list[Block]


class Unblock(_Correction):
    """The `lifted` blocks left the header. Those in `narrowed` took the place of some."""

    lifted: list[Block]
    narrowed: list[Block]


Correction = Split | Merge | Erasure | Unblock


class DeadLetter(msgspec.Struct, array_like=True):
    """Why a Kafka record was refused. It is stored under the hash of an id or address in it."""

    at: RecordId
    cause: str
    detail: str
    origin: str  # This is the record's topic, partition and offset.
