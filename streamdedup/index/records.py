"""What is stored of an article. Fields are stored by position, so add new ones at the end."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

import msgspec

from streamdedup.events import Earliest, Original, Pickup, Relation
from streamdedup.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.store.base import RECORD_ID_BYTES, RecordId, Store
from streamdedup.store.clock import moment_of


class Link(msgspec.Struct, array_like=True, gc=False):
    """How a duplicate joined its story."""

    story: RecordId
    story_id: bytes
    duplicate_of: str
    relation: Relation
    similarity: float
    hamming: int
    match: RecordId = b""  # the record of `duplicate_of`; release 0.1.0 did not note it


class StoryState(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """Data of a whole story, kept on its head. After a merge, the surviving head's is valid."""

    size: int = 1
    earliest: Earliest | None = None
    story_id: bytes = b""  # if set, it overrides the id that the head would give
    merged_into: RecordId | None = None
    merged: list[RecordId] = []  # the heads of the stories that were merged into this one


class Record(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """One stored article.

    A story is named by its first article's record id, and the record under that id is its head,
    which lives as long as any of its copies. If the first article is taken out, the next record
    is stored there a second time, and so becomes the head.
    """

    article: Fingerprint
    record_id: RecordId
    link: Link | None = None
    story_text: StoryText | None = None  # of a head only
    # Release 0.1.0 ignores the fields from here on.
    number: int | None = None  # 1 for a story's first article, 2 for the next
    ticket: bytes = b""  # of the delivery that brought it; see engine/forwarding.py
    state: StoryState | None = None  # of a head only
    earliest: Earliest | None = None  # as its event said
    pickups: tuple[Pickup, ...] | None = None  # likewise
    # When a redelivery last kept it alive. The record lies under that id too.
    seen: RecordId | None = None
    # Why later versions of this article must join its story, whatever their text.
    pinned: Literal["split", "withdrawn"] | None = None
    came_withdrawn: bool = False  # it arrived after its kill
    rest: bytes = b""  # in a reference store: the codes past the fingerprint's body

    @property
    def last_seen(self) -> RecordId:
        """The id that its postings have, and that its window runs from."""
        return self.seen or self.record_id

    @property
    def story(self) -> RecordId:
        return self.link.story if self.link else self.record_id

    @property
    def story_id(self) -> bytes:
        if self.state and self.state.story_id:
            return self.state.story_id
        return self.link.story_id if self.link else self.article.event_id

    @property
    def name(self) -> Original:
        return Original(self.article.id, self.article.source, self.article.url)

    @property
    def arrived(self) -> datetime:
        return moment_of(int.from_bytes(self.record_id))

    def story_state(self) -> StoryState:
        """A head's state, to be changed in place. It is made if there is none."""
        self.state = self.state or StoryState()
        return self.state


encode_record = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Record).decode


def decode_record(data: bytes) -> Record | None:
    """None for a damaged one."""
    try:
        record = _decode(data)
    except ValueError:
        return None
    article, reference = record.article, record.story_text.reference if record.story_text else b""
    is_whole = (
        len(record.record_id) == len(record.story) == len(record.last_seen) == RECORD_ID_BYTES
        and not (len(article.headline) | len(article.body) | len(reference) | len(record.rest)) % 2
        and article.simhash >= 0
    )
    return record if is_whole else None


def is_notice(data: bytes) -> bool:
    """Notices wait among the records: see outbox.py."""
    return data.startswith(b'{"type":"story-changed"')


def sound_records(
    store: Store, stored: Iterable[tuple[RecordId, bytes]]
) -> Iterator[tuple[RecordId, Record]]:
    """Decodes them. A damaged one is reported, and passed over."""
    for record_id, data in stored:
        if record := decode_record(data):
            yield record_id, record
        elif not is_notice(data):
            advice = "is damaged, and passed over; `forget --damaged` removes it"
            store.troubles.report("damaged-record", f"the stored record {record_id.hex()} {advice}")
