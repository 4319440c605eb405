"""What the detector says about an article. docs/event.schema.json is the published form."""

from typing import Literal

import msgspec

Relation = Literal["identical", "edited", "excerpt", "extended", "revision"]


class Original(msgspec.Struct, frozen=True, omit_defaults=True):
    """The first article of a story."""

    id: str
    source: str | None = None
    url: str | None = None


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The verdict on one article. Fields that do not apply are None, and absent from the JSON."""

    type: Literal["new-story", "duplicate-of"]
    event_id: str
    id: str
    story_id: str
    lang: str
    simhash: str
    duplicate_of: str | None = None
    original: Original | None = None
    relation: Relation | None = None
    similarity: float | None = None
    hamming: int | None = None
    reason: Literal["too-short"] | None = None
    title: str | None = None
    source: str | None = None
    url: str | None = None
    published: str | None = None
    copies: int | None = None

    def to_json(self) -> bytes:
        """One line of UTF-8 JSON, without the line break."""
        return msgspec.json.encode(self)
