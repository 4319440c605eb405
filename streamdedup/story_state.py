"""A story as it stands. docs/story.schema.json is the published form."""

from typing import Any

import msgspec


class Lead(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The copy of a story to show. Only a store that keeps records knows its `title`."""

    id: str
    source: str | None = None
    url: str | None = None
    title: str | None = None
    published: str | None = None
    words: int


class StoryState(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an index needs to show a story. Fields that are None are absent from the JSON."""

    story_id: str
    version: int  # This rises with every change.
    articles: int  # These two count different articles and sources, and not versions.
    sources: int
    first_seen: str  # These two are ISO 8601 times in UTC, by the store's clock.
    updated: str
    lead: Lead
    record: dict[str, Any] | None = None  # This is the lead's input record, if the store kept it.

    def to_json(self) -> bytes:
        """Give a line of UTF-8 JSON, without the line break."""
        return msgspec.json.encode(self)

    def to_dict(self) -> dict[str, Any]:
        """Give what the JSON holds."""
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])
