"""Finds an article's pickups in a reference store of dispatches, and describes each of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from streamdedup.core.index.dispatches import whole_text_of
from streamdedup.core.index.postings import CROWDED_BYTES, postings_in
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Uses
from streamdedup.model.article import FROM_PAGE, FROM_SUMMARY
from streamdedup.model.errors import MissingSettingError
from streamdedup.model.events import Evidence, MatchKind, Original, Pickup, SentencePair
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.anchors import passage_keys
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.sketch import Mask, Sketch
from streamdedup.similarity.match.alignment import share_of
from streamdedup.similarity.text.clean import plain_text
from streamdedup.similarity.text.dates import are_published_apart, delay_hours, hours_between
from streamdedup.similarity.text.teasers import LONGEST_TEASER_WORDS, SUMMARY_WORDS, is_teaser
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.clock import Times
from streamdedup.store.names import RecordId
from streamdedup.wire.credit import credit_by, names_to_seek
from streamdedup.wire.meaning.encoder import SentenceModels
from streamdedup.wire.restrictions import History, histories_of
from streamdedup.wire.uses import Found, Version, uses_in

_MOST_DISPATCHES_COMPARED = 40
_USUAL_TEASER_WORDS = 80


class Extent(NamedTuple):
    """How much of a dispatch an article has, and in which form."""

    share: float
    share_of_article: float
    words: int
    quoted_share: float
    match: MatchKind | None = None  # Only the search by meaning sets these two.
    sentences: tuple[SentencePair, ...] = ()


class BareUse(NamedTuple):
    """An article and the dispatch that it uses, of which only the extent is known so far."""

    article: Prepared
    first: StoredArticle  # The pickup is named after this first version of the dispatch.
    closest: StoredArticle
    extent: Extent

    @property
    def used(self) -> Original:
        """The name of the version that the article is closest to."""
        return Original(self.closest.fingerprint.id, self.closest.fingerprint.source)


class Use(NamedTuple):
    """The evidence of a pickup, with what the reference knows of its dispatch."""

    evidence: Evidence
    dispatch: StoredArticle  # This is the version that the article is closest to.
    embargoed: str | None
    killed: str | None

    @classmethod
    def of(
        cls, evidence: Evidence, dispatch: StoredArticle, history: History, published: str | None
    ) -> "Use":
        """Flag the pickup of an article with this date by the dispatch's embargo and kills."""
        pickup = history.with_embargo(evidence.pickup, published)
        if dispatch.is_withdrawn:
            pickup = history.with_kill(pickup, published)
        return cls(evidence, dispatch, history.embargoed, history.killed).with_pickup(pickup)

    @property
    def pickup(self) -> Pickup:
        return self.evidence.pickup

    def with_pickup(self, pickup: Pickup) -> "Use":
        return self._replace(evidence=msgspec.structs.replace(self.evidence, pickup=pickup))


def is_as_short_as_a_teaser(own: Fingerprint, text_from: str | None = None) -> bool:
    longest = SUMMARY_WORDS if text_from == FROM_SUMMARY else _USUAL_TEASER_WORDS
    return bool(own.url) and own.words <= longest and text_from != FROM_PAGE


class TeaserCount:
    """Counts a crawl's articles, and those that have a link but hardly any text."""

    def __init__(self) -> None:
        self.articles = self.teasers = 0

    def add(self, own: Fingerprint, text_from: str | None = None) -> None:
        if not own.is_kill:
            self.articles += 1
            self.teasers += is_as_short_as_a_teaser(own, text_from)

    def warning(self) -> str | None:
        if 2 * self.teasers <= self.articles:
            return None
        return (
            f"{self.teasers:,} of {self.articles:,} articles in the crawl are as short as teasers,"
            " so most uses cannot be found"
        )


