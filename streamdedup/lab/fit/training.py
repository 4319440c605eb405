"""Grows the trees, records what from, and judges them on pairs that they have not seen."""

import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from streamdedup.lab.evaluate import LabelledPair, Replay, Score
from streamdedup.lab.fit.examples import SEED, Example, examples_in, pairs_in
from streamdedup.model.article import Article
from streamdedup.model.errors import StreamdedupError
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match.model import Branch, FittedFeed, Model, Provenance
from streamdedup.similarity.match.signals import SIGNALS

# Only made pairs teach the rarer kinds of look-alike, so a fit on a few feeds needs more of each.
_MADE_PAIRS_PER_FEED, _FEWEST_MADE_PAIRS = 850, 10_000
_FEWEST_EXAMPLES = 100
_FOLDS = 3
# Each labelled pair is learnt from as this many copies, with noise of these standard deviations.
_BLURRED_COPIES = 3
_FRACTION_BLUR, _AMOUNT_BLUR = 0.06, 0.18
_MOST_VALUES_OF_A_COUNT = 13
_NO_LIMIT = 1e30  # JSON has no infinity.
_LIBRARIES = ("streamdedup", "numpy", "rapidfuzz", "scikit-learn")


class LabelledFeed(NamedTuple):
    """A feed with its own labelled pairs, in order of arrival, and the examples drawn from it."""

    description: FittedFeed
    articles: list[Prepared]
    pairs: list[LabelledPair]
    examples: list[Example]

    @classmethod
    def of(
        cls,
        path: str,
        articles: list[Prepared],
        pairs: list[LabelledPair],
        settings: Settings,
        feeds: int,
    ) -> "LabelledFeed":
        """Collect the examples of the feed that was read from `path`. Other pairs are ignored.

        `feeds` is the number of feeds in the whole fit.
        """
        own = pairs_in(articles, pairs)
        description = describe_feed(path, [each.article for each in articles], own)
        made = max(_MADE_PAIRS_PER_FEED, _FEWEST_MADE_PAIRS // feeds)
        return cls(description, articles, own, examples_in(articles, own, settings, made))


def describe_feed(path: str, articles: list[Article], pairs: list[LabelledPair]) -> FittedFeed:
    """Give a feed's name, its size, and the hashes of its articles and of its labels.

    The hashes are of what was read, so they do not change if a file is compressed or saved in
    another format. The name leaves out folders, and any login or query of a URL, because models
    get passed on.
    """
    name = PurePath(urlsplit(path).path if "://" in path else path).name
    labels = sorted((*sorted((pair.a, pair.b)), pair.is_duplicate) for pair in pairs)
    return FittedFeed(name, len(articles), _sha256(articles), len(pairs), _sha256(labels))


def _sha256(items: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(msgspec.json.encode(item, enc_hook=str))
    return digest.hexdigest()


def model_for(feeds: list[LabelledFeed], settings: Settings) -> Model:
    """Give the model fitted on all these feeds, with its provenance. Any order will do."""
    feeds = sorted(feeds, key=lambda feed: feed.description)
    model = fitted([example for feed in feeds for example in feed.examples])
    provenance = Provenance(
        feeds=[feed.description for feed in feeds],
        settings=recipe_for(settings).own.summary(),
        seed=SEED,
        libraries={name: version(name) for name in _LIBRARIES},
    )
    return msgspec.structs.replace(model, provenance=provenance)


def fitted(examples: list[Example]) -> Model:
    """Give trees that are grown on the examples. Raises StreamdedupError if they are too few.

    No signal may count against its direction, which keeps the trees from learning noise.
    """
    if len(examples) < _FEWEST_EXAMPLES or len({e.is_duplicate for e in examples}) < 2:
        raise StreamdedupError("there is too little to fit on: give some hundred articles")
    table = np.array([[example.signals[name] for name in SIGNALS] for example in examples])
    table[:, np.isnan(table).all(axis=0)] = 0  # No example has these signals.
    is_labelled = np.array([isinstance(example.pair, LabelledPair) for example in examples])
    copies = np.where(is_labelled, _BLURRED_COPIES, 1)
    booster = HistGradientBoostingClassifier(
        learning_rate=0.07,
        max_iter=300,
        max_depth=7,
        min_samples_leaf=20,
        l2_regularization=5,
        max_features=0.12,
        max_bins=63,
        monotonic_cst=list(SIGNALS.values()),
        early_stopping=False,
        random_state=SEED,
    )
    booster.fit(
        _blurred(table.repeat(copies, axis=0), is_labelled.repeat(copies)),
        np.repeat([example.is_duplicate for example in examples], copies),
        np.repeat([example.weight for example in examples] / copies, copies),
    )
    # scikit-learn has no public way to read its trees; a test holds ours to its predictions.
    trees = [_node(tree.nodes, 0) for [tree] in booster._predictors]
    bias = booster._baseline_prediction.item() + sum(t for t in trees if isinstance(t, float))
    return Model(round(bias, 3), [tree for tree in trees if isinstance(tree, Branch)])


def _blurred(table: NDArray[np.float64], rows: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Give the table of signals with a little noise in the marked rows.

    Without it, the trees cut tightly round single labelled pairs, and do worse on other feeds. A
    fraction is shifted, and any other amount is scaled. Flags and small counts stay as they are.
    """
    is_graded = [len(np.unique(column)) > _MOST_VALUES_OF_A_COUNT for column in table.T]
    noise = np.random.default_rng(SEED).normal(size=table.shape) * np.outer(rows, is_graded)
    shifted = np.clip(table + _FRACTION_BLUR * noise, np.nanmin(table, axis=0), 1)
    return np.where(np.nanmax(table, axis=0) <= 1, shifted, table * np.exp(_AMOUNT_BLUR * noise))


def _node(nodes: Any, at: int) -> Branch | float:
    node = nodes[at]
    if node["is_leaf"]:
        return round(float(node["value"]), 3)
    low, high = _node(nodes, node["left"]), _node(nodes, node["right"])
    at_most = round(min(float(node["num_threshold"]), _NO_LIMIT), 4)
    name = list(SIGNALS)[node["feature_idx"]]
    return Branch(name, at_most, bool(node["missing_go_to_left"]), low, high)


def score_of(model: Model, feeds: list[LabelledFeed], settings: Settings) -> Score:
    """Give a model's score on the feeds' pairs, once each whole feed has run."""
    replays = ((Replay(feed.articles, settings, model), feed.pairs) for feed in feeds)
    return Score.of((r.is_merged(p), p.is_duplicate) for r, pairs in replays for p in pairs)


def held_out_score(feeds: list[LabelledFeed], settings: Settings) -> Score:
    """Give the score on the feeds' pairs of models fitted without the pairs that they judge."""
    outcomes = []
    for fold in range(_FOLDS):
        held_out = [(feed, pairs) for feed in feeds if (pairs := feed.pairs[fold::_FOLDS])]
        hidden = {pair for _, pairs in held_out for pair in pairs}
        model = fitted([e for feed in feeds for e in feed.examples if e.pair not in hidden])
        for feed, pairs in held_out:
            replay = Replay(feed.articles, settings, model)
            outcomes += [(replay.is_merged(pair), pair.is_duplicate) for pair in pairs]
    return Score.of(outcomes)
