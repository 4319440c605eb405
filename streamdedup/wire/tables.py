"""The tables that `pickups` prints: a row for each use, or sums by outlet, month or dispatch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import mean, median
from typing import Literal, NamedTuple

from streamdedup.wire.findings import Finding, in_words, outlet_of
from streamdedup.wire.outlets import month_of

Grouping = Literal["outlet", "month", "dispatch"]
PrintedRows = Iterator[Sequence[object]]  # The first row is the header.

_SHARES = "mean_share credit_rate median_delay_hours"
_USUAL_COLUMNS = {
    None: "dispatch_id article_id source url published delay_hours share_used credited",
    "outlet": f"source dispatches_used {_SHARES}",
    "month": f"month uses dispatches_used {_SHARES}",
    "dispatch": f"dispatch_id dispatch_title dispatch_published outlets uses {_SHARES}",
}
_DETAILS_OF_USES = (
    "dispatch_title title words_used quoted_share credit credit_words licensed after_kill"
    " before_embargo"
)
_DETAILS_OF_SUMS = "uses uncredited unlicensed after_kill before_embargo teasers"


class Columns(NamedTuple):
    """Says which of the flags that add columns were given."""

    has_details: bool
    has_licensees: bool
    has_rulings: bool
    is_semantic: bool

    def names(self, by: Grouping | None) -> list[str]:
        details, on_licences = (
            (_DETAILS_OF_SUMS, "unlicensed") if by else (_DETAILS_OF_USES, "licensed")
        )
        wanted = [
            (_USUAL_COLUMNS[by], True),
            (details, self.has_details),
            (on_licences, self.has_licensees),
            ("match", self.is_semantic and not by),
            ("names_sought teaser", self.has_details and not by),
            ("ruling", self.has_rulings and not by),
        ]
        return list(dict.fromkeys(" ".join(names for names, is_on in wanted if is_on).split()))


def counted(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.counts]


def dispatches_in(findings: list[Finding]) -> int:
    return len({finding.pickup.dispatch_id for finding in findings})


def table_of(findings: list[Finding], by: Grouping | None, columns: Columns) -> PrintedRows:
    """What does not count as a use has a row only where a column shows why."""
    if by:
        rows = (_sums(uses, columns) for uses in _groups(counted(findings), by).values())
    else:
        rows = (_row(each) for each in findings if each.counts or columns.has_details)
    yield (names := columns.names(by))
    yield from ([row[name] for name in names] for row in rows)


def by_outlet(findings: list[Finding]) -> dict[str, list[Finding]]:
    """Those that used the most dispatches come first, and those without a name last."""
    return _grouped(
        findings,
        lambda finding: finding.outlet,
        lambda uses: (not outlet_of(uses[0].article), -dispatches_in(counted(uses))),
    )


def month_for(finding: Finding) -> str:
    return month_of(finding.article.published) or "unknown"


def _groups(findings: list[Finding], by: Grouping) -> dict[str, list[Finding]]:
    """Of dispatches, those that ran in the most outlets come first."""
    if by == "outlet":
        return by_outlet(findings)
    if by == "month":
        return _grouped(findings, month_for, lambda _: ())
    return _grouped(findings, lambda f: f.pickup.dispatch_id, lambda u: (-_outlets_in(u), -len(u)))


def _grouped(
    findings: list[Finding],
    label: Callable[[Finding], str],
    rank: Callable[[list[Finding]], tuple[int, ...]],
) -> dict[str, list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[label(finding)].append(finding)
    return dict(sorted(groups.items(), key=lambda each: (rank(each[1]), each[0])))


def _row(finding: Finding) -> dict[str, object]:
    pickup, own, evidence = finding.pickup, finding.article, finding.use.evidence
    return {
        "dispatch_id": pickup.dispatch_id,
        "article_id": own.id,
        "source": own.source,
        "url": own.url,
        "published": own.published,
        "delay_hours": pickup.delay_hours,
        "share_used": finding.share,
        "credited": finding.is_credited,
        "dispatch_title": finding.dispatch_text.title if finding.dispatch_text else None,
        "title": finding.text.title,
        "words_used": pickup.words_used,
        "quoted_share": pickup.quoted_share,
        "credit": None if finding.is_late and not pickup.credited else pickup.credit,
        "credit_words": evidence.credit_words,
        "licensed": finding.is_licensed,
        "after_kill": pickup.after_kill,
        "before_embargo": pickup.before_embargo,
        "match": pickup.match,
        "names_sought": ", ".join(evidence.names_sought),
        "teaser": pickup.teaser,
        "ruling": in_words(finding.rulings),
    }


def _sums(uses: list[Finding], columns: Columns) -> dict[str, object]:
    """Sum up a group of uses. Of its labels, only the one that it was grouped by means anything."""
    pickups, first = [each.pickup for each in uses], uses[0]
    unlicensed = sum(each.is_licensed is False for each in uses)
    return _row(first) | {
        "source": first.outlet,
        "month": month_for(first),
        "dispatch_published": first.pickup.dispatch_published,
        "uses": len(uses),
        "outlets": _outlets_in(uses),
        "dispatches_used": dispatches_in(uses),
        "mean_share": _of_known(mean, (each.share for each in uses), 3),
        "credit_rate": _of_known(mean, (each.is_credited for each in uses), 3),
        "median_delay_hours": _of_known(median, (each.delay_hours for each in pickups), 2),
        "uncredited": sum(each.is_credited is False for each in uses),
        "unlicensed": unlicensed if columns.has_licensees else None,
        "after_kill": sum(bool(each.after_kill) for each in pickups),
        "before_embargo": sum(bool(each.before_embargo) for each in pickups),
        "teasers": sum(each.teaser for each in pickups),
    }


def _outlets_in(findings: list[Finding]) -> int:
    return len({finding.outlet for finding in findings})


def _of_known(
    average: Callable[[list[float]], float], values: Iterable[float | None], places: int
) -> float | None:
    known = [float(value) for value in values if value is not None]
    return round(average(known), places) if known else None
