"""The records of formats 1 to 3, and the records of today that each of them stands for.

Formats 1 and 2 had a single kind of record. It held an article and, if it lay under its story's
key, that story's data too. The same record was stored a second time under the id of its last
renewal, and under the story's key if it had taken the place of a first article that was removed.
Notices lay among these records, as JSON, until they were published.

No format's bytes can be decoded as another's, so a store that is half migrated needs no marks.
"""

import re
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import asdict, astuple

from streamdedup.core.index.schema import (
    NEAR_PARTS,
    Dispatch,
    Embargo,
    Link,
    Member,
    PageSummary,
    Receipt,
    StoredArticle,
    Story,
    Uses,
)
from streamdedup.model.events import Earliest, Evidence, Kind, Notice, Pickup, Relation
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.similarity.text.dates import DateSpan
from streamdedup.store.names import (
    ARTICLES,
    NOTICES,
    RENEWALS,
    STORIES,
    USES,
    Name,
    RecordId,
    kind_of,
)

# Format 1 did not record that an id was only a position.
_IS_POSITION = re.compile(r"(?:stdin|request|article)[:#][\d#]+").fullmatch


class Converted(NamedTuple):
    """Today's records by their names. The name that the older record lay under may not be one."""

    records: dict[Name, Any]
    lacks_list: bool = False  # Its story does not list its copies.
    lacks_keys: bool = False  # Its article may not be filed under its source and id, or its URL.


class _Link2(msgspec.Struct, array_like=True, gc=False):
    story: RecordId
    story_id: bytes
    duplicate_of: str
    relation: Relation
    similarity: float
    hamming: int
    match: RecordId = b""


class _Story2(msgspec.Struct, array_like=True, gc=False):
    size: int = 1
    earliest: Earliest | None = None
    story_id: bytes = b""  # Only a correction set this.
    merged_into: RecordId | None = None
    merged: list[RecordId] = []


class _Record2(msgspec.Struct, array_like=True, gc=False):
    fingerprint: Fingerprint
    record_id: RecordId
    link: _Link2 | None = None
    story_text: StoryText | None = None
    # Format 1 ends here.
    number: int | None = None
    ticket: bytes = b""
    state: _Story2 | None = None
    earliest: Earliest | None = None
    pickups: tuple[Pickup, ...] | None = None
    renewed: RecordId | None = None
    pinned: Literal["split", "withdrawn"] | None = None
    came_withdrawn: bool = False
    rest_of_body: bytes = b""


class _Article3(msgspec.Struct, array_like=True, gc=False):
    fingerprint: Fingerprint
    record_id: RecordId
    story: RecordId
    story_id: bytes
    number: int | None
    link: Link | None
    earliest: Earliest | None
    renewed: RecordId | None
    is_member: bool
    ticket: bytes
    pickups: tuple[Pickup, ...] | None
    is_split_off: bool
    former_stories: tuple[RecordId, ...]
    is_withdrawn: bool
    came_withdrawn: bool
    killed_sources: tuple[str | None, ...] | None
    rest_of_body: bytes
    is_later_version: bool
    is_step_up: bool
    is_replaced: bool
    better_kinds: tuple[Kind, ...]
    outdated_by: RecordId | None
    earlier_words: int
    merged_story: bytes
    left_story: bytes
    quoted_tokens: bytes | None
    embargoes: tuple[Embargo, ...]
    is_hidden: bool


class _Story3(msgspec.Struct, array_like=True, gc=False):
    key: RecordId
    id: bytes
    first: RecordId | None
    size: int
    version: int
    newest_copies: list[Member]
    pages: list[PageSummary]
    sources: dict[int, RecordId]
    text: StoryText | None
    earliest: Earliest | None
    merged: list[RecordId]
    merged_into: RecordId | None
    has_older_list: bool
    articles: int
    updated: RecordId
    lead: RecordId | None
    was_merged_by_an_editor: bool
    dates: DateSpan | None


