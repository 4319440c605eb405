"""A use as it is reported, which may stand for several versions and ids of the same article.

The analyst may rule on single uses. The dossier saves that as a table, which `--rulings` reads.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from streamdedup.inputs.tables import as_typed, read_table
from streamdedup.inputs.values import plain_name
from streamdedup.model.errors import InvalidArticleError, SettingsError
from streamdedup.model.events import Pickup
from streamdedup.model.sources import Aliases, plain_source
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.text.addresses import address_of, whole_address_of
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.dates import is_dated_before, undated_last
from streamdedup.wire.credit import Credit
from streamdedup.wire.outlets import text_of_list
from streamdedup.wire.reference import Use

Ruling = Literal["not a use", "credited", "licensed"]

_RULINGS: dict[str, Ruling] = {plain_name(each): each for each in get_args(Ruling)}
_RULINGS["licenced"] = "licensed"
_BETWEEN_RULINGS = re.compile(r"[,;+/&]|\band\b", re.I)


class Finding(NamedTuple):
    """An article's use of a dispatch. The article's text has a body only if that was asked for."""

    use: Use
    article: Fingerprint
    text: Text
    dispatch_text: Text | None  # It is None if the reference keeps no records.
    keys: frozenset[str] = frozenset()  # These are the `keys_of` all of the article's versions.
    is_credit_elsewhere: bool = False  # The credit stands in another version than this one.
    licensed: bool | None = None  # It is None without a list of licensees.
    rulings: frozenset[Ruling] = frozenset()
    outlet: str = ""
    is_late: bool = False  # Its dispatch came after the article, whose byline was gone by then.

    @property
    def pickup(self) -> Pickup:
        return self.use.pickup

    @property
    def counts(self) -> bool:
        return not (self.pickup.is_only_quotation or "not a use" in self.rulings)

    @property
    def share(self) -> float | None:
        """The share of the dispatch that the article has, which its teaser cannot tell."""
        return None if self.pickup.teaser else self.pickup.share_used

    @property
    def is_credited(self) -> bool | None:
        found = self.pickup.is_credited
        return "credited" in self.rulings or (found or None if self.is_late else found)

    @property
    def is_licensed(self) -> bool | None:
        return "licensed" in self.rulings or self.licensed

    @property
    def credit(self) -> Credit:
        return Credit(self.pickup.credit or "none", self.use.evidence.credit_words)

    def with_credit(self, credit: Credit, names_sought: Iterable[str]) -> "Finding":
        """Take the better of this credit and its own, and note that these names were sought too."""
        best = min(self.credit, credit, key=lambda each: each.rank)
        evidence, is_credited = self.use.evidence, self.pickup.credited or best.is_for_the_text
        if not (names := tuple(dict.fromkeys([*evidence.names_sought, *names_sought]))):
            return self
        pickup = replace(self.pickup, credit=best.kind, credited=is_credited)
        evidence = replace(evidence, pickup=pickup, names_sought=names, credit_words=best.words)
        return self._replace(use=self.use._replace(evidence=evidence))


def outlet_of(article: Fingerprint) -> str:
    """Give an article's source or else its site, or an empty string."""
    return article.source or address_of(article.url_or_id).site


def keys_of(article_id: str, source: str | None, url: str | None, content: str) -> list[str]:
    """Give the names under which an article is known again, the surest first.

    If a hash of its `content` is given, that takes the place of its id.
    """
    page = whole_address_of(url or article_id)
    outlet = " ".join(plain_source(source or address_of(url or article_id).site).split())
    own = f"text {content} {outlet}" if content else f"id {article_id} {outlet}"
    return [f"page {page}", own] if page else [own]


def hash_for_id(article: Fingerprint) -> str:
    """Give a hash of the text if the id may be another article's in the next run, and else ''."""
    is_sure = article.has_own_id and outlet_of(article)
    return "" if is_sure else f"h{article.text_hash.hex()}"  # A spreadsheet sees no number in it.


def merged(versions: Iterable[Finding], aliases: Aliases) -> list[Finding]:
    """Give a single finding for each article and dispatch, ordered by their ids."""
    found = sorted(map(_standing_for, _by_article(versions)), key=_ids)
    labels = aliases.labels_for(outlet_of(each.article) for each in found)
    owners = defaultdict(set)
    for own in (each.article for each in found):
        if (address := address_of(own.url)).site and len(aliases.names_of(own.source)) == 1:
            owners[labels[outlet_of(own)]].add(address.owner)

    def label_of(own: Fingerprint) -> str:
        label, domain = labels[outlet_of(own)], address_of(own.url).domain
        if domain and len(owners[label]) > 1:  # The source is an aggregator of other outlets.
            return f"{domain} (via {label})"
        # Nothing shows that two articles without a source or a URL are from the same outlet.
        return label or f"unknown (article {own.id})"

    return [each._replace(outlet=label_of(each.article)) for each in found]


def _by_article(versions: Iterable[Finding]) -> list[list[Finding]]:
    """Group the uses of each dispatch by articles that share a key, directly or through others."""
    leaders: dict[tuple[str, str], tuple[str, str]] = {}

    def leader_of(key: tuple[str, str]) -> tuple[str, str]:
        while (above := leaders.setdefault(key, key)) != key:
            leaders[key] = key = leaders[above]
        return key

    keyed = []
    for finding in versions:
        own = finding.article
        keys = keys_of(own.id, own.source, own.url, hash_for_id(own))
        # Two outlets without a name may well have run the very same text.
        sure = keys_of(own.id, own.source, own.url, "" if own.has_own_id else own.event_id.hex())
        first, *others = ((finding.pickup.dispatch_id, key) for key in sure)
        for other in others:
            leaders[leader_of(other)] = leader_of(first)
        keyed.append((first, finding._replace(keys=frozenset(keys))))
    groups = defaultdict(list)
    for key, finding in keyed:
        groups[leader_of(key)].append(finding)
    return list(groups.values())


def _standing_for(versions: list[Finding]) -> Finding:
    """Give the version that used most, with the best credit and the earliest date of them all."""
    fullest, *others = sorted(versions, key=_extent, reverse=True)
    result = fullest._replace(keys=fullest.keys.union(*(each.keys for each in others)))
    for other in others:
        result = result.with_credit(other.credit, other.use.evidence.names_sought)
        if other.counts and other.pickup.used == fullest.pickup.used:
            result = _with_earlier_date(result, other)
    return result._replace(is_credit_elsewhere=result.credit != fullest.credit)


def _with_earlier_date(finding: Finding, other: Finding) -> Finding:
    """An update must not move a use into another month, or past a kill or an embargo."""
    if not is_dated_before(other.article.published, finding.article.published):
        return finding
    by_date = ("delay_hours", "after_kill", "before_embargo")
    pickup = replace(finding.pickup, **{name: getattr(other.pickup, name) for name in by_date})
    article = replace(finding.article, published=other.article.published)
    return finding._replace(use=finding.use.with_pickup(pickup), article=article)


def _extent(finding: Finding) -> tuple[object, ...]:
    """Give a sort key by which the order of an article's versions in the crawl decides nothing."""
    pickup, own = finding.pickup, finding.article
    extent = not pickup.is_only_quotation, not pickup.teaser, pickup.share_used, pickup.credited
    labels = -undated_last(own.published), bool(own.source), -len(own.url_or_id)
    return *extent, *labels, own.event_id, -finding.credit.rank


def _ids(finding: Finding) -> tuple[str, str, str, str]:
    own = finding.article
    return finding.pickup.dispatch_id, own.id, own.source or "", own.url or ""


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
