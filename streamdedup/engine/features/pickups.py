"""Stores what the wire desk needs: a dispatch's passages, and the dispatches that an article used.

reference.py finds an article's pickups before it is judged. This module only keeps them.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from streamdedup.engine.features.base import Arrival, ExtraKey, Feature
from streamdedup.engine.outcome import Outcome
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.hashing import key_of
from streamdedup.fingerprint.passages import passage_keys
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.index.articles import StoredArticle
from streamdedup.index.update import Update
from streamdedup.store.header import Header

_PICKUPS_PER_DISPATCH = 2000


class Pickups(Feature):
    """Files an article under each dispatch that it used and, in a reference store, its passages."""

    def __init__(self, header: Header) -> None:
        self._is_reference = header.is_reference

    def annotate(self, record: StoredArticle, article: Prepared) -> None:
        record.pickups = article.pickups
        if self._is_reference:
            record.rest_of_body = article.rest

    def extra_keys(self, record: StoredArticle) -> Sequence[ExtraKey]:
        keys = [
            ExtraKey(_pickup_key(pickup.dispatch_id), record.record_id, _PICKUPS_PER_DISPATCH)
            for pickup in record.pickups or ()
        ]
        if self._is_reference and record.is_member:
            keys += [ExtraKey(key, record.story) for key in passage_keys(whole_text_of(record))]
        return keys

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        if (pickups := arrival.record.pickups) is None:
            return outcome
        return outcome._replace(event=replace(outcome.event, pickups=pickups))


def whole_text_of(dispatch: StoredArticle) -> Sketch:
    """Give all of a dispatch's codes, of which its fingerprint has only the first few thousand."""
    return Sketch(dispatch.fingerprint.body + dispatch.rest_of_body)


def uses_of(dispatch_id: str, update: Update) -> list[tuple[str | None, StoredArticle]]:
    """Give the stored articles that used a dispatch with this id, each after the agency's name."""
    update.postings.read([key := _pickup_key(dispatch_id)])
    return [
        (pickup.dispatch_source, article)
        for article in update.records.load(update.postings.under([key]))
        for pickup in article.pickups or ()
        if pickup.dispatch_id == dispatch_id
    ]


def _pickup_key(dispatch_id: str) -> int:
    return key_of(f"pickup {dispatch_id}")
