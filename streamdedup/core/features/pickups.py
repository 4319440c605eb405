"""Stores what the wire desk needs: a dispatch's passages, and the dispatches that an article used.

reference.py finds an article's pickups before it is judged. This module only keeps them.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from streamdedup.core.features.base import Arrival, ExtraKey, Feature
from streamdedup.core.index.articles import Embargo, StoredArticle
from streamdedup.core.index.update import Update
from streamdedup.core.outcome import Outcome
from streamdedup.model.events import Original, Pickup
from streamdedup.similarity.fingerprint.anchors import passage_keys
from streamdedup.similarity.fingerprint.fingerprint import Prepared, key_of
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.sketch import Mask, Sketch
from streamdedup.store.header import Header

# A reference store lists its latest kills under this key, for the stores of the crawl to read.
KILLS_KEY = key_of("kills")
_KILLS_LISTED = 2000
_EMBARGOES_KEPT = 20
_PICKUPS_PER_DISPATCH = 2000


class Pickups(Feature):
    """Files an article under each dispatch that it used and, in a reference store, its passages."""

    def __init__(self, header: Header) -> None:
        self._is_reference, self._recipes = header.is_reference, header.recipes

    @cached_property
    def _fingerprinter(self) -> Fingerprinter:
        return Fingerprinter(self._recipes[0])

    def annotate(self, record: StoredArticle, article: Prepared) -> None:
        record.pickups = article.pickups
        if self._is_reference:
            record.rest_of_body = article.rest
            quoted = self._fingerprinter.quoted_in(article.article)
            record.quoted_tokens = np.packbits(quoted).tobytes().rstrip(b"\0")

    def extra_keys(self, record: StoredArticle) -> Sequence[ExtraKey]:
        keys = [
            ExtraKey(_pickup_key(dispatch.id), record.record_id, _PICKUPS_PER_DISPATCH)
            for pickup in record.pickups or ()
            for dispatch in versions_named_by(pickup)
        ]
        if self._is_reference and record.fingerprint.is_kill:
            keys.append(ExtraKey(KILLS_KEY, record.record_id, _KILLS_LISTED))
        if self._is_reference and record.is_member:
            keys += [ExtraKey(key, record.story) for key in passage_keys(whole_text_of(record))]
        return keys

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        if self._is_reference:
            _note_embargo(arrival)
        if (pickups := arrival.record.pickups) is None:
            return outcome
        return outcome._replace(event=replace(outcome.event, pickups=pickups))


def whole_text_of(dispatch: StoredArticle) -> Sketch:
    """Give all of a dispatch's codes, of which its fingerprint has only the first few thousand."""
    return Sketch(dispatch.fingerprint.body + dispatch.rest_of_body)


def quoted_tokens_of(dispatch: StoredArticle, tokens: int) -> Mask | None:
    """Say which of a dispatch's tokens are inside quotations. Release 0.2.0 did not store that."""
    if dispatch.quoted_tokens is None:
        return None
    bits = np.frombuffer(dispatch.quoted_tokens.ljust(tokens // 8 + 1, b"\0"), np.uint8)
    return np.unpackbits(bits, count=tokens).astype(np.bool_)


def versions_named_by(pickup: Pickup) -> list[Original]:
    """Give the first version of a pickup's dispatch, and the closest one if that is another."""
    first = Original(pickup.dispatch_id, pickup.dispatch_source)
    return [first, pickup.used_version] if pickup.used_version else [first]


def uses_of(dispatch_id: str, update: Update) -> list[tuple[str | None, StoredArticle]]:
    """Give the stored articles that used a dispatch with this id, each after the agency's name."""
    update.postings.read([key := _pickup_key(dispatch_id)])
    return [
        (dispatch.source, article)
        for article in update.records.load(update.postings.under([key]))
        for pickup in article.pickups or ()
        for dispatch in versions_named_by(pickup)
        if dispatch.id == dispatch_id
    ]


def _note_embargo(arrival: Arrival) -> None:
    """Add a dispatch's embargo to its record. A redelivery of the same text may bring a new one."""
    record, own = arrival.record, arrival.article.fingerprint
    if not (end := arrival.article.article.embargoed):
        return
    embargo = Embargo(end, own.updated or own.published, own.version)
    if embargo not in record.embargoes:
        record.embargoes = (*record.embargoes, embargo)[-_EMBARGOES_KEPT:]
        arrival.update.records.save(record)


def _pickup_key(dispatch_id: str) -> int:
    return key_of(f"pickup {dispatch_id}")
