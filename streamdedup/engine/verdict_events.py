"""The event that a stored record gives."""

from msgspec.structs import replace

from streamdedup.events import Event, Original
from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record


def event_for(record: Record, records: RecordCache, title: str | None) -> Event:
    article, link = record.article, record.link
    event = Event(
        type="duplicate-of" if link else "new-story",
        event_id=article.event_id.hex(),
        id=article.id,
        story_id=record.story_id.hex(),
        lang=article.lang,
        simhash=f"{article.simhash:016x}",
        duplicate_of=link.duplicate_of if link else None,
        original=_first_of_story(record, records).name if link else None,
        relation=link.relation if link else None,
        similarity=link.similarity if link else None,
        hamming=link.hamming if link else None,
        reason="too-short" if article.too_short and not link else None,
        title=title,
        source=article.source,
        url=article.url,
        published=article.published,
        copies=record.number,
        earliest=record.earliest,
        pickups=record.pickups,
    )
    if article.is_kill or record.came_withdrawn:
        return replace(event if link else _as_no_news(event), reason="withdrawn")
    return event


def blocked_event(article: Fingerprint) -> Event:
    """It echoes nothing but the id."""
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


def _as_no_news(event: Event) -> Event:
    """As a version of itself, so that even a consumer that ignores `reason` shows no new story."""
    return replace(
        event,
        type="duplicate-of",
        duplicate_of=event.id,
        original=Original(event.id),
        relation="revision",
        similarity=1.0,
        hamming=0,
    )


def _first_of_story(record: Record, records: RecordCache) -> Record:
    """Of the story that it joined, even if that has since been merged into another."""
    joined = (head for head in records.heads_of(record) if head.story_id == record.story_id)
    return next(joined, records.head_of(record))
