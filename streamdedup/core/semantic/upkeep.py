"""Erases the stored sentences of dispatches, and finds those that lack them. It needs no model."""

from streamdedup.core.index.dispatch_sentences import (
    GIST_COUNT,
    DispatchSentences,
    Gist,
    name_of_gist,
    names_of_sentences,
)
from streamdedup.core.index.records import Records
from streamdedup.store.names import RecordId


def erase_sentences(records: Records, record_ids: list[RecordId]) -> None:
    """Delete the sentences and the gists of these dispatches, if the store has a sentence model."""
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
