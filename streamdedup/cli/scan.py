"""`scan`: the detector on files."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import notices_to, progress_bar
from streamdedup.cli.reading import Reading, tell
from streamdedup.cli.scan_output import ArticleOutput, StoryOutput
from streamdedup.core.engine import judged
from streamdedup.core.outcome import Outcome
from streamdedup.inputs.batching import FingerprintedBatch, fingerprinted
from streamdedup.inputs.read_ahead import CAN_FORK, ReadAhead, usable_cores
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import WITHHELD
from streamdedup.model.settings import Settings
from streamdedup.store import is_server, migrate
from streamdedup.wire.engine import WireEngine
from streamdedup.wire.meaning.encoder import EncodingProgress

# Judging takes a single process, and so many are enough to keep that busy.
_MOST_JOBS_BY_DEFAULT = 4
# Judging can begin sooner with small batches, but a lasting store pays for each of them.
_BATCH_SIZE_IN_MEMORY = 125


@command("streamdedup scan feeds.opml --every 5m --unique --store seen.db")
@shared.paths_argument
@setting("--unique", is_flag=True, help="Print the input records of new stories, not events.")
@shared.forward_option
@setting("--annotate", is_flag=True, help="Print input records, each with its event inside.")
@setting("--stories", is_flag=True, help="Print each story's final state, not events.")
@shared.format_option
@setting("--report", type=shared.OUTPUT, help="Write a review page.")
@shared.changes_option
@setting(
    "--clock",
    type=click.Choice(["arrival", "published"], case_sensitive=False),
    default="arrival",
    help="What the window runs by. published is for an archive in date order.",
)
@setting("--jobs", type=click.IntRange(1, 256), help="Cores to use. Default: up to 4.")
@shared.every_option
@shared.input_options
@shared.detector_options
def scan(paths: tuple[str, ...], report: Path | None, jobs: int | None, **options: Any) -> None:
    """Print an event for each article in files, folders, feeds at URLs or - (stdin)."""
    settings, reading = shared.settings_from(options), Reading(paths, options)
    started, counts = time.monotonic(), Counter[str]()
    _check_together(options | {"report": report}, settings)
    clock = None
    if options["clock"] == "published":
        from streamdedup.core.published_clock import PublishedClock

        clock = PublishedClock()
    jobs = jobs or min(usable_cores(), _MOST_JOBS_BY_DEFAULT)
    with ExitStack() as stack:
        ahead = review = None
        if jobs > 1 and reading.suits_another_process(inherits_pipes=CAN_FORK):
            ahead = stack.enter_context(closing(ReadAhead(jobs, "the process that reads")))
        engine = stack.enter_context(closing(WireEngine(settings, clock)))
        migrate(engine.store)
        reading.window_seconds = engine.store.header.window_seconds
        output = (StoryOutput if options["stories"] else ArticleOutput)(engine, options)
        engine.on_kill_in_reference = notices_to(options["changes"])
        engine.sentence_models.on_progress = EncodingProgress(tell)
        if report:
            from streamdedup.lab.review import Review, write_page
            from streamdedup.pages import check_writable

            check_writable(report, settings, paths)
            review = Review(engine)
        prints_texts = bool(report or options["unique"] or options["annotate"])
        batches = _fingerprinted(reading, engine, ahead, prints_texts)
        if clock:
            batches = clock.paced(batches, engine.store)
            if isinstance(output, StoryOutput):
                clock.before_moving = output.write_expiring
        advance = stack.enter_context(progress_bar())
        for batch in batches:
            for item, outcome in reading.accepted(judged(engine, batch, output.ticket)):
                counts[_kind_of(outcome)] += 1
                output.add(item, outcome)
                if review:
                    review.add(item.article, outcome)
            output.write(is_at_rest=not batch)
            advance(len(batch))
        if isinstance(output, StoryOutput):
            output.write_states()
    if report and review:
        write_page(report, review, engine.fingerprinter.coder, paths, settings)
    for remark in clock.remarks() if clock else ():
        tell(f"warning: {remark}")
    tell(_summary(counts, reading.refused, time.monotonic() - started))
    reading.exit()


def _check_together(options: shared.Options, settings: Settings) -> None:
    """Raise SettingsError for options that contradict each other."""
    if options["report"] and options["every"]:
        raise SettingsError("--report is written when a scan ends, and one with --every does not")
    if options["stories"] and options["every"]:
        raise SettingsError("--stories prints when a scan ends, and one with --every does not")
    if options["stories"] and (options["unique"] or options["annotate"]):
        raise SettingsError("--stories prints states: give it without --unique and --annotate")
    if options["clock"] == "published" and options["every"]:
        raise SettingsError("--clock published is for an archive: poll with --published-within")
    if options["clock"] == "published" and is_server(settings):
        raise SettingsError(
            "Redis expires articles by its own clock: give --clock published a file or no store,"
            " or use --published-within"
        )


def _fingerprinted(
    reading: Reading, engine: WireEngine, ahead: ReadAhead | None, prints_texts: bool
) -> Iterator[FingerprintedBatch]:
    if ahead is None:
        return (fingerprinted(engine.prepare, batch) for batch in reading.batches())
    if not engine.settings.store:
        reading.batch_size = _BATCH_SIZE_IN_MEMORY
    recipes = engine.fingerprinter.recipes
    return ahead.fingerprinted(reading, recipes, prints_texts or engine.may_read_texts)


def _kind_of(outcome: Outcome) -> str:
    """Give the name under which the summary counts an outcome."""
    if outcome.redelivery:
        return "redelivered"
    return outcome.event.reason if outcome.event.reason in WITHHELD else outcome.event.type


def _summary(counts: Counter[str], refused: int, seconds: float) -> str:
    stories, duplicates = counts["new-story"], counts["duplicate-of"]
    rate = duplicates / max(1, stories + duplicates)
    others = "".join(f"{counts[kind]:,} {kind}, " for kind in WITHHELD if counts[kind])
    return (
        f"{counts.total():,} articles: {stories:,} new stories, {duplicates:,} duplicates"
        f" ({rate:.1%}), {counts['redelivered']:,} redelivered, {others}{refused:,} refused;"
        f" {counts.total() / seconds:,.0f} articles/s"
    )
