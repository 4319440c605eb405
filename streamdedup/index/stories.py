"""Looking into a store: one story, or the totals."""

import re
from datetime import datetime
from typing import NamedTuple

from streamdedup.index.keys import story_key
from streamdedup.index.records import Record, sound_records
from streamdedup.store.base import (
    POSTING_BYTES,
    RECORD_ID_BYTES,
    RecordId,
    Store,
    horizon_at,
)
from streamdedup.store.clock import moment_of


class StoryPage(NamedTuple):
    head: Record
    copies: list[Record]
    more_after: RecordId | None


def read_story(store: Store, story_id: str, after: RecordId, limit: int) -> StoryPage | None:
    """None for a story that is unknown or has expired."""
    if not re.fullmatch("[0-9a-f]{24}", story_id):
        return None
    key, horizon = story_key(bytes.fromhex(story_id)), horizon_at(store.now(), store.header)
    newest = store.postings([key]).get(key, b"")[-POSTING_BYTES:]
    heads = read_records(store, [newest[RECORD_ID_BYTES:]]) if newest >= horizon else []
    if not heads or heads[0].story_id.hex() != story_id:
        return None
    record_ids = store.copies(heads[0].story, max(after, horizon, heads[0].record_id), limit + 1)
    more_after = record_ids[limit - 1] if len(record_ids) > limit else None
    return StoryPage(heads[0], read_records(store, record_ids[:limit]), more_after)


def read_records(store: Store, record_ids: list[RecordId]) -> list[Record]:
    found = dict(sound_records(store, store.records(record_ids).items()))
    return [found[record_id] for record_id in record_ids if record_id in found]


def statistics(store: Store) -> dict[str, object]:
    """Exact, and so a pass over every record."""
    horizon, stories = horizon_at(store.now(), store.header), set()
    articles = duplicates = damaged = 0
    for stored in store.all_records():
        record = dict(sound_records(store, [stored])).get(record_id := stored[0])
        if record is None:
            damaged += 1
        elif record_id == record.record_id and record.last_seen >= horizon:
            articles += 1
            duplicates += record.link is not None
            stories.add(record.story)
    header = store.header
    return {
        "articles": articles,
        "stories": len(stories),
        "duplicates": duplicates,
        "damaged": damaged,
        "size_bytes": store.size_bytes(),
        "format_version": header.format_version,
        "window_seconds": header.window_seconds,
        "capacity": header.capacity,
        **header.shaping,
    }


def arrival_of(record: Record) -> datetime:
    return moment_of(int.from_bytes(record.record_id))
