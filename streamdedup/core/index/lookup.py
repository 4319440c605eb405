"""Looks an article up under all of its keys, and files it under them."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from streamdedup.core.index.anchor_tables import Anchored, file_anchors, find_anchored
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.simhash_tables import file_simhash, find_near
from streamdedup.similarity.fingerprint.keys import (
    IDENTITY,
    NAME,
    KeyKind,
    Keys,
    lead_key,
    story_id_key,
)
from streamdedup.store.names import RecordId


class Hits(NamedTuple):
    """What an article's keys lead to. Each list has the oldest first."""

    by_kind: dict[KeyKind, list[RecordId]]
    own_stories: list[RecordId]  # A story with one of these keys may have begun with this article.
    near: list[RecordId]  # These have a simhash within MAX_DISTANCE.
    anchored: Anchored

    @property
    def named(self) -> list[RecordId]:
        """The articles with the same id, address or article number."""
        return self.by_kind[IDENTITY] + self.by_kind[NAME]

    def record_ids(self) -> list[RecordId]:
        """Give every article that was found, whatever the kind of key."""
        return list(chain(*self.by_kind.values(), self.near, *self.anchored.articles.values()))


def look_up(postings: Postings, keys: Keys) -> Hits:
    """Give what lies under an article's keys, which must have been read."""
    return Hits(
        {kind: postings.under(own) for kind, own in keys.by_kind.items()},
        postings.marks_under(keys.own_story),
        find_near(postings, keys.tables),
        find_anchored(postings, keys.anchors),
    )


def load_hits(records: Records, hits: Iterable[Hits]) -> None:
    """Read every article and story that judging could need after these look-ups."""
    record_ids: set[RecordId] = set()
    story_keys: set[RecordId] = set()
    for each in hits:
        record_ids.update(each.record_ids())
        story_keys.update(each.own_stories)
    records.load(record_ids, story_keys)


def file_article(
    postings: Postings, records: Records, article: StoredArticle, keys: Keys
) -> set[str]:
    """File an article under its keys, which must have been read. Gives the caps that it met."""
    seen, caps = article.last_seen, set()
    # What is not a member of its story must not replace the postings of what is.
    posting = seen + (article.story if article.is_member else article.record_id)
    for key in chain(*keys.by_kind.values()):
        if postings.post(key, posting):
            caps.add("exact-key")
    if file_simhash(postings, keys.tables, seen, records.store.header.capacity):
        caps.add("simhash-bucket")
    if article.is_member and file_anchors(postings, keys.anchors, seen, article.story):
        caps.add("anchor")
    story = records.story_of(article)
    # A lead is shown for as long as its story lives, so a kill must find it after its keys expire.
    if (lead := lead_of(records, story)) and lead is not article:
        postings.overwrite([lead_key(lead.fingerprint.source, lead.fingerprint.id)], posting)
    for part in records.parts_of(story):
        # The article that gave a story its id has just filed that id under its delivery key.
        if part.id != article.fingerprint.event_id:
            postings.overwrite([story_id_key(part.id)], seen + part.key)
    return caps
