"""The other kinds of record in a store, and how any record is decoded.

Fields are stored by position, so a change here is a change of format: see migrations/. The logs
refer to articles by record ids and hashes, and never by their own ids, so that an erasure need not
look there.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from streamdedup.core.index.schema import Link, Member, StoredArticle, Story
from streamdedup.model.events import Notice
from streamdedup.store import names
from streamdedup.store.base import Store
from streamdedup.store.header import Block
from streamdedup.store.names import Name, RecordId, kind_of, spelled_out


class ChangedStory(NamedTuple):
    """Names a story that has changed in a way that users can see."""

    key: RecordId
    id: bytes
    was_emptied: bool = False  # This tells a story that was deleted from one that has expired.


class LogEntry(msgspec.Struct, array_like=True, gc=False):
    """What a single write has changed. See change_log.py."""

    at: RecordId
    articles: list[RecordId]
    stories: list[ChangedStory]
    notices: list[RecordId]


class LogPosition(NamedTuple):
    """The place in the change log after so many entries of a page."""

    page: int
    entries: int
    at: RecordId  # This is the time of the entry before it, which tells this log from another.


class Cursor(NamedTuple):
    """How far a follower of the change log has got."""

    position: LogPosition
    needs_full_pass: bool  # The log does not have all that the follower has missed.


class LogPage(msgspec.Struct, array_like=True, gc=False):
    number: int
    follows: RecordId  # This is the time of the last entry on the page before.
    entries: list[LogEntry] = []
    cursors: dict[str, Cursor] = {}  # Only the newest page has any.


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


class DispatchSentences(msgspec.Struct, array_like=True, gc=False):
    """A dispatch's sentences. The vectors are in the form of `wire.meaning.vectors.packed`."""

    sentences: list[str]
    vectors: bytes
    gist_number: int

    def is_whole(self, dimensions: int) -> bool:
        """Tell whether each sentence has a vector of this size, as damage may leave them odd."""
        return 0 < len(self.vectors) == dimensions * len(self.sentences)


class Gist(msgspec.Struct, array_like=True, gc=False):
    """A dispatch's gist. That of an erased dispatch stays in its place, with empty fields."""

    record_id: RecordId = b""
    vector: bytes = b""


_TYPES: dict[bytes, Any] = {
    names.ARTICLES: StoredArticle,
    names.STORIES: Story,
    names.MEMBER_PAGES: list[Member],
    # Postings expire by their record id. So an article that is kept alive is filed again under a
    # new id, and a renewal under that id gives the article's own.
    names.RENEWALS: RecordId,
    names.NOTICES: Notice,
    names.KEPT_RECORDS: bytes,  # These stay compressed until kept_records.py reads them.
    names.CHANGE_LOG: LogPage,
    names.CORRECTIONS: Correction,
    names.CORRECTION_LIST: list[RecordId],
    names.DEAD_LETTERS: DeadLetter,
    names.SENTENCES: DispatchSentences,
    names.GISTS: Gist,
    names.GIST_COUNTS: int,
}
_DECODERS = {kind: msgspec.msgpack.Decoder(type_).decode for kind, type_ in _TYPES.items()}
encode = msgspec.msgpack.Encoder().encode


def decode(name: Name, data: bytes) -> Any:
    """Give a record of the name's kind, or None if the bytes are damaged."""
    try:
        record = _DECODERS[kind_of(name)](data)
    except ValueError:
        return None
    return None if isinstance(record, StoredArticle | Story) and not record.is_whole() else record


def read_decoded(store: Store, wanted: Iterable[Name]) -> Iterator[tuple[Name, Any]]:
    """Read and decode the records that exist. A damaged one is reported, and given as None."""
    for name, data in store.records(list(wanted)).items():
        if (record := decode(name, data)) is None:
            store.troubles.report(
                "damaged-record",
                f"the stored record {spelled_out(name).decode()} is damaged, and passed over;"
                " `forget --damaged` removes it",
            )
        yield name, record
