"""Moves a whole store to another of any kind. The index and the lists are built anew."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from streamdedup.core.index.filing import refile
from streamdedup.core.index.kinds import read_decoded
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story
from streamdedup.core.index.update import Update, settle, write
from streamdedup.core.index.walk import walk
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.header import FORMAT_VERSION, Header
from streamdedup.store.names import (
    ARTICLES,
    CHANGE_LOG,
    CORRECTION_LIST,
    CORRECTIONS,
    DEAD_LETTERS,
    GIST_COUNTS,
    GISTS,
    KEPT_RECORDS,
    NOTICES,
    RENEWALS,
    SENTENCES,
    Name,
    RecordId,
    record_id_of,
)

_COPIED_AS_THEY_ARE = (
    *(CHANGE_LOG, NOTICES, CORRECTIONS, CORRECTION_LIST, DEAD_LETTERS),
    *(SENTENCES, GISTS, GIST_COUNTS),
)


def copy_store(source: Store, destination: Settings, advance: Callable[[int], object]) -> int:
    """Copy a store, which is only read, and count its articles. `advance` is told of progress.

    The copy has today's format. It refuses other users until it is whole. If it is interrupted, the
    next call starts it again.
    """
    settle(source)
    header = replace(
        source.header,
        format_version=FORMAT_VERSION,
        capacity=destination.capacity or source.header.capacity,
        earlier_capacities=(),
    )
    unfinished = replace(header, is_incomplete=True)
    with closing(open_store(destination, unfinished)) as target:
        if not target.header.is_incomplete:
            raise SettingsError(
                f"the destination has an index in the namespace {destination.namespace} already:"
                " give a new file, or another namespace"
            )
        write(target, partial(_set_header, unfinished))
        # The source may have been corrected since an earlier attempt copied a part of it.
        for names in walk(target):
            write(target, partial(_delete, names))
        count, copied_stories = 0, set[RecordId]()
        for names in walk(source, ARTICLES, RENEWALS, oldest_first=True):
            records, record_ids = Records(source), list(map(record_id_of, names))
            articles = {each.record_id: each for each in records.load(record_ids)}.values()
            new_stories = [s for s in records.stories_of(articles) if s.key not in copied_stories]
            write(target, partial(_copy_stories, records, new_stories))
            count += write(target, partial(_copy_articles, records, list(articles), record_ids))
            copied_stories.update(story.key for story in new_stories)
            advance(len(record_ids))
        for names in walk(source, *_COPIED_AS_THEY_ARE):
            write(target, partial(_copy_as_they_are, source, names))
        write(target, partial(_set_header, header))
    return count


def _set_header(header: Header, update: Update) -> None:
    update.header = header


def _delete(names: list[Name], update: Update) -> None:
    for name in names:
        update.records.put(name, None)


def _copy_stories(source: Records, stories: list[Story], update: Update) -> None:
    """Copy stories with their parts and first articles. Copies are listed as they come."""
    for story in stories:
        for part in source.parts_of(story):
            update.records.save(replace(part, newest_copies=[], pages=[]))
        for first in source.first_articles(story):
            update.records.save(first)


def _copy_articles(
    source: Records, articles: list[StoredArticle], record_ids: list[RecordId], update: Update
) -> int:
    """Copy the articles that arrived under these record ids, and give their number.

    An article is filed in the index along with the record id at which it was last seen.
    """
    update.tick = max(update.tick, int.from_bytes(record_ids[-1]))
    in_batch = set(record_ids)
    arrived = [article for article in articles if article.record_id in in_batch]
    update.records.load([], {article.story for article in articles})
    for article in arrived:
        update.records.save(article)
        if article.is_member:
            Members(update.records, update.records.story_of(article)).note(article)
        if article.renewed:
            update.records.put(RENEWALS + article.renewed, article.record_id)
    if update.header.keeps_records:
        names = [KEPT_RECORDS + article.record_id for article in arrived]
        for name, kept in zip(names, source.get_all(names), strict=True):
            update.records.put(name, kept)
    refile(update, [article for article in articles if article.last_seen in in_batch])
    return len(arrived)


def _copy_as_they_are(source: Store, names: list[Name], update: Update) -> None:
    """Copy records that nothing is built from."""
    for name, record in read_decoded(source, names):
        update.records.put(name, record)
