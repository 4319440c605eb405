"""Reads stories by their ids, and their states as users get them. Nothing here writes.

A state depends only on what was stored at the story's last change, and not on the time at which it
is read. Otherwise expiry would change it with nobody there to publish the change. The exception is
`also`, from which a copy drops out when its record expires.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from streamdedup.core.index import kept_records
from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.members import Members
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import ChangedStory, StoredArticle, Story
from streamdedup.model.events import Lead, OtherCopy, StoryState
from streamdedup.similarity.fingerprint.keys import keys_of_story_id
from streamdedup.store.base import Store
from streamdedup.store.clock import Times
from streamdedup.store.names import RecordId, time_of

is_event_id = re.compile("[0-9a-f]{24}").fullmatch

_MOST_OTHERS, _COPIES_LOOKED_AT = 20, 40

Led = tuple[Story, StoredArticle]  # This is a story with its lead.


class Shown(NamedTuple):
    lead: Lead
    also: list[OtherCopy]
    record: dict[str, Any] | None


class StoryPage(NamedTuple):
    """A story with some of its copies. Only the first page has the counts."""

    story: Story
    original: StoredArticle
    copies: list[StoredArticle]
    more_after: RecordId | None  # The next page starts after this, if there is a next page.
    copy_count: int | None = None
    source_count: int | None = None


def story_with_id(records: Records, story_id: bytes, keys: list[RecordId]) -> Story | None:
    """Give the story that answers to this id, among those in hand under these story keys."""
    for story in map(records.after_merges, records.stories(keys)):
        if any(part.id == story_id for part in records.parts_of(story)):
            return story
    return None


def find_story(records: Records, story_id: str) -> Story | None:
    """Give the story with this id in hex, or the story that it was merged into.

    It is None for an id that is unknown, or whose story has expired.
    """
    return next(iter(stories_with_ids(records, [story_id])), None)


def find_stories(
    records: Records, story_ids: Collection[bytes], likely_keys: Iterable[RecordId] = ()
) -> dict[bytes, Story]:
    """Give what `find_story` gives for each id that has a story, in a few round trips for all.

    The stories under `likely_keys` are considered too, even if the index no longer leads to them.
    """
    keys = [key for story_id in story_ids for key in keys_of_story_id(story_id)]
    (postings := Postings(records)).read(keys)
    records.load([], story_keys := {*postings.marks_under(keys), *likely_keys})
    # If an expired story's article is sent again, two stories have the same id. The newer wins.
    by_id = {story.id: story for story in records.stories(sorted(story_keys))}
    return {each: records.after_merges(by_id[each]) for each in story_ids if each in by_id}


def read_story(store: Store, story_id: str, after: RecordId, limit: int) -> StoryPage | None:
    """Give a story with up to `limit` of the copies that arrived `after` a record id, or None."""
    records = Records(store)
    if (story := find_story(records, story_id)) is None:
        return None
    members = Members(records, story)
    # If the first article's record is damaged, the next stands in for it.
    firsts = records.first_articles(story) or members.after(b"", 1)
    copies = [article for article in members.after(after, limit + 2) if article not in firsts[:1]]
    more_after = copies[limit - 1].record_id if len(copies) > limit else None
    counts = () if after else (max(0, members.count() - 1), members.count_sources())
    return StoryPage(story, firsts[0], copies[:limit], more_after, *counts) if firsts else None


def stories_with_ids(records: Records, story_ids: Iterable[str]) -> list[Story]:
    """Give the stories that answer to these ids in hex, in order and each of them once."""
    found = find_stories(records, [bytes.fromhex(each) for each in story_ids if is_event_id(each)])
    return list({story.key: story for story in found.values()}.values())


def read_states(store: Store, story_ids: Iterable[str]) -> list[StoryState]:
    """Give the states of the stories that `stories_with_ids` gives."""
    return states_of(records := Records(store), stories_with_ids(records, story_ids))


def stories_alive_at(store: Store, story_ids: list[str], tick: int) -> set[str]:
    """Give the ids of those stories that are still there at a later tick."""
    later = Records(store, Times(tick, tick, tick))
    return {each.hex() for each in find_stories(later, list(map(bytes.fromhex, story_ids)))}


def states_of(records: Records, stories: Iterable[Story]) -> list[StoryState]:
    """Give the states of stories that are not merged into others. Withdrawn ones have none."""
    led = [(story, lead) for story in stories if (lead := lead_of(records, story))]
    shown = shown_of(records, [[each] for each in led])
    return [_state(records, story, each) for (story, _), each in zip(led, shown, strict=True)]


def shown_of(records: Records, groups: list[list[Led]]) -> Iterator[Shown]:
    """Give what a state shows of each group of stories. The first story of each has the lead."""
    firsts = (story.newest_copies[:_COPIES_LOOKED_AT] for led in groups for story, _ in led[:1])
    records.load(member.record_id for member in chain(*firsts))
    chosen = [_lead_and_others(records, led) for led in groups]
    kept = kept_records.read(records, [each.record_id for each in chain(*chosen)])
    for lead, *others in chosen:
        record = next(kept)
        also = [
            OtherCopy(each.source or "", each.id, each.url, each.title)
            for each in map(_as_lead, others, kept)
        ]
        yield Shown(_as_lead(lead, record), also, record.record if record else None)


def latest_news(records: Records, changed: list[ChangedStory]) -> dict[str, StoryState | None]:
    """Give what the story topic must say of these stories, by their ids.

    It is None for a story that was merged away, withdrawn or emptied. A story that has merely
    expired is left out.
    """
    found = find_stories(records, {each.id for each in changed}, {each.key for each in changed})
    ended = [each.id.hex() for each in changed if each.was_emptied or each.id in found]
    standing = (story for story_id, story in found.items() if story.id == story_id)
    return dict.fromkeys(ended) | {state.story_id: state for state in states_of(records, standing)}


def _lead_and_others(records: Records, led: list[Led]) -> list[StoredArticle]:
    """Give the first lead, and an article of each other outlet. Leads come before copies."""
    outlet_of = records.store.header.aliases.outlet_of
    lead, leads = led[0][1], {article.record_id: article for _, article in led}
    samples = (Members(records, s).samples(_COPIES_LOOKED_AT) for s, _ in led if s.size > 1)
    chosen = {outlet_of(lead.fingerprint.source): lead}
    for each in chain(leads.values(), chain.from_iterable(samples)):
        is_usable = each.is_member and each.is_current and not each.is_withdrawn
        is_shown = each.record_id in leads or (is_usable and not each.held_until)
        if is_shown and (outlet := outlet_of(each.fingerprint.source)):
            chosen.setdefault(outlet, each)
        if len(chosen) > _MOST_OTHERS:
            break
    return list(chosen.values())


def _as_lead(article: StoredArticle, kept: KeptRecord | None) -> Lead:
    own = article.fingerprint
    return Lead(
        id=own.id,
        source=own.source,
        url=own.url,
        title=kept.title if kept else None,
        published=own.published,
        words=own.words,
    ).stored_under(article.record_id)


def as_time(record_id: RecordId) -> str:
    return time_of(record_id).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _state(records: Records, story: Story, shown: Shown) -> StoryState:
    return StoryState(
        story_id=story.id.hex(),
        version=story.version,
        articles=story.articles,
        sources=Members(records, story).count_sources_ever(),
        first_seen=as_time(story.began),
        updated=as_time(story.last_changed),
        lead=shown.lead,
        also=shown.also,
        record=shown.record,
    )
