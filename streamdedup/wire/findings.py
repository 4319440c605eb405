"""A use as it is reported, which may stand for several versions and ids of the same article."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from streamdedup.model.events import Pickup
from streamdedup.model.sources import Aliases, plain_source
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.text.addresses import address_of, whole_address_of
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.dates import is_dated_before, undated_last
from streamdedup.wire.credit import Credit
from streamdedup.wire.reference import Use

Ruling = Literal["not a use", "credited", "licensed"]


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
        return "credited" in self.rulings or self.pickup.is_credited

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
