"""Finds an article's pickups in a reference store of dispatches, which is only read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamdedup.engine.features.pickups import quoted_tokens_of, whole_text_of
from streamdedup.engine.features.restrictions import History, keys_of_history
from streamdedup.errors import SettingsError
from streamdedup.events import Original, Pickup
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.fingerprint.parameters import Script
from streamdedup.fingerprint.passages import passage_keys
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.index.articles import StoredArticle
from streamdedup.index.postings import CROWDED_BYTES, Postings, postings_in
from streamdedup.index.records import Records
from streamdedup.match.alignment import share_of
from streamdedup.match.credit import Credit, credit_in
from streamdedup.match.uses import Found, Shared, Version, uses_in
from streamdedup.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.clock import Times
from streamdedup.store.names import RecordId
from streamdedup.text.addresses import address_of
from streamdedup.text.dates import delay_hours, hours_between

_MOST_DISPATCHES_COMPARED = 40


class Use(NamedTuple):
    """A pickup, with the evidence that events leave out."""

    pickup: Pickup
    dispatch: StoredArticle  # This is the version that the article is closest to.
    credit: Credit
    embargoed: str | None = None
    killed: str | None = None


class Reference:
    """A store of dispatches. `agency` has the names that count as credit, besides their source."""

    def __init__(self, store: Store, agency: Sequence[str]) -> None:
        self.store = store
        self._agency = agency
        self.fingerprinter = Fingerprinter(*store.header.recipes)

    @classmethod
    def open(cls, settings: Settings) -> "Reference":
        """Open the reference that the settings name. Raises SettingsError for any other store."""
        store = open_store(reference_as_store(settings), None)
        if not store.header.is_reference:
            store.close()
            raise SettingsError(
                "the reference is an ordinary store: fill a new one with `scan --as-reference`"
            )
        return cls(store, settings.agency)

    def add_pickups(self, articles: list[Prepared], prepared_by: Fingerprinter) -> None:
        """Set each article's `pickups`. A dispatch that was stored a moment ago is found too."""
        for article, uses in zip(articles, self.uses_by(articles, prepared_by), strict=True):
            article.pickups = tuple(use.pickup for use in uses)

    def uses_by(self, articles: list[Prepared], prepared_by: Fingerprinter) -> list[list[Use]]:
        """Give a list of uses for each article."""
        texts = [
            {form.fingerprint.recipe: Sketch(form.fingerprint.body + form.rest) for form in forms}
            for forms in self._forms(articles, prepared_by)
        ]
        keys = [{key for text in forms.values() for key in passage_keys(text)} for forms in texts]
        lists = self.store.postings(set().union(*keys))
        found = [_likeliest([lists[key] for key in own if key in lists]) for own in keys]
        records = Records(self.store, Times(0, 0, 0))  # Nothing in a reference expires.
        records.load(set().union(*found))
        uses = [
            list(self._uses(article, forms, records.articles(record_ids), records))
            for article, forms, record_ids in zip(articles, texts, found, strict=True)
        ]
        postings = Postings(records)
        keys_of_used = {key for own in uses for u in own for key in keys_of_history(u.pickup.used)}
        postings.read(keys_of_used)
        records.load(postings.under(keys_of_used))
        return [
            [
                _restricted(use, article, History.read(use.pickup.used, records, postings))
                for use in own
            ]
            for article, own in zip(articles, uses, strict=True)
        ]

    def close(self) -> None:
        self.store.close()

    def _forms(
        self, articles: list[Prepared], prepared_by: Fingerprinter
    ) -> Iterator[list[Prepared]]:
        """Give each article under the reference's recipes, which are usually those of the crawl."""
        self.store.now()
        if (recipes := self.store.header.recipes) != self.fingerprinter.recipes:
            self.fingerprinter = Fingerprinter(*recipes)
        if [r.essence() for r in recipes] == [r.essence() for r in prepared_by.recipes]:
            return (article.under_each_recipe() for article in articles)
        anew = self.fingerprinter.prepare(article.article for article in articles)
        return (each.under_each_recipe() if isinstance(each, Prepared) else [] for each in anew)

    def _uses(
        self,
        article: Prepared,
        forms: dict[int, Sketch],
        dispatches: list[StoredArticle],
        records: Records,
    ) -> Iterator[Use]:
        """Give the article's uses of these dispatches. Those of the same story count as one."""
        own, stored = article.fingerprint, [dispatch.fingerprint for dispatch in dispatches]
        is_a_dispatch = any(own.event_id == d.event_id or own.is_version_of(d) for d in stored)
        if own.is_kill or is_a_dispatch or not dispatches:
            return
        text = next(iter(forms.values()))
        stories = sorted(
            _by_story(dispatches, records), key=lambda s: _closeness(s.first, own.published)
        )
        pairs = [
            [
                Version(
                    forms.get(each.fingerprint.recipe, text), whole_text_of(each), each.is_withdrawn
                )
                for each in versions
            ]
            for _, versions in stories
        ]
        for found in uses_in(pairs):
            first, versions = stories[found.dispatch]
            script = pairs[found.dispatch][found.version].dispatch.script
            yield self._use(article, first, versions[found.version], found, script)

    def _use(
        self,
        article: Prepared,
        first: StoredArticle,
        dispatch: StoredArticle,
        found: Found,
        script: Script,
    ) -> Use:
        """Describe the use of a dispatch, whose story began with `first`."""
        own, named, used = article.fingerprint, first.fingerprint, dispatch.fingerprint
        names = [*self._agency, *dict.fromkeys([named.source or "", used.source or ""])]
        credit = credit_in(article.article, names, f"{own.source} {address_of(own.url).site}")
        tokens = int(np.count_nonzero(found.shared.in_dispatch))
        is_named_so = (used.id, used.source) == (named.id, named.source)
        pickup = Pickup(
            named.id,
            round(share_of(found.shared.in_dispatch), 3),
            credit.is_for_the_text,
            named.source,
            delay_hours(named.published, own.published),
            dispatch_published=named.published,
            used_version=None if is_named_so else Original(used.id, used.source),
            words_used=round(tokens * script.words_per_token),
            quoted_share=round(self._quoted_share(article, dispatch, found.evidence), 3),
            credit=credit.kind,
            after_kill=False,
        )
        return Use(pickup, dispatch, credit)

    def _quoted_share(self, article: Prepared, dispatch: StoredArticle, shared: Shared) -> float:
        """Give the share of the used tokens that the dispatch has inside quotations.

        An outlet may put the agency's own words in quotation marks, or print a statement without
        any. So its marks count only if the store does not know the dispatch's.
        """
        if (quoted := quoted_tokens_of(dispatch, len(shared.in_dispatch))) is not None:
            return share_of(quoted[shared.in_dispatch])
        quoted = self.fingerprinter.quoted_in(article.article)
        return share_of(np.resize(quoted, len(shared.in_article))[shared.in_article])


