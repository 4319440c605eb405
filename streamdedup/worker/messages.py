"""What goes on each topic, and what stands in when it is too large."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from streamdedup.article import FIELDS
from streamdedup.errors import InvalidArticleError
from streamdedup.events import Event, Original
from streamdedup.inputs.items import Item, Refusal
from streamdedup.worker.sender import Message

# A record as the consumer returns it.
ConsumerRecord = Any

_STUB_BYTES = 256


@dataclass(frozen=True)
class Topics:
    articles: str
    events: str
    dead_letters: str


def place_of(record: ConsumerRecord) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"


def article_message(item: Item, topic: str, refuse: Callable[[Refusal], None]) -> Message:
    """Keyed by source and id, so that a correction stays behind what it corrects."""
    article = item.article
    fields = {name: value for name in FIELDS if (value := getattr(article, name)) is not None}
    too_large = Refusal(item.place, InvalidArticleError("too-large", "too large for the broker"))
    key = f"{article.source or ''}/{article.id}".encode()
    return Message(topic, key, msgspec.json.encode(fields), [], lambda: refuse(too_large))


def event_message(event: Event, topics: Topics, last_resort: Callable[[], Message]) -> Message:
    def without_echoes() -> Message:
        original = event.original and Original(event.original.id)
        bare = replace(event, title=None, source=None, url=None, published=None, original=original)
        return Message(topics.events, key, bare.to_json(), [], last_resort)

    key = event.story_id.encode()
    return Message(topics.events, key, event.to_json(), [], without_echoes)


def dead_letter(record: ConsumerRecord, error: InvalidArticleError, topics: Topics) -> Message:
    def stub() -> Message:
        headers = [*ours, ("streamdedup.truncated", b"true")]
        return Message(topics.dead_letters, key and key[:_STUB_BYTES], value[:_STUB_BYTES], headers)

    ours = [
        ("streamdedup.cause", error.cause.encode()),
        ("streamdedup.detail", error.detail.encode(errors="backslashreplace")[:1000]),
        ("streamdedup.origin", place_of(record).encode()),
    ]
    # The client can send neither a null header value nor a record with no key and no value.
    theirs = [(name, content or b"") for name, content in record.headers]
    key, value = record.key, record.value or b""
    is_tombstone = record.value is None and key is not None
    return Message(topics.dead_letters, key, None if is_tombstone else value, theirs + ours, stub)
