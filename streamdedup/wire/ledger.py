"""Keeps the uses that a live store finds, so that `pickups` can report them without a rescan.

Each version of an article that has uses gets two records, which outlast the article itself. Its
text lies apart, as a table does not need that.
"""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from msgspec.structs import replace

from streamdedup.core.index import kept_records
from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.members import Members
from streamdedup.core.index.postings import Postings, load_hits, look_up_all
from streamdedup.core.index.records import Records, read_decoded
from streamdedup.core.index.schema import StoredArticle, Uses
from streamdedup.core.index.walk import walk
from streamdedup.core.steps.arrival import Arrival
from streamdedup.model.article import Article
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.model.events import Pickup
from streamdedup.similarity.fingerprint.keys import keys_of_stored
from streamdedup.similarity.fingerprint.parameters import BODY_CHARACTERS
from streamdedup.similarity.text.bylines import read_markup
from streamdedup.similarity.text.clean import plain_text
from streamdedup.similarity.text.dates import is_dated_before, moment_of
from streamdedup.store.base import Store
from streamdedup.store.names import (
    ARTICLES,
    KEPT_RECORDS,
    TEXTS_OF_USES,
    USES,
    RecordId,
    record_id_of,
    time_of,
)

# An article arrives after its date, but its earlier versions may not, and dates can be wrong.
_EARLIEST_ARRIVAL = timedelta(days=31)


def keep(arrival: Arrival, is_new: bool, with_text: bool) -> None:
    """Store an article's uses."""
    record, records, article = arrival.record, arrival.update.records, arrival.article.article
    if record.is_withdrawn or not arrival.article.evidence:
        return
    if (uses := _of_new_article(arrival) if is_new else _after_redelivery(arrival)) is None:
        return
    title, body = plain_text(article)
    records.put(USES + record.record_id, replace(uses, title=title))
    if with_text:
        text = KeptRecord(title, {"byline": _bylines_of(article)}, body[: BODY_CHARACTERS + 1])
        records.put(TEXTS_OF_USES + record.record_id, kept_records.packed(text))


def read(store: Store, since: str | None) -> Iterator[list[Uses]]:
    """Give, in batches, all the uses that may be dated since then."""
    start = moment_of(since)
    names = sorted(
        name
        for some in walk(store, USES)
        for name in some
        if not start or time_of(record_id_of(name)) >= start - _EARLIEST_ARRIVAL
    )
    for some in batches_of(names, BATCH_SIZE):
        yield [uses for _, uses in read_decoded(store, some) if uses]


def overtaken(store: Store, reference: Store) -> Iterator[list[StoredArticle]]:
    """Give, in batches, the live articles that resemble a dispatch which came only after them.

    They could not be compared with it when they arrived. A dispatch is looked up as a copy would
    be, so this finds the articles that have much of it, but not every one that has a passage.
    """
    horizon, given = Records(store).horizon, set[RecordId]()
    recent = (each for some in walk(reference, ARTICLES) for each in some if each >= horizon)
    for record_ids in batches_of(recent, BATCH_SIZE):
        dispatches, records = Records(reference).load(record_ids), Records(store)
        keys = keys_of_stored([dispatch.fingerprint for dispatch in dispatches])
        (postings := Postings(records)).read(key for own in keys for key in own.every())
        load_hits(records, hits := look_up_all(postings, keys))
        found = {
            article.record_id: article
            for dispatch, own in zip(dispatches, hits, strict=True)
            for story in records.stories_of(records.articles(own.record_ids()))
            if story.began < dispatch.record_id
            for article in Members(records, story).all()
            if article.record_id < dispatch.record_id and article.record_id not in given
        }
        given.update(found)
        # An article has pickups, if only an empty list of them, if a reference was searched for it.
        yield [a for a in found.values() if a.pickups is not None and not a.is_withdrawn]


def articles_of(store: Store, some: list[Uses]) -> Iterator[Article | None]:
    """Give what is kept of the articles that made these uses. An older format had only records."""
    records = Records(store)
    texts = records.get_all([TEXTS_OF_USES + each.record_id for each in some])
    for uses, packed in zip(some, texts, strict=True):
        if kept := kept_records.unpacked(packed or records.get(KEPT_RECORDS + uses.record_id)):
            byline = str(kept.record.get("byline") or "")
            yield Article(title=kept.title or "", text=kept.text, html=kept.html, byline=byline)
        else:
            yield None


def _of_new_article(arrival: Arrival) -> Uses:
    """The record's own pickups also know the kills that only this store has had."""
    pairs = zip(arrival.article.evidence, arrival.record.pickups or (), strict=True)
    return Uses.of(arrival.record, (replace(each, pickup=pickup) for each, pickup in pairs))


def _after_redelivery(arrival: Arrival) -> Uses | None:
    """Give the uses if there is more to know: a dispatch that came late, a byline or a date."""
    record, published = arrival.record, arrival.article.fingerprint.published
    new = {_gist_of(each.pickup): each for each in arrival.article.evidence}

    def adds_to(pickups: Iterable[Pickup], date: str | None) -> bool:
        return bool(new.keys() - map(_gist_of, pickups)) or is_dated_before(published, date)

    if not adds_to(record.pickups or (), record.fingerprint.published):  # This spares a read.
        return None
    kept: Uses = arrival.update.records.get(USES + record.record_id) or Uses.of(record, ())
    if not adds_to((each.pickup for each in kept.evidence), kept.article.published):
        return None
    old = {_gist_of(each.pickup): each for each in kept.evidence}
    if is_dated_before(published, kept.article.published):
        dated = replace(kept.article, published=published)
        return replace(kept, article=dated, evidence=tuple((old | new).values()))
    return replace(kept, evidence=tuple((new | old).values()))


def _gist_of(pickup: Pickup) -> tuple[object, ...]:
    return pickup.dispatch_id, pickup.dispatch_source, pickup.credit, pickup.teaser


def _bylines_of(article: Article) -> str:
    markups = filter(None, map(read_markup, filter(None, (article.text, article.html))))
    return "\n".join([article.byline or "", *(b for each in markups for b in each.bylines)]).strip()
