"""What `what-if` prints: a row for each change, and the totals of each source."""

from collections import Counter
from typing import Literal, get_args

import msgspec

from streamdedup.events import Relation
from streamdedup.index.articles import StoredArticle
from streamdedup.tools.what_if.changes import Change, Kind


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
    change: Kind
    was: VerdictRow
    would_be: VerdictRow


def row_for(change: Change, title: str | None) -> ChangeRow:
    """Describe a change."""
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

    def __init__(self) -> None:
        self.articles: Counter[str | None] = Counter()
        self.changes: dict[str | None, Counter[Kind]] = {}

    def add_articles(self, articles: list[StoredArticle]) -> None:
        self.articles.update(each.fingerprint.source for each in articles if each.is_member)

    def add_change(self, row: ChangeRow) -> None:
        self.changes.setdefault(row.source, Counter())[row.change] += 1

    def by_source(self) -> list[tuple[str, list[int]]]:
        """Give each source that has changes, those with most first.

        Its figures are the number of its articles, and then that of its changes of each kind.
        """
        ranked = sorted(self.changes.items(), key=lambda each: -each[1].total())
        return [
            (
                source or "(no source)",
                [self.articles[source], *(changes[k] for k in get_args(Kind))],
            )
            for source, changes in ranked
        ]
