"""Lets an article's full text put right what was decided from its teaser.

A teaser has too little text to show which story it belongs to. So it often starts a story of its
own, and now and then it joins the wrong one. When the full text comes, the stories are made what
they would have been without the teaser: two of them merge, or the article leaves its story.
teasers.py weighs the evidence for that, and this module acts on it.
"""

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.features.leads import note_better_copies
from streamdedup.core.features.teasers import FullText, is_fuller, is_other_form_of, teaser_in_story
from streamdedup.core.index.articles import Link, StoredArticle
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.outbox import new_notice
from streamdedup.core.index.records import Records
from streamdedup.core.index.story_changes import dismiss, merge_stories, set_text
from streamdedup.core.matcher import Closest
from streamdedup.core.outcome import Outcome
from streamdedup.similarity.fingerprint.fingerprint import StoryText
from streamdedup.similarity.fingerprint.simhash import hamming


class Growth(Feature):
    """Keeps a teaser and its full text together, in the story that the full text belongs to."""

    def to_follow(self, arrival: Arrival) -> StoredArticle | None:
        record, new = arrival.record, arrival.record.fingerprint
        if record.is_withdrawn or record.is_split_off or arrival.matcher.is_exempt(new):
            return None
        old = arrival.current_version()
        if old is None or not arrival.matcher.date_limit.lets_join(
            new, old, arrival.update.records
        ):
            return None
        if not is_other_form_of(arrival, old):
            return None
        if is_fuller(new, old.fingerprint) and FullText(arrival, old).is_in_the_wrong_story():
            _leave(arrival, old)
            return None
        return old

    def settle(self, arrival: Arrival) -> None:
        record = arrival.record
        if record.left_story:
            _avoid_a_second_beginning(arrival)
        elif record.link and not record.is_withdrawn and (teaser := teaser_in_story(arrival)):
            _widen_the_story_text(arrival.update.records, record)
            if found := FullText(arrival, teaser).match_to_merge_with():
                _merge(arrival, found)

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        record = arrival.record
        occasion, story_id = record.record_id, record.story_id
        if record.merged_story:
            notice = new_notice("merged", record.merged_story, occasion, None, story_id)
        elif record.left_story:
            notice = new_notice("split", record.left_story, occasion, record.name, story_id)
        else:
            return outcome
        return outcome.with_notice(notice)


def _merge(arrival: Arrival, found: Closest) -> None:
    """Merge the new article's story with that of the article which it matched elsewhere."""
    record, records = arrival.record, arrival.update.records
    own = records.story_of(record)
    older, newer = sorted((own, records.story_of(found.article)), key=lambda story: story.key)
    merge_stories(records, older, newer)
    # It is filed with the text that it matched. Were each full text filed with its own teaser, that
    # text would seem to recur in many stories, and be taken for boilerplate.
    part = records.story_joined_by(found.article)
    set_text(records, part, found.match.story_text or StoryText())
    record.story, record.story_id, record.merged_story = part.key, older.id, newer.id
    record.number, record.earliest = older.size, older.earliest
    if older is not own:  # It is now handed on under an id that other copies have had.
        note_better_copies(arrival)


def _leave(arrival: Arrival, teaser: StoredArticle) -> None:
    """Take the article's earlier versions out of their story, and keep the new one from it."""
    records = arrival.update.records
    story = records.story_of(teaser)
    dismiss(records, story, teaser)
    if lead := lead_of(records, story):
        _widen_the_story_text(records, lead)
    arrival.record.left_story = story.id
    arrival.passed_over.update(story.part_keys)


def _avoid_a_second_beginning(arrival: Arrival) -> None:
    """Keep an article that has left its story from getting `new-story` for a second time.

    If it starts a story now, and an earlier version did so too, it becomes a revision of that.
    """
    record, new = arrival.record, arrival.record.fingerprint
    for old in arrival.named():
        if not (record.link or old.link) and new.is_version_of(old.fingerprint):
            distance = hamming(new.simhash, old.fingerprint.simhash)
            record.link = Link(new.id, "revision", 1.0, distance, old.record_id)
            record.is_later_version = True


def _widen_the_story_text(records: Records, full: StoredArticle) -> None:
    """Let later copies match any part of a full text, and not only the part that a teaser had."""
    part, own = records.story_joined_by(full), full.fingerprint
    text = part.text or StoryText()
    if text.reference and len(text.reference) >= len(own.body):
        set_text(records, part, StoryText(text.reference, None, text.recipe))
    elif len(own.body) > len(records.first_beside(full).fingerprint.body):
        set_text(records, part, StoryText(own.body, None, own.recipe))
    else:
        set_text(records, part, StoryText())
