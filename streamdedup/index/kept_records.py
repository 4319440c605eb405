"""The input records that a store keeps if it is set to. Each lies under its article's record id."""

import json
from typing import Any

import brotli
import msgspec

from streamdedup.article import without_lone_surrogates
from streamdedup.index.records import Records
from streamdedup.store.names import KEPT_RECORDS, RecordId


class KeptRecord(msgspec.Struct, array_like=True):
    """An input record, with the headline that was found in it."""

    title: str | None
    record: dict[str, Any]


def keep(records: Records, record_id: RecordId, kept: KeptRecord) -> None:
    """Store the input record of the article with this record id."""
    try:
        data = msgspec.json.encode(kept, enc_hook=_as_plain)
    except UnicodeEncodeError:
        written = without_lone_surrogates(json.dumps(kept.record, ensure_ascii=False))
        data = msgspec.json.encode(KeptRecord(kept.title, json.loads(written)))
    records.put(KEPT_RECORDS + record_id, brotli.compress(data, quality=5, lgwin=18))


def read(records: Records, record_ids: list[RecordId]) -> list[KeptRecord | None]:
    """Give the input records of these articles in a single round trip, or None where none is."""
    if not records.store.header.keeps_records:
        return [None] * len(record_ids)
    return list(map(_unpacked, records.get_all([KEPT_RECORDS + each for each in record_ids])))


def _as_plain(value: object) -> object:
    """Give a subclass of a plain type, such as NumPy's floats and strings, as that type."""
    return next((kind(value) for kind in (int, float) if isinstance(value, kind)), str(value))


def _unpacked(packed: bytes | None) -> KeptRecord | None:
    try:
        return msgspec.json.decode(brotli.decompress(packed), type=KeptRecord) if packed else None
    except (brotli.error, ValueError):
        return None
