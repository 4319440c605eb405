"""Goes through a whole store, a few records at a time, while writers go on."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from streamdedup.core.index.records import MOST_STEPS_TO_A_STORY, Records, read_decoded
from streamdedup.core.index.schema import ChangedStory, StoredArticle, Story
from streamdedup.model.batches import batches_of
from streamdedup.store.base import NAMES_PER_STEP, Store
from streamdedup.store.names import ARTICLES, Name, RecordId, horizon_at, kind_of, record_id_of


def walk(store: Store, *kinds: bytes, oldest_first: bool = False) -> Iterator[list[Name]]:
    """Give the names of the records of these kinds, or of all kinds, expired ones too.

    They come in short lists, some of which may be empty. For `oldest_first`, all are read at once.
    """
    lists = ([n for n in some if not kinds or kind_of(n) in kinds] for some in store.all_names())
    if oldest_first:
        return batches_of(sorted(chain.from_iterable(lists), key=record_id_of), NAMES_PER_STEP)
    return lists


def every_record(store: Store, *kinds: bytes) -> Iterator[tuple[Name, Any]]:
    for names in walk(store, *kinds):
        yield from read_decoded(store, names)


def every_article(
    store: Store, oldest_first: bool = False
) -> Iterator[tuple[Records, list[StoredArticle]]]:
    """Give the articles of a walk, each list with records that have their stories in hand."""
    for record_ids in walk(store, ARTICLES, oldest_first=oldest_first):
        records = Records(store)
        yield records, records.load(record_ids)


def every_story(store: Store) -> Iterator[list[ChangedStory]]:
    """Give the stories of all live articles, each of them once."""
    given: set[RecordId] = set()
    for records, articles in every_article(store):
        live = (each for each in articles if each.is_member and records.is_live(each))
        stories = [story for story in records.stories_of(live) if story.key not in given]
        given.update(story.key for story in stories)
        yield [ChangedStory(story.key, story.id) for story in stories]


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
    for _ in range(MOST_STEPS_TO_A_STORY):
        stories = {merged.get(story, story) for story in stories}
    header = store.header
    return {
        "articles": len(articles),
        "stories": len(stories),
        "duplicates": len(duplicates),
        "damaged": damaged,
        "size_bytes": store.size_bytes(),
        "format_version": header.format_version,
        "window_seconds": None if header.is_forever else header.window_seconds,
        "capacity": header.capacity,
        **header.settings,
        **({"sentence_model": header.sentence_model.name} if header.sentence_model else {}),
    }
