"""Publication times, as the detector compares them."""

from datetime import UTC, date, datetime, timedelta

# What programs write when they have no date, give or take a time zone.
_PLACEHOLDERS = (date(1899, 12, 30), date(1900, 1, 1), date(1970, 1, 1))
_FIRST_NEWSPAPER_YEAR = 1605
_DAY = timedelta(days=1)
_DATE_CHARACTERS = len("2026-10-05")


def moment_of(published: str | None) -> datetime | None:
    """None for what is not ISO 8601, or is a placeholder. Without a zone it is taken for UTC."""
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


def hours_between(earlier: str | None, later: str | None) -> float | None:
    start, end = moment_of(earlier), moment_of(later)
    return (end.timestamp() - start.timestamp()) / 3600 if start and end else None


def is_bare_date(published: str | None) -> bool:
    """Whether it names a day but no time of day."""
    return len(published or "") <= _DATE_CHARACTERS


def is_before(published: str | None, other: str | None, now: datetime) -> bool:
    """False unless it is certain: a date without a time is before nothing on the same day."""
    ours, theirs = moment_of(published), moment_of(other)
    if ours is None or theirs is None or ours.timestamp() > (now + _DAY).timestamp():
        return False
    if is_bare_date(published) or is_bare_date(other):
        return ours.date() < theirs.date()
    return ours.timestamp() < theirs.timestamp()
