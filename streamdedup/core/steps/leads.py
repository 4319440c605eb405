"""Keeps a story's lead and its count of articles up to date as each article joins.

Corrections work both out from all members. This needs only the article's earlier version, which the
look-up has found anyway, so a copy costs the same however large its story is.
"""

from streamdedup.core.index.leads import (
    current_of,
    identity_of,
    is_better,
    is_teaser_of,
    lead_of,
    set_lead,
)
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.outcome import kinds_of
from streamdedup.core.steps.arrival import Arrival


def challenge_lead(arrival: Arrival) -> None:
    """Count a new copy in its story, let it lead if it is better, and note how it compares."""
    record, records, header = arrival.record, arrival.update.records, arrival.update.header
    story = records.story_of(record)
    if previous := arrival.current_version(story):
        _relate_versions(records, previous, record)
    else:
        story.articles += 1
    if record.is_withdrawn or record.outdated_by:
        return
    lead = lead_of(records, story)
    if previous and lead is previous:
        set_lead(story, record)
        record.receipt.is_step_up = is_teaser_of(previous.fingerprint, record.fingerprint)
    elif lead is None or is_better(header, record, lead):
        set_lead(story, record)
        record.receipt.is_step_up = True
    elif record.link and record.link.relation in ("extended", "revision"):
        note_better_copies(arrival)


def note_better_copies(arrival: Arrival) -> None:
    """Note which kinds of `--forward` ask for a clearly better copy of the article's story."""
    record, records = arrival.record, arrival.update.records
    lead = lead_of(records, records.story_of(record))
    record.receipt.is_step_up &= lead is record
    better = [
        old
        for old in filter(None, (lead, records.original_of(record)))
        if identity_of(old) != identity_of(record) and old.is_member and not old.is_withdrawn
        if is_better(arrival.update.header, old, record)
    ]
    record.receipt.better_kinds = tuple(sorted({kind for old in better for kind in kinds_of(old)}))


def _relate_versions(records: Records, previous: StoredArticle, new: StoredArticle) -> None:
    """Decide which of two versions is the current one from now on, and note that on both."""
    current = current_of([previous, new])
    fullness = max(previous.fullness, new.fullness)
    new.receipt.is_later_version = True
    if current is previous:
        new.outdated_by = previous.record_id
    # A first article outlives its correction, and must not pass for the current version then.
    elif records.first_beside(previous) is previous:
        previous.is_replaced = True
        records.save(previous)
    if fullness > current.fullness:
        current.earlier_words = fullness
        records.save(current)