class Reference:
    """A store of dispatches. Raises SettingsError if it cannot be searched as the settings ask."""

    def __init__(self, store: Store, settings: Settings, models: SentenceModels) -> None:
        if not store.header.is_reference:
            raise MissingSettingError(
                "the reference is an ordinary store: fill a new one as a reference",
                "scan --as-reference",
            )
        self.store = store
        self._agency, self._published_within = settings.agency, settings.date_limit
        self.fingerprinter = Fingerprinter(*store.header.recipes)
        self.teasers = TeaserCount()
        self._by_meaning = None
        if settings.semantic:
            # Only these runs pay for the import.
            from streamdedup.wire.meaning.search import SearchByMeaning

            if not store.header.sentence_model:
                raise MissingSettingError(
                    "the reference has no sentences: send its dispatches again, with semantic on",
                    "scan --as-reference --semantic",
                )
            encoder, model = models.for_store(store.header.sentence_model)
            self._by_meaning = SearchByMeaning(store, encoder, model)

    @classmethod
    def open(cls, settings: Settings, models: SentenceModels) -> "Reference":
        with ExitStack() as on_failure:
            store = open_store(reference_as_store(settings), None)
            reference = cls(on_failure.enter_context(closing(store)), settings, models)
            on_failure.pop_all()
        return reference

    def add_pickups(self, articles: list[Prepared], prepared_by: Fingerprinter) -> None:
        """Set each article's `pickups`. A dispatch that was stored a moment ago is found too."""
        for article, uses in zip(articles, self.uses_by(articles, prepared_by), strict=True):
            self.teasers.add(article.fingerprint, article.article.text_from)
            article.pickups = tuple(use.pickup for use in uses)
            article.evidence = tuple(use.evidence for use in uses)

    def uses_by(self, articles: list[Prepared], prepared_by: Fingerprinter) -> list[list[Use]]:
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
        if self._by_meaning:
            uses = self._by_meaning.complete(articles, uses, self.fingerprinter, records)
            uses = [
                [u for u in own if self._is_in_time(u.article.fingerprint, u.closest)]
                for own in uses
            ]
        return self._described(uses, records)

    def uses_as_of_now(self, some: list[Uses], unknown: set[Original]) -> list[list[Use]]:
        """Give stored uses with their dispatches. Those that this store lacks go to `unknown`."""
        used = {each.pickup.used for kept in some for each in kept.evidence}
        histories = histories_of(used, Records(self.store, Times(0, 0, 0)))
        unknown |= {dispatch for dispatch, history in histories.items() if not history.versions}

        def uses_of(kept: Uses) -> Iterator[Use]:
            for evidence in kept.evidence:
                history = histories[evidence.pickup.used]
                same = [v for v in history.versions if v.fingerprint.event_id == evidence.dispatch]
                for dispatch in (same or history.versions)[-1:]:
                    if self._is_in_time(kept.article, dispatch):
                        yield Use.of(evidence, dispatch, history, kept.article.published)

        return [list(uses_of(kept)) for kept in some]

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

    def _described(self, uses: list[list[BareUse]], records: Records) -> list[list[Use]]:
        """Describe each article's uses. The kills and embargoes of all are read together."""
        histories = histories_of({use.used for own in uses for use in own}, records)
        return [[_describe(use, histories[use.used], self._agency) for use in own] for own in uses]

    def _is_in_time(self, article: Fingerprint, dispatch: StoredArticle) -> bool:
        dates = article.published, dispatch.fingerprint.published
        return not are_published_apart(*dates, self._published_within)

    def _uses(
        self,
        article: Prepared,
        forms: dict[int, Sketch],
        dispatches: list[StoredArticle],
        records: Records,
    ) -> Iterator[BareUse]:
        """Give the article's uses of these dispatches, with at most a single use for each story."""
        own = article.fingerprint
        if own.is_kill or is_among(article, dispatches):
            return
        if not (dispatches := [each for each in dispatches if self._is_in_time(own, each)]):
            return
        text = next(iter(forms.values()))
        stories = _by_story(dispatches, records)
        stories.sort(key=lambda versions: _closeness(versions[0], own.published))

        def paired(dispatch: StoredArticle) -> Version:
            form = forms.get(dispatch.fingerprint.recipe, text)
            return Version(form, whole_text_of(dispatch), dispatch.is_withdrawn)

        for found in uses_in([list(map(paired, versions)) for versions in stories]):
            first, closest = stories[found.dispatch][0], stories[found.dispatch][found.version]
            extent = _extent_of_text(found, article, closest, self.fingerprinter)
            yield BareUse(article, first, closest, extent)


def reference_as_store(settings: Settings) -> Settings:
    return replace(
        settings,
        store=settings.reference,
        store_password=settings.reference_password,
        namespace=settings.reference_namespace,
        reference=None,
        corrections_from=None,
    )


