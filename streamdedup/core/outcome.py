"""What the engine says about an article: its event, its notices, and whether it is handed on.

An article is stored before `--unique` or `--unique-topic` hands it on, and a crash can come between
the two. So its record keeps the *ticket* of the delivery that brought it. If that very delivery is
made again, it shows the same ticket and is handed on again. Any other delivery is a repeat, and is
not. Positions in files are not stable, so all scans use one ticket, and void it after printing.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import mmh3
from msgspec.structs import replace

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.update import Update, write
from streamdedup.model.events import WITHHELD, Change, Event, Kind, Notice, Original
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, hash_of
from streamdedup.similarity.match.choice import Match
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId

SCAN_TICKET = b"scan"
_TICKET_BYTES = 5
# A notice with more copies than this might not fit in a Kafka record.
_MOST_COPIES_LISTED = 2000


class Outcome(NamedTuple):
    """An article's event, with what callers need for forwarding, metrics and reports."""

    event: Event
    record_id: RecordId  # It is empty if the article was not stored.
    redelivery: bool = False
    match: Match | None = None  # This is the closest article, even if it was not close enough.
    caps: tuple[str, ...] = ()  # docs/internals/verdicts.md lists these.
    same_ticket: bool = False  # This redelivery repeats the very delivery that was stored.
    notices: tuple[Notice, ...] = ()
    is_later_version: bool = False  # Its story had another version of the same article.
    kinds: tuple[Kind, ...] = ("new",)  # Each of these kinds of `--forward` asks for it.
    better_kinds: tuple[Kind, ...] = ()  # These ask for a clearly better copy of its story.

    @property
    def new_notices(self) -> tuple[Notice, ...]:
        """Its notices, unless an earlier delivery has given them already."""
        return () if self.redelivery else self.notices


def ticket_for(place: str) -> bytes:
    """Give the ticket of a delivery from a place that no other has, such as a Kafka offset."""
    return mmh3.hash_bytes(place)[:_TICKET_BYTES]


def void_tickets(store: Store, record_ids: list[RecordId]) -> None:
    """Note that these articles were handed on, so that no later delivery of them is."""

    def change(update: Update) -> None:
        for record in update.records.load(record_ids):
            record.ticket = b""
            update.records.save(record)

    if record_ids:
        write(store, change)


def is_due(outcome: Outcome) -> bool:
    """Tell whether this delivery is the one that must be acted on, and not a mere repeat."""
    return not outcome.redelivery or outcome.same_ticket


def is_forwarded(outcome: Outcome, kinds: Collection[Kind]) -> bool:
    """Tell whether the article is to be handed on, when the user has asked for these kinds.

    It is not if they also asked for a better copy of its story, which it would replace downstream.
    """
    is_news = outcome.event.reason not in WITHHELD
    is_wanted = any(kind in kinds for kind in outcome.kinds)
    is_step_back = any(kind in kinds for kind in outcome.better_kinds)
    return is_due(outcome) and is_news and is_wanted and not is_step_back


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
    event = Event(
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
        pickups=article.pickups,
    )
    if article.receipt.came_withdrawn:
        return replace(event if link else _as_no_news(event), reason="withdrawn")
    return event


def blocked_event(article: Fingerprint) -> Event:
    """Make an event that repeats nothing of the article but its id."""
    event_id = article.event_id.hex()
    event = Event(
        type="duplicate-of",
        event_id=event_id,
        id=article.id,
        story_id=event_id,
        lang="und",
        simhash="0" * 16,
        reason="blocked",
    )
    return _as_no_news(event)


def new_notice(
    change: Change,
    story_id: bytes,
    occasion: bytes,
    article: Original | None = None,
    new_story_id: bytes | None = None,
    copies: list[Original] | None = None,
) -> Notice:
    """Make a notice. `occasion` tells it from another of the same kind about the same story."""
    return Notice(
        type="story-changed",
        change=change,
        notice_id=hash_of(change.encode(), story_id, occasion).hex(),
        story_id=story_id.hex(),
        new_story_id=new_story_id.hex() if new_story_id else None,
        article=article,
        copies=copies and copies[:_MOST_COPIES_LISTED],
        more_copies=len((copies or [])[_MOST_COPIES_LISTED:]) or None,
    )


def _original_for(article: StoredArticle, records: Records) -> Original:
    """Name the first article of the story that the event gave, even if that was merged since."""
    story = records.story_of(article)
    parts = [story] if story.id == article.story_id else records.parts_of(story)
    named = [part.first for part in parts if part.id == article.story_id]
    firsts = records.articles(filter(None, named))
    return (firsts[0] if firsts else records.original_of(article)).name


def _as_no_news(event: Event) -> Event:
    """Make an event a revision of itself, so that even a careless consumer shows no new story."""
    return replace(
        event,
        type="duplicate-of",
        duplicate_of=event.id,
        original=Original(event.id),
        relation="revision",
        similarity=1.0,
        hamming=0,
    )
