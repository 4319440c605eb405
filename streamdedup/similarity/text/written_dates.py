"""Dates in the spellings that feeds use, as ISO 8601."""

import re
import warnings
from datetime import UTC, datetime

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
