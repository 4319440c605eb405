"""Keeps a story's lead and its count of articles up to date as each article joins.

Corrections work both out from all members. This needs only the article's earlier version, which the
look-up has found anyway, so a copy costs the same however large its story is.
"""

from streamdedup.engine.features.base import Arrival, Feature
from streamdedup.engine.outcome import Outcome
from streamdedup.index.leads import is_better, lead_of, set_lead
from streamdedup.index.versions import current_of


class Leads(Feature):
    """Lets a new article challenge the lead, and notes if showing it would be a step back."""

    def settle(self, arrival: Arrival) -> None:
        record, records, header = arrival.record, arrival.update.records, arrival.update.header
        if not (record.is_member and record.link):
            return
        story = records.story_of(record)
        if previous := arrival.current_version(story):
            record.is_later_version = True
            if current_of([previous, record]) is previous:
                record.outdated_by, record.is_step_back = previous.record_id, True
                return
            if previous.fullness > record.fingerprint.words:
                record.earlier_words = previous.fullness
        else:
            story.articles += 1
        if record.is_withdrawn:
            return
        lead = lead_of(records, story)
        if lead is None or lead is previous or is_better(header, record, lead):
            set_lead(story, record)
        elif record.link.relation in ("extended", "revision"):
            record.is_step_back = is_better(header, lead, record)

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        record = arrival.record
        if not (record.is_later_version or record.is_step_back):
            return outcome
        return outcome._replace(
            is_later_version=record.is_later_version, is_step_back=record.is_step_back
        )
