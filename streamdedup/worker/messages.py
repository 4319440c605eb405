"""What goes on each topic, and what stands in when the broker rejects it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Item, Refusal, items_in_json
from streamdedup.model.article import Position, as_record
from streamdedup.model.errors import InvalidArticleError, SettingsError
from streamdedup.model.events import Event, Notice, Original
from streamdedup.worker.client_patches import NULL_VALUE

# A record as the consumer returns it.
ConsumerRecord = Any

# The header by which `publish` says that it made the id up.
ID_IS_POSITION = ("streamdedup.id", b"position")

DETAIL_CHARACTERS = 1000
_STUB_BYTES = 256


class Message(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes]]
    # Called with the reason if the broker rejects this message. Gives another to send, or none.
    instead: Callable[[InvalidArticleError], "Message | None"] | None = None
    # Stands in for a missing key on a compacted topic, which takes no record without one.
    spare_key: bytes | None = None
    partition: int | None = None


# Gives the dead letter that is sent when a message is rejected for this reason.
LastResort = Callable[[InvalidArticleError], Message]


@dataclass(frozen=True)
class Topics:
    articles: str
    events: str
    dead_letters: str
    journal: str
    unique: str | None = None
    changes: str | None = None
    stories: str | None = None
    threads: str | None = None

    def __post_init__(self) -> None:
        if self.unique in (self.events, self.dead_letters):
            raise SettingsError("give --unique-topic a topic of its own")
        if self.changes and self.outputs().count(self.changes) > 1:
            raise SettingsError("give --changes-topic a topic of its own")
        in_use = self.outputs()
        own = {"story": self.stories, "thread": self.threads, "journal": self.journal}
        for kind, topic in own.items():
            if topic in in_use:
                raise SettingsError(f"give --{kind}-topic a topic of its own: {topic} is in use")
            in_use += filter(None, [topic])
        if self.articles in in_use:
            raise SettingsError(
                "the worker would read its own output: give the input its own topic"
            )

    def of_states(self) -> list[str]:
        return list(filter(None, (self.stories, self.threads)))

    def outputs(self) -> list[str]:
        """Give the topics of a batch's output. The others have senders of their own."""
        return list(filter(None, (self.events, self.dead_letters, self.unique, self.changes)))


def place_of(record: ConsumerRecord) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"


def article_message(item: Item, topic: str, refuse: Callable[[Refusal], None]) -> Message:
    """Give an article's message. Its source and id are the key, so versions stay in order."""
    key = f"{item.article.source or ''}/{item.article.id}".encode()
    headers = [ID_IS_POSITION] if isinstance(item.article.id, Position) else []
    return Message(topic, key, _value_of(item), headers, lambda e: refuse(Refusal(item.place, e)))


def _value_of(item: Item) -> bytes:
    """Give as much of the user's record as a worker would still read as the same article."""

    def reads_back(value: bytes) -> bool:
        read = items_in_json(value, "elsewhere", Mapper())
        return [each.article for each in read if isinstance(each, Item)] == [item.article]

    fields = as_record(item.article)
    if reads_back(value := item.record_as_json()) or reads_back(value := item.record_with(fields)):
        return value
    return msgspec.json.encode(fields)


def event_message(event: Event, topic: str, last_resort: LastResort) -> Message:
    def without_echoes(_: InvalidArticleError) -> Message:
        original = event.original and Original(event.original.id)
        bare = replace(
            event,
            title=None,
            source=None,
            url=None,
            published=None,
            original=original,
            earliest=None,
            pickups=None,
        )
        return Message(topic, key, bare.to_json(), [], last_resort)

    key = event.story_id.encode()
    return Message(topic, key, event.to_json(), [], without_echoes)


def notice_message(notice: Notice, topic: str) -> Message:
    def without_copies(_: InvalidArticleError) -> Message:
        unlisted = len(notice.copies or []) + (notice.more_copies or 0)
        return Message(topic, key, replace(notice, copies=None, more_copies=unlisted).to_json(), [])

    key = notice.story_id.encode()
    return Message(topic, key, notice.to_json(), [], without_copies)


def forwarded(
    record: ConsumerRecord, item: Item, event: Event, topic: str, last_resort: LastResort
) -> Message:
    """Give the record as it came or, if it holds several articles, only this article's part."""
    value, headers = record.value, _headers_of(record)
    if item.place != place_of(record):
        value, headers = item.record_as_json(), [h for h in headers if h[0] != "__value_schema_id"]
    story_id = event.story_id.encode()
    ours = [("streamdedup.story_id", story_id), ("streamdedup.event_id", event.event_id.encode())]
    return Message(topic, record.key, value, headers + ours, last_resort, story_id)


def dead_letter(record: ConsumerRecord, error: InvalidArticleError, topic: str) -> Message:
    def stub(_: InvalidArticleError) -> Message:
        headers = [*ours, ("streamdedup.truncated", b"true")]
        return Message(topic, key and key[:_STUB_BYTES], value[:_STUB_BYTES], headers, None, origin)

    origin = place_of(record).encode()
    ours = [
        ("streamdedup.cause", error.cause.encode()),
        ("streamdedup.detail", error.detail.encode(errors="backslashreplace")[:DETAIL_CHARACTERS]),
        ("streamdedup.origin", origin),
    ]
    # The client cannot send a record with neither a key nor a value.
    key, value = record.key, record.value or b""
    is_tombstone = record.value is None and key is not None
    headers = _headers_of(record) + ours
    return Message(topic, key, None if is_tombstone else value, headers, stub, origin)


def _headers_of(record: ConsumerRecord) -> list[tuple[str, bytes]]:
    return [(name, NULL_VALUE if value is None else value) for name, value in record.headers]
