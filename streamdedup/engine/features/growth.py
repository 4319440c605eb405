"""Lets an article's full text put right what was decided from its teaser.

A teaser has too little text to show which story it belongs to. So it often starts a story of its
own, and now and then it joins the wrong one. When the full text comes, the stories are made what
they would have been without the teaser: two of them merge, or the article leaves its story.
"""

from streamdedup.engine.features.base import Arrival, Feature
from streamdedup.engine.outcome import Outcome
from streamdedup.fingerprint.fingerprint import Fingerprint, StoryText
from streamdedup.fingerprint.simhash import hamming
from streamdedup.index.articles import Link, StoredArticle
from streamdedup.index.leads import lead_of
from streamdedup.index.members import Members
from streamdedup.index.outbox import new_notice
from streamdedup.index.records import Records
from streamdedup.index.stories import Story
from streamdedup.index.story_changes import merge_stories, set_text, take_out
from streamdedup.index.versions import SUMMARY_WORDS, current_versions, identity_of, is_teaser_of
from streamdedup.match.look_alikes import SERIES_HOURS
from streamdedup.text.addresses import address_of
from streamdedup.text.dates import hours_between

# Each merged story stays a part of the whole, and makes every later copy a little dearer.
_MOST_PARTS = 1000
# To take an article out, all of the story's members are read.
_LARGEST_STORY_TO_LEAVE = 250
# Besides its lead, so many of a story's oldest members are compared with the full text.
_MEMBERS_ASKED = 12


class Growth(Feature):
    """Keeps a teaser and its full text together, in the story that the full text belongs to."""

    def to_follow(self, arrival: Arrival) -> StoredArticle | None:
        record, new = arrival.record, arrival.record.fingerprint
        if record.is_withdrawn or record.is_split_off or arrival.matcher.is_exempt(new):
            return None
        if (old := arrival.current_version()) is None:
            return None
        is_fuller = is_teaser_of(old.fingerprint, new)
        if not (is_fuller or is_teaser_of(new, old.fingerprint)):
            return None
        if not (_has_the_same_labels(new, old.fingerprint) or arrival.is_duplicate_of(old)):
            return None
        if is_fuller and _is_in_the_wrong_story(arrival, old):
            _leave(arrival, old)
            return None
        return old

    def settle(self, arrival: Arrival) -> None:
        record = arrival.record
        if record.left_story:
            _avoid_a_second_beginning(arrival)
        elif record.link and not record.is_withdrawn and (teaser := _teaser_before(arrival)):
            _widen_the_story_text(arrival.update.records, record)
            _merge_if_shown(arrival, teaser)

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        record = arrival.record
        occasion, story_id = record.record_id, record.story_id
        if record.merged_story:
            notice = new_notice("merged", record.merged_story, occasion, None, story_id)
        elif record.left_story:
            notice = new_notice("split", record.left_story, occasion, record.name, story_id)
        else:
            return outcome
        return outcome._replace(notice=notice)


def _has_the_same_labels(new: Fingerprint, old: Fingerprint) -> bool:
    """Tell whether two versions are the same article by their labels, whatever their texts.

    An id that is only an address proves less: the page may be a live blog, or have daily editions.
    """
    is_same_headline = b"" != new.headline_hash == old.headline_hash
    if new.has_id_beyond_address:
        return is_same_headline or address_of(new.url).is_of(old.url)
    return is_same_headline and abs(hours_between(old.published, new.published) or 0) < SERIES_HOURS


def _teaser_before(arrival: Arrival) -> StoredArticle | None:
    """Give the earlier form of the new article in its story, if that was only a teaser of it.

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
    return earlier if earlier and is_teaser_of(earlier.fingerprint, new) else None


def _others_in_the_story(arrival: Arrival, teaser: StoredArticle) -> list[StoredArticle]:
    """Give the current versions of some other articles in the teaser's story, the lead first."""
    records = arrival.update.records
    story, own = records.story_of(teaser), (identity_of(arrival.record), identity_of(teaser))
    oldest = Members(records, story).after(b"", _MEMBERS_ASKED)
    others = current_versions([*filter(None, [lead_of(records, story)]), *oldest])
    return [old for old in others if identity_of(old) not in own and not old.fingerprint.too_short]


