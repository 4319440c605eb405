"""`evaluate`, `fit` and `compare`: measuring and improving the verdicts.

`related`: other articles on the same subject.
"""

import json
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import write_lines
from streamdedup.cli.reading import Reading, tell
from streamdedup.inputs.batching import fingerprinted
from streamdedup.inputs.items import Refusal
from streamdedup.lab.evaluate import LabelledPair, Replay, read_labels
from streamdedup.lab.related import Method
from streamdedup.model.article import Article
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import SettingsError, StreamdedupError, needs_extra
from streamdedup.model.settings import Settings
from streamdedup.monitoring.logs import printable
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match.model import load_model

_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)


@command("streamdedup evaluate feed.jsonl --labels pairs.csv")
@shared.paths_argument
@setting("--labels", type=shared.FILE, required=True, help="A CSV with the columns a, b, label.")
@shared.input_options
@shared.verdict_options
def evaluate(paths: tuple[str, ...], labels: Path, **options: Any) -> None:
    """Measure precision and recall on your own labelled pairs."""
    settings, reading = shared.settings_from(options), Reading(paths, options)
    pairs, feed = read_labels(labels), _prepared(reading, settings)
    replay = Replay(feed, settings)
    pairs = _usable(pairs, replay)
    duplicates = sum(pair.is_duplicate for pair in pairs)
    click.echo(f"{len(pairs):,} pairs, {duplicates:,} of them duplicates: {replay.score(pairs)}")
    if settings.matching == "verified":
        click.echo("\nthreshold  precision  recall     F1  false merges  misses")
        for threshold in sorted({*_THRESHOLDS, settings.threshold}):
            is_own = threshold == settings.threshold
            run = replay if is_own else Replay(feed, replace(settings, threshold=threshold))
            s = run.score(pairs)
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


@command("streamdedup fit feed.jsonl --labels pairs.csv --output model.json")
@shared.paths_argument
@setting("--labels", type=shared.FILE, required=True, help="A CSV with the columns a, b, label.")
@click.option("--output", type=shared.OUTPUT, required=True, help="For the setting --model.")
@shared.input_options
@shared.text_options
def fit(paths: tuple[str, ...], labels: Path, output: Path, **options: Any) -> None:
    """Fit the verdict to your own labelled pairs. Each PATH is a feed of its own."""
    with needs_extra("fit"):
        from streamdedup.lab.fit.training import LabelledFeed, held_out_score, model_for, score_of

    settings, pairs = shared.settings_from(options), read_labels(labels)
    readings = [Reading([path], options) for path in paths]
    feeds = [
        LabelledFeed.of(path, _prepared(reading, settings), pairs, settings)
        for path, reading in zip(paths, readings, strict=True)
    ]
    if not (known := sum(len(feed.pairs) for feed in feeds)):
        raise StreamdedupError("no labelled pair has both its articles in one of the feeds")
    model = model_for(feeds, settings)
    try:
        output.write_bytes(model.to_json())
    except OSError as error:
        raise StreamdedupError(f"cannot write {output}: {error.strerror}") from error
    click.echo(
        f"{known:,} of {len(pairs):,} pairs were found. Judged by models that had not seen them:"
    )
    try:
        click.echo(f"  shipped  {score_of(load_model(None), feeds, settings)}")
    except SettingsError as error:  # A signal was renamed, and this fit is to replace that model.
        click.echo(f"  shipped  cannot be run ({error})")
    click.echo(f"  yours    {held_out_score(feeds, settings)}")
    click.echo(f"If yours is the better, use it with --model {output}")
    max(readings, key=lambda reading: reading.refused).exit()


def _prepared(reading: Reading, settings: Settings) -> list[Prepared]:
    prepare = Fingerprinter(recipe_for(settings)).prepare
    return [
        article
        for batch in reading.batches()
        for _, article in reading.accepted(fingerprinted(prepare, batch))
    ]


def _usable(pairs: list[LabelledPair], replay: Replay) -> list[LabelledPair]:
    """Give the pairs that the replay can score, and say how many others are left out."""
    usable = [pair for pair in pairs if replay.knows(pair)]
    if left_out := [pair for pair in pairs if not replay.knows(pair)]:
        problem = "an id is not in the input, or names articles of several stories"
        tell(f"left out {len(left_out):,} pairs, first {left_out[0].place}: {problem}")
    if not usable:
        raise StreamdedupError("no labelled pair has both its articles in the input")
    return usable


@command("streamdedup compare original.txt reprint.txt")
@click.argument("a", type=shared.INPUT)
@click.argument("b", type=shared.INPUT)
@shared.json_flag
@shared.input_options
@shared.verdict_options
def compare(a: str, b: str, as_json: bool, **options: Any) -> None:
    """Show how alike two articles are, the verdict, and why."""
    from streamdedup.lab.compare import compare_articles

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
    """Give the article in a file, and raise an error unless it has exactly one."""
    items = list(islice(chain.from_iterable(Reading([path], options).batches()), 2))
    if items and isinstance(items[0], Refusal):
        raise StreamdedupError(str(items[0]))
    if len(items) != 1 or isinstance(items[0], Refusal):
        raise SettingsError(f"{path} has {'several articles' if items else 'no article'}; give one")
    return items[0].article


@command("streamdedup related feed.jsonl --top 3")
@shared.paths_argument
@setting("--top", type=click.IntRange(1, 100), default=5, help="The longest list.")
@setting("--method", type=click.Choice(get_args(Method), case_sensitive=False), default="tfidf")
@setting("--topics", type=click.IntRange(1), default=350, help="Dimensions, for lsi.")
# This is only a flag, because the variable and the config file hold the detector's threshold.
@click.option(
    "--threshold", "lowest", type=click.FloatRange(0, 1), default=0, help="The lowest score."
)
@shared.published_within_option
@shared.input_options
@shared.text_options
def related(
    paths: tuple[str, ...], top: int, method: Method, topics: int, lowest: float, **options: Any
) -> None:
    """List, for each article, the others on the same subject."""
    from streamdedup.lab.related.collection import Collection

    reading, collection = Reading(paths, options), Collection(shared.settings_from(options), method)
    for batch in reading.batches():
        reading.refuse(*collection.add(batch))
    for lines in batches_of(collection.related(top, lowest, topics), 1000):
        write_lines(map(msgspec.json.encode, lines))
    reading.exit()
