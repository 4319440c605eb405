"""What remains of an article once its text is hashed."""

import msgspec

from streamdedup.fingerprint.anchors import Anchors

Span = tuple[int, int]  # of tokens: the first, and the one after the last


class Fingerprint(msgspec.Struct, array_like=True, gc=False):
    """An article's labels and hashes. Stored as it stands: the order of fields is format."""

    event_id: bytes  # of the source, id and content
    id: str
    source: str | None
    url: str | None
    published: str | None
    lang: str
    simhash: int
    text_hash: bytes  # equal for texts that differ only in spelling and boilerplate
    words: int
    too_short: bool
    # Codes collide too often to say that two headlines are equal. Empty if there is no headline.
    headline_hash: bytes
    headline: bytes  # token codes; empty in simhash matching
    body: bytes  # token codes; empty there too, and for a headline-only item
    # Release 0.1.0 neither writes nor minds the fields from here on.
    has_own_id: bool = True  # else the id is a Position


class StoryText(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Stored with a story's head: the order of fields is format."""

    reference: bytes = b""  # a body's codes; empty for the head's own
    core: Span | None = None  # in the reference; None for all of it


class Prepared(msgspec.Struct, array_like=True, gc=False):
    """A fingerprint, with what is needed to judge it but is not stored."""

    fingerprint: Fingerprint
    title: str | None
    anchors: Anchors
    truncated: bool
    ticket: bytes = b""  # names this delivery; see forwarding.py