def _is_full_text(old: StoredArticle, new: Fingerprint) -> bool:
    """Tell whether another article is surely more than a teaser, beside this full text."""
    return old.fingerprint.words > SUMMARY_WORDS or not is_teaser_of(old.fingerprint, new)


def _is_in_the_wrong_story(arrival: Arrival, teaser: StoredArticle) -> bool:
    """Tell whether the teaser's story has other full texts, of which the new one matches none."""
    story, new = arrival.update.records.story_of(teaser), arrival.record.fingerprint
    if story.was_merged_by_an_editor or story.size > _LARGEST_STORY_TO_LEAVE or new.too_short:
        return False
    full_texts = [old for old in _others_in_the_story(arrival, teaser) if _is_full_text(old, new)]
    return bool(full_texts) and not any(map(arrival.is_duplicate_of, full_texts))


def _leave(arrival: Arrival, teaser: StoredArticle) -> None:
    """Take the article's earlier versions out of their story, and keep the new one from it.

    They stay stored, as no story's members, so that a redelivery gets the event that it had.
    """
    records = arrival.update.records
    story = records.story_of(teaser)
    members = [teaser, *Members(records, story).all()]
    versions = [old for old in members if identity_of(old) == identity_of(teaser) and old.is_member]
    take_out(records, story, {version.record_id for version in versions})
    for version in versions:
        version.is_member = False
        records.save(version)
    if lead := lead_of(records, story):
        _widen_the_story_text(records, lead)
    arrival.record.left_story = story.id
    arrival.passed_over.update((story.key, *story.merged))


def _avoid_a_second_beginning(arrival: Arrival) -> None:
    """Make an article that left a revision, if it starts a story but had `new-story` before."""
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


def _merge_if_shown(arrival: Arrival, teaser: StoredArticle) -> None:
    """Merge the teaser's story with the story that the full text would have joined by itself."""
    record, records = arrival.record, arrival.update.records
    own = records.story_of(record)
    found = arrival.matcher.closest(arrival.article, arrival.hits, records, {own.key, *own.merged})
    if found is None or found.match.story_text is None:
        return
    older, newer = sorted((own, records.story_of(found.article)), key=lambda story: story.key)
    if not (_may_merge(arrival, older, newer) and _members_agree(arrival, teaser, found.article)):
        return
    merge_stories(records, older, newer)
    # It is filed with the text that it matched. Were each full text filed with its own teaser, that
    # text would seem to recur in many stories, and be taken for boilerplate.
    part = records.story_joined_by(found.article)
    set_text(records, part, found.match.story_text)
    record.story, record.story_id, record.merged_story = part.key, older.id, newer.id
    record.number, record.earliest = older.size, older.earliest


def _members_agree(arrival: Arrival, teaser: StoredArticle, matched: StoredArticle) -> bool:
    """Tell whether the other articles in the teaser's story belong with the other story too.

    A full text must be a duplicate of the article that was `matched` there, or the new article
    would be a bridge between two reports. A teaser need only match the new article.
    """
    return all(
        arrival.matcher.are_duplicates(old.fingerprint, matched.fingerprint)
        if _is_full_text(old, arrival.record.fingerprint)
        else arrival.is_duplicate_of(old)
        for old in _others_in_the_story(arrival, teaser)
    )


def _may_merge(arrival: Arrival, older: Story, newer: Story) -> bool:
    """Tell whether nothing but the texts has a say. An editor's split and an exempt source do."""
    records = arrival.update.records
    if len(older.merged) + len(newer.merged) + 2 > _MOST_PARTS:
        return False
    if any(arrival.matcher.is_exempt(first.fingerprint) for first in records.first_articles(newer)):
        return False
    return _ancestry(records, older).isdisjoint(_ancestry(records, newer))


def _ancestry(records: Records, story: Story) -> set[bytes]:
    """Give the keys of the story's parts, and of the stories that those were split off from."""
    left = (key for first in records.first_articles(story) for key in first.former_stories)
    return {story.key, *story.merged, *left}
