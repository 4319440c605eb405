"""What the engine says about an article: its event, and what lies behind the event."""

from collections.abc import Iterable
from typing import NamedTuple

from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.records import Records
from streamdedup.model.events import Event, Kind, Notice, Original
from streamdedup.similarity.match.choice import Match
from streamdedup.store.names import RecordId


class Outcome(NamedTuple):
    """An article's event, with what callers need for forwarding, metrics and reports."""

    event: Event
    record_id: RecordId  # It is empty if the article was not stored.
    redelivery: bool = False
    match: Match | None = None  # This is the closest article, even if it was not close enough.
    caps: tuple[str, ...] = ()  # These caps had an effect. docs/stores.md lists them.
    same_ticket: bool = False  # This redelivery repeats the very delivery that was stored.
    notices: tuple[Notice, ...] = ()
    is_later_version: bool = False  # Its story had another version of the same article.
    kinds: tuple[Kind, ...] = ("new",)  # Each of these kinds of `--forward` asks for it.
    better_kinds: tuple[Kind, ...] = ()  # These ask for a clearly better copy of its story.

    @property
    def new_notices(self) -> tuple[Notice, ...]:
        """Its notices, unless an earlier delivery has given them already."""
        return () if self.redelivery else self.notices

    def with_notice(self, notice: Notice) -> "Outcome":
        """Give the same outcome with a further notice."""
        return self._replace(notices=(*self.notices, notice))


def in_final_stories(outcomes: Iterable[Outcome]) -> list[tuple[Event, str]]:
    """Give each event with the id of the story that its article is in after all these outcomes.

    That differs from the event's own if a later full text merged its story, or took it out of that.
    """
    history = [(outcome.event, outcome.new_notices) for outcome in outcomes]
    # Going backwards, these say where a story, or an article of a story, is going to end.
    ends: dict[object, str] = {}
    placed = []
    for event, notices in reversed(history):
        article = event.story_id, event.source, event.id
        end = ends.get(article) or ends.get(event.story_id) or event.story_id
        placed.append((event, end))
        for notice in notices:
            if notice.change == "merged":
                ends[notice.story_id] = ends.get(event.story_id) or event.story_id
            if notice.change in ("merged", "split"):
                ends[notice.story_id, event.source, event.id] = end
    return placed[::-1]


def event_for(article: StoredArticle, records: Records, title: str | None) -> Event:
    """Make the event of a stored article. That has no text, so the title must be given."""
    own, link = article.fingerprint, article.link
    return Event(
        type="duplicate-of" if link else "new-story",
        event_id=own.event_id.hex(),
        id=own.id,
        story_id=article.story_id.hex(),
        lang=own.lang,
        simhash=f"{own.simhash:016x}",
        duplicate_of=link.duplicate_of if link else None,
        original=_original_for(article, records) if link else None,
        relation=link.relation if link else None,
        similarity=link.similarity if link else None,
        hamming=link.hamming if link else None,
        reason="too-short" if own.too_short and not link else None,
        title=title,
        source=own.source,
        url=own.url,
        published=own.published,
        copies=article.number,
        earliest=article.earliest,
    )


def _original_for(article: StoredArticle, records: Records) -> Original:
    """Name the first article of the story that the event gave, even if that was merged since."""
    story = records.story_of(article)
    named = [part.first for part in records.parts_of(story) if part.id == article.story_id]
    firsts = records.articles(filter(None, named))
    return (firsts[0] if firsts else records.original_of(article)).name
