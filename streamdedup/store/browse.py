"""Looking into a store: one story, or the totals."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from streamdedup.store.base import (
    POSTING_BYTES,
    REF_BYTES,
    TICKS_PER_SECOND,
    Ref,
    Store,
    horizon_at,
)
from streamdedup.store.keys import story_key
from streamdedup.store.records import Record, decode_record


class StoryPage(NamedTuple):
    head: Record
    copies: list[Record]
    more_after: Ref | None


def read_story(store: Store, story_id: str, after: Ref, limit: int, now: int) -> StoryPage | None:
    """None for a story that is unknown or has expired."""
    if not re.fullmatch("[0-9a-f]{24}", story_id):
        return None
    key, horizon = story_key(bytes.fromhex(story_id)), horizon_at(now, store.header)
    newest = store.postings([key]).get(key, b"")[-POSTING_BYTES:]
    heads = read_records(store, [newest[REF_BYTES:]]) if newest >= horizon else []
    if not heads or heads[0].story_id.hex() != story_id:
        return None
    refs = store.copies(heads[0].story, max(after, horizon, heads[0].ref), limit + 1)
    more_after = refs[limit - 1] if len(refs) > limit else None
    return StoryPage(heads[0], read_records(store, refs[:limit]), more_after)


def read_records(store: Store, refs: list[Ref]) -> list[Record]:
    found = store.records(refs)
    return [decode_record(found[ref]) for ref in refs if ref in found]


def statistics(store: Store, now: int) -> dict[str, object]:
    """Exact, and so a pass over every record."""
    horizon, articles, duplicates, stories = horizon_at(now, store.header), 0, 0, set()
    for ref, data in store.all_records():
        record = decode_record(data)
        if ref == record.ref and ref >= horizon:
            articles += 1
            duplicates += record.link is not None
            stories.add(record.story)
    header = store.header
    return {
        "articles": articles,
        "stories": len(stories),
        "duplicates": duplicates,
        "size_bytes": store.size_bytes(),
        "format_version": header.format_version,
        "window_seconds": header.window_seconds,
        "capacity": header.capacity,
        **header.shaping,
    }


def arrival_of(record: Record) -> datetime:
    return datetime.fromtimestamp(int.from_bytes(record.ref) / TICKS_PER_SECOND, UTC)
