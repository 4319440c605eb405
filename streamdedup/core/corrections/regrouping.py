"""`split` and `merge`, which move articles between stories."""

from collections.abc import Sequence

from msgspec.structs import replace

from streamdedup.core.index.filing import refile, refile_stories, unfile
from streamdedup.core.index.logbook import log_correction, write_correction
from streamdedup.core.index.members import Members, by_arrival
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Link, Merge, Place, Split, StoredArticle, Story
from streamdedup.core.index.search import ambiguous, find_versions, not_found
from streamdedup.core.index.states import find_story
from streamdedup.core.index.story_changes import (
    join_story,
    merge_stories,
    relist,
    renew,
    start_story,
    take_out,
)
from streamdedup.core.index.update import Update
from streamdedup.core.outcome import new_notice
from streamdedup.model.events import Notice
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId, record_id_at


def split(store: Store, name: str, source: str | None = None, note: str = "") -> list[Notice]:
    """Give an article, in all its versions, a story of its own, and give the notice of that.

    If it has a story of its own already, nothing happens and there is no notice.
    """
    return split_off(store, _in_a_single_story(Records(store), name, source), None, note)


def split_off(
    store: Store, found: list[StoredArticle], unlike: RecordId | None, note: str
) -> list[Notice]:
    """Do as `split` does, for versions that are in hand.

    `unlike` is the member that the editor compared the article with, if that is known.
    """
    return write_correction(store, lambda update: split_in(update, found, unlike, note))


def split_in(
    update: Update, found: list[StoredArticle], unlike: RecordId | None, note: str
) -> list[Notice]:
    records = update.records
    named = _read_again(records, found)
    story = records.story_of(named[0])
    members = [each for each in Members(records, story).all() if each.is_member]
    versions = [each for each in members if any(_is_same_article(each, n) for n in named)]
    if len(versions) in (0, len(members)):
        return []
    places = [_place_of(records, version) for version in versions]
    unfile(update, versions)
    staying = take_out(records, story, set(map(by_arrival, versions)))
    refile_stories(update, staying)
    new = _start_apart(update, versions, story)
    # For the log, a pair that was compared is better than any two of the articles.
    pairs = [(named[0].record_id, unlike)]
    pairs += [(place.record_id, place.link.match) for place in places if place.link]
    others = set(map(by_arrival, staying))
    fallback = versions[0].record_id, staying[0].record_id
    pair = next(((own, other) for own, other in pairs if other and other in others), fallback)
    log_correction(update, Split(note, None, pair, new.key, places), named)
    return update.announce([new_notice("split", story.id, new.key, versions[0].name, new.id)])


def merge(store: Store, names: Sequence[str], note: str = "") -> list[Notice]:
    """Join two stories under the id of the older, and give the notice of that.

    A name is a story's id, or that of any article in it. If both mean the same story, nothing
    happens and there is no notice.
    """
    before = Records(store)
    found = {n: [] if find_story(before, n) else _in_a_single_story(before, n, None) for n in names}

    def article_named(records: Records, name: str) -> StoredArticle:
        if story := None if found[name] else find_story(records, name):
            return (records.first_articles(story) or Members(records, story).all())[0]
        return _read_again(records, found[name] or _in_a_single_story(records, name, None))[0]

    def change(update: Update) -> list[Notice]:
        return merge_in(update, [article_named(update.records, name) for name in names], note)

    return write_correction(store, change)


def merge_pair(store: Store, pair: list[StoredArticle], note: str) -> list[Notice]:
    """Do as `merge` does, for the stories of two articles that are in hand."""
    return write_correction(store, lambda update: merge_in(update, pair, note))


def merge_in(update: Update, pair: list[StoredArticle], note: str) -> list[Notice]:
    records = update.records
    a, b = (_read_again(records, [each])[0] for each in pair)
    older, newer = sorted(map(records.story_of, (a, b)), key=lambda story: story.key)
    if older is newer:
        return []
    before = older.was_merged_by_an_editor, newer.was_merged_by_an_editor
    logged = Merge(note, None, (a.record_id, b.record_id), newer.part_keys, newer.size, before)
    merge_stories(records, older, newer)
    older.was_merged_by_an_editor = True
    refile_stories(update, Members(records, older).all())
    log_correction(update, logged, [a, b])
    occasion = record_id_at(update.at)
    return update.announce([new_notice("merged", newer.id, occasion, None, older.id)])


def _in_a_single_story(records: Records, name: str, source: str | None) -> list[StoredArticle]:
    """Find an article's versions, and raise SettingsError if they are in different stories."""
    found = find_versions(records, name, source)
    versions = [each for each in found if each.is_member] or found
    if len({records.story_of(version).key for version in versions}) > 1:
        raise ambiguous(f"{name} names articles of several stories", versions)
    return versions


def _read_again(records: Records, found: list[StoredArticle]) -> list[StoredArticle]:
    """Give articles as an update sees them. Searching can be slow, so it is done beforehand."""
    if not (current := records.load((a.record_id for a in found), (a.story for a in found))):
        raise not_found(found[0].name.id)
    return current


def _is_same_article(a: StoredArticle, b: StoredArticle) -> bool:
    return a.record_id == b.record_id or a.fingerprint.is_version_of(b.fingerprint)


def _place_of(records: Records, version: StoredArticle) -> Place:
    link = version.link and replace(version.link, duplicate_of="")
    is_first = records.first_beside(version) is version
    in_story = version.story, version.story_id, version.number
    return Place(version.record_id, *in_story, link, is_first, version.is_split_off)


def _start_apart(update: Update, versions: list[StoredArticle], left: Story) -> Story:
    """Put an article's versions in a new story, where they live for a whole window."""
    first, *later = versions
    records, key = update.records, update.new_record_id()
    # Its event id will not do, because that may be the id of the story that it has left.
    story_id = hash_of(first.fingerprint.event_id, record_id_at(update.at))
    story = start_story(records, first, key, story_id)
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
