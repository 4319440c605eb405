"""Reads a story by its id, all articles in order, or the totals of a store. Nothing here writes."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.encoding import every_record
from streamdedup.core.index.members import Members
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.stories import Story
from streamdedup.model.batches import batches_of
from streamdedup.similarity.fingerprint.keys import keys_of_story_id
from streamdedup.store.base import NAMES_PER_STEP, Store
from streamdedup.store.names import ARTICLES, RecordId, horizon_at, kind_of

is_event_id = re.compile("[0-9a-f]{24}").fullmatch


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
    wanted = [bytes.fromhex(story_id)] if is_event_id(story_id) else []
    return next(iter(find_stories(records, wanted).values()), None)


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


def articles_by_arrival(store: Store) -> Iterator[tuple[Records, list[StoredArticle]]]:
    """Give all articles, expired ones too, in short lists. Their stories are in the records."""
    names = (name for some in store.all_names() for name in some)
    record_ids = sorted(name for name in names if kind_of(name) == ARTICLES)
    for some in batches_of(record_ids, NAMES_PER_STEP):
        records = Records(store)
        # Format 2 stored renewals among the articles, and those lead back to an earlier article.
        found = {each.record_id: each for each in records.load(some) if each.record_id >= some[0]}
        yield records, list(found.values())


def statistics(store: Store) -> dict[str, object]:
    """Give what `stats` shows. The counts are exact, which takes a pass over every record."""
    horizon, damaged = horizon_at(store.now(), store.header), 0
    articles: set[RecordId] = set()
    duplicates: set[RecordId] = set()
    stories: set[RecordId] = set()
    merged: dict[RecordId, RecordId] = {}
    for _, record in every_record(store):
        if record is None:
            damaged += 1
        elif isinstance(record, Story) and record.merged_into:
            merged[record.key] = record.merged_into
        elif isinstance(record, StoredArticle) and record.is_member and record.last_seen >= horizon:
            articles.add(record.record_id)
            stories.add(record.story)
            if record.link:
                duplicates.add(record.record_id)
    header = store.header
    return {
        "articles": len(articles),
        "stories": len({merged.get(story, story) for story in stories}),
        "duplicates": len(duplicates),
        "damaged": damaged,
        "size_bytes": store.size_bytes(),
        "format_version": header.format_version,
        "window_seconds": None if header.is_forever else header.window_seconds,
        "capacity": header.capacity,
        **header.settings,
        **({"sentence_model": header.sentence_model.name} if header.sentence_model else {}),
    }
