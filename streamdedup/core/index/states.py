"""Reads the states of stories, as users get them. Nothing here writes.

A state depends only on what was stored at the story's last change, and never on the time at which
it is read. Otherwise expiry would change it with nobody there to publish the change.
"""

from collections.abc import Iterable, Iterator

from streamdedup.core.index import kept_records
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.browsing import find_stories, is_event_id
from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.stories import ChangedStory, Story
from streamdedup.model.events import Lead, StoryState
from streamdedup.store.base import Store
from streamdedup.store.clock import Times
from streamdedup.store.names import ARTICLES, RecordId, kind_of, time_of


def read_states(store: Store, story_ids: Iterable[str]) -> list[StoryState]:
    """Give the states of the stories that answer to these ids, in order and each of them once."""
    records = Records(store)
    found = find_stories(records, [bytes.fromhex(each) for each in story_ids if is_event_id(each)])
    return states_of(records, {story.key: story for story in found.values()}.values())


def states_that_expire_by(
    store: Store, story_ids: list[str], tick: int
) -> tuple[list[StoryState], set[str]]:
    """Give the states of the stories that are gone by a later tick, and the ids of the others."""
    later = Records(store, Times(tick, tick, tick))
    lasting = {each.hex() for each in find_stories(later, list(map(bytes.fromhex, story_ids)))}
    return read_states(store, [each for each in story_ids if each not in lasting]), lasting


def states_of(records: Records, stories: Iterable[Story]) -> list[StoryState]:
    """Give the states of stories that are not merged into others. Withdrawn ones have none."""
    # Opening the list of a story of an older format is what gives it a lead.
    listed = [(story, Members(records, story)) for story in stories]
    led = [(story, members, lead) for story, members in listed if (lead := lead_of(records, story))]
    kept = kept_records.read(records, [lead.record_id for _, _, lead in led])
    return [_state(*each, record) for each, record in zip(led, kept, strict=True)]


def latest_news(records: Records, changed: list[ChangedStory]) -> dict[str, StoryState | None]:
    """Give what the story topic must say of these stories, by their ids.

    It is None for a story that was merged away, withdrawn or emptied. A story that has merely
    expired is left out.
    """
    found = find_stories(records, {each.id for each in changed}, {each.key for each in changed})
    ended = [each.id.hex() for each in changed if each.was_emptied or each.id in found]
    standing = (story for story_id, story in found.items() if story.id == story_id)
    return dict.fromkeys(ended) | {state.story_id: state for state in states_of(records, standing)}


def every_story(store: Store) -> Iterator[list[ChangedStory]]:
    """Give the stories of all live articles, a few at a time. Some of the lists may be empty."""
    given: set[RecordId] = set()
    for names in store.all_names():
        records = Records(store)
        articles = records.load(name for name in names if kind_of(name) == ARTICLES)
        live = (each for each in articles if each.is_member and records.is_live(each))
        stories = [story for story in records.stories_of(live) if story.key not in given]
        given.update(story.key for story in stories)
        yield [ChangedStory(story.key, story.id) for story in stories]


def _state(
    story: Story, members: Members, lead: StoredArticle, kept: KeptRecord | None
) -> StoryState:
    own = lead.fingerprint
    # The first article of a story that was split off is older than the story.
    began = min(story.key, story.first or story.key)
    return StoryState(
        story_id=story.id.hex(),
        version=story.version,
        articles=story.articles,
        sources=members.count_sources_ever(),
        first_seen=_as_time(began),
        updated=_as_time(max(story.key, story.updated)),
        lead=Lead(
            id=own.id,
            source=own.source,
            url=own.url,
            title=kept.title if kept else None,
            published=own.published,
            words=own.words,
        ),
        record=kept.record if kept else None,
    )


def _as_time(record_id: RecordId) -> str:
    return time_of(record_id).isoformat(timespec="milliseconds").replace("+00:00", "Z")
