"""What is stored of an article, and the event that it gives. The order of fields is format."""

from collections.abc import Iterable, Iterator

import msgspec

from streamdedup.events import Event, Original, Relation
from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.match.drift import Outline
from streamdedup.store.base import REF_BYTES, Ref, Store


class Link(msgspec.Struct, array_like=True, gc=False):
    """How a duplicate joined its story."""

    story: Ref
    story_id: bytes
    duplicate_of: str
    relation: Relation
    similarity: float
    hamming: int


class Record(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """The record under a story's ref is its head, which lives as long as any of its copies.

    The head is the first article or, if that was forgotten, a duplicate of the next record.
    """

    article: Fingerprint
    ref: Ref
    link: Link | None = None
    outline: Outline | None = None  # of a head only
    # Release 0.1.0 neither writes nor minds the fields from here on.
    number: int | None = None  # 1 for a story's first article, 2 for the next
    ticket: bytes = b""  # of the delivery that brought it; see forwarding.py
    story_size: int | None = None  # of a head only, once it has a copy
    # When a redelivery last kept it alive. A second copy of the record lies under that ref.
    seen: Ref | None = None

    @property
    def last_seen(self) -> Ref:
        """The ref that its postings have, and that its window runs from."""
        return self.seen or self.ref

    @property
    def story(self) -> Ref:
        return self.link.story if self.link else self.ref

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
    article, reference = record.article, record.outline.reference if record.outline else b""
    is_whole = (
        len(record.ref) == len(record.story) == len(record.last_seen) == REF_BYTES
        and not (len(article.headline) | len(article.body) | len(reference)) % 2
        and article.simhash >= 0
    )
    return record if is_whole else None


def sound_records(
    store: Store, stored: Iterable[tuple[Ref, bytes]]
) -> Iterator[tuple[Ref, Record]]:
    """Decodes them. A damaged one is reported, and passed over."""
    for ref, data in stored:
        if record := decode_record(data):
            yield ref, record
        else:
            advice = "is damaged, and passed over; `forget --damaged` removes it"
            store.troubles.report("damaged-record", f"the stored record {ref.hex()} {advice}")


def event_for(record: Record, head: Record, title: str | None) -> Event:
    article, link, first = record.article, record.link, head.article
    return Event(
        type="duplicate-of" if link else "new-story",
        event_id=article.event_id.hex(),
        id=article.id,
        story_id=record.story_id.hex(),
        lang=article.lang,
        simhash=f"{article.simhash:016x}",
        duplicate_of=link.duplicate_of if link else None,
        original=Original(first.id, first.source, first.url) if link else None,
        relation=link.relation if link else None,
        similarity=link.similarity if link else None,
        hamming=link.hamming if link else None,
        reason="too-short" if article.too_short else None,
        title=title,
        source=article.source,
        url=article.url,
        published=article.published,
        copies=record.number,
    )
