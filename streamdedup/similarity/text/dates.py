"""Publication times: their spellings in feeds, their order, and how far apart they lie."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple

# It counts seconds, or their thousandths, millionths or billionths.
_EPOCH = re.compile(r"(\d{9,10}?)(?:\d{3}){0,3}(?:\.\d+)?")
# Avro and Debezium count a date in days. These lie between 1997 and 2052.
_IS_EPOCH_DAY = re.compile(r"[12]\d{4}").fullmatch
# As a count of seconds these would lie in 2030 or later, and of milliseconds in 1976.
_DIGITS_OF_A_DATE = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[012])[0-3]\d)((?:[0-5]\d){1,3})")
_YEAR_FIRST = re.compile(r"\d{4}")
# dateutil reads GMT+8 as POSIX does, which is backwards.
_ZONE_BEFORE_OFFSET = re.compile(r"(?<!/)(?:GMT|UTC?) ?(?=[+-]\d)", re.I)
_CJK_DATE = str.maketrans("年月日", "-- ")
# IST is left out: it is Indian, Irish or Israeli. CST is American, as RFC 822 has it.
_ZONES_BY_HOURS = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT", -4: "EDT",
    -3: "ADT ART BRT", 0: "UT WET", 1: "BST CET MET MEZ WAT WEST", 2: "CAT CEST EET MEST MESZ SAST",
    3: "EAT EEST MSK TRT", 5: "PKT", 7: "ICT WIB", 8: "AWST HKT MYT PHT SGT", 9: "JST KST",
    9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONES = {name: round(h * 3600) for h, names in _ZONES_BY_HOURS.items() for name in names.split()}
# Feed software often writes RFC 822 dates in the server's language.
_WEEKDAY = re.compile(r"^[^\W\d]{2,10}\.?, (?=\d\d? )")
_WORD = re.compile(r"([^\W\d]{3,})\.?")
_NAMES_OF_MONTHS = {
    "Jan": "ene gen janv", "Feb": "fev févr", "Mar": "mär mrz mars mrt", "Apr": "abr avr",
    "May": "mai mag mei", "Jun": "giu juin", "Jul": "lug juil", "Aug": "ago août", "Sep": "set",
    "Oct": "okt ott out", "Dec": "dez dic déc",
}  # fmt: skip
_MONTHS = {name: month for month, names in _NAMES_OF_MONTHS.items() for name in names.split()}
# Many programs write a zone's name after the time or its offset, often in brackets.
_NAME_AFTER_OFFSET = re.compile(
    r"(:\d\d[\d.]* ?(?:Z|[+-]\d\d:?\d\d))(?: ?[(\[].*| [A-Za-z/_ ]+| [+-]\d\d(?:\d\d)?)$"
)
_PLACE_AFTER_TIME = re.compile(
    r"(.*\d(?: ?[AaPp]\.?[Mm]\.?)?),? ?[(\[]?([A-Z][A-Za-z_]+(?:/[A-Z][\w+-]+){1,2})[)\]]?"
)
_AMERICAN_ZONE = re.compile(
    r"\(?(?<![/\w])(?:([ECMP])T|(E)astern|(C)entral|(M)ountain|(P)acific)(?: Time)?\)?$"
)
_AMERICAN_PLACES = {"E": "New_York", "C": "Chicago", "M": "Denver", "P": "Los_Angeles"}
_ZONE_IN_BRACKETS = re.compile(r"\(([A-Z]{2,5}|[+-][\d:]+)\)$")
_LONGEST = 100

Order = Literal["before", "same", "after", "unknown"]

# Programs write these when they have no date, give or take a time zone.
_PLACEHOLDERS = (date(1899, 12, 30), date(1900, 1, 1), date(1970, 1, 1))
_FIRST_NEWSPAPER_YEAR = 1605
_WIDEST_ZONE_HOURS = 14
_DAY = timedelta(days=1)
_DAY_SECONDS = 86_400
_DATE_CHARACTERS = len("2026-10-05")


def as_iso(written: str) -> str:
    """Give a date in ISO 8601, or as it is written if it is unreadable or ambiguous."""
    try:
        if digits := _DIGITS_OF_A_DATE.fullmatch(written):
            return _spelled(datetime.fromisoformat("T".join(digits.groups())))
        if epoch := _EPOCH.fullmatch(written):
            return _spelled(datetime.fromtimestamp(int(epoch[1]), UTC))
        if _IS_EPOCH_DAY(written):
            return datetime.fromtimestamp(int(written) * 86_400, UTC).date().isoformat()
        if (written[4:5] == "-" and _is_iso(written)) or len(written) > _LONGEST:
            return written
        time, place = _without_place(_in_english(written))
        return _read_freely(time, place) or written
    except (ValueError, ArithmeticError):
        return written


def _in_english(written: str) -> str:
    written = _WEEKDAY.sub("", _ZONE_BEFORE_OFFSET.sub("", written)).translate(_CJK_DATE)
    return _WORD.sub(lambda word: _MONTHS.get(word[1].lower(), word[0]), written)


def _without_place(written: str) -> tuple[str, str | None]:
    """Part a time from the place whose clocks it follows. After an offset, a name adds nothing."""
    written = _NAME_AFTER_OFFSET.sub(r"\1", _ZONE_IN_BRACKETS.sub(r"\1", written))
    written = _AMERICAN_ZONE.sub(
        lambda zone: f"America/{_AMERICAN_PLACES[zone[zone.lastindex or 0]]}", written
    )
    found = _PLACE_AFTER_TIME.fullmatch(written)
    return (found[1], found[2]) if found else (written, None)


def _is_iso(written: str) -> bool:
    try:
        datetime.fromisoformat(written)
    except ValueError:
        return False
    return True


def _read_freely(written: str, place: str | None) -> str | None:
    """Parse a date twice, under different assumptions. What differs was not in the text."""
    from dateutil import parser, tz  # most feeds never get here

    day_first = not _YEAR_FIRST.match(written)
    with warnings.catch_warnings(action="ignore"):  # of an unknown time zone
        one = parser.parse(written, default=datetime(2001, 1, 1, 0), tzinfos=_ZONES)
        other = parser.parse(
            written, default=datetime(2002, 3, 3, 1), tzinfos=_ZONES, dayfirst=day_first
        )
    if one.date() != other.date():
        return None
    if place and not one.tzinfo:
        one = one.replace(tzinfo=tz.gettz(place))
    return _spelled(one) if one.hour == other.hour else one.date().isoformat()


def _spelled(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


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
