"""`scan`: the detector on files."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from streamdedup.cli.config import command, setting
from streamdedup.cli.options import (
    detector_options,
    forward_option,
    input_options,
    paths_argument,
    settings_from,
)
from streamdedup.cli.printing import Unconfirmed, write_lines
from streamdedup.cli.reading import Reading, tell
from streamdedup.engine.engine import Engine
from streamdedup.engine.forwarding import SCAN_TICKET, Kind, is_forwarded
from streamdedup.engine.pipeline import judged, prepare_here
from streamdedup.events import Event
from streamdedup.inputs.items import Item


@command
@paths_argument
@setting("--unique", is_flag=True, help="Print the input records of new stories, not events.")
@forward_option
@setting("--annotate", is_flag=True, help="Print input records, each with its event inside.")
@setting("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write a review page.")
@setting("--jobs", type=click.IntRange(1, 256), default=1, help="Processes that fingerprint.")
@input_options
@detector_options
def scan(
    paths: tuple[str, ...],
    unique: bool,
    forward: list[Kind],
    annotate: bool,
    report: Path | None,
    jobs: int,
    **options: Any,
) -> None:
    """Judge the articles in files, folders or - (stdin), and print an event for each."""
    settings, reading, started = settings_from(options), Reading(paths, options), time.monotonic()
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        pool = review = None
        if jobs > 1:
            from streamdedup.engine.parallel import FingerprintPool

            pool = stack.enter_context(closing(FingerprintPool(settings, jobs)))
        engine = stack.enter_context(closing(Engine(settings)))
        ticket = SCAN_TICKET if unique and settings.store else b""
        unconfirmed = Unconfirmed(engine.void_tickets)
        if report:
            from streamdedup.tools.report.review import Review

            review = Review(engine.fingerprinter, report)
        prepare = pool.prepare if pool else partial(prepare_here, engine.fingerprinter)
        advance = stack.enter_context(_progress_bar())
        for batch, results in prepare(reading.batches()):
            lines = []
            for item, outcome in reading.accepted(judged(engine, batch, results, ticket)):
                kind = "redelivered" if outcome.redelivery else outcome.event.type
                counts[kind] += 1
                if not unique or (
                    is_forwarded(outcome, forward) and outcome.record_id not in unconfirmed
                ):
                    lines.append(_line(item, outcome.event, unique, annotate))
                    if ticket:
                        unconfirmed.add(outcome.record_id, lines[-1])
                if review:
                    review.add(item.article, outcome)
            write_lines(lines)
            unconfirmed.confirm(is_at_rest=not batch)
            advance(len(batch))
    if review:
        review.write()
    tell(_summary(counts, reading.refused, time.monotonic() - started))
    reading.exit()


def _line(item: Item, event: Event, unique: bool, annotate: bool) -> bytes:
    if annotate:
        return item.record_with({"streamdedup": msgspec.to_builtins(event)})
    return item.record_as_json() if unique else event.to_json()


@contextmanager
def _progress_bar() -> Iterator[Callable[[int], object]]:
    # Events on the same terminal would tear the bar, and show progress themselves.
    if not sys.stderr.isatty() or sys.stdout.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(unit=" articles", leave=False) as bar:
        yield bar.update


def _summary(counts: Counter[str], refused: int, seconds: float) -> str:
    stories, duplicates = counts["new-story"], counts["duplicate-of"]
    rate = duplicates / max(1, stories + duplicates)
    return (
        f"{counts.total():,} articles: {stories:,} new stories, {duplicates:,} duplicates"
        f" ({rate:.1%}), {counts['redelivered']:,} redelivered, {refused:,} refused;"
        f" {counts.total() / seconds:,.0f} articles/s"
    )
