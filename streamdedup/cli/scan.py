"""`scan`: the detector on files."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import Unconfirmed, notices_to, progress_bar, write_lines
from streamdedup.cli.reading import Reading, tell
from streamdedup.cli.table import story_table, table_of
from streamdedup.engine.engine import BATCH_SIZE, Engine, batches_of
from streamdedup.engine.features.tickets import SCAN_TICKET, is_due, is_forwarded, void_tickets
from streamdedup.engine.outcome import Outcome
from streamdedup.engine.read_items import judged, prepare_here
from streamdedup.errors import SettingsError
from streamdedup.events import WITHHELD, Event
from streamdedup.index.states import read_states
from streamdedup.index.update import migrate
from streamdedup.inputs.items import Item
from streamdedup.monitoring.progress import EncodingProgress

_ROWS_PER_TABLE = 5000


@command("streamdedup scan feeds.opml --every 5m --unique --store seen.db")
@shared.paths_argument
@setting("--unique", is_flag=True, help="Print the input records of new stories, not events.")
@shared.forward_option
@setting("--annotate", is_flag=True, help="Print input records, each with its event inside.")
@setting("--stories", is_flag=True, help="Print each story's final state, not events.")
@shared.format_option
@setting("--report", type=shared.OUTPUT, help="Write a review page.")
@shared.changes_option
@setting("--jobs", type=click.IntRange(1, 256), default=1, help="Processes that fingerprint.")
@shared.every_option
@shared.input_options
@shared.detector_options
def scan(paths: tuple[str, ...], report: Path | None, jobs: int, **options: Any) -> None:
    """Print an event for each article in files, folders, feeds at URLs or - (stdin)."""
    settings, reading = shared.settings_from(options), Reading(paths, options)
    started = time.monotonic()
    if report and options["every"]:
        raise SettingsError("--report is written when a scan ends, and one with --every does not")
    if options["stories"] and options["every"]:
        raise SettingsError("--stories prints when a scan ends, and one with --every does not")
    if options["stories"] and (options["unique"] or options["annotate"]):
        raise SettingsError("--stories prints states: give it without --unique and --annotate")
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        pool = review = None
        if jobs > 1:
            from streamdedup.engine.parallel import FingerprintPool

            pool = stack.enter_context(closing(FingerprintPool(jobs)))
        engine = stack.enter_context(closing(Engine(settings)))
        migrate(engine.store)
        output = (_Stories if options["stories"] else _Articles)(engine, options)
        engine.on_kill_in_reference = notices_to(options["changes"])
        engine.sentence_models.on_progress = EncodingProgress(tell)
        if report:
            from streamdedup.tools.report.page_file import check_writable, write_page
            from streamdedup.tools.report.review import Review

            check_writable(report)
            review = Review(engine)
        prepare = partial(pool.prepare, engine) if pool else partial(prepare_here, engine.prepare)
        advance = stack.enter_context(progress_bar())
        for batch, results in prepare(reading.batches()):
            for item, outcome in reading.accepted(judged(engine, batch, results, output.ticket)):
                counts[_kind_of(outcome)] += 1
                output.add(item, outcome)
                if review:
                    review.add(item.article, outcome)
            output.write(is_at_rest=not batch)
            advance(len(batch))
        if isinstance(output, _Stories):
            output.write_states()
    if report and review:
        write_page(report, review, engine.fingerprinter.coder, paths, settings)
    tell(_summary(counts, reading.refused, time.monotonic() - started))
    reading.exit()


class _Articles:
    """What is printed of each article, in the form that the options ask for."""

    def __init__(self, engine: Engine, options: shared.Options) -> None:
        self._unique, self._annotate = options["unique"], options["annotate"]
        self._forward = options["forward"]
        self._as_table = shared.wants_a_table(options)
        self.ticket = SCAN_TICKET if self._unique and engine.settings.store else b""
        self._unconfirmed = Unconfirmed(partial(void_tickets, engine.store))
        self._add_notice = notices_to(options["changes"])
        self._lines: list[bytes] = []
        self._events: list[Event] = []

    def add(self, item: Item, outcome: Outcome) -> None:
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
            self._lines.append(line := _line(item, outcome.event, self._unique, self._annotate))
        if self.ticket:
            self._unconfirmed.add(outcome.record_id, line)

    def write(self, is_at_rest: bool) -> None:
        if is_at_rest or len(self._events) >= _ROWS_PER_TABLE:
            self._lines += [row.encode() for row in table_of(self._events)]
            self._events = []
        write_lines(self._lines)
        self._lines = []
        self._unconfirmed.confirm(is_at_rest)


class _Stories:
    """Notes the story of each article, and prints the states of those stories at the end."""

    ticket = b""

    def __init__(self, engine: Engine, options: shared.Options) -> None:
        self._store = engine.store
        self._as_table = shared.wants_a_table(options)
        self._add_notice = notices_to(options["changes"])
        self._story_ids: dict[str, None] = {}  # This is a set that keeps its order.

    def add(self, item: Item, outcome: Outcome) -> None:
        self._story_ids[outcome.event.story_id] = None
        for notice in outcome.notices if is_due(outcome) else ():
            self._add_notice(notice)

    def write(self, is_at_rest: bool) -> None:
        """Print nothing yet, as any story may still change."""

    def write_states(self) -> None:
        printed: set[str] = set()  # Several ids lead to the same story after a merge.
        for story_ids in batches_of(self._story_ids, BATCH_SIZE):
            states = [s for s in read_states(self._store, story_ids) if s.story_id not in printed]
            if self._as_table:
                write_lines(row.encode() for row in story_table(states, has_head=not printed))
            else:
                write_lines(state.to_json() for state in states)
            printed.update(state.story_id for state in states)


def _kind_of(outcome: Outcome) -> str:
    if outcome.redelivery:
        return "redelivered"
    return outcome.event.reason if outcome.event.reason in WITHHELD else outcome.event.type


def _line(item: Item, event: Event, unique: bool, annotate: bool) -> bytes:
    if annotate:
        return item.record_with({"streamdedup": event.to_dict()})
    return item.record_as_json() if unique else event.to_json()


def _summary(counts: Counter[str], refused: int, seconds: float) -> str:
    stories, duplicates = counts["new-story"], counts["duplicate-of"]
    rate = duplicates / max(1, stories + duplicates)
    others = "".join(f"{counts[kind]:,} {kind}, " for kind in WITHHELD if counts[kind])
    return (
        f"{counts.total():,} articles: {stories:,} new stories, {duplicates:,} duplicates"
        f" ({rate:.1%}), {counts['redelivered']:,} redelivered, {others}{refused:,} refused;"
        f" {counts.total() / seconds:,.0f} articles/s"
    )
