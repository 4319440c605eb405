"""Finds an article's pickups in a reference store of dispatches, which is only read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from streamdedup.engine.features.pickups import whole_text_of
from streamdedup.errors import SettingsError
from streamdedup.events import Pickup
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.fingerprint.passages import passage_keys
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.index.articles import StoredArticle
from streamdedup.index.postings import CROWDED_BYTES, postings_in
from streamdedup.index.records import Records
from streamdedup.match.credit import is_credited
from streamdedup.match.uses import uses_in
from streamdedup.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.clock import Times
from streamdedup.store.names import RecordId
from streamdedup.text.dates import hours_between

_MOST_DISPATCHES_COMPARED = 40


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
        texts = [
            {form.fingerprint.recipe: Sketch(form.fingerprint.body + form.rest) for form in forms}
            for forms in self._forms(articles, prepared_by)
        ]
        keys = [{key for text in forms.values() for key in passage_keys(text)} for forms in texts]
        lists = self.store.postings(set().union(*keys))
        found = [_likeliest([lists[key] for key in own if key in lists]) for own in keys]
        records = Records(self.store, Times(0, 0, 0))  # Nothing in a reference expires.
        records.load(set().union(*found))
        for article, forms, record_ids in zip(articles, texts, found, strict=True):
            dispatches = records.articles(record_ids) if not article.fingerprint.is_kill else []
            article.pickups = (
                tuple(self._pickups(article, forms, dispatches, records)) if dispatches else ()
            )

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

    def _pickups(
        self,
        article: Prepared,
        forms: dict[int, Sketch],
        dispatches: list[StoredArticle],
        records: Records,
    ) -> Iterator[Pickup]:
        """Give the article's uses of these dispatches. Those of the same story count as one."""
        own, stored = article.fingerprint, [dispatch.fingerprint for dispatch in dispatches]
        if any(own.event_id == each.event_id or own.is_version_of(each) for each in stored):
            return  # The article is a dispatch itself.
        text = next(iter(forms.values()))
        stories: dict[RecordId, list[tuple[Sketch, Sketch]]] = {}
        firsts: dict[RecordId, StoredArticle] = {}
        for dispatch in dispatches:
            first = records.original_of(dispatch)
            firsts[first.story] = first
            version = forms.get(dispatch.fingerprint.recipe, text), whole_text_of(dispatch)
            stories.setdefault(first.story, []).append(version)
        in_order = sorted(firsts.values(), key=lambda first: _closeness(first, own.published))
        for at, share in uses_in([stories[first.story] for first in in_order]):
            dispatch_used = in_order[at].fingerprint
            delay = hours_between(dispatch_used.published, own.published)
            yield Pickup(
                dispatch_used.id,
                round(share, 3),
                is_credited(article.article, [*self._agency, dispatch_used.source or ""]),
                dispatch_used.source,
                None if delay is None else round(delay, 2),
            )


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
