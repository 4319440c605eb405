"""Finds the verdicts in a store that other settings would change, by judging its articles again.

A replay differs from the past in small ways: articles have expired or been erased, and corrections
hold from the start. So the articles are judged twice, under the store's settings and under the new
ones. A verdict counts as changed only if it differs from that replay's, and from the stored one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple, get_args

import msgspec
from msgspec.structs import replace

from streamdedup.core.copying import splits_in
from streamdedup.core.explain import match_of
from streamdedup.core.index import kept_records
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Link, StoredArticle
from streamdedup.core.index.story_changes import merge_stories
from streamdedup.core.index.update import Update, write
from streamdedup.core.index.walk import every_article
from streamdedup.core.judge import Extension, Judge
from streamdedup.core.matcher import Matcher
from streamdedup.core.outcome import Outcome
from streamdedup.lab.review import Judged, StoryVerdicts, Verdicts
from streamdedup.model.article import NO_ARTICLE
from streamdedup.model.events import Relation
from streamdedup.model.settings import Settings
from streamdedup.model.sources import Aliases
from streamdedup.pages.shown import Seen
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.keys import keys_of_stored
from streamdedup.similarity.match.choice import Match, judge_pair
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.reasons import Reasons, joined_without_a_verdict, reasons_for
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


class VerdictRow(msgspec.Struct, omit_defaults=True):
    """A verdict, in the words of an event."""

    type: Literal["new-story", "duplicate-of"]
    duplicate_of: str | None = None
    relation: Relation | None = None
    similarity: float | None = None


class ChangeRow(msgspec.Struct, omit_defaults=True, kw_only=True):
    """An article with its two verdicts. It has a title only if the store keeps records."""

    id: str
    event_id: str
    source: str | None = None
    url: str | None = None
    title: str | None = None
    published: str | None = None
    change: ChangeKind
    was: VerdictRow
    would_be: VerdictRow


def row_for(change: ChangedVerdict, title: str | None) -> ChangeRow:
    own = change.stored.fingerprint
    return ChangeRow(
        id=own.id,
        event_id=own.event_id.hex(),
        source=own.source,
        url=own.url,
        title=title,
        published=own.published,
        change=change.kind,
        was=_verdict_of(change.stored),
        would_be=_verdict_of(change.anew),
    )


def _verdict_of(article: StoredArticle) -> VerdictRow:
    if (link := article.link) is None:
        return VerdictRow("new-story")
    return VerdictRow("duplicate-of", link.duplicate_of, link.relation, link.similarity)


class Totals:
    """Counts the articles of each source, and their changes of each kind."""

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self.articles = Counter[str]()  # It is by outlet.
        self.changes: dict[str | None, Counter[ChangeKind]] = {}

    def add_articles(self, articles: list[StoredArticle]) -> None:
        sources = (each.fingerprint.source for each in articles if each.is_member)
        self.articles.update(map(self._aliases.outlet_of, sources))

    def add_change(self, row: ChangeRow) -> None:
        self.changes.setdefault(row.source, Counter())[row.change] += 1

    def by_source(self) -> list[tuple[str, list[int]]]:
        """Give each source that has changes, those with most first.

        Its figures are the number of its articles, and then that of its changes of each kind.
        """
        by_label = defaultdict[str, Counter[ChangeKind]](Counter)
        for source, label in self._aliases.labels_for(self.changes).items():
            by_label[label] += self.changes[source]
        ranked = sorted(by_label.items(), key=lambda each: -each[1].total())
        kinds, outlet_of = get_args(ChangeKind), self._aliases.outlet_of
        return [
            (name or "(no source)", [self.articles[outlet_of(name)], *(changes[k] for k in kinds)])
            for name, changes in ranked
        ]


class ChangesToReview(Verdicts):
    """Has the pairs that would be joined as stories, and those that would part as near misses."""

    most_near_misses = 5000
    note_without_text = ""

    def __init__(self, store: Store, judging: Judging) -> None:
        super().__init__()
        self._store, self._judging, self.aliases = store, judging, store.header.aliases
        self.fingerprinter = Fingerprinter(store.header.recipes[0])
        self._story_of: dict[str, StoryVerdicts] = {}

    def add(self, change: ChangedVerdict) -> None:
        """Note the pair that the change would part, and the pair that it would join."""
        records = Records(self._store)
        for article in records.load([change.stored.record_id]):  # It may have been erased since.
            key = self._remember(article, records)
            if former := match_of(article, records):
                other = self._remember(former, records)
                self.near_misses.append(Judged(key, other, None, *self._against(change, former)))
            if (link := change.anew.link) and (matches := records.load([link.match])):
                other = self._remember(matches[0], records)
                reasons = self._in_favour(change, link)
                self._join(Judged(key, other, link.relation, link.similarity, reasons))

    def _join(self, pair: Judged) -> None:
        if pair.match not in self._story_of:
            self.stories[pair.match] = self._story_of[pair.match] = {pair.match: None}
        story = self._story_of[pair.article] = self._story_of[pair.match]
        story[pair.article] = pair

    def _in_favour(self, change: ChangedVerdict, link: Link) -> Reasons:
        if change.match is None:
            return Reasons([joined_without_a_verdict(link.relation)], [])
        return reasons_for(change.match.verdict, self._judging.model, is_duplicate=True)

    def _against(self, change: ChangedVerdict, former: StoredArticle) -> tuple[float, Reasons]:
        """Give the new score of the article with its stored match, and why it would not join."""
        settings, model = self._judging
        match, old = change.match, former.fingerprint
        if match and match.article.event_id == old.event_id:
            verdict, is_duplicate = match.verdict, False
        else:
            verdict, is_duplicate = judge_pair(change.stored.fingerprint, old, model, settings)
        reasons = reasons_for(verdict, model, is_duplicate)
        if is_duplicate:
            reasons.against.append("they match as a pair, but other articles would decide")
        return verdict.score, reasons

    def _remember(self, article: StoredArticle, records: Records) -> str:
        """Give an article's key on the page. It has its text there if the store keeps records."""
        key = article.fingerprint.event_id.hex()
        if key not in self.articles:
            kept = next(kept_records.read(records, [article.record_id]))
            text = self.fingerprinter.clean(kept.plain_text()) if kept else None
            self.articles[key] = Seen.of(article.fingerprint, text)
        return key
