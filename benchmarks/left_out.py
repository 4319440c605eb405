"""Accuracy end to end, with each feed judged by a model that was fitted on the others.

    python -m benchmarks.left_out --labels PAIRS.csv FEED... [--pool NAME=FEED,FEED...] [--write]

A feed's name is that of its file, up to the first dot. --write fits the shipped model on them all.
"""

import gc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path

import click
from msgspec.structs import replace

from benchmarks.feeds import prepared_feed
from streamdedup import Settings
from streamdedup.tools.evaluate import LabelledPair, Replay, Score, read_labels
from streamdedup.tools.fit.examples import Example, bare
from streamdedup.tools.fit.training import LabelledFeed, fitted

Outcomes = list[tuple[bool, bool]]  # merged, and duplicate


def examples_in(path: Path, pairs: list[LabelledPair]) -> tuple[list[LabelledPair], list[Example]]:
    feed = LabelledFeed.of(prepared_feed(path, Settings()), pairs, Settings())
    return feed.pairs, feed.examples


def judged(path: Path, pairs: list[LabelledPair], examples: list[Example]) -> list[Outcomes]:
    """As the feed is, and without its sources and dates."""
    model, feed = fitted(examples), prepared_feed(path, Settings())
    forms = (feed, [replace(article, fingerprint=bare(article.fingerprint)) for article in feed])
    replays = (Replay(form, Settings(), model) for form in forms)
    return [[(replay.is_merged(pair), pair.is_duplicate) for pair in pairs] for replay in replays]


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--labels", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--pool", "pools", multiple=True, help="Feeds to report on one row.")
@click.option("--write", is_flag=True)
def main(paths: tuple[Path, ...], labels: Path, pools: tuple[str, ...], write: bool) -> None:
    gc.set_threshold(100_000)
    with ProcessPoolExecutor() as processes:
        pairs, examples = zip(
            *processes.map(partial(examples_in, pairs=read_labels(labels)), paths), strict=True
        )
        if write:
            model = fitted([example for own in examples for example in own])
            Path(str(files("streamdedup.match") / "model.json")).write_bytes(model.to_json())
        others = [
            [e for own in examples if own is not left_out for e in own] for left_out in examples
        ]
        names = [path.name.partition(".")[0] for path in paths]
        outcomes = dict(zip(names, processes.map(judged, paths, pairs, others), strict=True))
    rows = {name: feeds.split(",") for name, _, feeds in (pool.partition("=") for pool in pools)}
    for row, feeds in ({name: [name] for name in names} | rows).items():
        whole, without = (Score.of(o for f in feeds for o in outcomes[f][form]) for form in (0, 1))
        click.echo(
            f"{row:12}{whole}  false merges {whole.false_merges:3}  bare F1 {without.f1:.3f}"
        )


if __name__ == "__main__":
    main()
