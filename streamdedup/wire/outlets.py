"""Lists of outlets, such as an agency's licensees, and the periods for which they hold."""

import csv
import logging
import re
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from resiliparse.parse.encoding import bytes_to_str, detect_encoding

from streamdedup.inputs.formats import format_of
from streamdedup.inputs.streams import opened, read_whole
from streamdedup.inputs.tables import SEPARATORS, read_table
from streamdedup.inputs.values import plain_name
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError, SettingsError
from streamdedup.model.settings import duration_from
from streamdedup.model.sources import Aliases
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.dates import (
    as_iso,
    compare_dates,
    is_bare_date,
    moment_of,
    plausible_moment_of,
)
from streamdedup.similarity.text.normalise import fold

_MONTH = re.compile(r"(\d{4})[-/](0?[1-9]|1[012])")
_ADVICE = "give a day such as 2026-10-05, a month such as 2026-10, or a time in ISO 8601"

_NAME_COLUMNS = {
    "source", "sources", "sourcename", "outlet", "outlets", "outletname", "name", "names",
    "licensee", "licensees", "publisher", "publication", "client", "customer",
    "site", "sites", "website", "domain", "domains", "url",
}  # fmt: skip
# These search the words of a column's name.
_IS_START = re.compile(r"\b(?:valid ?)?(?:since|from|start|begin)", re.I).search
_IS_END = re.compile(r"\b(?:valid ?)?(?:until|to\b|end|expir)", re.I).search
_COMMENT = re.compile(r"(?<!\S)#(?:\s.*|$)|^#[^,;\t|].*", re.M)
_HAS_A_YEAR = re.compile(r"\b20\d\d\b").search

log = logging.getLogger(__name__)


class Period(NamedTuple):
    """The time between two dates in ISO 8601, both included. None leaves that side open."""

    since: str | None = None
    until: str | None = None

    def has(self, published: str | None) -> bool | None:
        """Tell whether a date lies in the period, or give None if that takes a usable date.

        If either side has no time of day, the days are compared as they are written.
        """
        if not (self.since or self.until):
            return True
        if month_of(published) is None:
            return None
        orders = compare_dates(published, self.since), compare_dates(self.until, published)
        return "before" not in orders


def first_date_in(written: str) -> str:
    """Read the start of a period, which may also be a time ago such as `30d`. Raises ValueError."""
    with suppress(ValueError, OverflowError):
        return (datetime.now(UTC) - duration_from(written)).isoformat(timespec="seconds")
    month = _MONTH.fullmatch(written.strip())
    return _date_in(f"{month[1]}-{month[2]:0>2}-01" if month else written)


def last_date_in(written: str) -> str:
    """Read the end of a period. A month ends with its last day. Raises ValueError."""
    if month := _MONTH.fullmatch(written.strip()):
        year, number = map(int, month.groups())
        written = date(year, number, monthrange(year, number)[1]).isoformat()
    return _date_in(written)


def month_of(published: str | None) -> str | None:
    """Give a date's month as `2026-10`, or None if it is missing, unreadable or absurd."""
    moment = plausible_moment_of(published)
    return f"{moment:%Y-%m}" if moment else None


def _date_in(written: str) -> str:
    if (moment := moment_of(iso := as_iso(written.strip()))) is None:
        raise ValueError(f"{written.strip()[:40]!r} is no date, or could mean two days: {_ADVICE}")
    return moment.date().isoformat() if is_bare_date(iso) else iso


class Outlets:
    """Outlets that are known by a name or by a site, each for one or more periods.

    A name matches an article's source, whatever its letter case and accents. A site matches the
    article's address or source, and includes its subdomains.
    """

    def __init__(self, entries: Iterable[tuple[str, Period]]) -> None:
        self._periods: dict[str, list[Period]] = defaultdict(list)
        for name, period in entries:
            self._periods[_key_of(name)].append(period)

    @classmethod
    def named(cls, names: Iterable[str]) -> "Outlets":
        return cls((name, Period()) for name in names)

    def has(self, article: Fingerprint, aliases: Aliases) -> bool | None:
        """Tell whether the article is from such an outlet, or give None if it does not say."""
        if not (keys := _keys_of(article, aliases)):
            return None
        periods = (period for key in keys for period in self._periods.get(key, ()))
        answers = {period.has(article.published) for period in periods}
        return True if True in answers else None if None in answers else False


