"""The tables that `pickups` prints: a row for each use, or the sums by outlet or by month."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import mean, median
from typing import Literal, NamedTuple

from streamdedup.wire.findings import Finding
from streamdedup.wire.outlets import month_of

Grouping = Literal["outlet", "month"]
PrintedRows = Iterator[Sequence[object]]  # The first row is the header.


class _Row(NamedTuple):
    dispatch_id: str
    article_id: str
    source: str | None
    url: str | None
    published: str | None
    delay_hours: float | None
    share_used: float
    credited: bool
    # Only `--details` prints the columns from here on.
    dispatch_title: str | None
    title: str
    words_used: int | None
    quoted_share: float | None
    credit: str | None
    credit_words: str
    licensed: bool | None
    after_kill: bool | None
    before_embargo: bool | None
    match: str | None  # Only `--semantic` prints this.


class Sums(NamedTuple):
    """What some uses come to. `unlicensed` is None without a list of licensees."""

    dispatches_used: int
    mean_share: float | None
    credit_rate: float | None
    median_delay_hours: float | None
    # Only `--details` prints the columns from here on.
    uses: int
    uncredited: int
    unlicensed: int | None
    after_kill: int
    before_embargo: int


class Columns(NamedTuple):
    """Says which of the flags that add columns were given."""

    has_details: bool
    has_licensees: bool
    is_semantic: bool = False

    def among(self, names: Sequence[str], first_detail: str, on_licences: str) -> list[str]:
        """Choose from the names of a row's columns.

        Those from `first_detail` on need --details. Of them, `on_licences` is also shown if there
        is a list of licensees.
        """
        if self.has_details:
            return list(names)
        usual = list(names[: names.index(first_detail)])
        return [*usual, on_licences] if self.has_licensees else usual


def counted(findings: list[Finding]) -> list[Finding]:
    """Give the uses that count, which are those that share more than a quotation."""
    return [finding for finding in findings if not finding.pickup.is_only_quotation]


def table_of_uses(findings: list[Finding], columns: Columns) -> PrintedRows:
    """Give a row for each use. A mere quotation has one only where a column shows what it is."""
    names = columns.among([n for n in _Row._fields if n != "match"], "dispatch_title", "licensed")
    if columns.is_semantic:
        names.append("match")
    yield names
    for row in map(_row, findings if columns.has_details else counted(findings)):
        yield [getattr(row, name) for name in names]


def table_of_sums(findings: list[Finding], by: Grouping, columns: Columns) -> PrintedRows:
    """Give a row for each outlet or month that has a use that counts."""
    names = columns.among(Sums._fields, "uses", "unlicensed")
    if by == "month":  # A trend needs the number of uses.
        names = ["uses", *(name for name in names if name != "uses")]
    yield ["source" if by == "outlet" else by, *names]
    for label, own in (by_outlet if by == "outlet" else by_month)(counted(findings)).items():
        sums = summed_up(own, columns.has_licensees)
        yield [label, *(getattr(sums, name) for name in names)]


def by_outlet(findings: list[Finding]) -> dict[str, list[Finding]]:
    """Group the uses by outlet. Those that used the most dispatches come first."""
    outlets = _grouped(findings, lambda finding: finding.outlet)
    return dict(sorted(outlets.items(), key=lambda each: -dispatches_in(counted(each[1]))))


def by_month(findings: list[Finding]) -> dict[str, list[Finding]]:
    """Group the uses by the month of the article's date, in order. Those without one come last."""
    return _grouped(findings, lambda finding: month_of(finding.article.published) or "unknown")


def summed_up(findings: list[Finding], has_licensees: bool) -> Sums:
    uses = counted(findings)
    pickups = [finding.pickup for finding in uses]
    delays = [each.delay_hours for each in pickups if each.delay_hours is not None]
    uncredited = sum(not each.credited for each in pickups)
    return Sums(
        dispatches_in(uses),
        round(mean(each.share_used for each in pickups), 3) if uses else None,
        round(1 - uncredited / len(uses), 3) if uses else None,
        round(median(delays), 2) if delays else None,
        len(uses),
        uncredited,
        sum(finding.licensed is False for finding in uses) if has_licensees else None,
        sum(bool(each.after_kill) for each in pickups),
        sum(bool(each.before_embargo) for each in pickups),
    )


def _row(finding: Finding) -> _Row:
    pickup, own = finding.pickup, finding.article
    return _Row(
        pickup.dispatch_id,
        own.id,
        own.source,
        own.url,
        own.published,
        pickup.delay_hours,
        pickup.share_used,
        pickup.credited,
        finding.dispatch_text.title if finding.dispatch_text else None,
        finding.text.title,
        pickup.words_used,
        pickup.quoted_share,
        *finding.use.credit,
        finding.licensed,
        pickup.after_kill,
        pickup.before_embargo,
        pickup.match,
    )


def _grouped(findings: list[Finding], key: Callable[[Finding], str]) -> dict[str, list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[key(finding)].append(finding)
    return dict(sorted(groups.items()))


def dispatches_in(findings: list[Finding]) -> int:
    return len({finding.pickup.dispatch_id for finding in findings})
