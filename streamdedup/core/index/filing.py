"""Files articles under their keys when they arrive or move, and takes them out again."""

from collections.abc import Collection
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from streamdedup.core.index.dispatches import (
    KILLS_KEY,
    pickup_key,
    versions_named_by,
    whole_text_of,
)
from streamdedup.core.index.leads import chosen_lead
from streamdedup.core.index.postings import CROWDED_BYTES, STORIES_PER_KEY, Postings
from streamdedup.core.index.schema import FOR_GOOD, NEAR_PARTS, StoredArticle, Story
from streamdedup.core.index.update import Update
from streamdedup.similarity.fingerprint.anchors import passage_keys
from streamdedup.similarity.fingerprint.fingerprint import key_of
from streamdedup.similarity.fingerprint.keys import (
    Keys,
    delivery_key,
    identity_key,
    keys_of_stored,
    lead_key,
    story_id_key,
)
from streamdedup.store.header import Header
from streamdedup.store.names import RecordId

# An article that leaves may have replaced other copies' postings, so this many are filed again.
_COPIES_REFILED = 200
# Renewing a story's far parts with every copy would make each merge dearer than the last.
_FAR_RENEWALS_PER_WINDOW = 100
_HIDDEN_STORIES_PER_SIMHASH = 100
_PICKUPS_PER_DISPATCH = _KILLS_LISTED = 2000
_VERSIONS_PER_CONTENT, _EMBARGOES_LISTED = 64, 10_000

EMBARGOES_KEY = key_of("embargoes")

_by_last_seen = attrgetter("last_seen")


class ExtraKey(NamedTuple):
    """A further key that an article is filed under. Duplicates are not sought there."""

    key: int
    mark: bytes  # The posting replaces an older one with the same mark.
    most: int = STORIES_PER_KEY


def file_article(
    update: Update, article: StoredArticle, keys: Keys, is_alone: bool = False
) -> set[str]:
    """File an article under its keys, which must have been read. Gives the caps that it met.

    One that `is_alone` has just given a new story its own id, so that story needs no other keys.
    """
    records, postings, seen, caps = update.records, update.postings, article.last_seen, set()
    if extra := extra_keys(update.header, article):
        post_extra_keys(update, article, extra)
    # What is not a member of its story must not replace the postings of what is.
    posting = seen + (article.story if article.is_member else article.record_id)
    if postings.post_all(keys.exact, posting):
        caps.add("exact-key")
    if file_simhash(postings, keys.tables, seen, records.store.header.capacity):
        caps.add("simhash-bucket")
    if article.is_member and _file_anchors(postings, keys, seen, article.story):
        caps.add("anchor")
    if not is_alone:
        _renew_story(update, article, posting)
    return caps


def _renew_story(update: Update, article: StoredArticle, posting: bytes) -> None:
    """Keep the keys of an article's story, and of that story's lead, alive with the article."""
    records = update.records
    story = records.story_of(article)
    # A lead is shown for as long as its story lives, so a kill must find it after its keys expire.
    if (lead := chosen_lead(records, story)) and lead is not article:
        update.postings.overwrite([lead_key(lead.fingerprint.source, lead.fingerprint.id)], posting)
    parts, tick = records.near_parts_of(story), int.from_bytes(article.last_seen)
    if len(story.merged) > NEAR_PARTS:
        parts.append(records.story_joined_by(article))
        if tick - story.far_parts_renewed > update.header.window_ticks // _FAR_RENEWALS_PER_WINDOW:
            parts, story.far_parts_renewed = records.parts_of(story), tick
            records.save(story)
    renew_parts(update, parts, article)


def renew_parts(update: Update, parts: list[Story], article: StoredArticle) -> None:
    """Let these parts of a story, and their ids, last for as long as this article of it."""
    for part in parts:
        if part.merged_into:
            update.records.keep_alive(part)
        # The article that gave a story its id has filed that id under its delivery key.
        if part.id != article.fingerprint.event_id:
            update.postings.overwrite([story_id_key(part.id)], article.last_seen + part.key)


def extra_keys(header: Header, article: StoredArticle) -> list[ExtraKey]:
    own, keys = article.fingerprint, embargo_keys(article)
    if own.content_id:
        keys.append(
            ExtraKey(delivery_key(own.content_id), article.record_id, _VERSIONS_PER_CONTENT)
        )
    if article.is_hidden:
        keys.append(hidden_key(article))
    if article.is_deleted or own.is_deletion:
        keys.append(deleted_key(article))
    # A kill that named no source is filed as if it had named those that it turned out to mean.
    if article.killed_sources and not own.source:
        keys += [
            ExtraKey(identity_key(s, own.id), article.record_id) for s in article.killed_sources
        ]
    for pickup in article.pickups or ():
        used = (pickup_key(dispatch.id) for dispatch in versions_named_by(pickup))
        keys += [ExtraKey(key, article.record_id, _PICKUPS_PER_DISPATCH) for key in used]
    if header.is_reference and own.is_kill:
        keys.append(ExtraKey(KILLS_KEY, article.record_id, _KILLS_LISTED))
    if header.is_reference and article.is_member:
        keys += [ExtraKey(key, article.story) for key in passage_keys(whole_text_of(article))]
    return keys


