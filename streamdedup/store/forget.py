"""Taking an article out of a store, and leaving its story whole."""

from streamdedup.errors import SettingsError
from streamdedup.fingerprint.anchors import anchors_of
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.store.base import ALL_COPIES, Changes, Ref, Store, horizon_at
from streamdedup.store.browse import read_records
from streamdedup.store.index import Index
from streamdedup.store.keys import Keys, keys_of, story_key
from streamdedup.store.records import Record, decode_record, encode_record

# The forgotten article may have replaced other copies' postings, so this many are filed again.
_COPIES_REFILED = 200


def forget_article(store: Store, article_id: str, source: str | None, now: int) -> int:
    """Remove every version of an article, and count them. An empty `source` means none."""
    doomed = {
        record.ref: record
        for record in (decode_record(data) for _, data in store.all_records())
        if record.article.id == article_id and source in (None, record.article.source or "")
    }
    if len(sources := {record.article.source or "" for record in doomed.values()}) > 1:
        raise SettingsError(
            f"several sources use that id; pick one with --source: {sorted(sources)}"
        )
    if doomed:
        store.update(lambda last: (_without(store, doomed, max(now, last + 1)), None))
    return len(doomed)


def _without(store: Store, doomed: dict[Ref, Record], tick: int) -> Changes:
    changes = Changes(tick, records=dict.fromkeys(doomed, b""))
    changes.left = [(record.story, ref) for ref, record in doomed.items() if record.link]
    horizon, refiled = horizon_at(tick, store.header), []
    for story in {record.story for record in doomed.values()}:
        copies = [ref for ref in store.copies(story, horizon, ALL_COPIES) if ref not in doomed]
        wanted = [story, *copies[:1], *copies[1:][-_COPIES_REFILED:]]
        found = read_records(store, wanted)
        kept = [record for record in found if record.ref not in doomed]
        changes.records[story] = b""
        if kept:
            kept[0].outline = None  # it may hold the forgotten text's codes
            gone = sum(record.story == story for record in doomed.values())
            kept[0].story_size = found[0].story_size and found[0].story_size - gone
            changes.records[story] = encode_record(kept[0])
        refiled += [record for record in kept if record.ref >= horizon]
    filings = [(r, _keys(r)) for r in (*refiled, *doomed.values())]
    keys = {key for _, own in filings for key in own.every}
    index = Index(store, keys | {story_key(r.story_id) for r in doomed.values()}, horizon)
    index.remove(doomed)
    for filing in filings[: len(refiled)]:
        index.add(*filing)
    index.restore_order()
    changes.postings = index.changed
    return changes


def _keys(record: Record) -> Keys:
    sketch = Sketch(record.article.body)
    return keys_of(record.article, anchors_of([sketch.codes], [sketch.script])[0])
