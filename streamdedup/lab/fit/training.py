"""Grows the trees, records what from, and judges them on pairs that they have not seen.

They learn from pairs with their signals, as the detector would meet those in their feed.
"""

import hashlib
import random
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from streamdedup.core.engine import Engine
from streamdedup.core.explain import surroundings_of
from streamdedup.lab.evaluate import LabelledPair, Replay, Score, positions_in
from streamdedup.lab.fit.duplicates import Duplicates
from streamdedup.lab.fit.editor import Made, words_in
from streamdedup.lab.fit.look_alikes import LookAlikes
from streamdedup.model.article import Article
from streamdedup.model.errors import StreamdedupError
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match.habits import Context
from streamdedup.similarity.match.model import Branch, FittedFeed, Model, Provenance
from streamdedup.similarity.match.signals import SIGNALS, Signals
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.match.verifier import verify
from streamdedup.similarity.text.clean import plain_text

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

# Every random choice of a fit starts from this number.
SEED = 0
# A feed with fewer usable texts gives no made pairs.
_FEWEST_TEXTS = 20
# A false merge hides news, so a labelled distinct pair counts for more than a duplicate. It counts
# most if the texts are short, because those give the least evidence.
_DISTINCT_WEIGHTS = {"short": 2.0, "long": 1.5}
_SHORT_WORDS = 60
# Each pair counts again without source and date, so that feeds which lack them are served too.
_BARE_WEIGHT = 0.4
# It also counts again without its addresses. An outlet's edits at the same address then teach about
# the outlets that give each edit a new one.
_NO_ADDRESS_WEIGHT = 0.4
# Made pairs are many and simple, so they decide only where there are few labelled ones.
_MADE_WEIGHT = 0.16

# What counts as boilerplate depends on which articles are separate stories, so collecting examples
# needs some model. This one is written by hand. A fitted one would make the new model depend on the
# old, and would carry over what the old one learned from feeds that are meant to be left out.
#
# Two articles at the same address are duplicates, and a form with other facts is not. Short items
# are if their headlines are nearly the same. Any others must share most of the shorter body, that
# text must be about either headline, and their leads or their headlines must be alike. That is
# about as strict as a fitted model, so the examples see as many stories as the detector later will.
_APART, _TOGETHER = -2.0, 2.0
_BY_HEADLINES = Branch("headline", at_most=0.55, missing_goes_low=True, low=_APART, high=_TOGETHER)
_BY_LEADS = Branch(
    "both_leads", at_most=0.5, missing_goes_low=True, low=_BY_HEADLINES, high=_TOGETHER
)
_BY_TOPIC = Branch("about", at_most=0.4, missing_goes_low=False, low=_APART, high=_BY_LEADS)
_BY_TEXT = Branch("coverage", at_most=0.72, missing_goes_low=True, low=_APART, high=_BY_TOPIC)
_BY_TITLE = Branch(
    "headline_order", at_most=0.9, missing_goes_low=True, low=_BY_TEXT, high=_TOGETHER
)
_BY_LENGTH = Branch("words", at_most=60, missing_goes_low=True, low=_BY_TITLE, high=_BY_TEXT)
_BY_FACTS = Branch(
    "changed_facts", at_most=0.45, missing_goes_low=True, low=_BY_LENGTH, high=_APART
)
STARTER_MODEL = Model(
    bias=0.0,
    trees=[Branch("address", at_most=1, missing_goes_low=True, low=_BY_FACTS, high=_TOGETHER)],
)


