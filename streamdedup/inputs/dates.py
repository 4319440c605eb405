"""Dates in the spellings that feeds use, as ISO 8601."""

import re
import warnings
from datetime import UTC, datetime

_EPOCH = re.compile(r"(\d{9,13})(?:\.\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}\D")
_HOURS_FROM_UTC = {"UT": 0, "CET": 1, "CEST": 2, "JST": 9} | {
    zone + season: standard + shift
    for zone, standard in {"E": -5, "C": -6, "M": -7, "P": -8}.items()
    for season, shift in {"ST": 0, "DT": 1}.items()
}
_ZONES = {name: hours * 3600 for name, hours in _HOURS_FROM_UTC.items()}
_LONGEST = 64


def as_iso(written: str) -> str:
    """What is ISO already, unreadable or ambiguous, such as 01/02/2024, is left as written."""
    try:
        if epoch := _EPOCH.fullmatch(written):
            seconds = int(epoch[1][:-3] if len(epoch[1]) > 11 else epoch[1])
            return _spelled(datetime.fromtimestamp(seconds, UTC))
        if _is_iso(written) or len(written) > _LONGEST:
            return written
        return _read_freely(written)
    except (ValueError, ArithmeticError):
        return written


def _is_iso(written: str) -> bool:
    try:
        datetime.fromisoformat(written)
    except ValueError:
        return False
    return True


def _read_freely(written: str) -> str:
    """Read twice, with other assumptions: what differs was not in the text."""
    from dateutil import parser  # most feeds never get here

    day_first = not _YEAR_FIRST.match(written)
    with warnings.catch_warnings(action="ignore"):  # of an unknown time zone
        one = parser.parse(written, default=datetime(2001, 1, 1, 0), tzinfos=_ZONES)
        other = parser.parse(
            written, default=datetime(2002, 3, 3, 1), tzinfos=_ZONES, dayfirst=day_first
        )
    if one.date() != other.date():
        return written
    return _spelled(one) if one.hour == other.hour else one.date().isoformat()


def _spelled(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
