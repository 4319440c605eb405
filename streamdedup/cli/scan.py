"""`scan`: the detector on files. It prints something for each article, or final states."""

import os
import select
import stat
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.final_states import StoryOutput, ThreadOutput
from streamdedup.cli.printing import (
    event_table,
    notices_to,
    progress_bar,
    tell,
    write_lines,
)
from streamdedup.cli.reading import Reading
from streamdedup.core.engine import Engine
from streamdedup.core.outcome import SCAN_TICKET, Outcome, is_due, is_forwarded, void_tickets
from streamdedup.inputs.batching import FingerprintedBatch
from streamdedup.inputs.items import Item
from streamdedup.inputs.read_ahead import ReadAhead, usable_cores
from streamdedup.model import limits
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import WITHHELD, Event
from streamdedup.model.settings import Settings
from streamdedup.store import is_server, migrate
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.wire.engine import WireEngine
from streamdedup.wire.meaning.encoder import EncodingProgress

# Judging takes a single process, and so many are enough to keep that busy.
_MOST_JOBS_BY_DEFAULT = 4
# Judging can begin sooner with small batches, but a lasting store pays for each of them.
_BATCH_SIZE_IN_MEMORY = 125
_ROWS_PER_TABLE = 5000
# This is more than a pipe and its reader buffer, so a line this far back has been taken in.
_UNREAD_BYTES = limits.MEGABYTE
_READER_LEAVES_WITHIN_MS = 100


@command("streamdedup scan feeds.opml --every 5m --unique --store seen.db")
@shared.paths_argument
@setting("--unique", is_flag=True, help="Print the input records of new stories, not events.")
@shared.forward_option
@setting("--annotate", is_flag=True, help="Print input records, each with its event inside.")
@setting("--stories", is_flag=True, help="Print each story's final state, not events.")
@setting("--threads", is_flag=True, help="Print each thread's final state: the same news once.")
@shared.format_of_states_option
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
@shared.fetch_pages_options
@shared.input_options
@shared.detector_options
def scan(paths: tuple[str, ...], report: Path | None, jobs: int | None, **options: Any) -> None:
    """Print an event for each article in files, folders, feeds at URLs or - (stdin)."""
    if options["format"] == "atom":  # A feed has states, with their headlines and texts.
        options["stories"] |= not options["threads"]
        options["keep_records"] = options["keep_records"] is not False
    settings, reading = shared.settings_from(options), Reading(paths, options)
    started, counts = time.monotonic(), Counter[str]()
    _refuse_contradictions(options | {"report": report}, settings)
    if options["threads"] and shared.wants_a_table(options) and not settings.store:
        settings = replace(settings, keep_records=True)  # The table needs the headlines.
    clock = None
    if options["clock"] == "published":
        from streamdedup.core.published_clock import PublishedClock

        clock = PublishedClock()
    jobs = jobs or min(usable_cores(), _MOST_JOBS_BY_DEFAULT)
    with ExitStack() as stack:
        ahead = review = None
        if jobs > 1 and reading.suits_another_process():
            ahead = stack.enter_context(closing(ReadAhead(jobs, "the process that reads")))
        engine = stack.enter_context(closing(WireEngine(settings, clock)))
        migrate(engine.store)
        reading.window_seconds = engine.store.header.window_seconds
        output = _output_for(engine, options)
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
            for item, outcome in reading.judged(engine, batch, output.ticket):
                counts[_counted_as(outcome)] += 1
                output.add(item, outcome)
                if review:
                    review.add(item.article, outcome)
            output.write(is_at_rest=not batch)
            advance(len(batch))
        if isinstance(output, StoryOutput):
            output.write_remaining()
    if report and review:
        write_page(report, review, engine.fingerprinter.coder, paths, settings)
    for remark in clock.remarks() if clock else ():
        tell(f"warning: {remark}")
    tell(_summary(counts, reading.refused, time.monotonic() - started))
    reading.exit()


def _refuse_contradictions(options: shared.Options, settings: Settings) -> None:
    if options["report"] and options["every"]:
        raise SettingsError("--report is written when a scan ends, and one with --every does not")
    if options["stories"] and options["threads"]:
        raise SettingsError("give --stories or --threads, but not both")
    for name in filter(options.get, ("stories", "threads")):
        flag = "format atom" if options["format"] == "atom" else name
        if options["every"]:
            raise SettingsError(f"--{flag} prints when a scan ends, and one with --every does not")
        if options["unique"] or options["annotate"]:
            raise SettingsError(f"--{flag} prints states: give it without --unique and --annotate")
    if options["clock"] == "published" and options["every"]:
        raise SettingsError("--clock published is for an archive: poll with --published-within")
    if options["clock"] == "published" and is_server(settings):
        raise SettingsError(
            "Redis expires articles by its own clock: give --clock published a file or no store,"
            " or use --published-within"
        )


