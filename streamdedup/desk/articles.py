"""Stored articles as the desk names and lists them. An article's key is its record id in hex."""

import re
from collections.abc import Iterable

from streamdedup.core.explain import match_of
from streamdedup.core.index import kept_records
from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.desk.catalogue.selection import Selection
from streamdedup.model.errors import NotFoundError
from streamdedup.pages.shown import Json, Seen, as_shown, in_brief
from streamdedup.similarity.text.clean import Text, unescaped
from streamdedup.store.names import RecordId, time_of

_IS_KEY = re.compile("[0-9a-f]{12}").fullmatch


def record_id_in(key: str) -> RecordId:
    if not _IS_KEY(key):
        raise NotFoundError("that link is broken")
    return bytes.fromhex(key)


def stored_under(records: Records, keys: Iterable[str]) -> list[StoredArticle]:
    record_ids = list(map(record_id_in, keys))
    if len(found := records.load(record_ids)) < len(record_ids):
        raise NotFoundError("that article is no longer stored")
    return found


def as_seen(article: StoredArticle, text: Text | None) -> Seen:
    return Seen.of(article.fingerprint, text, article.record_id.hex())


def briefs(records: Records, articles: Iterable[StoredArticle]) -> dict[RecordId, Json]:
    """Give what a list shows of each article, by record id, with a single round trip for all."""
    by_id = {article.record_id: article for article in articles}
    kept = kept_records.read(records, list(by_id))
    return {
        article.record_id: in_brief(as_seen(article, _headline_of(own)))
        | stored_facts(records, article)
        for article, own in zip(by_id.values(), kept, strict=True)
    }


def stored_facts(records: Records, article: StoredArticle) -> Json:
    """Give what a store knows of an article, and a scan's page does not."""
    arrived, story = milliseconds_at(article.record_id), records.story_of(article).key.hex()
    return {"arrived": arrived, "story": story, "isWithdrawn": article.is_withdrawn}


def pair_rows(records: Records, record_ids: list[RecordId]) -> list[Json]:
    """Give the row of each of these duplicates with its match, if both are still together."""
    copies = records.load(record_ids)
    records.load(each.link.match for each in copies if each.link and each.link.match)
    pairs = [(copy, match) for copy in copies if (match := match_in_story(copy, records))]
    brief = briefs(records, (article for pair in pairs for article in pair))
    return [
        {
            "articles": (brief[copy.record_id], brief[match.record_id]),
            "story": records.story_of(copy).key.hex(),
            "relation": copy.link.relation,
            "score": as_shown(copy.link.similarity),
        }
        for copy, match in pairs
        if copy.link
    ]


def match_in_story(copy: StoredArticle, records: Records) -> StoredArticle | None:
    """Give the article that a copy matched, unless that has expired or has been split off."""
    match = match_of(copy, records)
    return match if match and records.story_of(match) is records.story_of(copy) else None


def name_for_labels(article: StoredArticle, selection: Selection) -> str:
    """Give the article's id or, if other articles or versions have that too, its event id."""
    own = article.fingerprint
    return own.id if selection.count_named(own.id) <= 1 else own.event_id.hex()


def milliseconds_at(record_id: RecordId) -> int:
    return round(1000 * time_of(record_id).timestamp())


def _headline_of(kept: KeptRecord | None) -> Text | None:
    """Give enough text for a label. To take the markup out of a body is slow, and seldom needed."""
    if kept is None:
        return None
    return Text(unescaped(kept.title), "") if kept.title else kept.plain_text()
