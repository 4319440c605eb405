"""Publication times: reading them, putting them in order, and how far apart they lie."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple

Order = Literal["before", "same", "after", "unknown"]

# Programs write these when they have no date, give or take a time zone.
_PLACEHOLDERS = (date(1899, 12, 30), date(1900, 1, 1), date(1970, 1, 1))
_FIRST_NEWSPAPER_YEAR = 1605
_WIDEST_ZONE_HOURS = 14
_DAY = timedelta(days=1)
_DAY_SECONDS = 86_400
_DATE_CHARACTERS = len("2026-10-05")


def moment_of(published: str | None) -> datetime | None:
    """Read an ISO 8601 date or time, or give None for a placeholder or anything else.

    A time without a zone is taken for UTC.
    """
    try:
        moment = datetime.fromisoformat(published or "")
    except ValueError:
        return None
    if moment.year <= 1970 and (
        moment.year < _FIRST_NEWSPAPER_YEAR
        or any(abs(moment.date() - day) <= _DAY for day in _PLACEHOLDERS)
    ):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def plausible_moment_of(published: str | None) -> datetime | None:
    """Give what `moment_of` gives, or None for a date that lies beyond the next year."""
    moment = moment_of(published)
    return moment if moment and moment.year <= datetime.now(UTC).year + 1 else None


def undated_last(published: str | None) -> float:
    """Give a sort key that puts dates in order, and anything that is no date after them."""
    moment = moment_of(published)
    return moment.timestamp() if moment else float("inf")


def hours_between(earlier: str | None, later: str | None) -> float | None:
    start, end = moment_of(earlier), moment_of(later)
    return (end.timestamp() - start.timestamp()) / 3600 if start and end else None


def is_bare_date(published: str | None) -> bool:
    return len(published or "") <= _DATE_CHARACTERS


def delay_hours(earlier: str | None, later: str | None) -> float | None:
    """Give the hours from a date to another, or None unless both have a time of day."""
    if is_bare_date(earlier) or is_bare_date(later) or all(map(_is_midnight, (earlier, later))):
        return None
    hours = hours_between(earlier, later) if plausible_moment_of(later) else None
    return None if hours is None else round(hours, 2)


def without_midnight(published: str | None) -> str | None:
    """Give only the day of a time of exactly midnight, which is how programs write a bare date."""
    moment = moment_of(published)
    return moment.date().isoformat() if moment and _is_midnight(published) else published


def _is_midnight(published: str | None) -> bool:
    moment = moment_of(published)
    return moment is not None and moment.time() == time()


def compare_dates(
    published: str | None, other: str | None, now: datetime | None = None, *, strict: bool = False
) -> Order:
    """Tell how a date stands to another, as far as that is certain.

    A date without a time is before nothing on the same day. Nor is a date that lies over a day
    after `now`, which is the present by default, before anything. With `strict`, the order is also
    unknown if a missing time zone could reverse it, or if a date lies beyond the next year.
    """
    ours, theirs = moment_of(published), moment_of(other)
    if ours is None or theirs is None:
        return "unknown"
    has_times = not (is_bare_date(published) or is_bare_date(other))
    gap = theirs.timestamp() - ours.timestamp()
    if strict and not (plausible_moment_of(published) and plausible_moment_of(other)):
        return "unknown"
    lacks_a_zone = strict and has_times and _has_zone(published) != _has_zone(other)
    if lacks_a_zone and abs(gap) <= _WIDEST_ZONE_HOURS * 3600:
        return "unknown"
    if has_times and ours == theirs:
        return "same"
    if not has_times:
        gap = (theirs.date() - ours.date()).days
    earlier = ours if gap > 0 else theirs
    if not gap or earlier.timestamp() > ((now or datetime.now(UTC)) + _DAY).timestamp():
        return "unknown"
    return "before" if gap > 0 else "after"


def is_dated_before(published: str | None, other: str | None) -> bool:
    """Tell whether a date is before another, or is the only one of the two that can be used."""
    if not plausible_moment_of(other):
        return bool(plausible_moment_of(published))
    return compare_dates(published, other) == "before"


def more_exact_of(preferred: str | None, other: str | None) -> str | None:
    """Give the preferred date, unless it is unusable, or the other is the same but more exact."""
    if not plausible_moment_of(preferred):
        return other
    hours = hours_between(preferred, other)
    if hours is None or abs(hours) > 24 + _WIDEST_ZONE_HOURS:
        return preferred
    return max(preferred, other, key=lambda d: (not _is_midnight(d), _has_zone(d)))


def _has_zone(published: str | None) -> bool:
    return datetime.fromisoformat(published or "").tzinfo is not None


class DateSpan(NamedTuple):
    """The outermost dates of some articles, in seconds since 1970.

    A date without a time stands for its whole day, so only what is certain is recorded.
    """

    earliest_by: int  # The earliest of the articles was out by this time.
    latest_from: int  # The latest of them was not out before this time.

    def lies_apart_from(self, other: "DateSpan | None", limit: timedelta) -> bool:
        """Tell whether a date of these articles is more than `limit` from a date of the others."""
        if other is None:
            return False
        gaps = self.latest_from - other.earliest_by, other.latest_from - self.earliest_by
        return max(gaps) > limit.total_seconds()


def date_span_of(published: str | None) -> DateSpan | None:
    if (moment := plausible_moment_of(published)) is None:
        return None
    start = int(moment.timestamp())
    return DateSpan(start + _DAY_SECONDS - 1 if is_bare_date(published) else start, start)


def joint_span(spans: Iterable[DateSpan | None]) -> DateSpan | None:
    if not (known := list(filter(None, spans))):
        return None
    return DateSpan(min(s.earliest_by for s in known), max(s.latest_from for s in known))


def are_published_apart(a: str | None, b: str | None, limit: timedelta | None) -> bool:
    return bool(
        limit and (span := date_span_of(a)) and span.lies_apart_from(date_span_of(b), limit)
    )