def read_licensees(path: Path) -> Outlets:
    """Read a list with an outlet on each line, or a table that may give each licence's period.

    Raises SettingsError, with the line and the cause, for a file that cannot be read whole.
    """
    advice = "give a list with an outlet on each line, or a CSV file"
    entries = list(_entries_in(_COMMENT.sub("", text_of_list(path, advice)), path))
    if not entries:
        raise SettingsError(f"{path} names no licensee")
    return Outlets(entries)


def text_of_list(path: Path, advice: str) -> str:
    """Read a list or a table that a user keeps. Raises SettingsError for any other kind of file."""
    try:
        with opened(str(path)) as (stream, head):
            if format_of("", head) != "table" and head.strip():
                raise SettingsError(f"{path}: {advice}")
            data = read_whole(stream, limits.LIST_BYTES)
    except InvalidArticleError as error:
        raise SettingsError(f"{path}: {error.detail}") from error
    # A list of names is too short for its encoding to be detected, so UTF-8 is tried first.
    return bytes_to_str(data, "utf-8", fallback_encodings=[detect_encoding(data) or "utf-8"])


def _entries_in(text: str, path: Path) -> Iterator[tuple[str, Period]]:
    try:
        rows = list(read_table(text, _is_header, "an outlet"))
    except InvalidArticleError:  # It has no header.
        yield from ((name, Period()) for name in _names_in_list(text))
        return
    passed_over = set()
    for line, row in rows:
        try:
            if isinstance(row, InvalidArticleError):
                raise ValueError(row.detail)
            cells = [(name.replace("_", " "), cell) for name, cell in row.items() if cell.strip()]
            period = Period(
                next((first_date_in(c) for column, c in cells if _IS_START(column)), None),
                next((last_date_in(c) for column, c in cells if _IS_END(column)), None),
            )
        except ValueError as error:
            raise SettingsError(f"{path}:{line}: {error}") from error
        yield from ((cell, period) for column, cell in cells if _is_name(column))
        passed_over |= {column for column, cell in cells if _HAS_A_YEAR(cell)}
    for column in sorted(passed_over):
        if not (_is_name(column) or _IS_START(column) or _IS_END(column)):
            log.warning("%s: the dates under %r are not read; name it from or until", path, column)


def _is_name(column: str) -> bool:
    return plain_name(column) in _NAME_COLUMNS


def _is_header(cells: list[str]) -> bool:
    """Tell whether a row names a table's columns, of which there must be several.

    A single column is read as a plain list, since an outlet may well be called Source.
    """
    return any(map(_is_name, cells)) and sum(map(bool, cells)) > 1


def _names_in_list(text: str) -> Iterator[str]:
    """Give each line and, as it may list several outlets, also each of its cells."""
    for line in text.splitlines():
        rows = (csv.reader([line], delimiter=each, skipinitialspace=True) for each in SEPARATORS)
        yield from filter(str.strip, {line}.union(*map(next, rows)))


def _key_of(name: str) -> str:
    """Give a site in its usual form, or else a name without its case, accents and extra spaces."""
    name = " ".join(name.split()).removeprefix("*.")
    is_address = "." in name.strip(".") and " " not in name
    return (is_address and address_of(name if "//" in name else f"//{name}").site) or fold(name)


def _keys_of(article: Fingerprint, aliases: Aliases) -> set[str]:
    """Give the keys of an article's source and site, their aliases, and the domains above."""
    own = (article.source, address_of(article.url_or_id).site)
    names = {_key_of(name) for each in own for name in aliases.names_of(each)} - {""}
    sites = (name.split(".") for name in names if " " not in name)
    return names | {".".join(site[at:]) for site in sites for at in range(1, len(site) - 1)}
