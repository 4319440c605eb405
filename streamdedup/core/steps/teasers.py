"""Lets an article's full text put right what was decided from its teaser.

A teaser has too little text to show which story it belongs to. So it often starts a story of its
own, and now and then it joins the wrong one. When the full text comes, the stories are made what
they would have been without the teaser: two of them merge, or the article leaves its story.
"""

from streamdedup.core.index.filing import renew_parts
from streamdedup.core.index.leads import (
    current_versions,
    identity_of,
    is_teaser_of,
    lead_of,
    note_better_copies,
)
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Link, StoredArticle, Story
from streamdedup.core.index.story_changes import dismiss, merge_stories, set_text
from streamdedup.core.matcher import Closest
from streamdedup.core.outcome import new_notice
from streamdedup.core.steps.arrival import Arrival
from streamdedup.model.events import Notice
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.similarity.fingerprint.simhash import hamming
from streamdedup.similarity.match.choice import is_much_shorter
from streamdedup.similarity.match.pair import SERIES_HOURS
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.dates import hours_between
from streamdedup.similarity.text.teasers import SUMMARY_WORDS
from streamdedup.store.names import RecordId

# Each merged story stays a part of the whole, so without a limit a story could grow for ever.
_MOST_PARTS = 20_000
# To take an article out, all of the story's members are read.
_LARGEST_STORY_TO_LEAVE = 250
# Besides its lead, so many of a story's oldest members are compared with the full text.
_MEMBERS_ASKED = 12
# A weaker match with another teaser merges nothing. That teaser's own full text can do so later.
_SCORE_TO_MERGE_WITH_A_TEASER = 0.8


def find_other_form(arrival: Arrival) -> StoredArticle | None:
    """Give the stored version of the new article, if the two are a teaser and its full text."""
    new, matcher = arrival.record.fingerprint, arrival.matcher
    if matcher.is_exempt(new) or (old := arrival.current_version()) is None:
        return None
    may_join = matcher.date_limit.lets_join(new, old, arrival.update.records)
    return old if may_join and _is_other_form_of(arrival, old) else None


def was_misplaced(arrival: Arrival, old: StoredArticle) -> bool:
    """Tell whether the new article is a full text which shows its teaser to be in a wrong story."""
    is_full_text = _is_fuller(arrival.record.fingerprint, old.fingerprint)
    return is_full_text and _FullText(arrival, old).is_in_the_wrong_story()


def leave_story(arrival: Arrival, teaser: StoredArticle) -> None:
    """Take the article's earlier versions out of their story, and keep the new one from it."""
    records = arrival.update.records
    story = records.story_of(teaser)
    dismiss(records, story, teaser)
    if lead := lead_of(records, story):
        _widen_the_story_text(records, lead)
    arrival.record.receipt.left_story = story.id
    arrival.passed_over.update(story.part_keys)


def avoid_a_second_beginning(arrival: Arrival) -> None:
    """Keep an article that has left its story from getting `new-story` for a second time.

    If it starts a story now, and an earlier version did so too, it becomes a revision of that.
    """
    record, new = arrival.record, arrival.record.fingerprint
    for old in arrival.named():
        if not (record.link or old.link) and new.is_version_of(old.fingerprint):
            distance = hamming(new.simhash, old.fingerprint.simhash)
            record.link = Link(new.id, "revision", 1.0, distance, old.record_id)
            record.receipt.is_later_version = True


def merge_by_full_text(arrival: Arrival) -> None:
    """If a new copy is a teaser's full text, merge its story with any other that it matches."""
    if teaser := _teaser_in_story(arrival):
        _widen_the_story_text(arrival.update.records, arrival.record)
        if found := _FullText(arrival, teaser).match_to_merge_with():
            _merge(arrival, found)


def regrouping_notices(record: StoredArticle) -> list[Notice]:
    receipt, occasion, story_id = record.receipt, record.record_id, record.story_id
    if receipt.merged_story:
        return [new_notice("merged", receipt.merged_story, occasion, None, story_id)]
    if receipt.left_story:
        return [new_notice("split", receipt.left_story, occasion, record.name, story_id)]
    return []


def _merge(arrival: Arrival, found: Closest) -> None:
    record, records = arrival.record, arrival.update.records
    own = records.story_of(record)
    older, newer = sorted((own, records.story_of(found.article)), key=lambda story: story.key)
    small, large = sorted((newer, older), key=lambda story: len(story.merged))
    may_become_far = records.near_parts_of(large) + records.parts_of(small)
    merge_stories(records, older, newer)
    renew_parts(arrival.update, may_become_far, record)
    # It is filed with the text that it matched. Were each full text filed with its own teaser, that
    # text would seem to recur in many stories, and be taken for boilerplate.
    part = records.story_joined_by(found.article)
    set_text(records, part, found.match.story_text or StoryText())
    record.story, record.story_id, record.receipt.merged_story = part.key, older.id, newer.id
    record.number, record.earliest = older.size, older.earliest
    if older is not own:  # It is now handed on under an id that other copies have had.
        note_better_copies(records, record)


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


