"""The input records that a store keeps if it is set to. Each lies under its article's record id."""

import dataclasses
import json
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import brotli
import msgspec

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.inputs.decoding import decode_json
from streamdedup.model.article import UNCHANGED_TEXT, Article, as_record, without_lone_surrogates
from streamdedup.model.errors import InvalidArticleError
from streamdedup.model.events import SentencePair
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.text.clean import Text, plain_text
from streamdedup.store.header import Header
from streamdedup.store.names import KEPT_RECORDS, RecordId, record_id_at


class KeptRecord(msgspec.Struct, array_like=True):
    """An input record, with the headline and the body that were found in it.

    A reader cannot find those again without the writer's `--field`. Compressed, the second copy of
    a text takes only a few bytes.
    """

    title: str | None
    record: dict[str, Any]
    text: str | None = None
    html: str | None = None
    aligned_sentences: tuple[SentencePair, ...] = ()  # They belong to the article's first pickup.

    def plain_text(self) -> Text:
        """Give the headline and the body without their markup."""
        try:
            body = plain_text(Article(text=self.text or "", html=self.html)).body
        except InvalidArticleError:  # Another release accepted it, with other limits.
            body = ""
        return Text(self.title or "", body)


def keep(records: Records, record_id: RecordId, prepared: Prepared) -> None:
    """Store an article's record as it came or, for an Article that a program made, its fields."""
    article, sentences = prepared.article, [each.sentences for each in prepared.evidence[:1]]
    kept = KeptRecord(prepared.title, _record_of(prepared), article.text, article.html, *sentences)
    records.put(KEPT_RECORDS + record_id, packed(kept))


def packed(kept: KeptRecord) -> bytes:
    try:
        data = msgspec.json.encode(kept, enc_hook=_as_plain)
    except UnicodeEncodeError:
        written = without_lone_surrogates(json.dumps(kept.record, ensure_ascii=False))
        data = msgspec.json.encode(msgspec.structs.replace(kept, record=json.loads(written)))
    # The window must reach back to the first copy of the body.
    window_bits = min(max(18, len(data).bit_length()), 24)
    return bytes(brotli.compress(data, quality=5, lgwin=window_bits))


def read(records: Records, record_ids: list[RecordId]) -> Iterator[KeptRecord | None]:
    """Give the input records of these articles in a single round trip, or None where none is.

    Each is unpacked only when it is reached, as a record may be large.
    """
    if not records.store.header.keeps_records:
        return repeat(None, len(record_ids))
    return map(unpacked, records.get_all([KEPT_RECORDS + each for each in record_ids]))


def is_lacking(header: Header, article: StoredArticle) -> bool:
    """Tell whether an article to show has not come again since the store began to keep records."""
    is_shown = header.keeps_records and article.is_member and not article.is_withdrawn
    return is_shown and article.last_seen < record_id_at(header.keeps_records_since)


def with_body_of(records: Records, record_id: RecordId, update: Prepared) -> Prepared:
    """Put the texts that were kept of an earlier version where an update has left them out."""

    def filled(new: object, old: object) -> object:
        if isinstance(new, dict) and isinstance(old, dict):
            return {name: filled(value, old.get(name, value)) for name, value in new.items()}
        return old if new == UNCHANGED_TEXT else new

    [kept] = read(records, [record_id])
    if kept is None:
        return update
    article = dataclasses.replace(update.article, text=kept.text or "", html=kept.html)
    record = filled(_record_of(update), kept.record)
    return msgspec.structs.replace(update, article=article, record=record)


def _record_of(prepared: Prepared) -> dict[str, Any]:
    record = prepared.record
    if isinstance(record, bytes):
        record = decode_json(record, most_bytes=len(record))  # Its reader has checked its size.
    return record if isinstance(record, dict) else as_record(prepared.article)


def _as_plain(value: object) -> object:
    """Give a subclass of a plain type, such as NumPy's floats and strings, as that type."""
    return next((kind(value) for kind in (int, float) if isinstance(value, kind)), str(value))


def unpacked(data: bytes | None) -> KeptRecord | None:
    try:
        return msgspec.json.decode(brotli.decompress(data), type=KeptRecord) if data else None
    except (brotli.error, ValueError):
        return None