def _by_story(dispatches: list[StoredArticle], records: Records) -> list[list[StoredArticle]]:
    """Group dispatches by story. Each group begins with its story's first version."""
    stories: dict[RecordId, list[StoredArticle]] = {}
    for dispatch in dispatches:
        first = first_version_of(dispatch, records)
        versions = stories.setdefault(records.story_of(dispatch).key, [first])
        if dispatch is not versions[0]:
            versions.append(dispatch)
    return list(stories.values())


def _likeliest(lists: list[bytes]) -> list[RecordId]:
    """Give the dispatches that occur in most of these lists of postings.

    If all of the lists are crowded, the article shares only stock passages, and none is given.
    """
    if all(len(postings) >= CROWDED_BYTES for postings in lists):
        return []
    counts = Counter(record_id for postings in lists for record_id, _ in postings_in(postings))
    return sorted(counts, key=lambda each: (-counts[each], each))[:_MOST_DISPATCHES_COMPARED]


def _closeness(dispatch: StoredArticle, published: str | None) -> tuple[bool, float, str]:
    """Give a sort key. The dispatch that came out last before the article sorts first."""
    delay = hours_between(dispatch.fingerprint.published, published) or 0
    return delay < 0, abs(delay), dispatch.fingerprint.id


def is_among(article: Prepared, dispatches: list[StoredArticle]) -> bool:
    """Tell whether the article is itself one of these dispatches, or a version of one."""
    own, stored = article.fingerprint, (dispatch.fingerprint for dispatch in dispatches)
    return any(own.event_id == each.event_id or own.is_version_of(each) for each in stored)


def first_version_of(dispatch: StoredArticle, records: Records) -> StoredArticle:
    """Give the first article of a dispatch's story, unless that is a kill which overtook it."""
    first = records.original_of(dispatch)
    return first if first.is_member else dispatch


def _describe(use: BareUse, history: History, agency: Sequence[str]) -> Use:
    """Work out all that is reported of a use. `agency` has further names that count as credit."""
    own, first = use.article.fingerprint, use.first.fingerprint
    names = names_to_seek(*agency, first.source, use.used.source)
    credit = credit_by(own, use.article.article, names)
    pickup = Pickup(
        first.id,
        round(use.extent.share, 3),
        credit.is_for_the_text,
        first.source,
        delay_hours(first.published, own.published),
        dispatch_published=first.published,
        used_version=None if use.used == Original(first.id, first.source) else use.used,
        words_used=use.extent.words,
        quoted_share=round(use.extent.quoted_share, 3),
        credit=credit.kind if names else None,
        after_kill=False,
        match=use.extent.match,
        teaser=own.words <= LONGEST_TEASER_WORDS
        and is_teaser(use.article.article, plain_text(use.article.article).body),
    )
    dispatch = use.closest.fingerprint.event_id
    evidence = Evidence(pickup, dispatch, names, credit.words, use.extent.sentences)
    return Use.of(evidence, use.closest, history, own.published)


def _extent_of_text(
    found: Found, article: Prepared, dispatch: StoredArticle, fingerprinter: Fingerprinter
) -> Extent:
    """Give the extent of a use by text. Its quoted share is that of its evidence.

    An outlet may put the agency's own words in quotation marks, or print a statement without any.
    So its marks count only if the store does not know the dispatch's.
    """
    in_article, in_dispatch = found.evidence
    if (quoted := quoted_tokens_of(dispatch, len(in_dispatch))) is not None:
        quoted = quoted[in_dispatch]
    else:
        quoted = np.resize(fingerprinter.quoted_in(article.article), len(in_article))[in_article]
    shares = share_of(found.shared.in_dispatch), share_of(found.shared.in_article)
    return Extent(*shares, found.words, share_of(quoted))


def quoted_tokens_of(article: StoredArticle, tokens: int) -> Mask | None:
    """Say which of a dispatch's tokens are inside quotations, if the store knows."""
    if not article.dispatch or (packed := article.dispatch.quoted_tokens) is None:
        return None
    bits = np.frombuffer(packed.ljust(tokens // 8 + 1, b"\0"), np.uint8)
    return np.unpackbits(bits, count=tokens).astype(np.bool_)
