"""Fits the weights of meaning/derivation.py."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.semantic.corpus import SAME_EVENT, Corpus
from benchmarks.semantic.other_reports import closest_pairs_in, share_little_wording
from streamdedup.wire.meaning.derivation import (
    FEWEST_SENTENCES,
    WEIGHTS,
    Derivation,
    DerivationKind,
    DerivationSignals,
)
from streamdedup.wire.meaning.document import Document
from streamdedup.wire.meaning.encoder import Encoder

_NEIGHBOURS, _LEAST_COSINE = 4, 0.5
# Each pool of examples has a fixed share of the weight, so that a fit on fewer is no stricter.
_SHARES = {"derived": 0.5, "other original": 0.2, SAME_EVENT: 0.1, "ordinary feed": 0.2}


class Example(NamedTuple):
    """A pair of texts. It belongs to a language, a kind of rewrite or a feed, and to a half."""

    derivation: Derivation
    pool: str
    group: str
    half: int | None = None


def examples_in(corpus: Corpus) -> list[Example]:
    """Give the listed pairs, trimmed forms of them, and other reports on their subjects."""
    names = {*corpus.originals, *(each.article for each in corpus.pairs)}
    corpus.encoder.encode(list(filter(None, map(corpus.sentences_of, sorted(names)))))
    if corpus.is_derived:
        return list(_of_derived_texts(corpus))
    return [
        Example(derivation, SAME_EVENT, SAME_EVENT, corpus.half_of[pair.original])
        for pair in corpus.pairs
        for derivation in _in_every_role(corpus.encoder, *map(corpus.sentences_of, pair[:2]))
    ]


def examples_in_feed(feed: Path, encoder: Encoder) -> list[Example]:
    """Give the pairs of an ordinary feed that are on the same subject, as independent reports."""
    pairs = closest_pairs_in(feed)
    encoder.encode([text for pair in pairs for text in pair])
    return [
        Example(d, "ordinary feed", feed.name)
        for pair in pairs
        for d in _in_every_role(encoder, *pair)
    ]


def fitted(examples: list[Example]) -> dict[DerivationKind, DerivationSignals]:
    """Give the weights for each kind of derivation."""
    weights = {}
    for kind in WEIGHTS:
        own = [e for e in examples if e.derivation.kind == kind and not e.derivation.is_ruled_out()]
        sizes = Counter(each.pool for each in own)
        model = LogisticRegression(C=30, max_iter=1000).fit(
            [each.derivation.signals[1:] for each in own],
            [each.pool == "derived" for each in own],
            [_SHARES[each.pool] * len(own) / sizes[each.pool] for each in own],
        )
        weights[kind] = DerivationSignals(
            *np.r_[model.intercept_, model.coef_[0]].round(1).tolist()
        )
    return weights


def _in_every_role(encoder: Encoder, *texts: list[str]) -> Iterator[Derivation]:
    """Take each of two texts as the dispatch, and the pair as each kind of derivation.

    There are few independent reports in different languages, so these stand in for them.
    """
    for article, dispatch in (texts, texts[::-1]):
        for kind in WEIGHTS:
            for derivation in _derivation(encoder, article, dispatch):
                derivation.kind = kind
                yield derivation


def _of_derived_texts(corpus: Corpus) -> Iterator[Example]:
    chance, encoder = random.Random(0), corpus.encoder
    originals = list(filter(None, map(corpus.sentences_of, corpus.originals)))
    gists = np.array([_encoded(encoder, each).gist() for each in originals])
    for pair in corpus.pairs:
        article, dispatch = corpus.sentences_of(pair.article), corpus.sentences_of(pair.original)
        if not (article and dispatch):
            continue
        cases = [(form, dispatch, "derived") for form in _forms(article, corpus, pair.kind, chance)]
        cosines = gists @ _encoded(encoder, article[:FEWEST_SENTENCES]).gist()
        for at in np.argsort(-cosines)[:_NEIGHBOURS]:
            if cosines[at] >= _LEAST_COSINE and share_little_wording(dispatch, originals[at]):
                cases += [
                    (form, originals[at], "other original") for form in (article, article[:4])
                ]
        for ours, theirs, pool in cases:
            for derivation in _derivation(encoder, ours, theirs):
                yield Example(derivation, pool, pair.kind, corpus.half_of[pair.original])


def _forms(article: list[str], corpus: Corpus, kind: str, chance: random.Random) -> list[list[str]]:
    """Give the article, a shortened form and, of a translation, half of it amid other sentences."""
    half = article[: max(4, len(article) // 2)]
    forms = [article, chance.choice([half, article[:4], article[::2], article[2:]])]
    if kind.startswith("translation"):
        alike = [each.article for each in corpus.pairs if each.kind == kind]
        other = corpus.sentences_of(chance.choice(alike))
        forms.append(other[:1] + half + other[1:4])
    return forms


def _derivation(encoder: Encoder, article: list[str], dispatch: list[str]) -> Iterator[Derivation]:
    """Give the comparison of two texts, unless one is too short for it."""
    if min(len(article), len(dispatch)) >= FEWEST_SENTENCES:
        yield Derivation(_encoded(encoder, article), _encoded(encoder, dispatch))


def _encoded(encoder: Encoder, sentences: list[str]) -> Document:
    return Document(sentences, encoder.encode([sentences])[0])
