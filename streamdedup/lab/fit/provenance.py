"""Records what a model was fitted from, so that anyone with the same inputs can make it again."""

import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import PurePath
from urllib.parse import urlsplit

import msgspec

from streamdedup.lab.evaluate import LabelledPair
from streamdedup.model.article import Article
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match.model import FittedFeed, Provenance

# Every random choice of a fit starts from this number.
SEED = 0
_LIBRARIES = ("streamdedup", "numpy", "rapidfuzz", "scikit-learn")


def describe_feed(path: str, articles: list[Article], pairs: list[LabelledPair]) -> FittedFeed:
    """Give a feed's name, its size, and the hashes of its articles and of its labels.

    The hashes are of what was read, so they do not change if a file is compressed or saved in
    another format. The name leaves out folders, and any login or query of a URL, because models
    get passed on.
    """
    name = PurePath(urlsplit(path).path if "://" in path else path).name
    labels = sorted((*sorted((pair.a, pair.b)), pair.is_duplicate) for pair in pairs)
    return FittedFeed(name, len(articles), _sha256(articles), len(pairs), _sha256(labels))


def provenance_of(feeds: Iterable[FittedFeed], settings: Settings) -> Provenance:
    """Give the record of a fit on these feeds, under these settings, with today's libraries."""
    return Provenance(
        feeds=sorted(feeds),
        settings=recipe_for(settings).own.summary(),
        seed=SEED,
        libraries={name: version(name) for name in _LIBRARIES},
    )


def _sha256(items: Iterable[object]) -> str:
    """Give the SHA-256, in hexadecimal, of the items written as JSON one after another."""
    digest = hashlib.sha256()
    for item in items:
        digest.update(msgspec.json.encode(item, enc_hook=str))
    return digest.hexdigest()
