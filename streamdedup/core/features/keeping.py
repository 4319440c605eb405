"""Keeps each article's input record, in a store that is set to."""

from typing import Any

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.index.kept_records import KeptRecord, keep
from streamdedup.inputs.decoding import decode_json
from streamdedup.model.article import as_record
from streamdedup.similarity.fingerprint.fingerprint import Prepared


class Keeping(Feature):
    """Stores the record of each new article. A kill or a withdrawn version is never shown."""

    def settle(self, arrival: Arrival) -> None:
        article, record = arrival.article, arrival.record
        if arrival.update.header.keeps_records and not record.is_withdrawn:
            bodies = article.article.text, article.article.html
            kept = KeptRecord(
                article.title, _input_record(article), *bodies, article.aligned_sentences
            )
            keep(arrival.update.records, record.record_id, kept)


def _input_record(article: Prepared) -> dict[str, Any]:
    """Give the record as it came or, for an Article that a program made, its fields."""
    record = article.record
    if isinstance(record, bytes):
        record = decode_json(record, most_bytes=len(record))  # Its reader has checked its size.
    return record if isinstance(record, dict) else as_record(article.article)
