"""What is stored of an article. The order of fields is format."""

from collections.abc import Iterable, Iterator

import msgspec

from streamdedup.events import Relation
from streamdedup.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.store.base import RECORD_ID_BYTES, RecordId, Store


class Link(msgspec.Struct, array_like=True, gc=False):
    """How a duplicate joined its story."""

    story: RecordId
    story_id: bytes
    duplicate_of: str
    relation: Relation
    similarity: float
    hamming: int


class Record(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """The record under a story's record_id is its head, which lives as long as any of its copies.

    The head is the first article or, if that was forgotten, a duplicate of the next record.
    """

    article: Fingerprint
    record_id: RecordId
    link: Link | None = None
    story_text: StoryText | None = None  # of a head only
    # Release 0.1.0 neither writes nor minds the fields from here on.
    number: int | None = None  # 1 for a story's first article, 2 for the next
    ticket: bytes = b""  # of the delivery that brought it; see forwarding.py
    story_size: int | None = None  # of a head only, once it has a copy
    # When a redelivery last kept it alive. A second copy of the record lies under that record_id.
    seen: RecordId | None = None

    @property
    def last_seen(self) -> RecordId:
        """The record_id that its postings have, and that its window runs from."""
        return self.seen or self.record_id

    @property
    def story(self) -> RecordId:
        return self.link.story if self.link else self.record_id

    @property
    def story_id(self) -> bytes:
        return self.link.story_id if self.link else self.article.event_id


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
        and not (len(article.headline) | len(article.body) | len(reference)) % 2
        and article.simhash >= 0
    )
    return record if is_whole else None


def sound_records(
    store: Store, stored: Iterable[tuple[RecordId, bytes]]
) -> Iterator[tuple[RecordId, Record]]:
    """Decodes them. A damaged one is reported, and passed over."""
    for record_id, data in stored:
        if record := decode_record(data):
            yield record_id, record
        else:
            advice = "is damaged, and passed over; `forget --damaged` removes it"
            store.troubles.report("damaged-record", f"the stored record {record_id.hex()} {advice}")
