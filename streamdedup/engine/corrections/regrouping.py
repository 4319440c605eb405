"""`split` and `merge`, which move articles between stories."""

from collections.abc import Sequence

from msgspec.structs import replace

from streamdedup.engine.filing import refile, refile_stories, unfile
from streamdedup.events import Notice
from streamdedup.fingerprint.hashing import hash_of
from streamdedup.index.articles import Link, StoredArticle
from streamdedup.index.browsing import find_story
from streamdedup.index.members import Members, by_arrival
from streamdedup.index.outbox import new_notice
from streamdedup.index.records import Records
from streamdedup.index.relisting import finish_migration
from streamdedup.index.search import ambiguous, find_versions, not_found
from streamdedup.index.stories import Story
from streamdedup.index.story_changes import (
    join_story,
    merge_stories,
    relist,
    renew,
    start_story,
    take_out,
)
from streamdedup.index.update import Update, write
from streamdedup.store.base import Store


def split(store: Store, name: str, source: str | None = None) -> list[Notice]:
    """Give an article, in all its versions, a story of its own, and give the notice of that.

    If it has a story of its own already, nothing happens and there is no notice.
    """
    found = _in_a_single_story(Records(store), name, source)

    def change(update: Update) -> list[Notice]:
        records = update.records
        named = _read_again(records, found, name)
        story = records.story_of(named[0])
        members = [each for each in Members(records, story).all() if each.is_member]
        versions = [each for each in members if any(_is_same_article(each, n) for n in named)]
        if len(versions) in (0, len(members)):
            return []
        unfile(update, versions)
        refile_stories(update, take_out(records, story, set(map(by_arrival, versions))))
        new = _start_apart(update, versions, story)
        return update.announce([new_notice("split", story.id, new.key, versions[0].name, new.id)])

    finish_migration(store)
    return write(store, change)


def merge(store: Store, names: Sequence[str]) -> list[Notice]:
    """Join two stories under the id of the older, and give the notice of that.

    A name is a story's id, or that of any article in it. If both mean the same story, nothing
    happens and there is no notice.
    """
    before = Records(store)
    found = {n: [] if find_story(before, n) else _in_a_single_story(before, n, None) for n in names}

    def story_named(records: Records, name: str) -> Story:
        story = None if found[name] else find_story(records, name)
        return story or records.story_of(_read_again(records, found[name], name)[0])

    def change(update: Update) -> list[Notice]:
        stories = [story_named(update.records, name) for name in names]
        older, newer = sorted(stories, key=lambda story: story.key)
        if older is newer:
            return []
        merge_stories(update.records, older, newer)
        older.was_merged_by_an_editor = True
        refile_stories(update, Members(update.records, older).all())
        occasion = update.new_record_id()
        return update.announce([new_notice("merged", newer.id, occasion, None, older.id)])

    finish_migration(store)
    return write(store, change)


def _in_a_single_story(records: Records, name: str, source: str | None) -> list[StoredArticle]:
    """Find an article's versions, and raise SettingsError if they are in different stories."""
    found = find_versions(records, name, source)
    versions = [each for each in found if each.is_member] or found
    if len({records.story_of(version).key for version in versions}) > 1:
        raise ambiguous(f"{name} names articles of several stories", versions)
    return versions


def _read_again(records: Records, found: list[StoredArticle], name: str) -> list[StoredArticle]:
    """Give articles as an update sees them. Searching can be slow, so it is done beforehand."""
    if not (current := records.load((a.record_id for a in found), (a.story for a in found))):
        raise not_found(name)
    return current


def _is_same_article(a: StoredArticle, b: StoredArticle) -> bool:
    return a.record_id == b.record_id or a.fingerprint.is_version_of(b.fingerprint)


def _start_apart(update: Update, versions: list[StoredArticle], left: Story) -> Story:
    """Put an article's versions in a new story, where they live for a whole window."""
    first, *later = versions
    records, key = update.records, update.new_record_id()
    # Its event id will not do, because that may be the id of the story that it has left.
    story = start_story(records, first, key, hash_of(first.fingerprint.event_id, key))
    for version in later:
        link = version.link or Link("", "revision", similarity=1, hamming=0)
        version.link = replace(link, duplicate_of=first.fingerprint.id, match=first.record_id)
        join_story(records, version, story)
    for version in versions:
        version.is_split_off = True
        version.former_stories += (left.key,)
        renew(records, version, update.new_record_id())
    if later:
        relist(records, story, versions, lead=None)
    refile(update, versions)
    return story
