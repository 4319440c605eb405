"""Looking into a store: one story, or the totals."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from streamdedup.events import Earliest
from streamdedup.index.keys import story_key
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record, is_notice, sound_records
from streamdedup.store.base import POSTING_BYTES, RECORD_ID_BYTES, RecordId, Store, horizon_at
from streamdedup.text.dates import is_before

is_event_id = re.compile("[0-9a-f]{24}").fullmatch


class StoryPage(NamedTuple):
    head: Record
    copies: list[Record]
    more_after: RecordId | None
    # On the first page only, as counting reads every copy.
    copy_count: int | None = None
    source_count: int | None = None


def records_of(store: Store) -> RecordCache:
    return RecordCache(store, horizon_at(store.now(), store.header))


def find_head(store: Store, records: RecordCache, story_id: str) -> Record | None:
    """None for a story that is unknown or has expired."""
    if not is_event_id(story_id):
        return None
    key = story_key(bytes.fromhex(story_id))
    found = store.postings([key]).get(key, b"")
    postings = (found[at : at + POSTING_BYTES] for at in range(0, len(found), POSTING_BYTES))
    heads = records.load(each[RECORD_ID_BYTES:] for each in postings if each >= records.horizon)
    return next((head for head in reversed(heads) if head.story_id.hex() == story_id), None)


def read_story(store: Store, story_id: str, after: RecordId, limit: int) -> StoryPage | None:
    """A story that was merged into another gives that other."""
    records = records_of(store)
    if (asked := find_head(store, records, story_id)) is None:
        return None
    head, *merged = heads = records.heads_of(asked)
    if not after:
        members = records.members(heads)
        copies = [record for record in members if record.record_id != head.record_id]
        sources = {record.article.source for record in members if record.article.source}
        more_after = copies[limit - 1].record_id if len(copies) > limit else None
        return StoryPage(head, copies[:limit], more_after, len(copies), len(sources))
    start = max(after, records.horizon)
    ids = {each for other in heads for each in store.copies(other.story, start, limit + 2)}
    ids |= {other.record_id for other in merged if other.record_id > after}
    page = sorted(ids - {head.record_id})
    return StoryPage(head, records.load(page[:limit]), page[limit - 1] if page[limit:] else None)


def earliest_with(
    first: Record, earliest: Earliest | None, others: Iterable[Record]
) -> Earliest | None:
    """The story's earliest article, if that is not its `first`, once `others` have joined."""
    for record in others:
        article = record.article
        if is_before(article.published, (earliest or first.article).published, record.arrived):
            earliest = Earliest(article.id, article.source, article.published)
    return earliest


def statistics(store: Store) -> dict[str, object]:
    """Exact, and so a pass over every record."""
    horizon, stories, merged = horizon_at(store.now(), store.header), set(), {}
    articles = duplicates = damaged = 0
    for record_id, data in store.all_records():
        record = dict(sound_records(store, [(record_id, data)])).get(record_id)
        if record is None:
            damaged += not is_notice(data)
            continue
        if record.state and record.state.merged_into:
            merged[record.story] = record.state.merged_into
        if (
            record_id == record.record_id
            and record.last_seen >= horizon
            and not record.article.is_kill
        ):
            articles += 1
            duplicates += record.link is not None
            stories.add(record.story)
    header = store.header
    return {
        "articles": articles,
        "stories": len({merged.get(story, story) for story in stories}),
        "duplicates": duplicates,
        "damaged": damaged,
        "size_bytes": store.size_bytes(),
        "format_version": header.format_version,
        "window_seconds": None if header.is_forever else header.window_seconds,
        "capacity": header.capacity,
        **header.settings,
    }
