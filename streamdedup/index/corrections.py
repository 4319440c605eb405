"""An editor's corrections. Each is one update of the store, and leaves a notice in it."""

from collections.abc import Sequence

from msgspec.structs import replace

from streamdedup.errors import NotFoundError
from streamdedup.events import Notice, Original
from streamdedup.fingerprint.hashing import hash_of
from streamdedup.index.find_by_name import (
    find_story,
    find_versions,
    in_one_story,
    not_found,
    search_everywhere,
)
from streamdedup.index.keys import block_keys, identity_key, name_key
from streamdedup.index.outbox import new_notice
from streamdedup.index.records import Link, Record, decode_record, is_notice
from streamdedup.index.stories import records_of
from streamdedup.index.story_edit import StoryEdit
from streamdedup.store.base import Changes, Store, record_id_at
from streamdedup.store.clock import Times
from streamdedup.text.addresses import address_of


def split(store: Store, name: str, source: str | None = None) -> list[Notice]:
    """Give an article, in all its versions, a story of its own. If it has one, nothing happens."""
    records = records_of(store)
    store.header.require_format_2("split")
    found = in_one_story(find_versions(store, records, name, source), records, name)

    def decide(times: Times) -> tuple[Changes | None, list[Notice]]:
        edit = StoryEdit(store, times)
        if not (named := edit.records.load(record.record_id for record in found)):
            raise not_found(name)
        heads = edit.records.heads_of(named[0])
        members = edit.records.members(heads)
        versions = [m for m in members if any(_is_same_article(m, other) for other in named)]
        if len(versions) == len(members):
            return None, []
        first, story_id = versions[0], heads[0].story_id
        occasion = record_id_at(times.next_tick)
        # Not its event id, which may be the id of the story that it leaves.
        new_story_id = hash_of(first.article.event_id, occasion)
        edit.take_out(versions)
        edit.start_story(*map(_pinned, versions), story_id=new_story_id)
        edit.announce(new_notice("split", story_id, occasion, first.name, new_story_id))
        return edit.finish()

    return store.update(decide)


def merge(store: Store, names: Sequence[str]) -> list[Notice]:
    """Join two stories under the id of the older. If they are one, nothing happens."""
    records = records_of(store)
    store.header.require_format_2("merge")
    stories = [find_story(store, records, name)[0].story for name in names]

    def decide(times: Times) -> tuple[Changes | None, list[Notice]]:
        edit = StoryEdit(store, times)
        if len(found := edit.records.load(stories)) < len(stories):
            raise not_found(" or ".join(names))
        older, newer = sorted(map(edit.records.heads_of, found), key=lambda heads: heads[0].story)
        if older[0].story == newer[0].story:
            return None, []
        edit.merge(older, newer)
        occasion = record_id_at(times.next_tick)
        edit.announce(new_notice("merged", newer[0].story_id, occasion, None, older[0].story_id))
        return edit.finish()

    return store.update(decide)


def forget(
    store: Store, names: list[str], source: str | None = None, block: bool = False
) -> tuple[dict[str, int], list[Notice]]:
    """Remove every version of these articles, and count the versions of each.

    It reads every record: an erasure must not depend on the index.
    """
    store.now()
    if block:
        store.header.require_format_2("--block")
    found = search_everywhere(store, names, source)
    doomed = {record.record_id: record for each in found.values() for record in each}
    blocked = {key for name in names if block for key in _block_keys(name, source, found[name])}

    def decide(times: Times) -> tuple[Changes, list[Notice]]:
        edit = StoryEdit(store, times)
        edit.records.load([*doomed, *(record.story for record in doomed.values())])
        current = doomed | {r.record_id: r for r in edit.records.get_all(doomed)}
        by_story = {
            (edit.records.heads_of(r)[0].story_id, r.article.id): r for r in current.values()
        }
        edit.erase_mentions_of(list(current.values()))
        edit.take_out(list(current.values()))
        for (story_id, article_id), record in by_story.items():
            article = Original(article_id, record.article.source)
            edit.announce(new_notice("forgotten", story_id, record.record_id, article))
        if blocked:
            edit.changes.header = replace(store.header, blocked=store.header.blocked | blocked)
        return edit.finish()

    notices = store.update(decide) if doomed or blocked else []
    return {name: len(versions) for name, versions in found.items()}, notices


def forget_damaged(store: Store) -> int:
    """Remove the records that cannot be read, and count them. Their postings expire in time."""
    damaged = {
        record_id: b""
        for record_id, data in store.all_records()
        if decode_record(data) is None and not is_notice(data)
    }
    if damaged:
        store.update(lambda times: (Changes(times.next_tick, records=damaged), None))
    return len(damaged)


def _is_same_article(a: Record, b: Record) -> bool:
    return a.record_id == b.record_id or a.article.is_version_of(b.article)


def _pinned(record: Record) -> Record:
    """A story's first article has no link, but needs one if it is to follow another version."""
    link = record.link or Link(record.story, record.story_id, record.article.id, "revision", 1, 0)
    return replace(record, link=link, pinned=record.pinned or "split")


def _block_keys(name: str, source: str | None, versions: list[Record]) -> set[int]:
    """An article that is not stored can be blocked by its address, or by its source and id."""
    keys = {key for version in versions for key in block_keys(version.article)}
    if address_of(name).page:
        keys.add(name_key(name))
    elif not versions:
        if source is None:
            raise NotFoundError(f"{not_found(name)}; to block it all the same, give its --source")
        keys.add(identity_key(source, name))
    return keys
