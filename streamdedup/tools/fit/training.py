"""Growing the trees, and judging them on pairs that they have not seen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from streamdedup.errors import StreamdedupError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.match.model import Branch, Model
from streamdedup.match.signals import SIGNALS
from streamdedup.settings import Settings
from streamdedup.tools.evaluate import LabelledPair, Replay, Score
from streamdedup.tools.fit.examples import Example, examples_in

_MADE_PAIRS_PER_FEED = 850
_FEWEST_EXAMPLES = 100
_FOLDS = 3
_NO_LIMIT = 1e30  # JSON has no infinity


class LabelledFeed(NamedTuple):
    articles: list[Prepared]
    pairs: list[LabelledPair]
    examples: list[Example]

    @classmethod
    def of(
        cls, articles: list[Prepared], pairs: list[LabelledPair], settings: Settings
    ) -> "LabelledFeed":
        ids = {article.fingerprint.id for article in articles}
        own = [pair for pair in pairs if pair.a in ids and pair.b in ids]
        return cls(articles, own, examples_in(articles, own, settings, _MADE_PAIRS_PER_FEED))


def fitted(examples: list[Example]) -> Model:
    """No signal may count against its direction, which keeps the trees from learning noise."""
    if len(examples) < _FEWEST_EXAMPLES or len({e.is_duplicate for e in examples}) < 2:
        raise StreamdedupError("there is too little to fit on: give some hundred articles")
    table = np.array([[example.signals[name] for name in SIGNALS] for example in examples])
    table[:, np.isnan(table).all(axis=0)] = 0  # a signal that this feed never has
    booster = HistGradientBoostingClassifier(
        learning_rate=0.07,
        max_iter=300,
        max_depth=6,
        min_samples_leaf=10,
        l2_regularization=1,
        max_features=0.12,
        max_bins=63,
        monotonic_cst=list(SIGNALS.values()),
        early_stopping=False,
        random_state=0,
    )
    booster.fit(table, [e.is_duplicate for e in examples], [e.weight for e in examples])
    # scikit-learn has no public way to read its trees; a test holds ours to its predictions.
    trees = [_node(tree.nodes, 0) for [tree] in booster._predictors]
    bias = booster._baseline_prediction.item() + sum(t for t in trees if isinstance(t, float))
    return Model(round(bias, 3), [tree for tree in trees if isinstance(tree, Branch)])


def held_out_scores(feeds: list[LabelledFeed], settings: Settings) -> tuple[Score, Score]:
    """End to end: of the shipped model, and of models fitted without the pairs that they judge."""
    shipped, own = [], []
    for feed in feeds:
        replay = Replay(feed.articles, replace(settings, model=None))
        shipped += [(replay.is_merged(pair), pair.is_duplicate) for pair in feed.pairs]
    for held_out, model in _folds(feeds):
        for feed, pairs in held_out:
            replay = Replay(feed.articles, settings, model)
            own += [(replay.is_merged(pair), pair.is_duplicate) for pair in pairs]
    return Score.of(shipped), Score.of(own)


def _folds(
    feeds: list[LabelledFeed],
) -> Iterator[tuple[list[tuple[LabelledFeed, list[LabelledPair]]], Model]]:
    for fold in range(_FOLDS):
        held_out = [(feed, pairs) for feed in feeds if (pairs := feed.pairs[fold::_FOLDS])]
        hidden = {pair for _, pairs in held_out for pair in pairs}
        yield held_out, fitted([e for feed in feeds for e in feed.examples if e.pair not in hidden])


def _node(nodes: Any, at: int) -> Branch | float:
    node = nodes[at]
    if node["is_leaf"]:
        return round(float(node["value"]), 3)
    low, high = _node(nodes, node["left"]), _node(nodes, node["right"])
    at_most = round(min(float(node["num_threshold"]), _NO_LIMIT), 4)
    name = list(SIGNALS)[node["feature_idx"]]
    return Branch(name, at_most, bool(node["missing_go_to_left"]), low, high)
