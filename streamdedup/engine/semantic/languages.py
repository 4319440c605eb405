"""Finds the first edition of a dispatch that the agency has issued in several languages.

The editions stay separate stories, since each has its own readers. They are linked only when one is
used, so nothing is stored that an erasure or a correction would have to mend.
"""

from collections.abc import Iterable

from streamdedup.engine.features.use_details import first_version_of
from streamdedup.engine.semantic.dispatches import Candidate, Dispatches, Reach
from streamdedup.index.articles import StoredArticle
from streamdedup.index.records import Records
from streamdedup.meaning.derivation import Derivation
from streamdedup.store.names import RecordId

# This leaves room for a few versions in each of a dozen languages.
_REACH = Reach(most=40, least_cosine=0.7)


def first_editions(
    used: Iterable[StoredArticle], dispatches: Dispatches, records: Records
) -> dict[RecordId, StoredArticle]:
    """Give, by a dispatch's record id, the first version of the earliest edition that it has.

    A dispatch that is no translation of an earlier one is left out.
    """
    firsts: dict[RecordId, StoredArticle] = {}
    # Each round goes back a step, as a third language may have been translated from the second.
    reached = {each.record_id: each.record_id for each in used}
    while reached:
        earlier = _translated_from(set(reached.values()), dispatches, records)
        reached = {start: earlier[at].record_id for start, at in reached.items() if at in earlier}
        firsts |= {
            start: first_version_of(records.get(at), records) for start, at in reached.items()
        }
    return firsts


def _translated_from(
    record_ids: set[RecordId], dispatches: Dispatches, records: Records
) -> dict[RecordId, StoredArticle]:
    """Give, for each of these dispatches that has any, the earliest that it translates."""
    editions = list(dispatches.read(list(record_ids), records).values())
    nearby = dispatches.near([each.document for each in editions], _REACH, records)
    return {
        edition.record.record_id: original.record
        for edition, others in zip(editions, nearby, strict=True)
        if (original := _earliest_original(edition, others, records))
    }


def _earliest_original(
    edition: Candidate, others: list[Candidate], records: Records
) -> Candidate | None:
    def began(candidate: Candidate) -> RecordId:
        return first_version_of(candidate.record, records).record_id

    for other in sorted(others, key=began):
        is_possible = began(other) < began(edition) and other.document.lang != edition.document.lang
        if is_possible and Derivation(edition.document, other.document).is_certain_enough():
            return other
    return None
