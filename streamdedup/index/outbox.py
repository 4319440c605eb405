"""Notices wait in the store until a worker has published them, whichever process made them.

Each is a record of its own, listed as a copy of a story that no article has.
"""

from streamdedup.events import Change, Notice, Original
from streamdedup.fingerprint.hashing import hash_of
from streamdedup.store.base import RECORD_ID_BYTES, Changes, RecordId, Store

OUTBOX = bytes(RECORD_ID_BYTES)
_AT_A_TIME = 200
# So that a notice fits in a Kafka record.
_MOST_COPIES_LISTED = 2000


def new_notice(
    change: Change,
    story_id: bytes,
    occasion: bytes,
    article: Original | None = None,
    new_story_id: bytes | None = None,
    copies: list[Original] | None = None,
) -> Notice:
    """`occasion` tells this change from another of the same kind to the same story."""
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


def post(changes: Changes, notice: Notice) -> None:
    changes.records[record_id := changes.new_record_id()] = notice.to_json()
    changes.joined.append((OUTBOX, record_id))


def waiting(store: Store) -> dict[RecordId, bytes]:
    """The oldest, as JSON. One that has expired is empty."""
    record_ids = store.copies(OUTBOX, b"", _AT_A_TIME)
    return dict.fromkeys(record_ids, b"") | store.records(record_ids) if record_ids else {}


def remove(store: Store, record_ids: list[RecordId]) -> None:
    gone, left = dict.fromkeys(record_ids, b""), [(OUTBOX, each) for each in record_ids]
    store.update(lambda times: (Changes(times.next_tick, records=gone, left=left), None))
