"""The analyst's word on single uses, which the dossier saves as a table and `--rulings` reads."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from streamdedup.inputs.tables import as_typed, read_table
from streamdedup.inputs.values import plain_name
from streamdedup.model.errors import InvalidArticleError, SettingsError
from streamdedup.wire.findings import Finding, Ruling, hash_for_id, keys_of
from streamdedup.wire.outlets import text_of_list

_RULINGS: dict[str, Ruling] = {plain_name(each): each for each in get_args(Ruling)}
_RULINGS["licenced"] = "licensed"
_BETWEEN_RULINGS = re.compile(r"[,;+/&]|\band\b", re.I)


class Subject(NamedTuple):
    """The cells that say which use a ruling is on. Their names are the table's columns."""

    dispatch_id: str
    article_id: str
    source: str
    url: str
    text_hash: str

    @classmethod
    def of(cls, finding: Finding) -> "Subject":
        own = finding.article
        labels = own.id, own.source or "", own.url or "", hash_for_id(own)
        return cls(finding.pickup.dispatch_id, *labels)

    @property
    def keys(self) -> list[tuple[str, str]]:
        keys = keys_of(self.article_id, self.source, self.url, self.text_hash)
        return [(self.dispatch_id, key) for key in keys]


def keys_for(finding: Finding) -> list[tuple[str, str]]:
    """Give the keys of every subject that means this use, and first that of its own."""
    own, pickup = Subject.of(finding), finding.pickup
    # A row that a person has written has no hash, and may have nothing but the id.
    typed = (
        *keys_of(own.article_id, own.source, own.url, ""),
        *keys_of(own.article_id, "", "", ""),
    )
    keys = sorted({*finding.keys, *typed})
    others = [(name, key) for name in (pickup.dispatch_id, pickup.used.id) for key in keys]
    return list(dict.fromkeys([*own.keys, *others]))


class Rulings:
    def __init__(self, rows: Iterable[tuple[Subject, frozenset[Ruling]]] = ()) -> None:
        self._rows: dict[Subject, frozenset[Ruling]] = {}
        self._subjects: dict[tuple[str, str], set[Subject]] = {}
        for subject, rulings in rows:
            self._rows[subject] = rulings | self._rows.get(subject, frozenset())
            for key in subject.keys:
                self._subjects.setdefault(key, set()).add(subject)

    def applied_to(self, finding: Finding) -> Finding:
        rulings = (self._rows[subject] for subject in self._subjects_of(finding))
        return finding._replace(rulings=frozenset[Ruling]().union(*rulings))

    def apart_from(self, findings: list[Finding]) -> dict[Subject, frozenset[Ruling]]:
        """Give the rulings that are on none of these uses."""
        met = {subject for finding in findings for subject in self._subjects_of(finding)}
        return {subject: each for subject, each in self._rows.items() if subject not in met}

    def _subjects_of(self, finding: Finding) -> Iterator[Subject]:
        for key in keys_for(finding) if self._rows else ():
            yield from self._subjects.get(key, ())


def read_rulings(path: Path) -> Rulings:
    """Raises SettingsError, with the line and the cause, for a file that cannot be read whole."""
    text = text_of_list(path, "give the CSV file that the dossier saves")
    try:
        rows = list(read_table(text, _is_header, "a dispatch_id and a ruling"))
    except InvalidArticleError as error:
        raise SettingsError(f"{path}: {error.detail}") from error
    found: list[tuple[Subject, frozenset[Ruling]]] = []
    for line, row in rows:
        try:
            if isinstance(row, InvalidArticleError):
                raise ValueError(row.detail)
            found += _ruling_in({plain_name(n): as_typed(c) for n, c in row.items()})
        except ValueError as error:
            raise SettingsError(f"{path}:{line}: {error}") from error
    return Rulings(found)


def in_words(rulings: frozenset[Ruling]) -> str:
    return ", ".join(each for each in get_args(Ruling) if each in rulings)


def _is_header(cells: list[str]) -> bool:
    return {"dispatchid", "ruling"} <= set(map(plain_name, cells))


def _ruling_in(cells: dict[str, str]) -> Iterator[tuple[Subject, frozenset[Ruling]]]:
    written = [each.strip() for each in _BETWEEN_RULINGS.split(cells.get("ruling", ""))]
    if not (written := list(filter(None, written))):
        return
    if unknown := [each for each in written if plain_name(each) not in _RULINGS]:
        raise ValueError(f"{unknown[0][:40]!r} is no ruling: write not a use, credited or licensed")
    subject = Subject(*(cells.get(plain_name(column), "") for column in Subject._fields))
    if not (subject.dispatch_id and (subject.article_id or subject.url)):
        raise ValueError("a ruling needs a dispatch_id, and either a url or an article_id")
    yield subject, frozenset(_RULINGS[plain_name(each)] for each in written)