def embargo_keys(article: StoredArticle) -> list[ExtraKey]:
    """Give the key that lists an embargo which is going to end, if the article has one."""
    has_end = article.held_until not in (b"", FOR_GOOD)
    return [ExtraKey(EMBARGOES_KEY, article.held_until, _EMBARGOES_LISTED)] if has_end else []


def hidden_key(article: StoredArticle) -> ExtraKey:
    """Give the key of the article's whole simhash. See `Arrival.find_hidden`."""
    key = key_of(f"simhash {article.fingerprint.simhash}")
    return ExtraKey(key, article.story, _HIDDEN_STORIES_PER_SIMHASH)


def deleted_key(article: StoredArticle) -> ExtraKey:
    """Give the key of an id's deletions and deleted versions, which no story lists any more."""
    key = key_of(f"deleted {article.fingerprint.id}")
    return ExtraKey(key, article.record_id, _VERSIONS_PER_CONTENT)


def post_extra_keys(update: Update, article: StoredArticle, keys: list[ExtraKey]) -> None:
    update.postings.read(extra.key for extra in keys)
    for key, mark, most in keys:
        update.postings.post(key, article.last_seen + mark, most)


def refile(update: Update, articles: list[StoredArticle]) -> None:
    """File stored articles again, each in its place by age. Expired ones are passed over."""
    live = sorted(filter(update.records.is_live, articles), key=_by_last_seen)
    for story in update.records.stories_of(live):
        story.far_parts_renewed = 0  # The index may have lost their ids.
    for article, keys in zip(live, _read_keys(update, live), strict=True):
        file_article(update, article, keys)
    update.postings.restore_order()


def refile_stories(update: Update, *stories: list[StoredArticle]) -> None:
    """After a correction, file each story's first member and its latest copies again."""
    latest = (sorted(members[1:], key=_by_last_seen)[-_COPIES_REFILED:] for members in stories)
    refile(update, list(chain(*(members[:1] for members in stories), *latest)))


def unfile(update: Update, articles: Collection[StoredArticle]) -> None:
    """Take articles out of the index. Call it while they are still in their stories."""
    records = update.records
    parts = (part for story in records.stories_of(articles) for part in records.parts_of(story))
    update.postings.read(story_id_key(part.id) for part in parts)
    _read_keys(update, articles)
    update.postings.remove({each for a in articles for each in (a.record_id, a.last_seen)})


def _read_keys(update: Update, articles: Collection[StoredArticle]) -> list[Keys]:
    """Read all the keys that these articles may be filed under, and give each one's own."""
    keys = keys_of_stored([article.fingerprint for article in articles])
    extra = (each.key for article in articles for each in extra_keys(update.header, article))
    update.postings.read([*extra, *(key for own in keys for key in own.every())])
    return keys


def file_simhash(
    postings: Postings, tables: list[tuple[int, bytes]], record_id: RecordId, capacity: int
) -> bool:
    """File an article in every table. Gives true if that pushed another out of a full bucket."""
    # This is eight times a bucket's even share, so only a flood of look-alikes can fill one.
    most = max(128, 8 * capacity >> 16)
    were_full = [postings.post(key, record_id + rest, most) for key, rest in tables]
    return any(were_full)


def _file_anchors(postings: Postings, keys: Keys, record_id: RecordId, story: RecordId) -> bool:
    """File an article under its first few anchors. Gives true if crowded ones were passed over.

    Passing them over means that a filled-in form is filed under what sets it apart.
    """
    lists, parts = postings.lists, list(zip(keys.anchors, keys.quotas, strict=True))
    chosen = {key for searched, quota in parts for key in searched[:quota]}
    has_passed_over = any(_is_crowded_by_others(story, lists[key]) for key in lists.keys() & chosen)
    if has_passed_over:
        chosen = set()
        for searched, quota in parts:
            usable = [
                key for key in searched if not _is_crowded_by_others(story, lists.get(key, b""))
            ]
            chosen.update(usable[:quota])
    postings.post_all(chosen, record_id + story)
    return has_passed_over


def _is_crowded_by_others(story: RecordId, postings: bytes) -> bool:
    return len(postings) >= CROWDED_BYTES and story not in postings
