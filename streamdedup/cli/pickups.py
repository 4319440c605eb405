"""`pickups`: who ran an agency's dispatches."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, get_args

import click

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import as_csv, notices_to, progress_bar, tell, write_lines
from streamdedup.cli.reading import Reading
from streamdedup.model.errors import SettingsError
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.text.dates import compare_dates
from streamdedup.wire.findings import Finding, WireDesk
from streamdedup.wire.meaning.encoder import EncodingProgress
from streamdedup.wire.outlets import Outlets, Period, first_date_in, last_date_in, read_licensees
from streamdedup.wire.tables import (
    Columns,
    Grouping,
    counted,
    dispatches_in,
    table_of_sums,
    table_of_uses,
)


@command("streamdedup pickups crawl.jsonl --dispatches wire.jsonl --by outlet --report uses.html")
@shared.paths_argument
@click.option("--dispatches", multiple=True, type=shared.INPUT, help="The agency's own articles.")
@click.option(
    "--by", type=click.Choice(get_args(Grouping), case_sensitive=False), help="Sum the rows up."
)
@click.option("--details", is_flag=True, help="Add headlines, quotations, credit and flags.")
@click.option("--report", "dossier", type=shared.OUTPUT, help="Write a page with the evidence.")
@click.option(
    "--since", type=first_date_in, metavar="DATE", help="The first day or month: 2026-10."
)
@click.option("--until", type=last_date_in, metavar="DATE", help="The last day or month.")
@setting("--licensees", type=shared.FILE, help="A list of the outlets that have a licence.")
@setting(
    "--own-sources",
    type=shared.names_from,
    metavar="NAMES",
    help="The agency's own sources or sites, to leave out: A,b.example.",
)
@shared.aliases_option
@shared.published_within_option
@shared.reference_options
@shared.keep_records_option
@shared.changes_option
@shared.input_options
@shared.text_options
def pickups(
    paths: tuple[str, ...], dispatches: tuple[str, ...], dossier: Path | None, **options: Any
) -> None:
    """Write a CSV row for each use of a dispatch by an article of the crawl in PATHS.

    With both --dispatches and --reference, the dispatches are added to that store first.
    """
    if not (dispatches or options["reference"]):
        raise SettingsError(
            "name the dispatches with --dispatches, or their store with --reference"
        )
    period = Period(options["since"], options["until"])
    if compare_dates(period.until, period.since) == "before":
        raise SettingsError(f"--until {period.until} is before --since {period.since}")
    licensees = read_licensees(options["licensees"]) if options["licensees"] else None
    settings = shared.settings_from(options)
    if dossier:
        from streamdedup.pages import check_writable
        from streamdedup.wire.dossier import Dossier, write_dossier

        check_writable(dossier, settings, (*paths, *dispatches))
    add_notice = notices_to(options["changes"])
    wire, crawl = Reading(dispatches, options), Reading(paths, options)
    with closing(WireDesk(settings, fills=bool(dispatches), keeps_bodies=bool(dossier))) as desk:
        desk.sentence_models.on_progress = EncodingProgress(tell)
        desk.add_dispatches([article for batch in _prepared(wire, desk) for article in batch])
        for batch in _prepared(crawl, desk):
            desk.add_crawl(batch)
    own, aliases = Outlets.named(options["own_sources"] or ()), desk.aliases
    findings = _in_period([f for f in desk.findings() if not own.has(f.article, aliases)], period)
    if licensees:
        findings = [f._replace(licensed=licensees.has(f.article, aliases)) for f in findings]
    if dossier:
        data = Dossier(desk.fingerprinter.coder, period, has_licensees=bool(licensees))
        write_dossier(dossier, data.as_json(findings))
    columns = Columns(options["details"], bool(licensees), settings.semantic)
    by = options["by"]
    write_lines(
        as_csv(table_of_sums(findings, by, columns) if by else table_of_uses(findings, columns))
    )
    for notice in desk.notices():
        add_notice(notice)
    _warn_of_gaps(findings, bool(dossier or options["details"]), bool(settings.agency))
    tell(_summary(findings, wire.refused + crawl.refused))
    (wire if wire.refused else crawl).exit()


def _prepared(reading: Reading, desk: WireDesk) -> Iterator[list[Prepared]]:
    with progress_bar(before_any_output=True) as advance:
        for batch in reading.fingerprinted(desk.fingerprinter.prepare):
            yield [article for _, article in reading.accepted(batch)]
            advance(len(batch))


def _in_period(findings: list[Finding], period: Period) -> list[Finding]:
    """Give the uses in the period, and say how many are left out for lack of a date."""
    dated = [(f, period.has(f.article.published)) for f in findings]
    if undated := sum(is_in_period is None for _, is_in_period in dated):
        tell(f"left out {undated:,} uses by articles without a usable date")
    return [finding for finding, is_in_period in dated if is_in_period]


def _warn_of_gaps(findings: list[Finding], shows_texts: bool, has_agency: bool) -> None:
    """Say what the dispatches lack, where that leaves evidence out or makes uses look worse."""
    if shows_texts and not all(each.dispatch_text for each in findings):
        tell(
            "the reference has no headline or text for some dispatches: give them with"
            " --dispatches, or fill the reference with --keep-records"
        )
    if not has_agency and not all(each.pickup.dispatch_source for each in findings):
        tell(
            "some dispatches have no source, so no credit was sought: give its names with --agency"
        )


def _summary(findings: list[Finding], refused: int) -> str:
    uses = counted(findings)
    quotations = len(findings) - len(uses)
    others = f"{quotations:,} more that are only quotations (--details lists them), "
    return (
        f"{len(uses):,} pickups of {dispatches_in(uses):,} dispatches,"
        f" {others if quotations else ''}{refused:,} refused"
    )
