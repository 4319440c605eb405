"""Filing stored records anew, from nothing but the records themselves."""

from collections.abc import Collection

from streamdedup.index.keys import dispatch_keys, keys_of_records, pickup_key, story_key
from streamdedup.index.postings import Index
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record
from streamdedup.store.base import Store
from streamdedup.store.clock import Times


def refiled_postings(
    store: Store,
    times: Times,
    records: RecordCache,
    filed: list[Record],
    removed: Collection[Record] = (),
) -> dict[int, bytes]:
    """The lists to write, with `removed` taken out and then `filed` put in, oldest first."""
    filed = sorted(filter(records.is_live, filed), key=lambda record: record.last_seen)
    both = [*filed, *removed]
    keys = keys_of_records(both)
    passages = [dispatch_keys(store.header, record.article, record.rest) for record in both]
    wanted = {key for each in (*passages, *(own.every for own in keys)) for key in each}
    wanted |= {pickup_key(p.dispatch_id) for record in both for p in record.pickups or ()}
    wanted |= {story_key(record.story_id) for record in removed}
    index = Index(store, wanted, times)
    if removed:
        index.remove({each for r in removed for each in (r.record_id, r.last_seen)})
    for record, own, own_passages in zip(filed, keys, passages, strict=False):
        index.add(record, own, records.heads_of(record))
        index.add_passages(record, own_passages)
    index.restore_order()
    return index.lists_to_write()