class _Story(NamedTuple):
    first: StoredArticle
    versions: list[StoredArticle]


def _by_story(dispatches: list[StoredArticle], records: Records) -> list[_Story]:
    """Group dispatches by story. A story's first version is among its versions in any case."""
    stories: dict[RecordId, _Story] = {}
    for dispatch in dispatches:
        first = records.original_of(dispatch)
        first = first if first.is_member else dispatch  # A kill can overtake its dispatch.
        story = stories.setdefault(records.story_of(dispatch).key, _Story(first, [first]))
        if dispatch is not story.first:
            story.versions.append(dispatch)
    return list(stories.values())


def _restricted(use: Use, article: Prepared, history: History) -> Use:
    """Give the use with what its dispatch's embargo and kill mean for it."""
    published = article.fingerprint.published
    pickup = history.with_embargo(use.pickup, published)
    if not use.dispatch.is_withdrawn:
        return use._replace(pickup=pickup, embargoed=history.embargoed)
    pickup = history.with_kill(pickup, published)
    return use._replace(pickup=pickup, embargoed=history.embargoed, killed=history.killed)


def reference_as_store(settings: Settings) -> Settings:
    """Give settings whose store is the reference of these."""
    return replace(
        settings,
        store=settings.reference,
        store_password=settings.reference_password,
        namespace=settings.reference_namespace,
        reference=None,
    )


def _likeliest(lists: list[bytes]) -> list[RecordId]:
    """Give the dispatches that most of the lists have, unless all are crowded by stock passages."""
    if all(len(postings) >= CROWDED_BYTES for postings in lists):
        return []
    counts = Counter(record_id for postings in lists for record_id, _ in postings_in(postings))
    return sorted(counts, key=lambda each: (-counts[each], each))[:_MOST_DISPATCHES_COMPARED]


def _closeness(dispatch: StoredArticle, published: str | None) -> tuple[bool, float, str]:
    """Give a sort key. The dispatch that came out last before the article sorts first."""
    delay = hours_between(dispatch.fingerprint.published, published) or 0
    return delay < 0, abs(delay), dispatch.fingerprint.id