_decode_record_2 = msgspec.msgpack.Decoder(_Record2).decode
_decode_article_3 = msgspec.msgpack.Decoder(_Article3).decode
_decode_story_3 = msgspec.msgpack.Decoder(_Story3).decode


def convert(name: Name, data: bytes, is_reference: bool) -> Converted | None:
    """Give what a stored record stands for, or None if it is of today's format or damaged."""
    try:
        if kind_of(name) == STORIES:
            fields = asdict(_decode_story_3(data))
            lacks_list = fields.pop("has_older_list") or len(fields["merged"]) > NEAR_PARTS
            converted = Converted({name: Story(**fields)}, lacks_list)
        elif kind_of(name) == ARTICLES:
            converted = _from_article(name, data, is_reference)
        else:
            return None
    except ValueError:
        return None
    checked = (r for r in converted.records.values() if isinstance(r, StoredArticle | Story))
    return converted if all(each.is_whole() for each in checked) else None


def _from_article(name: Name, data: bytes, is_reference: bool) -> Converted:
    if data.startswith(b"{"):
        return Converted({NOTICES + name: msgspec.json.decode(data, type=Notice)})
    try:
        article = _from_format_3(_decode_article_3(data), is_reference)
        converted = Converted({name: article}, lacks_keys=article.fingerprint.recipe == 0)
    except ValueError:
        article = _from_format_2(old := _decode_record_2(data), is_reference)
        if name > article.record_id:  # A renewal made this copy, which may be out of date.
            return Converted({RENEWALS + name: article.record_id})
        records: dict[Name, Any] = {article.record_id: article}
        if name == article.story:
            records[STORIES + name] = _story_in(old, article)
        is_alone = old.state is None and old.number == 1
        converted = Converted(records, lacks_list=not is_alone, lacks_keys=True)
    if article.fingerprint.recipe == 0 and _IS_POSITION(article.fingerprint.id):
        article.fingerprint.has_own_id = False
    if article.pickups and not article.is_withdrawn:
        converted.records[USES + name] = Uses.of(article, map(Evidence, article.pickups))
    return converted


def _from_format_3(old: _Article3, is_reference: bool) -> StoredArticle:
    fields = asdict(old)
    receipt = Receipt(**{name: fields.pop(name) for name in Receipt.__struct_fields__})
    dispatch = Dispatch(**{name: fields.pop(name) for name in Dispatch.__struct_fields__})
    return StoredArticle(**fields, receipt=receipt, dispatch=dispatch if is_reference else None)


def _from_format_2(old: _Record2, is_reference: bool) -> StoredArticle:
    link, own = old.link, old.fingerprint
    return StoredArticle(
        own,
        old.record_id,
        story=link.story if link else old.record_id,
        story_id=link.story_id if link else (old.state or _Story2()).story_id or own.event_id,
        number=old.number,
        link=Link(*astuple(link)[2:]) if link else None,
        earliest=old.earliest,
        renewed=old.renewed,
        is_member=not own.is_kill,
        ticket=old.ticket,
        receipt=Receipt(came_withdrawn=old.came_withdrawn or own.is_kill),
        pickups=old.pickups,
        dispatch=Dispatch(old.rest_of_body) if is_reference else None,
        is_split_off=old.pinned == "split",
        is_withdrawn=old.pinned == "withdrawn",
        killed_sources=(own.source,) if own.is_kill and own.source else None,
    )


def _story_in(old: _Record2, first: StoredArticle) -> Story:
    state = old.state or _Story2()
    return Story(
        first.story,
        state.story_id or first.story_id,
        first.record_id,
        size=state.size if first.is_member or old.state else 0,
        articles=int(first.is_member),  # The others are counted when they are listed.
        text=old.story_text,
        earliest=state.earliest,
        merged=state.merged,
        was_merged_by_an_editor=bool(state.merged),
        merged_into=state.merged_into,
    )
