"""Where a store keeps the wire desk's data. It is known here so that no correction can miss it.

An article is filed under each dispatch that it used. In a reference with a sentence model, a
dispatch's sentences lie under its record id. Its gist, a single vector by which it is found, lies
under a running number, so that a reader can fetch just the gists that are new to it.
"""

from collections.abc import Iterable

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Dispatch, DispatchSentences, Gist, StoredArticle
from streamdedup.core.index.update import Update
from streamdedup.model.events import Original, Pickup
from streamdedup.similarity.fingerprint.fingerprint import key_of
from streamdedup.similarity.fingerprint.sketch import Sketch
from streamdedup.store.names import GIST_COUNTS, GISTS, SENTENCES, Name, RecordId, record_id_at

# This record holds the number of the newest gist. The first has the number 1.
GIST_COUNT = GIST_COUNTS + record_id_at(0)
# A reference store lists its latest kills under this key, for the stores of the crawl to read.
KILLS_KEY = key_of("kills")


def whole_text_of(article: StoredArticle) -> Sketch:
    """Give all of a dispatch's codes, of which its fingerprint has only the first few thousand."""
    return Sketch(article.fingerprint.body + (article.dispatch or Dispatch()).rest_of_body)


def versions_named_by(pickup: Pickup) -> list[Original]:
    """Give the first version of a pickup's dispatch, and the closest one if that is another."""
    first = Original(pickup.dispatch_id, pickup.dispatch_source)
    return [first, pickup.used_version] if pickup.used_version else [first]


def uses_of(dispatch_id: str, update: Update) -> list[tuple[str | None, StoredArticle]]:
    """Give the stored articles that used a dispatch with this id, each after the agency's name."""
    update.postings.read([key := pickup_key(dispatch_id)])
    return [
        (dispatch.source, article)
        for article in update.records.load(update.postings.under([key]))
        for pickup in article.pickups or ()
        for dispatch in versions_named_by(pickup)
        if dispatch.id == dispatch_id
    ]


def pickup_key(dispatch_id: str) -> int:
    return key_of(f"pickup {dispatch_id}")


def name_of_gist(number: int) -> Name:
    return GISTS + record_id_at(number)


def names_of_sentences(record_ids: Iterable[RecordId]) -> list[Name]:
    return [SENTENCES + each for each in record_ids]


def erase_sentences(records: Records, record_ids: list[RecordId]) -> None:
    if not records.store.header.sentence_model:
        return
    for stored, _ in _sentences_and_gists(records, record_ids).values():
        records.put(name_of_gist(stored.gist_number), Gist())
    for name in names_of_sentences(record_ids):
        records.put(name, None)


def lacking_sentences(records: Records, record_ids: list[RecordId]) -> list[RecordId]:
    """Give those of the dispatches whose sentences or gist are missing or damaged."""
    model = records.store.header.sentence_model
    assert model is not None
    count = records.get(GIST_COUNT) or 0
    whole = {
        record_id
        for record_id, (stored, gist) in _sentences_and_gists(records, record_ids).items()
        if stored.is_whole(model.dimensions)
        and stored.gist_number <= count
        and len(gist.vector) == model.dimensions
    }
    return [each for each in record_ids if each not in whole]


def _sentences_and_gists(
    records: Records, record_ids: list[RecordId]
) -> dict[RecordId, tuple[DispatchSentences, Gist]]:
    """Give the two records of each of these dispatches that has both."""
    read = zip(record_ids, records.get_all(names_of_sentences(record_ids)), strict=True)
    found = {record_id: stored for record_id, stored in read if stored}
    gists = records.get_all([name_of_gist(each.gist_number) for each in found.values()])
    return {
        record_id: (stored, gist)
        for (record_id, stored), gist in zip(found.items(), gists, strict=True)
        if gist and gist.record_id == record_id
    }
