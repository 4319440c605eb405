"""A vector for each article, such that the dot product of two is their similarity.

It is made of the article's terms: stemmed, and without their language's stop words.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
import Stemmer
from numpy.typing import NDArray
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from streamdedup.lab.related.neighbours import Matrix
from streamdedup.model.errors import needs_extra
from streamdedup.model.settings import Settings
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.normalise import Lexicon, fold
from streamdedup.similarity.text.rulebook import Rules, load_rules
from streamdedup.similarity.text.segment import Segmenter

TermNumbers = NDArray[np.int32]

_OPENING_CHARACTERS = 150
_CUT_WORD = re.compile(r" \S{1,20}$")
# Cutting stems short joins derived words, and serves languages that have no stemmer.
_STEM_LETTERS = 6
_DROPPED = -1

_LSI_TERMS = 50_000
_DOC2VEC_SIZE = 100
# Training sees about this many documents in all, within the bounds.
_DOC2VEC_STEPS = 100_000
_DOC2VEC_EPOCHS = (10, 200)


class Vocabulary:
    """Numbers the terms of all languages, in the order that they are met."""

    def __init__(self, settings: Settings, segmenter: Segmenter) -> None:
        self._rules = load_rules(settings.rules)
        self._segmenter = segmenter
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._languages: dict[str, _Language] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def terms(self, text: Text, lang: str) -> TermNumbers:
        if lang not in self._languages:
            self._languages[lang] = _Language(lang, self._rules.get(lang, Rules()), self._numbers)
        # The opening says what an article is about, so it counts twice.
        opening = _CUT_WORD.sub("", " ".join(text)[:_OPENING_CHARACTERS])
        tokens = self._segmenter.all_words("\n".join([opening, *text]))
        numbers = np.fromiter(map(self._languages[lang].__getitem__, tokens), np.int32, len(tokens))
        return numbers.compress(numbers != _DROPPED)


class _Language(dict[str, int]):
    """Maps a token as it is written to its term's number, or to _DROPPED."""

    def __init__(self, lang: str, rules: Rules, numbers: dict[str, int]) -> None:
        self._lexicon = Lexicon(rules, whole_korean_words=True)
        self._stem = _stemmer_for(lang)
        self._numbers = numbers

    def __missing__(self, token: str) -> int:
        word = self._lexicon.word(token)
        if not word or word in self._lexicon.stop_words:
            self[token] = _DROPPED
        else:
            # Stemmers know their language's accents, so those are folded afterwards.
            is_alias = word != fold(token)
            stem = fold(self._stem(word if is_alias else token.lower()))
            self[token] = self._numbers[stem[:_STEM_LETTERS] if stem.isalpha() else stem]
        return self[token]


def _stemmer_for(lang: str) -> Callable[[str], str]:
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(lang).stemWord
    except KeyError:
        return str
    return stem


def tfidf(documents: list[TermNumbers], vocabulary_size: int) -> Matrix:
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


def lsi(documents: list[TermNumbers], vocabulary_size: int, topics: int) -> Matrix:
    weights = tfidf(documents, vocabulary_size)
    weights = weights[:, np.argsort(-weights.getnnz(axis=0), kind="stable")[:_LSI_TERMS]]
    # With a topic for every article, nothing would be generalised.
    topics = min(topics, len(documents) // 2, weights.shape[1] - 1)
    if topics < 2:
        return weights
    return normalize(TruncatedSVD(topics, random_state=0).fit_transform(weights))


def doc2vec(documents: list[TermNumbers]) -> Matrix:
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
