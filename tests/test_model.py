"""The shipped model, and `fit`."""

import json
import math
import random
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.core.store_settings import model_noted_in
from streamdedup.lab.evaluate import LabelledPair
from streamdedup.lab.fit import training
from streamdedup.lab.fit.training import Example, describe_feed
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match import model as model_module
from streamdedup.similarity.match.model import Branch, Model, load_model
from streamdedup.similarity.match.signals import SIGNALS
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.match.verifier import verify
from tests.texts import EN, EXAMPLE_FEED, ROOT, made_up, made_up_words, write_feed

MODEL = load_model(None)


def signals_of_a_doubtful_pair():
    articles = [
        Article(title=title, text=" ".join(text), source="wire", published="2026-10-05T08:00:00Z")
        for title, text in ((EN.title, EN.story[:3]), (EN.new_title, EN.story[1:3] + EN.other[:1]))
    ]
    prepared = Fingerprinter(recipe_for(Settings())).prepare_all(articles)
    return verify(*(Unpacked(each.fingerprint) for each in prepared), MODEL).signals


@pytest.mark.parametrize(
    "evidence",
    [
        {"figure_conflicts": 1, "fact_count": 9, "changed_facts": 0.9, "other_first_name": 1},
        {"swapped_words": 9, "swapped_figures": 2, "swapped_names": 2, "swapped_subject": 2},
        {"strange_headline": 1, "both_strange": 1},
        {"hours": 500, "outlet_hours": 500},
    ],
    ids=["facts", "headline words", "subjects", "time"],
)
def test_each_kind_of_evidence_against_at_least_halves_the_odds(evidence):
    def odds(changes):
        score = MODEL.score(signals_of_a_doubtful_pair() | changes)
        return score / (1 - score)

    assert odds(evidence) < odds(dict.fromkeys(evidence, 0)) / 2


def test_walking_all_trees_at_once_scores_as_walking_each_does():
    def leaf_of(node, signals):
        if not isinstance(node, Branch):
            return node
        value = signals[node.signal]
        is_low = node.missing_goes_low if math.isnan(value) else value <= node.at_most
        return leaf_of(node.low if is_low else node.high, signals)

    chance = random.Random(0)
    for model in [MODEL] * 100 + [Model(0.3, [])]:
        signals = {name: chance.choice([math.nan, 0, 1, 60, chance.random()]) for name in SIGNALS}
        log_odds = model.bias + sum(leaf_of(tree, signals) for tree in model.trees)
        assert model.score(signals) == pytest.approx(1 / (1 + math.exp(-log_odds)), abs=1e-12)


def test_the_trees_as_written_score_as_scikit_learn_does(monkeypatch, tmp_path):
    class Watched(training.HistGradientBoostingClassifier):
        def fit(self, *arguments):
            boosters.append(self)
            return super().fit(*arguments)

    boosters, chance = [], random.Random(0)
    monkeypatch.setattr(training, "HistGradientBoostingClassifier", Watched)
    rows = [{name: chance.choice([math.nan, *range(5)]) for name in SIGNALS} for _ in range(400)]
    examples = [
        Example(row, row["coverage"] > 1 and not row["hours"] > 2, 1, "made") for row in rows
    ]
    (path := tmp_path / "model.json").write_bytes(training.fitted(examples).to_json())
    theirs = boosters[0].predict_proba(np.array([list(row.values()) for row in rows]))[:, 1]
    assert list(map(load_model(path).score, rows)) == pytest.approx(theirs, abs=0.01)


@pytest.mark.extended
def test_fit_learns_a_users_own_idea_of_a_duplicate(cli, tmp_path):
    """For this user, a report that keeps only its first 40% is still the same one."""
    feed, labels = [], ["a,b,label"]
    for story in range(60):
        words, others = made_up_words(story, 200), made_up_words(f"rest {story}", 120)
        first = Article(
            id=f"{story}a", title=" ".join(words[:3] + others[:3]), text=" ".join(words)
        )
        feed += [
            first,
            replace(first, id=f"{story}b", title=None, text=" ".join(others + words[:80])),
        ]
        labels.append(f"{story}a,{story}b,duplicate")
    (pairs := tmp_path / "pairs.csv").write_text("\n".join(labels[:41]))
    path, model = write_feed(tmp_path / "feed.jsonl", feed), tmp_path / "model.json"
    assert "40 of 40 pairs" in cli("fit", path, "--labels", pairs, "--output", model).stdout
    shipped, own = (cli("scan", path, *flags).events[81::2] for flags in ([], ["--model", model]))
    assert {event["type"] for event in shipped} == {"new-story"}
    assert {event["type"] for event in own} == {"duplicate-of"}


