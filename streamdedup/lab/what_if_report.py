"""What `what-if` gives: a row for each change, the totals of each source, and pairs to review."""

from collections import Counter, defaultdict
from typing import Literal, get_args

import msgspec

from streamdedup.core.explain import match_of
from streamdedup.core.index import kept_records
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Link, StoredArticle
from streamdedup.lab.review import Judged, StoryVerdicts, Verdicts
from streamdedup.lab.what_if import ChangedVerdict, ChangeKind, Judging
from streamdedup.model.events import Relation
from streamdedup.model.sources import Aliases
from streamdedup.pages.shown import Seen
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.match.choice import judge_pair
from streamdedup.similarity.match.reasons import Reasons, joined_without_a_verdict, reasons_for
from streamdedup.store.base import Store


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