class Example(NamedTuple):
    signals: Signals
    is_duplicate: bool
    weight: float
    pair: LabelledPair | str  # A made pair has the name of the edit that made it.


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

        `feeds` is the number of feeds in the whole fit. No fitted model has a part in the result.
        """
        own, plain = _pairs_in(articles, pairs), [each.article for each in articles]
        made = max(_MADE_PAIRS_PER_FEED, _FEWEST_MADE_PAIRS // feeds)
        temporary = replace(settings, store=None, reference=None)
        with closing(Engine(temporary, model=STARTER_MODEL)) as engine:
            examples = [*_labelled(articles, own, engine), *_made(plain, made, engine)]
        return cls(describe_feed(path, plain, own), articles, own, examples)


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


def _pairs_in(feed: list[Prepared], pairs: list[LabelledPair]) -> list[LabelledPair]:
    """Give the pairs that have both articles in the feed, in the order in which they arrive."""
    position = positions_in(feed)

    def arrival(pair: LabelledPair) -> list[int]:
        return sorted((position[pair.a], position[pair.b]), reverse=True)

    return sorted((p for p in pairs if p.a in position and p.b in position), key=arrival)


def _labelled(feed: list[Prepared], pairs: list[LabelledPair], engine: Engine) -> Iterator[Example]:
    """Give each labelled pair as it is, without its sources and dates, and without its URLs.

    `pairs` must be in order of arrival. The feed is run meanwhile, so that a pair sees the
    boilerplate that had been shown by then.
    """
    position = positions_in(feed)
    done, record_ids = 0, dict[str, bytes]()
    for pair in pairs:
        earlier, later = sorted((position[pair.a], position[pair.b]))
        record_ids |= {o.event.id: o.record_id for o in engine.process_all(feed[done:later])}
        done, old, new = later, feed[earlier].fingerprint, feed[later].fingerprint
        context = surroundings_of(feed[later], record_ids.get(old.id, b""), engine)
        forms = [(new, old, 1.0), (bare(new), bare(old), _BARE_WEIGHT)]
        if new.url and old.url:
            new, old = (msgspec.structs.replace(each, url=None) for each in (new, old))
            forms.append((new, old, _NO_ADDRESS_WEIGHT))
        for new, old, weight in forms:
            if signals := _signals_of(new, old, context):
                length = "short" if signals["words"] < _SHORT_WORDS else "long"
                cost = 1 if pair.is_duplicate else _DISTINCT_WEIGHTS[length]
                yield Example(signals, pair.is_duplicate, weight * cost, pair)


def _signals_of(new: Fingerprint, old: Fingerprint, context: Context) -> Signals | None:
    """A pair that a rule decides is measured too, as it teaches about the pairs like it."""
    return verify(Unpacked(new), Unpacked(old), STARTER_MODEL, context).signals


def bare(article: Fingerprint) -> Fingerprint:
    return msgspec.structs.replace(article, source=None, published=None)


def _made(articles: list[Article], count: int, engine: Engine) -> Iterator[Example]:
    for kind, is_duplicate, made in _made_pairs(articles, count):
        prepared = [each for each in engine.prepare(made) if isinstance(each, Prepared)]
        if len(prepared) == len(made):
            old, new, *others = (each.fingerprint for each in prepared)
            if signals := _signals_of(new, old, Context(tuple(map(Unpacked, others)))):
                yield Example(signals, is_duplicate, _MADE_WEIGHT, kind)


def _made_pairs(feed: list[Article], count: int) -> Iterator[tuple[str, bool, Made]]:
    """Give at most `count` pairs: the edit's name, whether it is a duplicate, and the articles.

    Labelled pairs are mostly the hard ones. These add the plain kinds that every feed has sooner or
    later, so that a model fitted on few labels still gets those right.
    """
    chance = random.Random(f"{SEED} {len(feed)}")
    texts = map(plain_text, chance.sample(feed, min(len(feed), 4 * count)))
    usable = [t for t in texts if len(words_in(t.title)) >= 4 and len(words_in(t.body)) >= 20]
    if len(usable) < _FEWEST_TEXTS:
        return
    kinds = [
        (editor, edit)
        for editor in (Duplicates(usable, chance), LookAlikes(usable, chance))
        for edit, times in editor.edits().items()
        for _ in range(times)
    ]
    for number in range(count):
        editor, edit = kinds[number % len(kinds)]
        if made := edit(editor.article()):
            yield edit.__name__, isinstance(editor, Duplicates), editor.with_labels(made)