def labelled_feeds(folder):
    """Gives the paths of two feeds, and the rows of their labels."""
    folder.mkdir()
    paths, labels = [], []
    for name in "xy":
        feed = [made_up(f"{name}{story}", copy) for story in range(30) for copy in range(2)]
        titled = [replace(a, title=" ".join(a.text.split()[:6])) for a in feed]
        paths.append(write_feed(folder / f"{name}.jsonl", titled))
        labels += [f"{name}{story}-0,{name}{story}-1,duplicate" for story in range(9)]
    return paths, labels


@pytest.mark.slow
def test_the_same_inputs_give_the_same_model_whatever_model_is_shipped(cli, tmp_path, monkeypatch):
    def fit(paths, labels):
        (pairs := tmp_path / "pairs.csv").write_text("\n".join(["a,b,label", *labels]))
        result = cli("fit", *paths, "--labels", pairs, "--output", tmp_path / "model.json")
        return (tmp_path / "model.json").read_bytes(), result.stdout

    monkeypatch.setattr(training, "_MADE_PAIRS_PER_FEED", 100)
    monkeypatch.setattr(training, "_FEWEST_MADE_PAIRS", 100)
    first, _ = fit(*labelled_feeds(tmp_path / "first"))
    # This is what a developer has after renaming a signal: a shipped model that cannot be used.
    (stale := tmp_path / "stale.json").write_text('{"bias": 0, "trees": [["x", 1, true, 0, 1]]}')
    monkeypatch.setattr(model_module, "_shipped_model", lambda: load_model(stale))
    paths, labels = labelled_feeds(tmp_path / "second")
    second, report = fit(paths[::-1], labels[::-1])
    assert second == first
    assert "shipped  cannot be run" in report


def test_a_feeds_hashes_change_with_its_text_and_its_labels():
    articles, pairs = [made_up(1), made_up(2)], [LabelledPair("1-0", "2-0", False, "line 2")]
    feed = describe_feed("https://me:secret@feeds.example/wire.rss?key=secret", articles, pairs)
    edited = describe_feed("wire.rss", [made_up(1), replace(made_up(2), text="Other")], pairs)
    relabelled = describe_feed("wire.rss", articles, [pairs[0]._replace(is_duplicate=True)])
    assert feed.name == "wire.rss"
    assert edited.articles_sha256 != feed.articles_sha256 == relabelled.articles_sha256
    assert relabelled.pairs_sha256 != feed.pairs_sha256 == edited.pairs_sha256


def test_the_shipped_model_says_what_it_was_fitted_from():
    assert MODEL.provenance.feeds
    assert {"scikit-learn", "numpy", "streamdedup"} <= MODEL.provenance.libraries.keys()


def test_a_store_that_was_filled_under_an_older_releases_model_can_still_be_explained(
    cli, tmp_path
):
    older = Model(0.0, [Branch("about_longer", 0.5, True, -1.0, 1.0)])
    settings = Settings(store=tmp_path / "db", model=tmp_path / "older.json")
    # No model is asked about identical copies, but the store notes it.
    with closing(Engine(settings, model=older)) as engine:
        first = Article(id="first", title=EN.title)
        list(
            engine.process_all(engine.fingerprinter.prepare_all([first, replace(first, id="copy")]))
        )
        assert engine.store.header.verdict_settings.model
        assert model_noted_in(engine.store.header) == MODEL
    assert "it matched first" in cli("explain", "copy", "--store", settings.store).stdout


def test_too_little_to_fit_on_and_a_foreign_model_are_refused(cli, tmp_path):
    fit = ("fit", EXAMPLE_FEED, "--labels", ROOT / "examples/pairs.csv", "--output", tmp_path / "m")
    assert "too little to fit on" in cli(*fit, status=1).stderr
    for content, message in [
        ([1], "not what"),
        ({"bias": 0, "trees": [["x", 1, True, 0.1, 0.2]]}, "no signal"),
    ]:
        (tmp_path / "m").write_text(json.dumps(content))
        assert message in cli("scan", EXAMPLE_FEED, "--model", tmp_path / "m", status=2).stderr


def test_the_docs_name_every_signal():
    page = (ROOT / "docs/internals/verdicts.md").read_text(encoding="utf-8")
    assert [name for name in SIGNALS if f"`{name}`" not in page] == []
