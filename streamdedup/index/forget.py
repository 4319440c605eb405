"""Taking an article out of a store, and leaving its story whole."""

import re

from streamdedup.errors import SettingsError
from streamdedup.fingerprint.anchors import anchors_of
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.index.keys import Keys, keys_of, story_key
from streamdedup.index.postings import Index
from streamdedup.index.records import Record, decode_record, encode_record, sound_records
from streamdedup.index.stories import read_records
from streamdedup.store.base import ALL_COPIES, Changes, RecordId, Store, horizon_at
from streamdedup.store.clock import Times

# The forgotten article may have replaced other copies' postings, so this many are filed again.
_COPIES_REFILED = 200
# Release 0.1.0 did not record that an id was only a position.
_IS_POSITION = re.compile(r"(?:stdin|request|article)[:#][\d#]+").fullmatch


def forget_article(store: Store, name: str, source: str | None) -> int:
    """Remove every version of an article, and count them.

    `name` is an id or an event id. An empty `source` means none.
    """
    doomed = {
        record.record_id: record
        for _, record in sound_records(store, store.all_records())
        if name in (record.article.id, record.article.event_id.hex())
        and source in (None, record.article.source or "")
    }
    articles = [record.article for record in doomed.values()]
    if len(sources := {article.source or "" for article in articles}) > 1:
        raise SettingsError(
            f"several sources use that id; pick one with --source: {sorted(sources)}"
        )
    if len(articles) > 1 and (_IS_POSITION(name) or not all(a.has_own_id for a in articles)):
        event_ids = ", ".join(sorted(article.event_id.hex() for article in articles)[:20])
        raise SettingsError(
            f"{name} is a position, which {len(articles)} articles have had;"
            f" give one's event id: {event_ids}"
        )
    if doomed:
        store.update(lambda times: (_without(store, doomed, times), None))
    return len(doomed)


def forget_damaged(store: Store) -> int:
    """Remove the records that cannot be read, and count them. Their postings expire in time."""
    damaged = {
        record_id: b"" for record_id, data in store.all_records() if decode_record(data) is None
    }
    if damaged:
        store.update(lambda times: (Changes(times.next_tick, records=damaged), None))
    return len(damaged)


def _without(store: Store, doomed: dict[RecordId, Record], times: Times) -> Changes:
    doomed = doomed | {record.record_id: record for record in read_records(store, list(doomed))}
    places = {
        record_id
        for record in doomed.values()
        for record_id in (record.record_id, record.last_seen)
    }
    changes = Changes(times.next_tick, records=dict.fromkeys(places, b""))
    changes.left = [
        (record.story, record_id) for record_id, record in doomed.items() if record.link
    ]
    horizon, refiled = horizon_at(times.now, store.header), []
    for story in {record.story for record in doomed.values()}:
        copies = [
            record_id
            for record_id in store.copies(story, horizon, ALL_COPIES)
            if record_id not in doomed
        ]
        wanted = [story, *copies[:1], *copies[1:][-_COPIES_REFILED:]]
        found = read_records(store, wanted)
        kept = [record for record in found if record.record_id not in doomed]
        changes.records[story] = b""
        if kept:
            kept[0].story_text = None  # it may hold the forgotten text's codes
            gone = sum(record.story == story for record in doomed.values())
            kept[0].story_size = found[0].story_size and found[0].story_size - gone
            changes.records[story] = encode_record(kept[0])
        refiled += [record for record in kept if record.last_seen >= horizon]
    filings = [(r, _keys(r)) for r in (*refiled, *doomed.values())]
    keys = {key for _, own in filings for key in own.every}
    index = Index(store, keys | {story_key(r.story_id) for r in doomed.values()}, times)
    index.remove(places)
    for filing in filings[: len(refiled)]:
        index.add(*filing)
    index.restore_order()
    changes.postings = index.lists_to_write()
    return changes


def _keys(record: Record) -> Keys:
    sketch = Sketch(record.article.body)
    return keys_of(record.article, anchors_of([sketch.codes], [sketch.script])[0])
