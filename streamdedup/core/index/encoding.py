"""Turns stored bytes into records of each kind, and back."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.dispatch_sentences import DispatchSentences, Gist
from streamdedup.core.index.logbook import Correction, DeadLetter, JournalPage
from streamdedup.core.index.older_formats import OlderRecord, decode_older
from streamdedup.core.index.stories import ChangedStory, Member, QueueEnds, Story
from streamdedup.model.events import Notice
from streamdedup.store import names
from streamdedup.store.base import Store
from streamdedup.store.names import ARTICLES, Name, RecordId, kind_of, spelled_out

encode = msgspec.msgpack.Encoder().encode

_TYPES: dict[bytes, Any] = {
    names.ARTICLES: StoredArticle,
    names.STORIES: Story,
    names.MEMBER_PAGES: list[Member],
    # Postings expire by their record id. So an article that is kept alive is filed again under a
    # new id, and a renewal under that id gives the article's own.
    names.RENEWALS: RecordId,
    names.NOTICES: Notice,
    names.OUTBOX: list[RecordId],
    names.KEPT_RECORDS: bytes,  # These stay compressed until kept_records.py reads them.
    names.QUEUE_ENTRIES: list[ChangedStory],
    names.QUEUE_ENDS: QueueEnds,
    names.JOURNAL: JournalPage,
    names.CORRECTIONS: Correction,
    names.CORRECTION_LIST: list[RecordId],
    names.DEAD_LETTERS: DeadLetter,
    names.SENTENCES: DispatchSentences,
    names.GISTS: Gist,
    names.GIST_COUNTS: int,
}
_DECODERS = {kind: msgspec.msgpack.Decoder(type_).decode for kind, type_ in _TYPES.items()}


def decode(name: Name, data: bytes) -> Any:
    """Give a record of the name's kind, an OlderRecord, or None if the bytes are damaged."""
    kind = kind_of(name)
    try:
        record = _DECODERS[kind](data)
    except ValueError:
        return decode_older(name, data) if kind == ARTICLES else None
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


def every_record(store: Store) -> Iterator[tuple[Name, Any]]:
    """Read the whole store, expired records too, in no particular order. See `read_decoded`.

    An older record is given as the records that it stands for, so an article may come twice.
    """
    for some in store.all_names():
        for name, record in read_decoded(store, some):
            if isinstance(record, OlderRecord):
                yield from record.stands_for.items()
            else:
                yield name, record