def _output_for(engine: Engine, options: shared.Options) -> "_ArticleOutput | StoryOutput":
    if options["threads"]:
        return ThreadOutput(engine, options)
    return StoryOutput(engine, options) if options["stories"] else _ArticleOutput(engine, options)


def _fingerprinted(
    reading: Reading, engine: WireEngine, ahead: ReadAhead | None, prints_texts: bool
) -> Iterator[FingerprintedBatch]:
    if ahead is None:
        return reading.fingerprinted(engine.prepare)
    if not engine.settings.store:
        reading.batch_size = _BATCH_SIZE_IN_MEMORY
    recipes = engine.fingerprinter.recipes
    return ahead.fingerprinted(reading, recipes, prints_texts or engine.may_read_texts)


def _counted_as(outcome: Outcome) -> str:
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


class _ArticleOutput:
    """What is printed of each article, in the form that the options ask for."""

    def __init__(self, engine: Engine, options: shared.Options) -> None:
        self._unique, self._annotate = options["unique"], options["annotate"]
        self._forward = options["forward"]
        self._as_table = shared.wants_a_table(options)
        self.ticket = SCAN_TICKET if self._unique and engine.settings.store else b""
        self._unconfirmed = _Unconfirmed(engine.store)
        self._add_notice = notices_to(options["changes"])
        self._lines: list[bytes] = []
        self._events: list[Event] = []

    def add(self, item: Item, outcome: Outcome) -> None:
        """Pass on an article's notices, and keep what is to be printed of it for `write`."""
        is_new_here = outcome.record_id not in self._unconfirmed
        if outcome.notices and is_due(outcome) and is_new_here:
            for notice in outcome.notices:
                self._add_notice(notice)
            if self.ticket:
                self._unconfirmed.add(outcome.record_id, b"")
        if self._unique and not (is_new_here and is_forwarded(outcome, self._forward)):
            return
        line = b""
        if self._as_table:
            self._events.append(outcome.event)
        else:
            self._lines.append(line := self._line(item, outcome.event))
        if self.ticket:
            self._unconfirmed.add(outcome.record_id, line)

    def write(self, is_at_rest: bool) -> None:
        """Print what was added. A table waits for many rows, or until the input is at rest."""
        if is_at_rest or len(self._events) >= _ROWS_PER_TABLE:
            self._lines += [row.encode() for row in event_table(self._events)]
            self._events = []
        write_lines(self._lines)
        self._lines = []
        self._unconfirmed.confirm(is_at_rest)

    def _line(self, item: Item, event: Event) -> bytes:
        if self._annotate:
            return item.record_with({"streamdedup": event.to_dict()})
        return item.record_as_json() if self._unique else event.to_json()


class _Unconfirmed:
    """The articles that were printed, but may still lie in a buffer that nobody will read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ends: dict[RecordId, int] = {}  # This is where each one's line ends in the output.
        self._written = 0

    def __contains__(self, record_id: RecordId) -> bool:
        return record_id in self._ends

    def add(self, record_id: RecordId, line: bytes) -> None:
        self._written += len(line)
        self._ends[record_id] = self._written

    def confirm(self, is_at_rest: bool) -> None:
        """Confirm the articles that are sure to have been read. Call it after each write.

        `is_at_rest` means a pause or the end of the input. Then all of them are confirmed, unless
        the reader has left.
        """
        safe_until = self._written - _UNREAD_BYTES
        if is_at_rest and self._ends and _is_still_read():
            safe_until = self._written
        record_ids = [record_id for record_id, end in self._ends.items() if end <= safe_until]
        void_tickets(self._store, record_ids)
        for record_id in record_ids:
            del self._ends[record_id]


def _is_still_read() -> bool:
    """Tell whether the output still has a reader. `head` leaves without taking all of it."""
    with suppress(OSError, AttributeError):  # It is no real file, or the system lacks `poll`.
        if stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
            pipe = select.poll()
            pipe.register(sys.stdout, select.POLLERR)
            return not pipe.poll(_READER_LEAVES_WITHIN_MS)
    return True
