"""`what-if`: the verdicts in a store that other settings would change."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import progress_bar, write_lines
from streamdedup.cli.reading import tell
from streamdedup.cli.table import change_table, change_totals
from streamdedup.core.index import kept_records
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.store_settings import model_noted_in, settings_noted_in
from streamdedup.model.settings import FOREVER, duration_in_words
from streamdedup.similarity.match.model import load_model
from streamdedup.store.header import Header

if TYPE_CHECKING:
    from streamdedup.lab.what_if import Judging

_CHANGEABLE = ("threshold", "model", "exempt_sources", "published_within")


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
    from streamdedup.lab.what_if import changes_in
    from streamdedup.lab.what_if_report import ChangesToReview, Totals, row_for
    from streamdedup.pages import check_writable

    settings, totals, unrepeated = shared.settings_from(options), Totals(), 0
    with shared.existing_store(options) as store, progress_bar(before_any_output=True) as advance:
        own, new = _judgings(store.header, options)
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
                write_lines(line.encode() for line in change_table(row, not totals.changes))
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
    for line in change_totals(totals.by_source()):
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
        settings, limit = judging.settings, judging.settings.published_within or FOREVER
        exempt = sorted({source.casefold() for source in settings.exempt_sources})
        return {
            "threshold": settings.threshold,
            "published-within": "forever" if limit == FOREVER else duration_in_words(limit),
            "exempt-sources": ",".join(exempt) or "none",
        }

    before, after = in_words(own), in_words(new)
    parts = [f"{n} {after[n]} in place of {before[n]}" for n in before if before[n] != after[n]]
    parts += ["another model"] * (own.model != new.model)
    unchanged = ", ".join(f"{name} {value}" for name, value in before.items())
    return " and ".join(parts) or f"the store's own settings: {unchanged}"
