"""Moving a whole store to another, of any kind. The index is built anew from the records."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from streamdedup.engine.engine import BATCH_SIZE, batches_of
from streamdedup.errors import SettingsError
from streamdedup.index.outbox import OUTBOX
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import is_notice, sound_records
from streamdedup.index.refiling import refiled_postings
from streamdedup.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.base import Changes, RecordId, Store, horizon_at
from streamdedup.store.clock import Times

Stored = list[tuple[RecordId, bytes]]


def copy_store(source: Store, destination: Settings, advance: Callable[[int], object]) -> int:
    """Counts the articles. The copy refuses other users until it is whole, and may be run again."""
    source.update(lambda _: (None, None))  # applies what a dead writer may have left
    capacity = destination.capacity or source.header.capacity
    header = replace(source.header, capacity=capacity, earlier_capacities=())
    unfinished = replace(header, is_incomplete=True)
    with closing(open_store(destination, unfinished)) as target:
        if target.header != unfinished:
            raise SettingsError(
                f"the destination has an index in the namespace {destination.namespace} already:"
                " give a new file, or another namespace"
            )
        articles = 0
        for stored in batches_of(source.all_records(), BATCH_SIZE):
            articles += target.update(partial(_copied, stored, source, target))
            advance(len(stored))
        target.update(lambda times: (Changes(times.next_tick, header=header), None))
    return articles


def _copied(stored: Stored, source: Store, target: Store, times: Times) -> tuple[Changes, int]:
    changes = Changes(max(times.next_tick, int.from_bytes(stored[-1][0])))
    notices = {record_id: data for record_id, data in stored if is_notice(data)}
    found = dict(sound_records(source, stored))
    changes.records = {k: data for k, data in stored if k in found or k in notices}
    articles = [record for record_id, record in found.items() if record_id == record.record_id]
    changes.joined = [(r.story, r.record_id) for r in articles if r.link and not r.article.is_kill]
    changes.joined += [(OUTBOX, record_id) for record_id in notices]
    # Each is filed under the id at which it was last seen, to keep its order and expiry.
    records = RecordCache(source, horizon_at(times.now, target.header))
    latest = [record for record in records.load(found) if record.last_seen in found]
    changes.postings = refiled_postings(target, times, records, latest)
    return changes, len(articles)
