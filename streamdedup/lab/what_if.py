"""Finds the verdicts in a store that other settings would change, by judging its articles again.

A replay differs from the past in small ways: articles have expired or been erased, and corrections
hold from the start. So the articles are judged twice, under the store's settings and under the new
ones. A verdict counts as changed only if it differs from that replay's, and from the stored one.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from msgspec.structs import replace

from streamdedup.core.copying import splits_in
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.story_changes import merge_stories
from streamdedup.core.index.update import Update, write
from streamdedup.core.index.walk import every_article
from streamdedup.core.judge import Extension, Judge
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

ChangeKind = Literal["to-new-story", "to-duplicate", "to-other-story"]


class Judging(NamedTuple):
    """All that decides a verdict, besides the articles."""

    settings: Settings
    model: Model


class ChangedVerdict(NamedTuple):
    """An article whose verdict in the replay under the new settings is not the stored one."""

    stored: StoredArticle
    anew: StoredArticle  # This is how it would have been stored under the new settings.
    match: Match | None  # This is its closest article under those, if it was compared with any.
    is_due_to_settings: bool  # If false, a replay under the store's own settings has it too.

    @property
    def kind(self) -> ChangeKind:
        if self.anew.link is None:
            return "to-new-story"
        return "to-other-story" if self.stored.link else "to-duplicate"


def changes_in(
    store: Store, own: Judging, new: Judging, on_judged: Callable[[list[StoredArticle]], object]
) -> Iterator[ChangedVerdict]:
    """Give the changes in their order of arrival. `on_judged` is told of all live articles."""
    splits = splits_in(store)
    with (
        closing(_StoreReplay(store.header, splits, own)) as as_it_is,
        closing(_StoreReplay(store.header, splits, new)) as as_it_would_be,
    ):
        for source, found in every_article(store, oldest_first=True):
            articles = [each for each in found if _still_counts(each, source)]
            prepared = _as_prepared(articles)
            as_it_is.judge(articles, prepared, source)
            outcomes = as_it_would_be.judge(articles, prepared, source)
            before, after = Records(as_it_is.store), Records(as_it_would_be.store)
            for records in (before, after):
                records.load(article.record_id for article in articles)
            for article, outcome in zip(articles, outcomes, strict=True):
                was_judged = not (outcome.redelivery or article.receipt.came_withdrawn)
                if not (was_judged and source.is_live(article)):
                    continue
                [anew] = after.articles([article.record_id])
                if _differs_from(anew, source):
                    yield ChangedVerdict(article, anew, outcome.match, _differs_from(anew, before))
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


def _as_prepared(articles: list[StoredArticle]) -> list[Prepared]:
    """Give stored articles as they were before they were judged, but without their texts."""
    fingerprints = [article.fingerprint for article in articles]
    return [
        Prepared(fingerprint, None, keys.anchors, False, b"", NO_ARTICLE, keys=keys)
        for fingerprint, keys in zip(fingerprints, keys_of_stored(fingerprints), strict=True)
    ]


class _StoreReplay:
    """A temporary store that takes stored articles in order of arrival, with their record ids.

    Nothing expires in it, so it should be given only articles that are alive together.
    """

    def __init__(self, source: Header, splits: tuple[CarriedSplit, ...], judging: Judging) -> None:
        header = Header(
            FORMAT_VERSION,
            FOREVER_SECONDS,
            source.capacity,
            source.recipes,
            prefer_sources=source.prefer_sources,
            carried_splits=splits,
            source_aliases=source.source_aliases,
        )
        self.store, self._judging = open_store(Settings(), header), judging
        self._earliest_of_story: dict[RecordId, RecordId] = {}
        # With this header, which has no blocks and keeps no records, no step needs a text.
        self._judge = Judge(header, Extension())

    def judge(
        self, articles: list[StoredArticle], prepared: list[Prepared], source: Records
    ) -> list[Outcome]:
        """Give an outcome for each of the next articles, whose stories `source` has in hand.

        `prepared` is what `_as_prepared` gives for them, which several replays can share.
        """
        partners = [self._merged_with(article, source) for article in articles]
        fresh = self._judge.entries_for(prepared)
        entries = [
            entry._replace(draft=replace(entry.draft, record_id=article.record_id), may_match=not p)
            for entry, article, p in zip(fresh, articles, partners, strict=True)
        ]

        def change(update: Update) -> list[Outcome]:
            matcher = Matcher(*self._judging, update.header.aliases)
            outcomes, judged = [], self._judge.judge_all(entries, update, matcher)
            for outcome, partner in zip(judged, partners, strict=True):
                outcomes.append(outcome)
                if partner and not outcome.redelivery:
                    _merge_again(update.records, partner, outcome.record_id)
            return outcomes

        return write(self.store, change)

    def close(self) -> None:
        self.store.close()

    def _merged_with(self, article: StoredArticle, source: Records) -> RecordId | None:
        """If an editor merged the story that this article began, give the earlier beginning.

        Such a story begins as it did, and is merged again at once.
        """
        story = source.story_of(article)
        if not (story.was_merged_by_an_editor and source.first_beside(article) is article):
            return None
        earliest = self._earliest_of_story.setdefault(story.key, article.record_id)
        return None if earliest == article.record_id else earliest


def _merge_again(records: Records, earlier: RecordId, later: RecordId) -> None:
    for partner in records.load([earlier]):
        story, own = records.story_of(partner), records.story_of(records.get(later))
        if story is not own:
            merge_stories(records, story, own)
        story.was_merged_by_an_editor = True
