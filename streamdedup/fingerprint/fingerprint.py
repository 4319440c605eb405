"""What remains of an article once its text is hashed.

All but `Prepared` is stored as it stands, field by field: add new fields at the end.
"""

from typing import TYPE_CHECKING

import msgspec

from streamdedup.article import Article
from streamdedup.events import Pickup, SentencePair
from streamdedup.fingerprint.anchors import Anchors
from streamdedup.text.addresses import address_of, fragment_of

if TYPE_CHECKING:
    from streamdedup.index.keys import Keys

Span = tuple[int, int]  # of tokens: the first, and the one after the last


class HeadlineCore(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Where a headline lies within its dressing, in tokens. See text/headlines.py."""

    label_start: int
    start: int
    end: int
    hash: bytes


class Fingerprint(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """An article's labels and hashes."""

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
    # Release 0.1.0 ignores the fields from here on.
    has_own_id: bool = True  # else the id is a Position
    recipe: int = 0  # its number in the store
    core: HeadlineCore | None = None
    is_kill: bool = False  # no article, but word that the one with this id is withdrawn
    headline_letters: int | None = None  # tells a typo from another word; see `codes.letters_of`
    updated: str | None = None  # These two tell an older version from a newer one.
    version: int | None = None

    @property
    def url_or_id(self) -> str:
        """The article's URL or, if it has none, its id, which is often an address."""
        return self.url or self.id

    @property
    def has_id_beyond_address(self) -> bool:
        """Whether its id is more than the address of a page, which other articles may have too."""
        is_bare_page = bool(address_of(self.id).page) and not fragment_of(self.id)
        return self.has_own_id and not (is_bare_page and self.id == self.url_or_id)

    def has_same_id_as(self, other: "Fingerprint") -> bool:
        """Whether both have the same id, whatever their sources. A position is no id."""
        return self.has_own_id and other.has_own_id and self.id == other.id

    def is_version_of(self, other: "Fingerprint") -> bool:
        """Whether the same source sent both under the same id."""
        return self.has_same_id_as(other) and self.source == other.source


class StoryText(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The text that an article must resemble to join a story. See match/drift.py."""

    reference: bytes = b""  # a body's codes; empty for that of the story's first article
    core: Span | None = None  # the part that all partial copies share; None for all of it
    recipe: int = 0  # of `reference`


class Prepared(msgspec.Struct, array_like=True, gc=False):
    """A fingerprint, with what else is needed to judge it."""

    fingerprint: Fingerprint
    title: str | None
    anchors: Anchors
    truncated: bool
    rest: bytes  # the codes that the fingerprint's body leaves out; passages are sought there too
    article: Article  # to prepare it again, if the store's recipe has changed meanwhile
    # Under the store's earlier recipes, for the articles that were stored under those.
    earlier: list["Prepared"] = []
    record: object = None  # The input record, as an Item has it, for a store that keeps those.
    ticket: bytes = b""  # names this delivery; see engine/features/tickets.py
    pickups: tuple[Pickup, ...] | None = None
    # These show how it was translated or rewritten. Its first pickup is of that dispatch.
    aligned_sentences: tuple[SentencePair, ...] = ()
    keys: "Keys | None" = None  # Another process may have worked them out already.

    def under_each_recipe(self) -> list["Prepared"]:
        return [self, *self.earlier]
