"""Picks, from an ordinary feed, the pairs of articles that are easiest to mistake for rewrites.

They have no labels, and are all taken for independent reports, though a few are not.
"""

from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.feeds import articles_in
from streamdedup import Settings
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.text.boundaries import find_tokens
from streamdedup.similarity.text.normalise import spellings
from streamdedup.wire.meaning.dispatches import document_of

_ARTICLES_READ, _PAIRS, _NEIGHBOURS = 2500, 100, 6
_MOST_SENTENCES = 25  # Longer articles would take most of the time.
# Two texts share little wording if at most this share of the shorter's four-word runs is in both.
_LITTLE_WORDING = 0.15


def closest_pairs_in(feed: Path) -> list[tuple[list[str], list[str]]]:
    """Give the sentences of the pairs that are closest by TF-IDF, but share little wording."""
    fingerprinter = Fingerprinter(recipe_for(Settings()))
    articles = fingerprinter.prepare_all(articles_in(feed)[:_ARTICLES_READ])
    documents = filter(None, (document_of(each, fingerprinter) for each in articles))
    texts = [each.sentences for each in documents if len(each.sentences) <= _MOST_SENTENCES]
    terms = TfidfVectorizer(
        analyzer=lambda text: find_tokens(" ".join(text).lower()).strings(), sublinear_tf=True
    ).fit_transform(texts)
    cosines = (terms @ terms.T).toarray()
    near = [(c[to], at, to) for at, c in enumerate(cosines) for to in np.argsort(-c)[:_NEIGHBOURS]]
    pairs, used = [], set[int]()
    for _, at, to in sorted(near, reverse=True):
        if used.isdisjoint((at, to)) and share_little_wording(texts[at], texts[to]):
            pairs.append((texts[at], texts[to]))
            used |= {at, to}
            if len(pairs) == _PAIRS:
                break
    return pairs


def share_little_wording(one: list[str], other: list[str]) -> bool:
    """Tell whether two lists of sentences have few runs of four words in common."""
    ours, theirs = _runs_in(one), _runs_in(other)
    return len(ours & theirs) <= _LITTLE_WORDING * min(len(ours), len(theirs))


def _runs_in(sentences: list[str]) -> set[tuple[str, ...]]:
    words = spellings(find_tokens(" ".join(sentences)).strings())
    return set(zip(*(words[start:] for start in range(4)), strict=False))
