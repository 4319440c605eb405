"""Judges stored articles again, from their fingerprints, in a temporary store."""

from typing import NamedTuple

from streamdedup.article import NO_ARTICLE
from streamdedup.engine.batch import Batch, entries_for
from streamdedup.engine.features import features_for
from streamdedup.engine.features.base import Arrival, Feature
from streamdedup.engine.matcher import Matcher
from streamdedup.engine.outcome import Outcome
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.index.articles import StoredArticle
from streamdedup.index.keys import keys_of_stored
from streamdedup.index.records import Records
from streamdedup.index.story_changes import merge_stories
from streamdedup.index.update import Update, write
from streamdedup.match.model import Model
from streamdedup.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.header import FOREVER_SECONDS, FORMAT_VERSION, CarriedSplit, Header
from streamdedup.store.names import RecordId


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