def _is_fuller(new: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether a text has enough more than another to show something new about its story."""
    return is_much_shorter(old, new) or is_teaser_of(old, new)


def _is_other_form_of(arrival: Arrival, old: StoredArticle) -> bool:
    """Tell whether the new article and this version are the same, and either may be a teaser.

    Their labels can show that, whatever their texts. But an id that is only an address proves
    little, because the page may be a live blog, or have daily editions.
    """
    ours, theirs = arrival.record.fingerprint, old.fingerprint
    differ_in_length = _is_fuller(ours, theirs) or is_teaser_of(ours, theirs)
    is_same_headline = b"" != ours.headline_hash == theirs.headline_hash
    is_same_page = ours.has_id_beyond_address and address_of(ours.url).is_of(theirs.url)
    if not differ_in_length:
        return is_same_page and ours.words <= SUMMARY_WORDS
    hours = abs(hours_between(theirs.published, ours.published) or 0)
    is_same_item = is_same_headline and (ours.has_id_beyond_address or hours < SERIES_HOURS)
    return is_same_page or is_same_item or arrival.is_duplicate_of(old)


def _teaser_in_story(arrival: Arrival) -> StoredArticle | None:
    """Give the earlier form of the new article in its story, if the new one is fuller.

    A feed and a crawler may give the same article different ids, so the address counts too.
    """
    new, records = arrival.record.fingerprint, arrival.update.records
    story = records.story_of(arrival.record)
    at_the_address = (
        old
        for old in reversed(arrival.named())
        if old.is_member and records.story_of(old) is story
        if address_of(new.url).is_of(old.fingerprint.url)
    )
    earlier = arrival.current_version(story) or next(at_the_address, None)
    return earlier if earlier and _is_fuller(new, earlier.fingerprint) else None


class _FullText:
    """Weighs what a new article shows about the story that its teaser is in. It changes nothing."""

    def __init__(self, arrival: Arrival, teaser: StoredArticle) -> None:
        self._arrival, self._teaser = arrival, teaser
        self._records = records = arrival.update.records
        self._story = story = records.story_of(teaser)
        oldest = Members(records, story).after(b"", _MEMBERS_ASKED)
        own = identity_of(arrival.record), identity_of(teaser)
        self._others = [
            old
            for old in current_versions([*filter(None, [lead_of(records, story)]), *oldest])
            if identity_of(old) not in own and not old.fingerprint.too_short
        ]

    def is_in_the_wrong_story(self) -> bool:
        """Tell whether the story has other full texts, and the new one does not belong with them.

        It does not if it matches none of them, or better matches a story that they disagree with.
        """
        arrival, story = self._arrival, self._story
        if story.was_merged_by_an_editor or story.size > _LARGEST_STORY_TO_LEAVE:
            return False
        full_texts = list(filter(self._is_full_text, self._others))
        if not full_texts or arrival.record.fingerprint.too_short:
            return False
        scores = [match.verdict.score for match in map(arrival.match_with, full_texts) if match]
        if not scores:
            return True
        found = self._match_elsewhere()
        return bool(found and found.match.verdict.score > max(scores) and not self._agree(found))

    def match_to_merge_with(self) -> Closest | None:
        """Give the new article's match in another story, if the two stories are to be merged."""
        if (found := self._match_elsewhere()) is None:
            return None
        is_clear = found.match.verdict.score >= _SCORE_TO_MERGE_WITH_A_TEASER
        if not (is_clear or self._is_full_text(found.article)):
            return None
        is_allowed = self._may_merge_with(self._records.story_of(found.article))
        return found if is_allowed and self._agree(found) else None

    def _match_elsewhere(self) -> Closest | None:
        """Give the article whose story the new one would join, were its teaser's not there."""
        arrival, own = self._arrival, set(self._story.part_keys)
        found = arrival.matcher.closest(arrival.article, arrival.hits, self._records, own)
        return found if found and found.match.joins else None

    def _is_full_text(self, old: StoredArticle) -> bool:
        return old.receipt.is_later_version or _is_fuller(old.fingerprint, self._teaser.fingerprint)

    def _agree(self, found: Closest) -> bool:
        """Tell whether the other articles in the story belong with what was found too.

        A full text must be a duplicate of it, or the new article would be a bridge between two
        reports. A teaser is too short for that, and need only match the new article.
        """
        arrival, are_duplicates = self._arrival, self._arrival.matcher.are_duplicates
        return all(
            are_duplicates(old.fingerprint, found.article.fingerprint)
            if self._is_full_text(old)
            else arrival.is_duplicate_of(old)
            for old in self._others
        )

    def _may_merge_with(self, other: Story) -> bool:
        own, matcher = self._story, self._arrival.matcher
        if other is own:  # Its record was lost, and with that the list of its parts.
            return False
        if len(own.merged) + len(other.merged) + 2 > _MOST_PARTS:
            return False
        if not matcher.date_limit.lets_merge(own, other, self._records):
            return False
        newer = max(own, other, key=lambda story: story.key)
        if any(matcher.is_exempt(each.fingerprint) for each in self._records.first_articles(newer)):
            return False
        ours, theirs = map(self._former_stories, (own, other))
        has_left_the_other = any(key in theirs or key in other.part_keys for key in ours)
        return not (has_left_the_other or any(key in own.part_keys for key in theirs))

    def _former_stories(self, story: Story) -> set[RecordId]:
        """Give the keys of the stories that the story's parts were split off from."""
        firsts = self._records.first_articles(story)
        return set(story.apart_from).union(*(first.former_stories for first in firsts))
