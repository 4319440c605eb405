"""Adds the sentences of dispatches to a reference store."""

import logging
from functools import partial
from itertools import compress

from msgspec.structs import replace

from streamdedup.engine.semantic.store_model import check_agreement
from streamdedup.engine.semantic.upkeep import erase_sentences, lacking_sentences
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.index.dispatch_sentences import (
    GIST_COUNT,
    DispatchSentences,
    Gist,
    name_of_gist,
)
from streamdedup.index.records import Records
from streamdedup.index.update import Update, write
from streamdedup.meaning.derivation import FEWEST_SENTENCES
from streamdedup.meaning.document import Document
from streamdedup.meaning.encoder import Encoder
from streamdedup.meaning.sentences import sentences_in
from streamdedup.meaning.vectors import packed
from streamdedup.store.base import Store
from streamdedup.store.header import SentenceModel
from streamdedup.store.names import SENTENCES, RecordId
from streamdedup.text.clean import plain_text

log = logging.getLogger(__name__)


def document_of(article: Prepared, fingerprinter: Fingerprinter) -> Document | None:
    """Give an article's sentences, not yet encoded. It is None for a kill or a very short text."""
    if article.fingerprint.is_kill:
        return None
    body = fingerprinter.clean(plain_text(article.article)).body
    sentences = sentences_in(body, article.fingerprint.lang)
    return Document(sentences) if len(sentences) >= FEWEST_SENTENCES else None


def adopt_model(store: Store, model: SentenceModel) -> None:
    """Record the model in a reference that has none. Raises SettingsError if it has another."""

    def change(update: Update) -> bool:
        if stored := update.header.sentence_model:
            check_agreement(stored, model)
            return False
        update.header = replace(update.header, sentence_model=model)
        return True

    is_empty = not any(store.all_names())
    if write(store, change) and not is_empty:
        log.warning(
            "the dispatches that the reference has already are found by meaning only after they"
            " are sent to it again"
        )


def add_sentences(
    store: Store,
    dispatches: dict[RecordId, Prepared],
    encoder: Encoder,
    fingerprinter: Fingerprinter,
) -> None:
    """Encode and store the sentences of those of these stored dispatches that lack them.

    This is a write of its own, so that other writers need not wait for the model. If the process
    dies before it, the dispatches are delivered again, and get their sentences then.
    """
    documents = {
        record_id: document
        for record_id in lacking_sentences(Records(store), list(dispatches))
        if (document := document_of(dispatches[record_id], fingerprinter))
    }
    all_vectors = encoder.encode([each.sentences for each in documents.values()])
    for document, vectors in zip(documents.values(), all_vectors, strict=True):
        document.vectors = vectors
    if documents:
        write(store, partial(put_sentences, documents))


def put_sentences(documents: dict[RecordId, Document], update: Update) -> None:
    """Store these dispatches' encoded sentences, and give each of their gists the next number."""
    records = update.records
    # Meanwhile another process may have erased a dispatch, or added its sentences.
    erase_sentences(records, lacking := lacking_sentences(records, list(documents)))
    number = records.get(GIST_COUNT) or 0
    for record_id in compress(lacking, records.get_all(lacking)):
        document, number = documents[record_id], number + 1
        stored = DispatchSentences(document.sentences, packed(document.vectors), number)
        records.put(SENTENCES + record_id, stored)
        records.put(name_of_gist(number), Gist(record_id, packed(document.gist())))
    records.put(GIST_COUNT, number)
