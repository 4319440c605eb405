"""Reads the records of formats 1 and 2 as today's.

Those formats had a single kind of record. It held an article and, if it lay under its story's key,
that story's data too. The same record was stored a second time under the id of its last renewal,
and under the story's key if it had taken the place of a first article that was removed. Notices
lay among these records, as JSON.

Nothing converts a store in bulk. `Records` replaces an older record when an update changes anything
that it stands for, and the others expire.
"""

from typing import Any, Literal, NamedTuple

import msgspec

from streamdedup.core.index.articles import Link, StoredArticle
from streamdedup.core.index.stories import Story
from streamdedup.model.events import Earliest, Notice, Pickup, Relation
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.store.base import Store
from streamdedup.store.names import NOTICES, RECORD_ID_BYTES, RENEWALS, STORIES, Name, RecordId

# Waiting notices were listed as the copies of a story with this key.
_OUTBOX_KEY = bytes(RECORD_ID_BYTES)


class OlderRecord(NamedTuple):
    """A record of format 1 or 2, translated."""

    stands_for: dict[Name, Any]  # These are today's records, by their names.
    lies_under: list[Name]  # These places must be emptied when today's records are written.


class _Link(msgspec.Struct, array_like=True, gc=False):
    story: RecordId
    story_id: bytes
    duplicate_of: str
    relation: Relation
    similarity: float
    hamming: int
    match: RecordId = b""


class _StoryState(msgspec.Struct, array_like=True, gc=False):
    size: int = 1
    earliest: Earliest | None = None
    story_id: bytes = b""
    merged_into: RecordId | None = None
    merged: list[RecordId] = []


class _Record(msgspec.Struct, array_like=True, gc=False):
    fingerprint: Fingerprint
    record_id: RecordId
    link: _Link | None = None
    story_text: StoryText | None = None
    # Format 1 ends here.
    number: int | None = None
    ticket: bytes = b""
    state: _StoryState | None = None
    earliest: Earliest | None = None
    pickups: tuple[Pickup, ...] | None = None
    renewed: RecordId | None = None
    pinned: Literal["split", "withdrawn"] | None = None
    came_withdrawn: bool = False
    rest_of_body: bytes = b""


_decode_record = msgspec.msgpack.Decoder(_Record).decode
_decode_notice = msgspec.json.Decoder(Notice).decode


def decode_older(name: Name, data: bytes) -> OlderRecord | None:
    """Translate what lies under an article's name, or give None if it is no older record."""
    try:
        if data.startswith(b"{"):
            return OlderRecord({NOTICES + name: _decode_notice(data)}, [name])
        old = _decode_record(data)
    except ValueError:
        return None
    article = _article_in(old)
    story = _story_in(old, article) if name == article.story else None
    if not article.is_whole() or (story and not story.is_whole()):
        return None
    if name > article.record_id:  # This is the copy that a renewal made, which may be out of date.
        return OlderRecord({RENEWALS + name: article.record_id}, [name])
    older = OlderRecord({article.record_id: article}, [name])
    if story:
        older.stands_for[STORIES + name] = story
    if article.renewed:
        older.stands_for[RENEWALS + article.renewed] = article.record_id
        older.lies_under.append(article.renewed)
    return older


def older_notices(store: Store) -> dict[RecordId, Notice]:
    """Give the notices that wait in a store of format 2, oldest first."""
    if not store.header.has_older_format:
        return {}
    stored = sorted(store.records(store.older_copies(_OUTBOX_KEY)).items())
    found = ((name, decode_older(name, data)) for name, data in stored)
    return {name: older.stands_for[NOTICES + name] for name, older in found if older}


def _article_in(old: _Record) -> StoredArticle:
    link, is_kill = old.link, old.fingerprint.is_kill
    article = StoredArticle(
        old.fingerprint,
        old.record_id,
        story=link.story if link else old.record_id,
        story_id=link.story_id if link else _own_story_id(old) or old.fingerprint.event_id,
        number=old.number,
        link=Link(*msgspec.structs.astuple(link)[2:]) if link else None,
        earliest=old.earliest,
        renewed=old.renewed,
        is_member=not is_kill,
        ticket=old.ticket,
        pickups=old.pickups,
        is_split_off=old.pinned == "split",
        is_withdrawn=old.pinned == "withdrawn",
        came_withdrawn=old.came_withdrawn or is_kill,
        rest_of_body=old.rest_of_body,
    )
    if is_kill and old.fingerprint.source:
        article.killed_sources = (old.fingerprint.source,)
    return article


def _story_in(old: _Record, first: StoredArticle) -> Story:
    state = old.state or _StoryState()
    is_alone = old.state is None and old.number == 1
    return Story(
        first.story,
        _own_story_id(old) or first.story_id,
        first.record_id,
        size=state.size if first.is_member or old.state else 0,
        articles=int(first.is_member),  # The others are counted when its list is taken over.
        text=old.story_text,
        earliest=state.earliest,
        merged=state.merged,
        was_merged_by_an_editor=bool(state.merged),
        merged_into=state.merged_into,
        has_older_list=not (is_alone or state.merged_into),
    )


def _own_story_id(old: _Record) -> bytes:
    """Give the id that a correction set for the record's story, or else empty bytes."""
    return old.state.story_id if old.state else b""
