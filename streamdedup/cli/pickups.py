"""`pickups`: who ran an agency's dispatches."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import click

from streamdedup.cli import options as shared
from streamdedup.cli.config import command
from streamdedup.cli.printing import notices_to, write_lines
from streamdedup.cli.reading import Reading, tell
from streamdedup.engine.read_items import matched_up, prepare_here
from streamdedup.errors import SettingsError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.tools.pickups import OutletRow, PickupRow, WireDesk, by_outlet


@command("streamdedup pickups crawl.jsonl --dispatches wire.jsonl --by outlet")
@shared.paths_argument
@click.option("--dispatches", multiple=True, type=shared.INPUT, help="The agency's own articles.")
@click.option("--by", type=click.Choice(["outlet"], case_sensitive=False), help="Sum the rows up.")
@shared.reference_options
@shared.changes_option
@shared.input_options
@shared.text_options
def pickups(
    paths: tuple[str, ...], dispatches: tuple[str, ...], by: str | None, **options: Any
) -> None:
    """Write a CSV row for each use of a dispatch by an article of the crawl in PATHS.

    With both --dispatches and --reference, the dispatches are added to that store first.
    """
    if not (dispatches or options["reference"]):
        raise SettingsError(
            "name the dispatches with --dispatches, or their store with --reference"
        )
    add_notice = notices_to(options["changes"])
    wire, crawl = Reading(dispatches, options), Reading(paths, options)
    with closing(WireDesk(shared.settings_from(options), fills=bool(dispatches))) as desk:
        desk.add_dispatches([article for batch in _prepared(wire, desk) for article in batch])
        for batch in _prepared(crawl, desk):
            desk.add_crawl(batch)
    rows = desk.rows()
    write_lines(
        _as_csv([OutletRow._fields, *by_outlet(rows)] if by else [PickupRow._fields, *rows])
    )
    for notice in desk.notices():
        add_notice(notice)
    used = len({row.dispatch_id for row in rows})
    tell(f"{len(rows):,} pickups of {used:,} dispatches, {wire.refused + crawl.refused:,} refused")
    (wire if wire.refused else crawl).exit()


def _prepared(reading: Reading, desk: WireDesk) -> Iterator[list[Prepared]]:
    for batch, results in prepare_here(desk.fingerprinter.prepare, reading.batches()):
        yield [article for _, article in reading.accepted(matched_up(batch, results))]


def _as_csv(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    for row in rows:
        csv.writer(line := io.StringIO()).writerow(map(_cell, row))
        yield line.getvalue().removesuffix("\r\n").encode()


def _cell(value: object) -> object:
    """The apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_risky else value
