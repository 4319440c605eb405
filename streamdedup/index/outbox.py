"""Notices wait in the store until a worker has published them, whichever process made them.

Each notice is a record of its own, and a single further record lists those that are waiting.
"""

from collections.abc import Collection

from streamdedup.events import Change, Notice, Original
from streamdedup.fingerprint.hashing import hash_of
from streamdedup.index.records import Records
from streamdedup.store.names import NOTICES, OUTBOX, RECORD_ID_BYTES, RecordId

_LIST = OUTBOX + bytes(RECORD_ID_BYTES)
# A notice with more copies than this might not fit in a Kafka record.
_MOST_COPIES_LISTED = 2000


def new_notice(
    change: Change,
    story_id: bytes,
    occasion: bytes,
    article: Original | None = None,
    new_story_id: bytes | None = None,
    copies: list[Original] | None = None,
) -> Notice:
    """Make a notice. `occasion` tells it from another of the same kind about the same story."""
    return Notice(
        type="story-changed",
        change=change,
        notice_id=hash_of(change.encode(), story_id, occasion).hex(),
        story_id=story_id.hex(),
        new_story_id=new_story_id.hex() if new_story_id else None,
        article=article,
        copies=copies and copies[:_MOST_COPIES_LISTED],
        more_copies=len((copies or [])[_MOST_COPIES_LISTED:]) or None,
    )


def post(records: Records, notices: dict[RecordId, Notice]) -> None:
    """Add notices to the outbox, or replace those that it has under these record ids."""
    for record_id, notice in notices.items():
        records.put(NOTICES + record_id, notice)
    if notices:
        _list(records, {*_listed(records), *notices})


def waiting(records: Records, most: int | None = None) -> dict[RecordId, Notice | None]:
    """Give the waiting notices, oldest first. One that has expired or is damaged is None."""
    record_ids = _listed(records)[:most]
    notices = records.get_all([NOTICES + record_id for record_id in record_ids])
    return dict(zip(record_ids, notices, strict=True))


def remove(records: Records, record_ids: list[RecordId]) -> None:
    """Delete notices that have been published."""
    _list(records, set(_listed(records)), without=record_ids)


def _listed(records: Records) -> list[RecordId]:
    return records.get(_LIST) or []


def _list(records: Records, record_ids: set[RecordId], without: Collection[RecordId] = ()) -> None:
    """Save the list, and delete the notices that are left off it.

    Expired ones are always left off, or the list would grow for ever where nobody publishes.
    """
    gone = {*without, *(each for each in record_ids if each < records.trusted_horizon)}
    for record_id in gone:
        records.put(NOTICES + record_id, None)
    records.put(_LIST, sorted(record_ids - gone) or None)
