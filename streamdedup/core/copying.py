"""Starts a new store from another, which is only read.

`copy_store` takes everything, and `carry_corrections` only the blocks and the splits.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from streamdedup.core.index.filing import refile
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records, read_decoded
from streamdedup.core.index.schema import StoredArticle, Story
from streamdedup.core.index.update import Update, settle, write
from streamdedup.core.index.walk import every_article, walk
from streamdedup.core.steps.splits import own_keys_of
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.keys import delivery_key
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.header import FORMAT_VERSION, CarriedSplit, Header
from streamdedup.store.names import (
    ARTICLES,
    CHANGE_LOG,
    CORRECTION_LIST,
    CORRECTIONS,
    DEAD_LETTERS,
    FOLLOWERS,
    GIST_COUNTS,
    GISTS,
    KEPT_RECORDS,
    KINDS_OF_USES,
    NOTICES,
    RENEWALS,
    SENTENCES,
    THREADS,
    Name,
    RecordId,
    record_id_of,
)

# Nothing is built from records of these kinds.
_COPIED_AS_THEY_ARE = (
    *(CHANGE_LOG, NOTICES, CORRECTIONS, CORRECTION_LIST, DEAD_LETTERS, FOLLOWERS),
    *(SENTENCES, GISTS, GIST_COUNTS, THREADS, *KINDS_OF_USES),
)

# A story's later copies find its oldest articles by themselves, so only those are noted.
_MOST_OTHERS = 1000


def copy_store(source: Store, destination: Settings, advance: Callable[[int], object]) -> int:
    """Copy a store to another of any kind, and count its articles. `advance` is told of progress.

    The copy has today's format, and its index and lists are built anew. It refuses other users
    until it is whole. If it is interrupted, the next call starts it again.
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
            write(target, partial(_put_all, dict.fromkeys(names)))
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
            write(target, partial(_put_all, dict(read_decoded(source, names))))
        write(target, partial(_set_header, header))
    return count


def _set_header(header: Header, update: Update) -> None:
    update.header = header


def _put_all(records: Mapping[Name, object], update: Update) -> None:
    for name, record in records.items():
        update.records.put(name, record)


def _copy_stories(source: Records, stories: list[Story], update: Update) -> None:
    """Copy stories with their parts and first articles. Copies are listed as they come."""
    for story in stories:
        for part in source.parts_of(story):
            for first in (firsts := source.articles(filter(None, [part.first]))):
                update.records.save(first)
            if not (firsts and part.key == part.first and part == firsts[0].story_alone):
                update.records.save(replace(part, newest_copies=[], pages=[]))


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


def check_source(settings: Settings, namespace: str) -> None:
    """Raise SettingsError if neither namespace exists, so that a typo leaves no new one behind."""
    try:
        open_store(settings, None).close()
    except SettingsError:
        _open(settings, namespace).close()


def carry_corrections(store: Store, settings: Settings, namespace: str) -> None:
    """Give the store the blocks and splits of this namespace, unless it has had them already.

    Raises SettingsError if it has articles, as those were judged without the corrections.
    """
    if store.header.corrections_from == namespace:
        return
    has_articles = any(walk(store, ARTICLES))
    with closing(_open(settings, namespace)) as source:
        header, splits = source.header, () if has_articles else splits_in(source)

    def change(update: Update) -> None:
        if update.header.corrections_from == namespace:  # Another worker was quicker.
            return
        if has_articles or update.header.corrections_from:
            raise SettingsError(
                f"the namespace {settings.namespace} is in use already, so it cannot start with"
                f" the corrections of {namespace}: give a new one"
            )
        with_blocks = _with_blocks_of(header, update.header)
        update.header = replace(with_blocks, corrections_from=namespace, carried_splits=splits)

    write(store, change)


def splits_in(store: Store) -> tuple[CarriedSplit, ...]:
    """Describe the splits that hold in a store. This reads all of its articles."""
    own: dict[RecordId, set[int]] = defaultdict(set)
    others: dict[RecordId, set[int]] = defaultdict(set)
    inherited = {key: split for split in store.header.carried_splits for key in split.own}
    still_to_come = set(store.header.carried_splits)
    for records, articles in every_article(store, oldest_first=True):
        for article in articles:
            keys = own_keys_of(article.fingerprint) if inherited or article.is_split_off else []
            still_to_come -= {inherited[key] for key in keys if key in inherited}
            if article.is_split_off and (left := _left_behind(article, records)) is not None:
                own[article.story].update(keys)
                others[article.story].update(delivery_key(a.fingerprint.event_id) for a in left)
    made = (CarriedSplit(frozenset(own[story]), frozenset(others[story])) for story in own)
    return (*made, *(split for split in store.header.carried_splits if split in still_to_come))


def _open(settings: Settings, namespace: str) -> Store:
    return open_store(
        dataclasses.replace(settings, namespace=namespace, corrections_from=None), None
    )


def _left_behind(article: StoredArticle, records: Records) -> list[StoredArticle] | None:
    """Give members of the stories that an article has left, or None if it was merged back."""
    records.load([], article.former_stories)
    former = list(map(records.after_merges, records.stories(article.former_stories)))
    apart = [story for story in former if story is not records.story_of(article)]
    if former and not apart:
        return None
    return [each for story in apart for each in Members(records, story).after(b"", _MOST_OTHERS)]


def _with_blocks_of(source: Header, header: Header) -> Header:
    """Give the header with the source's blocks, and with the recipes that they were made under.

    Those get negative numbers, which no upgrade will ever give to a recipe of this store.
    """
    current = [recipe.with_rules_only() for recipe in header.recipes[:1]]
    wanted = {number for block in source.blocks for number in block.recipes}
    numbers, recipes = {}, list(header.recipes_of_blocks)
    for recipe in (*source.recipes, *source.recipes_of_blocks):
        rules = recipe.with_rules_only()
        if same := [c for c in current if c.essence() == replace(rules, number=c.number).essence()]:
            numbers[recipe.number] = same[0].number
        elif recipe.number in wanted:
            numbers[recipe.number] = -1 - len(recipes)
            recipes.append(replace(rules, number=numbers[recipe.number]))
    blocks = [
        replace(block, recipes=tuple(numbers[each] for each in block.recipes if each in numbers))
        for block in source.blocks
    ]
    return replace(header, blocks=(*header.blocks, *blocks), recipes_of_blocks=tuple(recipes))
