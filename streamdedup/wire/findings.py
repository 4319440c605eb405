"""Gathers the uses that a whole crawl makes of an agency's dispatches."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec

from streamdedup.core.index import kept_records
from streamdedup.core.index.dispatches import versions_named_by
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.model.article import Article
from streamdedup.model.events import Notice, Original, Pickup
from streamdedup.model.settings import Settings
from streamdedup.model.sources import Aliases, alias_groups
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.clean import Text, plain_text
from streamdedup.similarity.text.dates import undated_last
from streamdedup.wire.engine import WireEngine
from streamdedup.wire.meaning.encoder import SentenceModels
from streamdedup.wire.reference import Reference, Use, reference_as_store
from streamdedup.wire.restrictions import History


class Finding(NamedTuple):
    """An article's use of a dispatch. The article's text has a body only if that was asked for."""

    use: Use
    article: Fingerprint
    text: Text
    dispatch_text: Text | None  # It is None if the reference keeps no records.
    licensed: bool | None = None  # It is None without a list of licensees.
    outlet: str = ""

    @property
    def pickup(self) -> Pickup:
        return self.use.pickup


class WireDesk:
    """Takes the dispatches first, and then the crawl in batches.

    With `fills`, dispatches are added to the reference store, which is a temporary one unless the
    settings name it. With `keeps_bodies`, each finding holds the whole text of its article.
    """

    def __init__(self, settings: Settings, fills: bool, keeps_bodies: bool = False) -> None:
        self._engine = None
        if fills:
            self._engine = WireEngine(replace(reference_as_store(settings), as_reference=True))
            self.sentence_models = self._engine.sentence_models
            self._reference = Reference(self._engine.store, settings, self.sentence_models)
        else:
            self.sentence_models = SentenceModels(settings.sentence_model)
            self._reference = Reference.open(settings, self.sentence_models)
        self.fingerprinter = self._reference.fingerprinter
        self.aliases = Aliases(alias_groups(settings.source_aliases or ()))
        self._keeps_bodies = keeps_bodies
        self._given: dict[bytes, Article] = {}  # These are the dispatches, by their event ids.
        self._used: dict[bytes, tuple[StoredArticle, Text | None]] = {}
        self._findings: dict[tuple[str, str, str], Finding] = {}
        self._withdrawals: list[Notice] = []
        self._kills_in_crawl: dict[str, list[StoredArticle]] = defaultdict(list)

    def add_dispatches(self, dispatches: list[Prepared]) -> None:
        """Store the dispatches oldest first, so that their order in the file decides nothing."""
        if self._engine:
            outcomes = self._engine.process_all(sorted(dispatches, key=_age))
            self._withdrawals += [notice for each in outcomes for notice in each.new_notices]
            self._given |= {each.fingerprint.event_id: each.article for each in dispatches}

    def add_crawl(self, articles: list[Prepared]) -> None:
        """Find these articles' uses. Of an article's versions, the one that used most counts."""
        found = self._reference.uses_by(articles, self.fingerprinter)
        self._read_texts([use.dispatch for uses in found for use in uses])
        for article, uses in zip(articles, found, strict=True):
            if (own := article.fingerprint).is_kill:
                sources = (own.source,) if own.source else None
                kill = StoredArticle(own, is_member=False, killed_sources=sources)
                self._kills_in_crawl[own.id].append(kill)
            if uses:
                self._add_findings(article, uses)

    def findings(self) -> list[Finding]:
        """Give every use, ordered by the ids of its dispatch and its article."""
        found = [self._with_kills_in_crawl(self._findings[key]) for key in sorted(self._findings)]
        names = [f.article.source or address_of(f.article.url).site or "unknown" for f in found]
        labels = self.aliases.labels_for(names)
        return [f._replace(outlet=labels[name]) for f, name in zip(found, names, strict=True)]

    def notices(self) -> Iterator[Notice]:
        """Give a notice for each kill among the dispatches, with the articles that used it."""
        users = defaultdict(list)
        for finding in self.findings():
            own = finding.article
            for dispatch in versions_named_by(finding.pickup):
                users[dispatch.id].append(Original(own.id, own.source, own.url))
        for notice in self._withdrawals:
            versions = [*filter(None, [notice.article]), *(notice.copies or [])]
            copies = dict.fromkeys(user for version in versions for user in users[version.id])
            yield msgspec.structs.replace(notice, copies=[*versions[1:], *copies])

    def close(self) -> None:
        self._reference.close()

    def _add_findings(self, article: Prepared, uses: list[Use]) -> None:
        own = msgspec.structs.replace(article.fingerprint, body=b"")
        title, body = plain_text(article.article)
        text = Text(title, body if self._keeps_bodies else "")
        for use in uses:
            dispatch, dispatch_text = self._used[use.dispatch.fingerprint.event_id]
            finding = Finding(use._replace(dispatch=dispatch), own, text, dispatch_text)
            key = (use.pickup.dispatch_id, own.id, own.source or "")
            self._findings[key] = max(finding, self._findings.get(key, finding), key=_extent)

    def _read_texts(self, dispatches: list[StoredArticle]) -> None:
        """Note each dispatch once, with its text from the input or from the store."""
        new = {a.fingerprint.event_id: a for a in dispatches}
        new = {key: dispatch for key, dispatch in new.items() if key not in self._used}
        record_ids = [dispatch.record_id for dispatch in new.values()]
        kept = kept_records.read(Records(self._reference.store), record_ids)
        for (key, dispatch), record in zip(new.items(), kept, strict=True):
            text = record.plain_text() if record else None
            given = self._given.get(dispatch.fingerprint.content_id or key)
            self._used[key] = dispatch, plain_text(given) if given else text

    def _with_kills_in_crawl(self, finding: Finding) -> Finding:
        """Apply a kill that came with the crawl, and not with the dispatches."""
        used, use = finding.pickup.used, finding.use
        history = History(used, [use.dispatch, *self._kills_in_crawl.get(used.id, ())])
        if finding.pickup.withdrawn or not history.kills:
            return finding
        pickup = history.with_kill(finding.pickup, finding.article.published)
        return finding._replace(use=use._replace(pickup=pickup, killed=history.killed))


def _extent(finding: Finding) -> tuple[bool, float, bool, bytes]:
    """Give a sort key by which the order of an article's versions in the crawl decides nothing."""
    pickup = finding.pickup
    is_real = not pickup.is_only_quotation
    return is_real, pickup.share_used, pickup.credited, finding.article.event_id


def _age(dispatch: Prepared) -> tuple[bool, float, str, bytes]:
    own = dispatch.fingerprint
    return own.is_kill, undated_last(own.published), own.id, own.event_id
