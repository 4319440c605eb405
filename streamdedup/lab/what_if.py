"""Finds the verdicts in a store that other settings would change.

A replay differs from the past in small ways: articles have expired or been erased, and corrections
hold from the start. So the articles are judged twice, under the store's settings and under the new
ones. A verdict counts as changed only if it differs from that replay's, and from the stored one.

Judges stored articles again, from their fingerprints, in a temporary store.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from streamdedup.core.batch import Batch, entries_for
from streamdedup.core.carrying import splits_in
from streamdedup.core.features import features_for
from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.browsing import articles_by_arrival
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.story_changes import merge_stories
from streamdedup.core.index.update import Update, write
from streamdedup.core.matcher import Matcher
from streamdedup.core.outcome import Outcome
from streamdedup.model.article import NO_ARTICLE
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.keys import keys_of_stored
from streamdedup.similarity.match.choice import Match
from streamdedup.similarity.match.model import Model
from streamdedup.store import open_store
from streamdedup.store.base import Store
from streamdedup.store.header import FOREVER_SECONDS, FORMAT_VERSION, CarriedSplit, Header
from streamdedup.store.names import RecordId

Kind = Literal["to-new-story", "to-duplicate", "to-other-story"]


class Judging(NamedTuple):
    """All that decides a verdict, besides the articles."""

    settings: Settings
    model: Model


def as_prepared(articles: list[StoredArticle]) -> list[Prepared]:
    """Give stored articles as they were before they were judged, but without their texts."""
    fingerprints = [article.fingerprint for article in articles]
    return [
        Prepared(fingerprint, None, keys.anchors, False, b"", NO_ARTICLE, keys=keys)
        for fingerprint, keys in zip(fingerprints, keys_of_stored(fingerprints), strict=True)
    ]


class Replay:
    """Takes a store's articles in their order of arrival, and keeps their record ids.

    Nothing expires in it, so it should be given only articles that are alive together.
    """

    def __init__(self, source: Header, splits: tuple[CarriedSplit, ...], judging: Judging) -> None:
        header = Header(
            FORMAT_VERSION,
            FOREVER_SECONDS,
            source.capacity,
            source.format_1_settings,
            source.recipes,
            prefer_sources=source.prefer_sources,
            carried_splits=splits,
        )
        self.store, self._judging = open_store(Settings(), header), judging
        self._merges = _EditorsMerges()
        # With this header, which has no blocks and keeps no records, no feature needs a text.
        self._features = [*features_for(header), self._merges]

    def judge(
        self, articles: list[StoredArticle], prepared: list[Prepared], source: Records
    ) -> list[Outcome]:
        """Give an outcome for each of the next articles, whose stories `source` has in hand.

        `prepared` is what `as_prepared` gives for them, which several replays can share.
        """
        self._merges.expect(articles, source)
        entries = entries_for(prepared, self._features)
        for entry, article in zip(entries, articles, strict=True):
            entry.draft.record_id = article.record_id

        def change(update: Update) -> list[Outcome]:
            return Batch(update, Matcher(*self._judging), self._features).judge(entries)

        return write(self.store, change)

    def close(self) -> None:
        self.store.close()


class _EditorsMerges(Feature):
    """Lets the stories that an editor merged begin as they did, and merges them again at once."""

    def __init__(self) -> None:
        self._earliest_of_story: dict[RecordId, RecordId] = {}
        self._partners: dict[RecordId, RecordId] = {}

    def expect(self, articles: list[StoredArticle], source: Records) -> None:
        """Note which of these stored articles began a story that an editor has merged."""
        for article in articles:
            story = source.story_of(article)
            if story.was_merged_by_an_editor and source.first_beside(article) is article:
                earliest = self._earliest_of_story.setdefault(story.key, article.record_id)
                if earliest != article.record_id:
                    self._partners[article.record_id] = earliest

    def to_follow(self, arrival: Arrival) -> None:
        if arrival.record.record_id in self._partners:
            arrival.passed_over.update(old.story for old in arrival.found())

    def settle(self, arrival: Arrival) -> None:
        records, partner = arrival.update.records, self._partners.get(arrival.record.record_id)
        for earlier in records.load([partner]) if partner else ():
            story, own = records.story_of(earlier), records.story_of(arrival.record)
            if story is not own:
                merge_stories(records, story, own)
            story.was_merged_by_an_editor = True


class Change(NamedTuple):
    """An article whose verdict in the replay under the new settings is not the stored one."""

    stored: StoredArticle
    anew: StoredArticle  # This is how it would have been stored under the new settings.
    match: Match | None  # This is its closest article under those, if it was compared with any.
    is_due_to_settings: bool  # If false, a replay under the store's own settings has it too.

    @property
    def kind(self) -> Kind:
        if self.anew.link is None:
            return "to-new-story"
        return "to-other-story" if self.stored.link else "to-duplicate"


def changes_in(
    store: Store, own: Judging, new: Judging, on_judged: Callable[[list[StoredArticle]], object]
) -> Iterator[Change]:
    """Give the changes in their order of arrival. `on_judged` is told of all live articles."""
    splits = splits_in(store)
    with (
        closing(Replay(store.header, splits, own)) as as_it_is,
        closing(Replay(store.header, splits, new)) as as_it_would_be,
    ):
        for source, found in articles_by_arrival(store):
            articles = [each for each in found if _still_counts(each, source)]
            prepared = as_prepared(articles)
            as_it_is.judge(articles, prepared, source)
            outcomes = as_it_would_be.judge(articles, prepared, source)
            before, after = Records(as_it_is.store), Records(as_it_would_be.store)
            for records in (before, after):
                records.load(article.record_id for article in articles)
            for article, outcome in zip(articles, outcomes, strict=True):
                if outcome.redelivery or not source.is_live(article) or article.came_withdrawn:
                    continue
                [anew] = after.articles([article.record_id])
                if _differs_from(anew, source):
                    yield Change(article, anew, outcome.match, _differs_from(anew, before))
            on_judged([each for each in articles if source.is_live(each)])


def _still_counts(article: StoredArticle, records: Records) -> bool:
    """Tell whether an article is live, or began a story that has live copies."""
    if records.is_live(article):
        return True
    is_first = records.first_beside(article) is article
    return is_first and bool(Members(records, records.story_of(article)).copy_ids())


def _differs_from(anew: StoredArticle, records: Records) -> bool:
    """Tell whether a verdict differs from the one that the same article has in these records.

    A duplicate that would match another article of the same story has the same verdict.
    """
    [other] = records.articles([anew.record_id])
    if not (anew.link and other.link):
        return bool(anew.link) != bool(other.link)
    if anew.link.match == other.link.match:
        return False
    matches = records.load([anew.link.match])
    return any(records.story_of(each) is not records.story_of(other) for each in matches)
