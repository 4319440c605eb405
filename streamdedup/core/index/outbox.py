"""Notices wait in the store until a worker has published them, whichever process made them."""

from streamdedup.core.index.listed_records import ListedRecords
from streamdedup.model.events import Change, Notice, Original
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.store.names import NOTICES, OUTBOX

WAITING_NOTICES = ListedRecords[Notice](NOTICES, OUTBOX)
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
