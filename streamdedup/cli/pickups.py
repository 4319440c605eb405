"""`pickups`: who ran an agency's dispatches."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import as_csv, notices_to, progress_bar, tell, write_lines
from streamdedup.cli.reading import Reading
from streamdedup.model.errors import SettingsError
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.text.dates import compare_dates
from streamdedup.wire.findings import Finding, Rulings, outlet_of, read_rulings
from streamdedup.wire.gathering import WireDesk
from streamdedup.wire.meaning.encoder import EncodingProgress
from streamdedup.wire.outlets import Outlets, Period, first_date_in, last_date_in, read_licensees
from streamdedup.wire.tables import Columns, Grouping, counted, dispatches_in, table_of

_NAMES_LISTED = 10


@command("streamdedup pickups --store seen.db --reference wire.db --since 1d --report uses.html")
@click.argument("paths", nargs=-1, type=shared.INPUT)
@click.option("--dispatches", multiple=True, type=shared.INPUT, help="The agency's own articles.")
@click.option(
    "--by", type=click.Choice(get_args(Grouping), case_sensitive=False), help="Sum the rows up."
)
@click.option("--details", is_flag=True, help="Add headlines, quotations, credit and flags.")
@click.option("--report", "dossier", type=shared.OUTPUT, help="Write a page with the evidence.")
@click.option("--since", type=first_date_in, metavar="DATE", help="The first day or month, or 1d.")
@click.option("--until", type=last_date_in, metavar="DATE", help="The last day or month.")
@setting("--licensees", type=shared.FILE, help="A list of the outlets that have a licence.")
@setting(
    "--own-sources",
    type=shared.names_from,
    metavar="NAMES",
    help="The agency's own sources or sites, to leave out: A,b.example.",
)
@setting("--rulings", type=shared.FILE, help="The file of rulings that the dossier saves.")
@shared.store_options
@shared.aliases_option
@shared.published_within_option
@shared.reference_options
@shared.keep_records_option
@shared.changes_option
@shared.fetch_pages_options
@shared.input_options
@shared.text_options
def pickups(
    paths: tuple[str, ...], dispatches: tuple[str, ...], dossier: Path | None, **options: Any
) -> None:
    """Write a CSV row for each use of a dispatch by the crawl in PATHS, or in a store.

    With both --dispatches and --reference, the dispatches are added to that store first.
    """
    _refuse_contradictions(paths, dispatches, options)
    period, settings = Period(options["since"], options["until"]), shared.settings_from(options)
    licensees = read_licensees(options["licensees"]) if options["licensees"] else None
    rulings = read_rulings(options["rulings"]) if options["rulings"] else Rulings()
    if dossier:
        from streamdedup.pages import check_writable
        from streamdedup.wire.dossier import Report, write_dossier

        lists = (str(options[name]) for name in ("licensees", "rulings") if options[name])
        check_writable(dossier, settings, (*paths, *dispatches, *lists))
    add_notice = notices_to(options["changes"])
    wire = Reading(dispatches, options | {"fetch_pages": False})
    crawl = Reading(paths, options)
    with closing(WireDesk(settings, fills=bool(dispatches), keeps_bodies=bool(dossier))) as desk:
        desk.sentence_models.on_progress = EncodingProgress(tell)
        desk.add_dispatches([article for batch in _prepared(wire, desk) for article in batch])
        for batch in _prepared(crawl, desk):
            desk.add_crawl(batch)
        if not paths:
            with shared.existing_store(options) as store:
                desk.add_store(store, period.since)
    own, aliases = Outlets.named(options["own_sources"] or ()), desk.aliases
    found = [rulings.applied_to(f) for f in desk.findings() if not own.has(f.article, aliases)]
    if licensees:
        found = [f._replace(licensed=licensees.has(f.article, aliases)) for f in found]
    findings = [each for each in found if period.has(each.article.published)]
    undated = [each for each in found if period.has(each.article.published) is None]
    gaps = list(_gaps_in_crawl(desk, crawl))
    if dossier:
        agency = next(iter(settings.agency), None)
        notes = [*gaps, *(crawl.pages.summary() if crawl.pages else ())]
        report = Report(findings, undated, period, agency, bool(licensees), rulings, notes)
        write_dossier(dossier, report, desk.fingerprinter.coder)
    is_semantic = settings.semantic or any(each.pickup.match for each in found)
    columns = Columns(options["details"], bool(licensees), bool(options["rulings"]), is_semantic)
    write_lines(as_csv(table_of(findings, options["by"], columns)))
    for notice in desk.notices():
        add_notice(notice)
    shows_texts = bool(dossier or options["details"] or options["by"] == "dispatch")
    for gap in (*gaps, *_gaps_in_uses(findings, undated, shows_texts)):
        tell(gap)
    if unmet := rulings.apart_from(found):
        tell(f"{len(unmet):,} rulings are on uses that this run has not met")
    tell(_summary(findings, wire.refused + crawl.refused))
    crawl.refused += wire.refused
    crawl.skipped |= wire.skipped
    crawl.exit()


def _refuse_contradictions(
    paths: tuple[str, ...], dispatches: tuple[str, ...], options: shared.Options
) -> None:
    if not (dispatches or options["reference"]):
        raise SettingsError(
            "name the dispatches with --dispatches, or their store with --reference"
        )
    if not (paths or options["store"]):
        raise SettingsError("name a crawl, or a store that has been fed one with --store")
    # A file of settings may well name a store for the other commands.
    if (
        paths
        and click.get_current_context().get_parameter_source("store") is ParameterSource.COMMANDLINE
    ):
        raise SettingsError("give a crawl or --store, but not both: `scan` adds a crawl to a store")
    if compare_dates(options["until"], options["since"]) == "before":
        raise SettingsError(f"--until {options['until']} is before --since {options['since']}")


def _prepared(reading: Reading, desk: WireDesk) -> Iterator[list[Prepared]]:
    with progress_bar(before_any_output=True) as advance:
        for batch in filter(None, reading.fingerprinted(desk.fingerprinter.prepare)):
            yield [article for _, article in reading.accepted(batch)]
            advance(len(batch))


def _gaps_in_crawl(desk: WireDesk, crawl: Reading) -> Iterator[str]:
    """Say why there may be more uses than were found."""
    if warning := desk.teasers.warning():
        yield warning if crawl.pages else f"{warning}; --fetch-pages gets the pages that allow it"
    if desk.has_unsearched_store:
        yield "the store was filled without --reference, so no uses were sought in it"
    if lacking := desk.unknown_dispatches:
        example = min(each.id for each in lacking)
        yield f"left out uses of {len(lacking):,} dispatches that the reference lacks: {example}…"


def _gaps_in_uses(
    findings: list[Finding], undated: list[Finding], shows_texts: bool
) -> Iterator[str]:
    """Say what is left out of the report, or cannot be told."""
    uses = counted(findings)
    if left_out := len(counted(undated)):
        yield f"left out {left_out:,} uses by articles without a usable date"
    if teasers := sum(each.pickup.teaser for each in uses):
        yield f"{teasers:,} uses were found in teasers, which show no share and no lack of credit"
    if nameless := sum(not outlet_of(each.article) for each in uses):
        yield f"{nameless:,} uses are by articles with no source or URL, so each stands alone"
    if shows_texts and not all(each.dispatch_text for each in findings):
        yield (
            "the reference has no headline or text for some dispatches: give them with"
            " --dispatches, or fill the reference with --keep-records"
        )
    if late := sum(each.is_late for each in uses):
        yield f"{late:,} uses were stored before their dispatch, so a credit may be missed"
    if any(u.is_credited is None and not (u.pickup.teaser or u.is_late) for u in uses):
        yield "some dispatches have no source, so no credit was sought: give --agency its names"
    uncredited = (each.use.evidence for each in uses if each.is_credited is False)
    if names := sorted({name for each in uncredited for name in each.names_sought}):
        listed = ", ".join(names[:_NAMES_LISTED]) + ("…" if names[_NAMES_LISTED:] else "")
        yield f"credit was sought as {listed}; give any other names with --agency"


def _summary(findings: list[Finding], refused: int) -> str:
    uses = counted(findings)
    ruled_out = sum("not a use" in each.rulings for each in findings)
    others = {
        "that are only quotations (--details lists them)": len(findings) - len(uses) - ruled_out,
        "ruled not a use": ruled_out,
    }
    left_out = "".join(f"{count:,} more {what}, " for what, count in others.items() if count)
    found = f"{len(uses):,} pickups of {dispatches_in(uses):,} dispatches"
    return f"{found}, {left_out}{refused:,} refused"
