"""Compares two articles by the common measures, beside the detector's own verdict."""

import math
from collections import Counter
from typing import Any

import mmh3
from rapidfuzz.distance import Levenshtein

from streamdedup.model.article import Article
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.parameters import SPACED
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.fingerprint.simhash import hamming
from streamdedup.similarity.match.choice import judge_pair, relation_of
from streamdedup.similarity.match.model import load_model
from streamdedup.similarity.match.reasons import reasons_for
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.text.clean import plain_text

_MINHASH_FUNCTIONS = 128


def compare_articles(a: Article, b: Article, settings: Settings) -> dict[str, Any]:
    """Give the verdict on `b` as a copy of `a`, with its reason, its signals and the measures."""
    fingerprinter = Fingerprinter(recipe_for(settings))
    old, new = (prepared.fingerprint for prepared in fingerprinter.prepare_all([a, b]))
    model = load_model(settings.model)
    verdict, is_duplicate = judge_pair(new, old, model, settings)
    texts = [fingerprinter.clean(plain_text(article)) for article in (a, b)]
    words_a, words_b = (fingerprinter.lexicon.words(text.body or text.title) for text in texts)
    signals = {name: v for name, v in (verdict.signals or {}).items() if not math.isnan(v)}
    measures = _measures(words_a, words_b, Unpacked(old).sketch.script.shingle_width)
    return {
        "verdict": "duplicate" if is_duplicate else "distinct",
        "relation": relation_of(new, old) if is_duplicate else None,
        "score": round(verdict.score, 3),
        "reason": str(reasons_for(verdict, model, is_duplicate)),
        "measures": {"simhash_distance": hamming(old.simhash, new.simhash), **_rounded(measures)},
        "signals": _rounded(signals),
    }


def _measures(a: list[str], b: list[str], width: int) -> dict[str, float]:
    """Give the common measures of two lists of words. A shingle has `width` words.

    Levenshtein is over characters, the cosine over counts of words, and the others over shingles.
    """
    # Unspaced scripts have a token for each character, and get no spaces between them here.
    joiner = " " if width == SPACED.shingle_width else ""
    text_a, text_b = joiner.join(a), joiner.join(b)
    shingles_a, shingles_b = _shingles(a, width), _shingles(b, width)
    common = len(shingles_a & shingles_b)
    distance = Levenshtein.distance(text_a, text_b)
    return {
        "levenshtein_distance": distance,
        "levenshtein_ratio": 1 - distance / max(1, len(text_a), len(text_b)),
        "jaccard": common / len(shingles_a | shingles_b),
        "minhash_estimate": _minhash_agreement(shingles_a, shingles_b),
        "containment": common / min(len(shingles_a), len(shingles_b)),
        "cosine": _cosine(Counter(a), Counter(b)),
    }


def _shingles(words: list[str], width: int) -> set[str]:
    return {" ".join(words[at : at + width]) for at in range(max(1, len(words) - width + 1))}


def _minhash_agreement(a: set[str], b: set[str]) -> float:
    """Estimate the Jaccard index, which is the chance that both have the same smallest hash."""
    agreeing = sum(
        min(mmh3.hash(shingle, seed) for shingle in a)
        == min(mmh3.hash(shingle, seed) for shingle in b)
        for seed in range(_MINHASH_FUNCTIONS)
    )
    return agreeing / _MINHASH_FUNCTIONS


def _cosine(a: Counter[str], b: Counter[str]) -> float:
    lengths = math.hypot(*a.values()) * math.hypot(*b.values())
    return sum(count * b[word] for word, count in a.items()) / lengths if lengths else 0.0


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 3) for name, value in values.items()}
