"""Gathers the uses of an agency's dispatches, from a whole crawl or from a live store."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import msgspec

from streamdedup.core.index import kept_records
from streamdedup.core.index.dispatches import versions_named_by
from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Uses
from streamdedup.core.index.walk import every_article
from streamdedup.model.article import NO_ARTICLE, Article
from streamdedup.model.events import Notice, Original
from streamdedup.model.settings import Settings
from streamdedup.model.sources import Aliases, alias_groups
from streamdedup.similarity.fingerprint.anchors import Anchors
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.similarity.text.clean import Text, plain_text
from streamdedup.similarity.text.dates import undated_last
from streamdedup.store.base import Store
from streamdedup.wire import ledger
from streamdedup.wire.credit import credit_by, names_to_seek
from streamdedup.wire.engine import WireEngine
from streamdedup.wire.findings import Finding, merged
from streamdedup.wire.meaning.encoder import SentenceModels
from streamdedup.wire.reference import Reference, Use, is_as_short_as_a_teaser, reference_as_store
from streamdedup.wire.restrictions import History

# So many of a store's articles show whether they are mostly teasers.
_SAMPLE_ARTICLES = 1000


class WireDesk:
    """Takes the dispatches first, and then either a crawl in batches or a store.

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
        self.fingerprinter, self.teasers = self._reference.fingerprinter, self._reference.teasers
        self.aliases = Aliases(alias_groups(settings.source_aliases or ()))
        self.unknown_dispatches: set[Original] = set()  # A store has uses of these.
        self.has_unsearched_store = False
        self._settings, self._keeps_bodies = settings, keeps_bodies
        self._given: dict[bytes, Article] = {}  # These are the dispatches, by their event ids.
        self._used: dict[bytes, tuple[StoredArticle, Text | None]] = {}
        self._versions: dict[tuple[object, ...], Finding] = {}
        self._withdrawals: list[Notice] = []
        self._kills_in_crawl: dict[str, list[StoredArticle]] = defaultdict(list)

    def add_dispatches(self, dispatches: list[Prepared]) -> None:
        """Store the dispatches oldest first, so that their order in the file decides nothing."""
        if self._engine:
            outcomes = self._engine.process_all(sorted(dispatches, key=_age))
            self._withdrawals += [notice for each in outcomes for notice in each.new_notices]
            self._given |= {each.fingerprint.event_id: each.article for each in dispatches}

    def add_crawl(self, articles: list[Prepared]) -> None:
        found = self._reference.uses_by(articles, self.fingerprinter)
        self._read_texts([use.dispatch for uses in found for use in uses])
        for article, uses in zip(articles, found, strict=True):
            self.teasers.add(own := article.fingerprint, article.article.text_from)
            if own.is_kill:
                sources = (own.source,) if own.source else None
                kill = StoredArticle(own, is_member=False, killed_sources=sources)
                self._kills_in_crawl[own.id].append(kill)
            if uses:
                labels, text = msgspec.structs.replace(own, body=b""), plain_text(article.article)
                for use in uses:
                    self._add(self._finding(use, labels, text))

    def add_store(self, store: Store, since: str | None) -> None:
        """Take the uses that a store has kept, with what the reference knows of them by now."""
        if self._settings.source_aliases is None:
            self.aliases = store.header.aliases
        articles = (each for _, some in every_article(store) for each in some if each.is_current)
        sample = list(islice(articles, _SAMPLE_ARTICLES))
        for article in sample:
            self.teasers.add(article.fingerprint)
        for some in ledger.read(store, since):
            self._add_kept(store, some)
        self._add_overtaken(store)
        was_searched = self._versions or any(each.pickups is not None for each in sample)
        self.has_unsearched_store = bool(sample) and not was_searched

    def findings(self) -> list[Finding]:
        versions = map(self._with_kills_in_crawl, self._versions.values())
        return merged(
            map(_among_teasers, versions) if self.teasers.warning() else versions, self.aliases
        )

    def notices(self) -> Iterator[Notice]:
        """Give a notice for each kill among the dispatches, with the articles that used it."""
        users = defaultdict(list)
        for finding in self.findings() if self._withdrawals else ():
            own = finding.article
            for dispatch in versions_named_by(finding.pickup):
                users[dispatch.id].append(Original(own.id, own.source, own.url))
        for notice in self._withdrawals:
            versions = [*filter(None, [notice.article]), *(notice.copies or [])]
            copies = dict.fromkeys(user for version in versions for user in users[version.id])
            yield msgspec.structs.replace(notice, copies=[*versions[1:], *copies])

    def close(self) -> None:
        self._reference.close()

    def _add_kept(self, store: Store, some: list[Uses]) -> None:
        found = self._reference.uses_as_of_now(some, self.unknown_dispatches)
        self._read_texts([use.dispatch for uses in found for use in uses])
        agency = set(names := names_to_seek(*self._settings.agency))

        def needs_text(kept: Uses) -> bool:
            has_sought_all = all(agency <= set(each.names_sought) for each in kept.evidence)
            return self._keeps_bodies or not (kept.title and has_sought_all)

        articles = ledger.articles_of(store, list(filter(needs_text, some)))
        for kept, uses in zip(some, found, strict=True):
            article = next(articles) if needs_text(kept) else None
            text = plain_text(article) if article else Text(kept.title, "")
            for use in uses:
                finding = self._finding(use, kept.article, text)
                if article and not agency <= set(use.evidence.names_sought):
                    finding = finding.with_credit(credit_by(kept.article, article, names), names)
                self._add(finding)

    def _add_overtaken(self, store: Store) -> None:
        """Add the uses of dispatches that came late, from the codes that the store has."""
        known = {(f.pickup.dispatch_id, f.article.event_id) for f in self._versions.values()}
        for early in ledger.overtaken(store, self._reference.store):
            kept = kept_records.read(Records(store), [each.record_id for each in early])
            articles = list(map(_as_prepared, early, kept))
            found = self._reference.uses_by(articles, self._reference.fingerprinter)
            self._read_texts([use.dispatch for uses in found for use in uses])
            for article, uses in zip(articles, found, strict=True):
                own, text = article.fingerprint, plain_text(article.article)
                for use in (u for u in uses if (u.pickup.dispatch_id, own.event_id) not in known):
                    self._add(_as_late(self._finding(use, own, text), has_text=bool(text.body)))

    def _finding(self, use: Use, article: Fingerprint, text: Text) -> Finding:
        dispatch, dispatch_text = self._used[use.dispatch.fingerprint.event_id]
        text = text if self._keeps_bodies else Text(text.title, "")
        return Finding(use._replace(dispatch=dispatch), article, text, dispatch_text)

    def _add(self, finding: Finding) -> None:
        """A crawl may have the same version many times, and that need be kept only once."""
        own = finding.article
        self._versions[finding.pickup, own.event_id, own.url, own.published] = finding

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
        return finding._replace(use=use.with_pickup(pickup)._replace(killed=history.killed))


def _as_prepared(stored: StoredArticle, kept: KeptRecord | None) -> Prepared:
    article = (
        Article(title=kept.title or "", text=kept.text, html=kept.html) if kept else NO_ARTICLE
    )
    return Prepared(stored.fingerprint, article.title, Anchors([], [], []), False, b"", article)


def _as_late(finding: Finding, has_text: bool) -> Finding:
    """Without its text, only an article's length can show that it is a teaser."""
    if not has_text:
        pickup = msgspec.structs.replace(finding.pickup, teaser=False)
        finding = _among_teasers(finding._replace(use=finding.use.with_pickup(pickup)))
    return finding._replace(is_late=True)


def _among_teasers(finding: Finding) -> Finding:
    """In a crawl of teasers, a short text needs no further sign to count as one."""
    if not is_as_short_as_a_teaser(finding.article):
        return finding
    pickup = msgspec.structs.replace(finding.pickup, teaser=True)
    return finding._replace(use=finding.use.with_pickup(pickup))


def _age(dispatch: Prepared) -> tuple[bool, float, str, bytes]:
    own = dispatch.fingerprint
    return own.is_kill, undated_last(own.published), own.id, own.event_id
