"""Accuracy end to end, with each feed judged by a model that was fitted on the others.

    python -m benchmarks.left_out --labels PAIRS.csv FEED... [--pool NAME=FEED,FEED...] [--write]

A feed's name is that of its file, up to the first dot. --write fits the shipped model on them all.

`hidden` is the share of merged pairs that are different news. Those are the pairs whose column
`kind` says template, boilerplate, background or unrelated.

--own-labels also shows what `fit` gains on each feed with 200 labels or more, of both kinds. A
model is fitted on that feed alone, with the earlier half of its labels. Its errors on the later
half are set beside those of the model from the other feeds.
"""

import csv
import gc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import click
from msgspec.structs import replace

from benchmarks.feeds import prepared_feed
from streamdedup import Settings
from streamdedup.lab.evaluate import LabelledPair, Replay, Score, read_labels
from streamdedup.lab.fit.training import LabelledFeed, bare, fitted, model_for
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.match.model import Model

_FEWEST_OWN_LABELS = 200
_KINDS_OF_OTHER_NEWS = {"template", "boilerplate", "background", "unrelated"}

# These say for each pair whether it was merged, and whether it is a duplicate.
Outcomes = list[tuple[bool, bool]]


class Judged(NamedTuple):
    """The outcomes of a feed's pairs, in their order of arrival."""

    whole: Outcomes
    bare: Outcomes  # The feed was run without its sources and dates.
    own_later_half: Outcomes  # The model was fitted on the earlier half. It may be empty.


def labelled_feed(path: Path, pairs: list[LabelledPair], feeds: int) -> LabelledFeed:
    """Collect a feed's examples, but drop its articles: all feeds' would fill the memory."""
    feed = LabelledFeed.of(str(path), prepared_feed(path, Settings()), pairs, Settings(), feeds)
    return feed._replace(articles=[])


def outcomes_of(articles: list[Prepared], pairs: list[LabelledPair], model: Model) -> Outcomes:
    replay = Replay(articles, Settings(), model)
    return [(replay.is_merged(pair), pair.is_duplicate) for pair in pairs]


def judged(path: Path, feed: LabelledFeed, others: list[LabelledFeed], own_labels: bool) -> Judged:
    """Give the outcomes of a feed's pairs, under a model that is fitted on the other feeds."""
    model, articles = model_for(others, Settings()), prepared_feed(path, Settings())
    stripped = [replace(article, fingerprint=bare(article.fingerprint)) for article in articles]
    own: Outcomes = []
    has_both_labels = len({pair.is_duplicate for pair in feed.pairs}) == 2
    if own_labels and has_both_labels and len(feed.pairs) >= _FEWEST_OWN_LABELS:
        later = feed.pairs[len(feed.pairs) // 2 :]
        examples = LabelledFeed.of(str(path), articles, feed.pairs, Settings(), feeds=1).examples
        earlier = [example for example in examples if example.pair not in later]
        own = outcomes_of(articles, later, fitted(earlier))
    whole, without = (outcomes_of(form, feed.pairs, model) for form in (articles, stripped))
    return Judged(whole, without, own)


def pairs_of_other_news(labels: Path) -> set[tuple[str, str]]:
    with labels.open(newline="", encoding="utf-8") as file:
        rows = csv.DictReader(file)
        return {(row["a"], row["b"]) for row in rows if row.get("kind") in _KINDS_OF_OTHER_NEWS}


def errors_in(outcomes: Outcomes) -> str:
    score = Score.of(outcomes)
    return f"false merges {score.false_merges:3}  misses {score.misses:3}"


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--labels", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--pool", "pools", multiple=True, help="Feeds to report on one row.")
@click.option("--own-labels", is_flag=True)
@click.option("--write", is_flag=True)
def main(
    paths: tuple[Path, ...], labels: Path, pools: tuple[str, ...], own_labels: bool, write: bool
) -> None:
    gc.set_threshold(100_000)
    names = [path.name.partition(".")[0] for path in paths]
    with ProcessPoolExecutor() as processes:
        collect = partial(labelled_feed, pairs=read_labels(labels), feeds=len(paths))
        feeds = list(processes.map(collect, paths))
        if write:
            shipped = Path(str(files("streamdedup.similarity.match") / "model.json"))
            shipped.write_bytes(model_for(feeds, Settings()).to_json())
        others = [[feed for feed in feeds if feed is not left_out] for left_out in feeds]
        results = processes.map(partial(judged, own_labels=own_labels), paths, feeds, others)
        by_name = dict(zip(names, results, strict=True))
    other_news, pairs = pairs_of_other_news(labels), dict(zip(names, feeds, strict=True))
    rows = {name: listed.split(",") for name, _, listed in (pool.partition("=") for pool in pools)}
    for row, members in ({name: [name] for name in names} | rows).items():
        whole = [outcome for name in members for outcome in by_name[name].whole]
        without = Score.of(outcome for name in members for outcome in by_name[name].bare)
        judged_pairs = [pair for name in members for pair in pairs[name].pairs]
        merged = [p for p, (is_merged, _) in zip(judged_pairs, whole, strict=True) if is_merged]
        hidden = sum((pair.a, pair.b) in other_news for pair in merged) / max(1, len(merged))
        click.echo(
            f"{row:15}{Score.of(whole)}  {errors_in(whole)}"
            f"  hidden {hidden:.1%}  bare F1 {without.f1:.3f}"
        )
    for name, (whole, _, own) in by_name.items():
        if own:
            click.echo(
                f"{name:15}others' labels: {errors_in(whole[-len(own) :])}"
                f"   {len(whole) - len(own)} of its own: {errors_in(own)}"
            )


if __name__ == "__main__":
    main()
