"""The commands that study a feed and tune the verdict."""

import json
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
import msgspec

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import (
    change_table,
    progress_bar,
    source_table,
    tell,
    write_lines,
    write_table,
)
from streamdedup.cli.reading import Reading
from streamdedup.core.index import kept_records
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.store_settings import model_noted_in, settings_noted_in
from streamdedup.inputs.items import Refusal
from streamdedup.lab.evaluate import LabelledPair, Replay, read_labels
from streamdedup.lab.related import Method
from streamdedup.model.article import Article
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import SettingsError, StreamdedupError, needs_extra
from streamdedup.model.settings import FOREVER, Settings, duration_in_words
from streamdedup.monitoring.logs import printable
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.match.model import load_model
from streamdedup.store.header import Header

if TYPE_CHECKING:
    from streamdedup.lab.what_if import Judging

_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_CHANGEABLE = ("threshold", "model", "exempt_sources", "published_within")

_labels_option = setting(
    "--labels", type=shared.FILE, required=True, help="A CSV with the columns a, b, label."
)


@command("streamdedup evaluate feed.jsonl --labels pairs.csv")
@shared.paths_argument
@_labels_option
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
            click.echo(f"{threshold:9.2f}{figures}{'  <' if is_own else ''}")
    if wrong := [pair for pair in pairs if replay.is_merged(pair) != pair.is_duplicate]:
        click.echo("\nWrong pairs:")
    for pair in wrong:
        kind = "missed" if pair.is_duplicate else "merged"
        click.echo(printable(f"{kind}  {pair.a}  {pair.b}  ({replay.explain(pair)})"))
    reading.exit()


@command("streamdedup fit feed.jsonl --labels pairs.csv --output model.json")
@shared.paths_argument
@_labels_option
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
        LabelledFeed.of(path, _prepared(reading, settings), pairs, settings, len(paths))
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
    batches = reading.fingerprinted(Fingerprinter(recipe_for(settings)).prepare)
    return [article for batch in batches for _, article in reading.accepted(batch)]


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

    first, second = _only_article(a, options), _only_article(b, options)
    result = compare_articles(first, second, shared.settings_from(options))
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
    from streamdedup.lab.related.collection import ArticleCollection

    reading = Reading(paths, options)
    collection = ArticleCollection(shared.settings_from(options), method)
    for batch in reading.batches():
        reading.refuse(*collection.add(batch))
    for lines in batches_of(collection.related(top, lowest, topics), 1000):
        write_lines(map(msgspec.json.encode, lines))
    reading.exit()


@command("streamdedup what-if --store seen.db --threshold 0.7 --report changes.html")
@shared.store_options
@setting("--threshold", type=float, help="Higher merges less.")
@shared.model_option
@shared.exempt_sources_option
@shared.published_within_option
@shared.format_option
@click.option("--report", type=shared.OUTPUT, help="Write a review page of the changed pairs.")
def what_if(report: Path | None, **options: Any) -> None:
    """List the stored articles whose verdict other settings would change. Nothing is written.

    Settings that are not given stay as the store's writers have them.
    """
    from streamdedup.lab.review import write_what_if_page
    from streamdedup.lab.what_if import ChangesToReview, Totals, changes_in, row_for
    from streamdedup.pages import check_writable

    settings, unrepeated = shared.settings_from(options), 0
    with shared.existing_store(options) as store, progress_bar(before_any_output=True) as advance:
        own, new = _judgings(store.header, options)
        totals = Totals(store.header.aliases)
        review = None
        if report:
            check_writable(report, settings)
            review = ChangesToReview(store, new)

        def on_judged(articles: list[StoredArticle]) -> None:
            totals.add_articles(articles)
            advance(len(articles))

        for change in changes_in(store, own, new, on_judged):
            if not change.is_due_to_settings:
                unrepeated += 1
                continue
            kept = next(kept_records.read(Records(store), [change.stored.record_id]))
            row = row_for(change, kept.title if kept else None)
            if shared.wants_a_table(options):
                write_table(change_table(row, not totals.changes))
            else:
                write_lines([msgspec.json.encode(row)])
            totals.add_change(row)
            if review:
                review.add(change)
    difference, judged = _difference_in_words(own, new), totals.articles.total()
    if report and review:
        by_source = [(source, *figures) for source, figures in totals.by_source()]
        summary = {"changedSettings": difference, "judged": judged, "bySource": by_source}
        write_what_if_page(report, review, review.fingerprinter.coder, summary, settings)
    if unrepeated:
        tell(
            f"note: {unrepeated:,} verdicts are left out, as the store's own settings do not repeat"
            " them either. That comes of expiry, corrections, an upgrade or earlier settings"
        )
    if not judged:
        tell("note: the store is empty, or all of its articles have expired")
    heads = "ARTICLES", "TO NEW STORY", "TO DUPLICATE", "OTHER STORY"
    for line in source_table(totals.by_source(), *heads):
        tell(line)
    changed = sum(changes.total() for changes in totals.changes.values())
    tell(f"{changed:,} of {judged:,} verdicts would change with {difference}")


def _judgings(header: Header, options: shared.Options) -> tuple["Judging", "Judging"]:
    """Give what the store's articles were judged by, and the same with the options applied."""
    from streamdedup.lab.what_if import Judging

    own = Judging(settings_noted_in(header), model_noted_in(header))
    given = {name: options[name] for name in _CHANGEABLE if options[name] is not None}
    if header.verdict_settings is None:
        tell(
            "note: the store does not say by which settings it was filled, so defaults are assumed"
        )
    if own.settings.matching == "simhash" and given.keys() & {"threshold", "model"}:
        tell("note: this store matches by simhash, which uses no threshold and no model")
    model = load_model(given.pop("model")) if "model" in given else own.model
    return own, Judging(replace(own.settings, **given), model)


def _difference_in_words(own: "Judging", new: "Judging") -> str:
    """Say which settings differ, such as `threshold 0.7 in place of 0.5`."""

    def in_words(judging: "Judging") -> dict[str, object]:
        settings, limit = judging.settings, judging.settings.date_limit or FOREVER
        exempt = sorted({source.casefold() for source in settings.exempt_sources})
        return {
            "threshold": settings.threshold,
            "published-within": "forever" if limit == FOREVER else duration_in_words(limit),
            "exempt-sources": ",".join(exempt) or "none",
        }

    before, after = in_words(own), in_words(new)
    parts = [f"{n} {after[n]} in place of {before[n]}" for n in before if before[n] != after[n]]
    if own.model != new.model:
        parts.append("another model")
    unchanged = ", ".join(f"{name} {value}" for name, value in before.items())
    return " and ".join(parts) or f"the store's own settings: {unchanged}"
