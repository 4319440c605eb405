"""Keeps a withheld or embargoed version from leading its story, and ends embargoes when due."""

from streamdedup.core.index.filing import EMBARGOES_KEY, embargo_keys, post_extra_keys
from streamdedup.core.index.postings import postings_in
from streamdedup.core.index.schema import FOR_GOOD, StoredArticle
from streamdedup.core.index.story_changes import choose_lead, release
from streamdedup.core.index.update import Update
from streamdedup.core.steps.arrival import Arrival
from streamdedup.similarity.text.dates import moment_of
from streamdedup.store.clock import tick_at
from streamdedup.store.names import RecordId, record_id_at


def hold_back(update: Update, record: StoredArticle, previous: StoredArticle | None) -> None:
    """Note until when a version must not lead. `previous` is the one that counted before it."""
    own = record.fingerprint
    if own.hold:
        end = moment_of(own.hold)
        _hold_until(update, record, tick_at(end.timestamp()) if end else None)
    # A correction need not repeat an embargo. The same text without it can only mean its end.
    elif previous and embargo_keys(previous) and not own.content_id:
        _hold_until(update, record, int.from_bytes(previous.held_until))


def add_to_older_record(arrival: Arrival, record: StoredArticle, hold: str) -> None:
    """Put a hold on a version that was stored in a format which had no place for it."""
    update = arrival.update
    record.fingerprint.hold = hold
    hold_back(update, record, None)
    update.records.save(record)
    if record.held_until:
        post_extra_keys(update, record, embargo_keys(record))
        choose_lead(update.records, update.records.story_of(record))


def end_embargoes(update: Update) -> None:
    """Let the versions whose embargoes have ended lead their stories."""
    postings, records = update.postings, update.records
    postings.read([EMBARGOES_KEY])
    waiting = list(postings_in(postings.lists.get(EMBARGOES_KEY, b"")))
    now = record_id_at(records.times.now)
    if due := [seen for seen, end in waiting if end <= now]:
        postings.overwrite([EMBARGOES_KEY], b"".join(s + end for s, end in waiting if end > now))
        for record in records.load(due):
            release(records, record)


def _hold_until(update: Update, record: StoredArticle, tick: int | None) -> None:
    if tick is None or tick >= int.from_bytes(FOR_GOOD):
        record.held_until = FOR_GOOD
    elif tick > update.records.times.now:
        # The end is the mark of the article's posting, which must not replace another's.
        taken: set[RecordId] = set(update.postings.marks_under([EMBARGOES_KEY]))
        while record_id_at(tick) in taken:
            tick += 1
        record.held_until = record_id_at(tick)
