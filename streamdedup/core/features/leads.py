"""Keeps a story's lead and its count of articles up to date as each article joins.

Corrections work both out from all members. This needs only the article's earlier version, which the
look-up has found anyway, so a copy costs the same however large its story is.
"""

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.leads import is_better, lead_of, set_lead
from streamdedup.core.index.records import Records
from streamdedup.core.index.versions import current_of, identity_of, is_teaser_of
from streamdedup.core.outcome import Outcome
from streamdedup.model.events import Kind


class Leads(Feature):
    """Lets a new article challenge the lead, and notes how it compares for `--forward`."""

    def settle(self, arrival: Arrival) -> None:
        record, records, header = arrival.record, arrival.update.records, arrival.update.header
        if not (record.is_member and record.link):
            return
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
            record.is_step_up = is_teaser_of(previous.fingerprint, record.fingerprint)
        elif lead is None or is_better(header, record, lead):
            set_lead(story, record)
            record.is_step_up = True
        elif record.link.relation in ("extended", "revision"):
            note_better_copies(arrival)

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        record = arrival.record
        if not record.link:
            return outcome
        return outcome._replace(
            is_later_version=record.is_later_version,
            kinds=() if record.outdated_by else _kinds_of(record),
            better_kinds=record.better_kinds,
        )


def note_better_copies(arrival: Arrival) -> None:
    """Note which kinds of `--forward` ask for a clearly better copy of the article's story."""
    record, records = arrival.record, arrival.update.records
    lead = lead_of(records, records.story_of(record))
    record.is_step_up &= lead is record
    better = [
        old
        for old in filter(None, (lead, records.original_of(record)))
        if identity_of(old) != identity_of(record) and old.is_member and not old.is_withdrawn
        if is_better(arrival.update.header, old, record)
    ]
    record.better_kinds = tuple(sorted({kind for old in better for kind in _kinds_of(old)}))


def _kinds_of(article: StoredArticle) -> tuple[Kind, ...]:
    """Give the kinds of `--forward` that ask for this article."""
    relation = article.link and article.link.relation
    applies: dict[Kind, bool] = {
        "new": article.link is None or article.story_id == article.fingerprint.event_id,
        "extended": relation == "extended" or article.is_step_up,
        "revision": relation == "revision",
    }
    return tuple(kind for kind in applies if applies[kind])


def _relate_versions(records: Records, previous: StoredArticle, new: StoredArticle) -> None:
    """Decide which of two versions is the current one from now on, and note that on both."""
    current = current_of([previous, new])
    fullness = max(previous.fullness, new.fullness)
    new.is_later_version = True
    if current is previous:
        new.outdated_by = previous.record_id
    # A first article outlives its correction, and must not pass for the current version then.
    elif records.first_beside(previous) is previous:
        previous.is_replaced = True
        records.save(previous)
    if fullness > current.fullness:
        current.earlier_words = fullness
        records.save(current)
