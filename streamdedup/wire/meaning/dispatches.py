"""Finds the dispatches of a reference store whose gist is near that of a text.

Adds the sentences of dispatches to a reference store.
"""

import logging
from functools import partial
from itertools import compress
from typing import NamedTuple

from msgspec.structs import replace

from streamdedup.core.index.dispatches import (
    GIST_COUNT,
    erase_sentences,
    lacking_sentences,
    name_of_gist,
    names_of_sentences,
)
from streamdedup.core.index.records import Records, read_decoded
from streamdedup.core.index.schema import DispatchSentences, Gist, StoredArticle
from streamdedup.core.index.update import Update, write
from streamdedup.core.index.walk import walk
from streamdedup.model.batches import batches_of
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.text.clean import plain_text
from streamdedup.store.base import NAMES_PER_STEP, Store
from streamdedup.store.header import SentenceModel
from streamdedup.store.names import ARTICLES, SENTENCES, RecordId
from streamdedup.wire.meaning.derivation import FEWEST_SENTENCES
from streamdedup.wire.meaning.document import Document, sentences_in
from streamdedup.wire.meaning.encoder import Encoder, check_agreement
from streamdedup.wire.meaning.vectors import Neighbours, packed, unpacked

log = logging.getLogger(__name__)


class Reach(NamedTuple):
    """How far a search goes. Reading a candidate is slower than finding it, so few are taken."""

    most: int
    least_cosine: float
    below_the_nearest: float = 1  # A candidate's cosine is at most so much less than the highest.


class Candidate(NamedTuple):
    """A version of a dispatch, with its sentences."""

    record: StoredArticle
    document: Document


class Dispatches:
    """Keeps the gists of all of a reference's dispatches in memory."""

    def __init__(self, store: Store, dimensions: int) -> None:
        self._store, self._dimensions = store, dimensions
        self._gists = Neighbours()
        self._record_ids: list[RecordId] = []  # They are in the order of the gists.
        self._newest = 0
        # In Redis, a write reaches the shards one by one. So a gist can come after its number.
        self._awaited: list[int] = []

    def catch_up(self) -> None:
        """Read the gists that were stored since the last call."""
        newest = dict(read_decoded(self._store, [GIST_COUNT])).get(GIST_COUNT) or 0
        numbers, awaited = [*self._awaited, *range(self._newest + 1, newest + 1)], []
        gists: list[Gist] = []
        for some in batches_of(numbers, NAMES_PER_STEP):
            names = {name_of_gist(number): number for number in some}
            found = dict(read_decoded(self._store, names))
            awaited += [number for name, number in names.items() if name not in found]
            gists += filter(None, map(found.get, names))
        gists = [gist for gist in gists if len(gist.vector) == self._dimensions]
        self._gists.add([gist.vector for gist in gists])
        self._record_ids += [gist.record_id for gist in gists]
        self._newest, self._awaited = max(newest, self._newest), awaited

    def near(self, texts: list[Document], reach: Reach, records: Records) -> list[list[Candidate]]:
        """Give the candidates for each text, the nearest first."""
        found = [self._nearest(text, reach) for text in texts]
        candidates = self.read(list(set[RecordId]().union(*found)), records)
        return [[candidates[each] for each in own if each in candidates] for own in found]

    def read(self, record_ids: list[RecordId], records: Records) -> dict[RecordId, Candidate]:
        """Read these dispatches. Those that have no sentences, or are erased, are left out."""
        dispatches = records.load(record_ids)
        sentences = records.get_all(names_of_sentences(each.record_id for each in dispatches))
        return {
            dispatch.record_id: Candidate(
                dispatch, Document(own.sentences, unpacked(own.vectors, len(own.sentences)))
            )
            for dispatch, own in zip(dispatches, sentences, strict=True)
            if own and own.is_whole(self._dimensions)
        }

    def _nearest(self, text: Document, reach: Reach) -> list[RecordId]:
        nearest = self._gists.nearest(text.gist(), reach.most)
        least = max([reach.least_cosine, *(c - reach.below_the_nearest for _, c in nearest)])
        return [self._record_ids[at] for at, cosine in nearest if cosine >= least]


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

    is_empty = not any(walk(store, ARTICLES))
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
