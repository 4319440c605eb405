"""The encoded sentences of a reference's dispatches: how they are stored, and found by gist."""

import logging
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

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
from streamdedup.wire.meaning.encoder import (
    Encoder,
    Vectors,
    check_agreement,
    packed,
    unit,
    unpacked,
)

_SHORTLIST = 100

log = logging.getLogger(__name__)


class Reach(NamedTuple):
    """How far a search goes. Reading a candidate is slower than finding it, so few are taken."""

    most: int
    least_cosine: float
    below_the_nearest: float = 1  # A candidate's cosine is at most so much less than the highest.


class EncodedDispatch(NamedTuple):
    record: StoredArticle
    document: Document


class Dispatches:
    """Keeps the gists of all of a reference's dispatches in memory."""

    def __init__(self, store: Store, dimensions: int) -> None:
        self._store, self._dimensions = store, dimensions
        self._gists = VectorIndex()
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

    def near(
        self, texts: list[Document], reach: Reach, records: Records
    ) -> list[list[EncodedDispatch]]:
        """Give the candidates for each text, the nearest first."""
        found = [self._nearest(text, reach) for text in texts]
        candidates = self.read(list(set[RecordId]().union(*found)), records)
        return [[candidates[each] for each in own if each in candidates] for own in found]

    def read(self, record_ids: list[RecordId], records: Records) -> dict[RecordId, EncodedDispatch]:
        """Read these dispatches. Those that have no sentences, or are erased, are left out."""
        dispatches = records.load(record_ids)
        sentences = records.get_all(names_of_sentences(each.record_id for each in dispatches))
        return {
            dispatch.record_id: EncodedDispatch(
                dispatch, Document(own.sentences, unpacked(own.vectors, len(own.sentences)))
            )
            for dispatch, own in zip(dispatches, sentences, strict=True)
            if own and own.is_whole(self._dimensions)
        }

    def _nearest(self, text: Document, reach: Reach) -> list[RecordId]:
        nearest = self._gists.nearest(text.gist(), reach.most)
        least = max([reach.least_cosine, *(c - reach.below_the_nearest for _, c in nearest)])
        return [self._record_ids[at] for at, cosine in nearest if cosine >= least]


class VectorIndex:
    """Finds the nearest of many `packed` vectors in memory. Each is known by its position.

    A first step compares only the signs of their numbers, which is a count of differing bits. The
    second works out the cosine for the few that the first has left.
    """

    def __init__(self) -> None:
        self._count = 0
        self._vectors = np.empty((0, 0), np.int8)
        self._signs = np.empty((0, 0), np.uint64)  # It has a column for each vector.

    def add(self, packed_vectors: list[bytes]) -> None:
        if not packed_vectors:
            return
        new = np.frombuffer(b"".join(packed_vectors), np.int8).reshape(len(packed_vectors), -1)
        signs, start, end = _signs_of(new).T, self._count, self._count + len(new)
        if end > len(self._vectors):  # Room for half as many again keeps the copying rare.
            old_vectors, old_signs = self._vectors[:start], self._signs[:, :start]
            self._vectors = np.zeros((end + start // 2, new.shape[1]), np.int8)
            self._signs = np.zeros((len(signs), len(self._vectors)), np.uint64)
            if start:
                self._vectors[:start], self._signs[:, :start] = old_vectors, old_signs
        self._vectors[start:end], self._signs[:, start:end], self._count = new, signs, end

    def nearest(self, vector: Vectors, most: int) -> list[tuple[int, float]]:
        """Give the positions and cosines of the vectors nearest to this one, the nearest first."""
        if not self._count:
            return []
        distances = np.zeros(self._count, np.uint16)
        for stored, own in zip(self._signs, _signs_of(vector[np.newaxis])[0], strict=True):
            distances += np.bitwise_count(stored[: self._count] ^ own)
        # Distances are small numbers with many ties, so counting them is quicker than sorting.
        farthest = int(np.bincount(distances).cumsum().searchsorted(_SHORTLIST))
        shortlist = np.flatnonzero(distances <= farthest)
        cosines = unit(self._vectors[shortlist]) @ vector
        best = np.argsort(-cosines, kind="stable")[:most]
        return list(zip(shortlist[best].tolist(), cosines[best].tolist(), strict=True))


def _signs_of(vectors: NDArray[np.int8] | Vectors) -> NDArray[np.uint64]:
    """Give a row of 64-bit words for each vector, with a bit for each of its numbers."""
    is_positive = np.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)])
    return np.packbits(is_positive, axis=1).view(np.uint64)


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
