"""A vector for each article, such that the dot product of two is their similarity."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from streamdedup.lab.related.neighbours import Vectors
from streamdedup.lab.related.terms import Terms
from streamdedup.model.errors import needs_extra

_LSI_TERMS = 50_000
_DOC2VEC_SIZE = 100
# Training sees about this many documents in all, within the bounds.
_DOC2VEC_STEPS = 100_000
_DOC2VEC_EPOCHS = (10, 200)


def tfidf(documents: list[Terms], vocabulary_size: int) -> Vectors:
    """Give sparse TF-IDF vectors, without the terms that only a single article has."""
    tallies = [np.unique(terms, return_counts=True) for terms in documents]
    counts = sparse.csr_matrix(
        (
            np.concatenate([times for _, times in tallies], dtype=np.float32),
            np.concatenate([terms for terms, _ in tallies]),
            np.cumsum([0, *(len(terms) for terms, _ in tallies)]),
        ),
        shape=(len(documents), vocabulary_size),
    )
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    # Such a term has counted towards its vector's length, and adds nothing to any product.
    return weights[:, weights.getnnz(axis=0) > 1]


def lsi(documents: list[Terms], vocabulary_size: int, topics: int) -> Vectors:
    """Give the TF-IDF vectors reduced to at most `topics` dimensions."""
    weights = tfidf(documents, vocabulary_size)
    weights = weights[:, np.argsort(-weights.getnnz(axis=0), kind="stable")[:_LSI_TERMS]]
    # With a topic for every article, nothing would be generalised.
    topics = min(topics, len(documents) // 2, weights.shape[1] - 1)
    if topics < 2:
        return weights
    return normalize(TruncatedSVD(topics, random_state=0).fit_transform(weights))


def doc2vec(documents: list[Terms]) -> Vectors:
    """Train gensim's doc2vec on the documents, and give their centred vectors."""
    with needs_extra("related"):
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    class Corpus:
        def __iter__(self) -> Iterator[Any]:
            return (TaggedDocument(terms.tolist(), [n]) for n, terms in enumerate(documents))

    epochs = int(np.clip(_DOC2VEC_STEPS // len(documents), *_DOC2VEC_EPOCHS))
    # There is a single worker, as several would make the result differ from run to run.
    model = Doc2Vec(
        Corpus(), dm=0, vector_size=_DOC2VEC_SIZE, min_count=1, epochs=epochs, workers=1, seed=0
    )
    return normalize(model.dv.vectors - model.dv.vectors.mean(axis=0))
