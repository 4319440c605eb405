"""Lets a new namespace start with the blocks and splits of another, which is only read."""

import dataclasses
from collections import defaultdict
from contextlib import closing

from msgspec.structs import replace

from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.update import Update, write
from streamdedup.core.index.walk import every_article, walk
from streamdedup.core.steps.splits import own_keys_of
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.keys import delivery_key
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.header import CarriedSplit, Header
from streamdedup.store.names import ARTICLES, RecordId

# A story's later copies find its oldest articles by themselves, so only those are noted.
_MOST_OTHERS = 1000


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
