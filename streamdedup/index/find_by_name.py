"""Finding stored articles by what a person knows of them: an id, an address or an event id."""

import re
from collections.abc import Iterable

from streamdedup.errors import NotFoundError, SettingsError
from streamdedup.index.keys import name_key, story_key
from streamdedup.index.postings import STORIES_PER_KEY, Index
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record, sound_records
from streamdedup.index.stories import find_head, is_event_id
from streamdedup.store.base import Store
from streamdedup.store.clock import Times
from streamdedup.text.addresses import address_of

# Release 0.1.0 did not record that an id was only a position.
_IS_POSITION = re.compile(r"(?:stdin|request|article)[:#][\d#]+").fullmatch
_EVENT_IDS_SHOWN = 20


def find_versions(
    store: Store, records: RecordCache, name: str, source: str | None
) -> list[Record]:
    """Every version of one article, oldest first. An empty `source` means none.

    It reads only the stories that the name's key leads to, unless that key cannot be relied on.
    """
    now = store.now()
    keys = [name_key(name), *([story_key(bytes.fromhex(name))] if is_event_id(name) else [])]
    found = records.load(Index(store, keys, Times(now, now, now)).under(keys))
    members = records.members([records.head_of(record) for record in found])
    versions = _one_article([r for r in members if _is_named(r, name, source)], name)
    if not versions and (len(found) >= STORIES_PER_KEY or _has_format_1_records(store, now)):
        versions = records.load(r.record_id for r in search_everywhere(store, [name], source)[name])
    if not versions:
        raise not_found(name)
    return versions


def find_story(store: Store, records: RecordCache, name: str) -> list[Record]:
    """The heads of the story that has this id, or that this article is in."""
    if head := find_head(store, records, name):
        return records.heads_of(head)
    return records.heads_of(
        in_one_story(find_versions(store, records, name, None), records, name)[0]
    )


def in_one_story(versions: list[Record], records: RecordCache, name: str) -> list[Record]:
    if len({records.heads_of(version)[0].story for version in versions}) > 1:
        raise _ambiguous(f"{name} names articles of several stories", versions)
    return versions


def search_everywhere(
    store: Store, names: list[str], source: str | None
) -> dict[str, list[Record]]:
    """As `find_versions`, by reading every record, expired or not."""
    found: dict[str, dict[bytes, Record]] = {name: {} for name in names}
    by_key: dict[str, list[str]] = {}
    for name in found:
        by_key.setdefault(address_of(name).page or name, []).append(name)
    for _, record in sound_records(store, store.all_records()):
        for key in _names_of(record) & by_key.keys():
            for name in by_key[key]:
                if _is_named(record, name, source):
                    found[name][record.record_id] = record
    # An address or an event id may name only one version of its article.
    names_by_identity = {
        (record.article.source, record.article.id): name
        for name, each in found.items()
        for record in each.values()
        if record.article.has_own_id
        and record.article.id != name
        and not _IS_POSITION(record.article.id)
    }
    for _, record in sound_records(store, store.all_records() if names_by_identity else ()):
        if own := names_by_identity.get((record.article.source, record.article.id)):
            found[own][record.record_id] = record
    return {
        name: _one_article([each[key] for key in sorted(each)], name)
        for name, each in found.items()
    }


def not_found(name: str) -> NotFoundError:
    return NotFoundError(f"the store has no article with the id or address {name}")


def _names_of(record: Record) -> set[str]:
    article = record.article
    pages = (address_of(article.url).page, address_of(article.id).page)
    return {article.id, article.event_id.hex(), *filter(None, pages)}


def _is_named(record: Record, name: str, source: str | None) -> bool:
    is_of_source = source in (None, record.article.source or "")
    return is_of_source and (address_of(name).page or name) in _names_of(record)


def _one_article(versions: list[Record], name: str) -> list[Record]:
    """An address is one article's wherever it was listed; an id, only within one source."""
    articles = [version.article for version in versions]
    sources = {article.source or "" for article in articles if not article.is_kill}
    if len(sources) > 1 and not address_of(name).page:
        raise SettingsError(
            f"several sources use that id; give its event id, or --source: {sorted(sources)}"
        )
    is_position = _IS_POSITION(name) or any(a.id == name and not a.has_own_id for a in articles)
    if len(articles) > 1 and is_position:
        raise _ambiguous(f"{name} is a position, which {len(articles)} articles have had", versions)
    return versions


def _ambiguous(problem: str, records: Iterable[Record]) -> SettingsError:
    event_ids = sorted(record.article.event_id.hex() for record in records)[:_EVENT_IDS_SHOWN]
    return SettingsError(f"{problem}; give one's event id: {', '.join(event_ids)}")


def _has_format_1_records(store: Store, now: int) -> bool:
    """Release 0.1.0 filed no keys for ids and addresses."""
    header = store.header
    return header.format_version == 1 or any(
        recipe.number == 0 and header.is_still_needed(recipe.replaced_at, now)
        for recipe in header.recipes
    )
