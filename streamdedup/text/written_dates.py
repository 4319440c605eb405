"""Dates in the spellings that feeds use, as ISO 8601."""

import re
import warnings
from datetime import UTC, datetime

_EPOCH = re.compile(r"(\d{9,13})(?:\.\d+)?")
# As a count of seconds these would lie in 2030 or later, and of milliseconds in 1976.
_DIGITS_OF_A_DATE = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[012])[0-3]\d)((?:[0-5]\d){1,3})")
_YEAR_FIRST = re.compile(r"\d{4}")
# dateutil reads GMT+8 as POSIX does, which is backwards.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC?) ?(?=[+-]\d)", re.I)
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
_LONGEST = 64


def as_iso(written: str) -> str:
    """What is ISO already, unreadable or ambiguous, such as 01/02/2024, is left as written."""
    try:
        if digits := _DIGITS_OF_A_DATE.fullmatch(written):
            return _spelled(datetime.fromisoformat("T".join(digits.groups())))
        if epoch := _EPOCH.fullmatch(written):
            seconds = int(epoch[1][:-3] if len(epoch[1]) > 11 else epoch[1])
            return _spelled(datetime.fromtimestamp(seconds, UTC))
        if (written[4:5] == "-" and _is_iso(written)) or len(written) > _LONGEST:
            return written
        return _read_freely(_in_english(written)) or written
    except (ValueError, ArithmeticError):
        return written


def _in_english(written: str) -> str:
    written = _WEEKDAY.sub("", _ZONE_BEFORE_OFFSET.sub("", written)).translate(_CJK_DATE)
    return _WORD.sub(lambda word: _MONTHS.get(word[1].lower(), word[0]), written)


def _is_iso(written: str) -> bool:
    try:
        datetime.fromisoformat(written)
    except ValueError:
        return False
    return True


def _read_freely(written: str) -> str | None:
    """Read twice, with other assumptions: what differs was not in the text."""
    from dateutil import parser  # most feeds never get here

    day_first = not _YEAR_FIRST.match(written)
    with warnings.catch_warnings(action="ignore"):  # of an unknown time zone
        one = parser.parse(written, default=datetime(2001, 1, 1, 0), tzinfos=_ZONES)
        other = parser.parse(
            written, default=datetime(2002, 3, 3, 1), tzinfos=_ZONES, dayfirst=day_first
        )
    if one.date() != other.date():
        return None
    return _spelled(one) if one.hour == other.hour else one.date().isoformat()


def _spelled(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
