"""The event that a stored record gives."""

from streamdedup.events import Event, Original
from streamdedup.index.records import Record


def event_for(record: Record, head: Record, title: str | None) -> Event:
    article, link, first = record.article, record.link, head.article
    return Event(
        type="duplicate-of" if link else "new-story",
        event_id=article.event_id.hex(),
        id=article.id,
        story_id=record.story_id.hex(),
        lang=article.lang,
        simhash=f"{article.simhash:016x}",
        duplicate_of=link.duplicate_of if link else None,
        original=Original(first.id, first.source, first.url) if link else None,
        relation=link.relation if link else None,
        similarity=link.similarity if link else None,
        hamming=link.hamming if link else None,
        reason="too-short" if article.too_short else None,
        title=title,
        source=article.source,
        url=article.url,
        published=article.published,
        copies=record.number,
    )
