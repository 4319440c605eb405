"""Pairs with their signals, as the detector would meet them in their feed."""

import random
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import msgspec

from streamdedup.core.engine import Engine
from streamdedup.core.explain import surroundings_of
from streamdedup.lab.evaluate import LabelledPair, positions_in
from streamdedup.lab.fit.duplicates import Duplicates
from streamdedup.lab.fit.editor import Made, words_in
from streamdedup.lab.fit.look_alikes import LookAlikes
from streamdedup.model.article import Article
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.similarity.match.habits import Context
from streamdedup.similarity.match.model import Branch, Model
from streamdedup.similarity.match.signals import Signals
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.match.verifier import verify
from streamdedup.similarity.text.clean import plain_text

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


def pairs_in(feed: list[Prepared], pairs: list[LabelledPair]) -> list[LabelledPair]:
    """Give the pairs that have both articles in the feed, in the order in which they arrive."""
    position = positions_in(feed)

    def arrival(pair: LabelledPair) -> list[int]:
        return sorted((position[pair.a], position[pair.b]), reverse=True)

    return sorted((p for p in pairs if p.a in position and p.b in position), key=arrival)


def examples_in(
    feed: list[Prepared], pairs: list[LabelledPair], settings: Settings, made: int
) -> list[Example]:
    """Give the feed's labelled pairs, and about `made` more that are made from its articles.

    `pairs` must be as `pairs_in` gives them. The result does not depend on any fitted model.
    """
    temporary = replace(settings, store=None, reference=None)
    with closing(Engine(temporary, model=STARTER_MODEL)) as engine:
        found = [*_labelled(feed, pairs, engine), *_made([a.article for a in feed], made, engine)]
    examples = []
    for new, old, context, is_duplicate, weight, kind in found:
        verdict = verify(Unpacked(new), Unpacked(old), engine.model, context)
        # A pair that a rule decides is kept too, as it teaches about the pairs that are like it.
        if signals := verdict.signals:
            length = "short" if signals["words"] < _SHORT_WORDS else "long"
            cost = 1 if is_duplicate or isinstance(kind, str) else _DISTINCT_WEIGHTS[length]
            examples.append(Example(signals, is_duplicate, weight * cost, kind))
    return examples


# These are the newer and the older article, their context, and then the fields of an `Example` from
# `is_duplicate` on.
_Found = tuple[Fingerprint, Fingerprint, Context, bool, float, LabelledPair | str]


def _labelled(feed: list[Prepared], pairs: list[LabelledPair], engine: Engine) -> Iterator[_Found]:
    """Give each labelled pair as it is, without its sources and dates, and without its URLs.

    The feed is run meanwhile, so that a pair sees the boilerplate that had been shown by then.
    """
    position = positions_in(feed)
    done, record_ids = 0, dict[str, bytes]()
    for pair in pairs:
        earlier, later = sorted((position[pair.a], position[pair.b]))
        record_ids |= {o.event.id: o.record_id for o in engine.process_all(feed[done:later])}
        done, old, new = later, feed[earlier].fingerprint, feed[later].fingerprint
        context = surroundings_of(feed[later], record_ids.get(old.id, b""), engine)
        yield new, old, context, pair.is_duplicate, 1, pair
        yield bare(new), bare(old), context, pair.is_duplicate, _BARE_WEIGHT, pair
        if new.url and old.url:
            new, old = (msgspec.structs.replace(each, url=None) for each in (new, old))
            yield new, old, context, pair.is_duplicate, _NO_ADDRESS_WEIGHT, pair


def bare(article: Fingerprint) -> Fingerprint:
    return msgspec.structs.replace(article, source=None, published=None)


def _made(articles: list[Article], count: int, engine: Engine) -> Iterator[_Found]:
    for kind, is_duplicate, made in _made_pairs(articles, count):
        prepared = [each for each in engine.prepare(made) if isinstance(each, Prepared)]
        if len(prepared) == len(made):
            old, new, *others = (each.fingerprint for each in prepared)
            context = Context(tuple(map(Unpacked, others)))
            yield new, old, context, is_duplicate, _MADE_WEIGHT, kind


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
