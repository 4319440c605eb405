"""`evaluate` and `compare`."""

import json
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click

from streamdedup.article import Article
from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.reading import Reading, tell
from streamdedup.engine.pipeline import matched_up, prepare_here
from streamdedup.errors import SettingsError, StreamdedupError
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.inputs.items import Refusal
from streamdedup.monitoring.logs import printable
from streamdedup.tools.evaluate import LabelledPair, Replay, read_labels

_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)


@command
@shared.paths_argument
@setting("--labels", type=shared.FILE, required=True, help="A CSV with the columns a, b, label.")
@shared.input_options
@shared.verdict_options
def evaluate(paths: tuple[str, ...], labels: Path, **options: Any) -> None:
    """Measure precision and recall on your own labelled pairs."""
    settings, reading, pairs = (
        shared.settings_from(options),
        Reading(paths, options),
        read_labels(labels),
    )
    feed = [
        article
        for batch, results in prepare_here(Fingerprinter(settings), reading.batches())
        for _, article in reading.accepted(matched_up(batch, results))
    ]
    replay = Replay(feed, settings)
    pairs = _usable(pairs, replay)
    duplicates = sum(pair.is_duplicate for pair in pairs)
    click.echo(f"{len(pairs):,} pairs, {duplicates:,} of them duplicates: {replay.score(pairs)}")
    if settings.matching == "verified":
        click.echo("\nthreshold  precision  recall     F1  false merges  misses")
        for threshold in sorted({*_THRESHOLDS, settings.threshold}):
            is_own = threshold == settings.threshold
            s = (replay if is_own else Replay(feed, replace(settings, threshold=threshold))).score(
                pairs
            )
            figures = (
                f"{s.precision:11.3f}{s.recall:8.3f}{s.f1:7.3f}{s.false_merges:14}{s.misses:8}"
            )
            click.echo(f"{threshold:9.2f}{figures}{'  <' * is_own}")
    if wrong := [pair for pair in pairs if replay.is_merged(pair) != pair.is_duplicate]:
        click.echo("\nWrong pairs:")
    for pair in wrong:
        kind = "missed" if pair.is_duplicate else "merged"
        click.echo(printable(f"{kind}  {pair.a}  {pair.b}  ({replay.explain(pair)})"))
    reading.exit()


def _usable(pairs: list[LabelledPair], replay: Replay) -> list[LabelledPair]:
    usable = [pair for pair in pairs if replay.knows(pair)]
    if left_out := [pair for pair in pairs if not replay.knows(pair)]:
        problem = "an id is not in the input, or names articles of several stories"
        tell(f"left out {len(left_out):,} pairs, first {left_out[0].place}: {problem}")
    if not usable:
        raise StreamdedupError("no labelled pair has both its articles in the input")
    return usable


@command
@click.argument("a", type=shared.INPUT)
@click.argument("b", type=shared.INPUT)
@shared.json_flag
@shared.input_options
@shared.verdict_options
def compare(a: str, b: str, as_json: bool, **options: Any) -> None:
    """Show how alike two articles are, the verdict, and why."""
    from streamdedup.tools.compare import compare_articles

    result = compare_articles(
        _only_article(a, options), _only_article(b, options), shared.settings_from(options)
    )
    if as_json:
        click.echo(json.dumps(result))
        return
    click.echo(f"{result['verdict']}, score {result['score']}: {result['reason']}")
    for section in ("measures", "signals"):
        if result[section]:
            click.echo(f"\n{section.capitalize()}")
        for name, value in result[section].items():
            click.echo(f"  {name.replace('_', ' '):22}{value}")


def _only_article(path: str, options: shared.Options) -> Article:
    items = list(islice(shared.reader_from(options).read([path]), 2))
    if items and isinstance(items[0], Refusal):
        raise StreamdedupError(str(items[0]))
    if len(items) != 1 or isinstance(items[0], Refusal):
        raise SettingsError(f"{path} has {'several articles' if items else 'no article'}; give one")
    return items[0].article
