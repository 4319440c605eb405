"""What remains of an article once its text is hashed, and the hashes of labels and whole texts.

All but `Prepared` is stored as it stands, field by field: add new fields at the end.
"""

import hashlib
from typing import TYPE_CHECKING

import mmh3
import msgspec

from streamdedup.model.article import Article
from streamdedup.model.deliveries import JUST_NOW, Sent, stream_of
from streamdedup.model.events import Evidence, Pickup
from streamdedup.similarity.fingerprint.anchors import Anchors
from streamdedup.similarity.text.addresses import address_of, fragment_of

if TYPE_CHECKING:
    from streamdedup.similarity.fingerprint.keys import Keys

WITHHELD_HOLD = "withheld"

Span = tuple[int, int]  # These are the positions of a first token, and of that after the last.


class HeadlineCore(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Where a headline lies within its dressing, in tokens. See text/headlines.py."""

    label_start: int
    start: int
    end: int
    hash: bytes


class Fingerprint(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """An article's labels and hashes."""

    event_id: bytes  # This is a hash of the source, the id and the content.
    id: str
    source: str | None
    url: str | None
    published: str | None
    lang: str
    simhash: int
    text_hash: bytes  # It is the same for texts that differ only in spelling and boilerplate.
    words: int
    too_short: bool
    # Codes collide too often to show that two headlines are the same. Without one, this is empty.
    headline_hash: bytes
    headline: bytes  # These two hold token codes, and are empty in simhash matching.
    body: bytes  # It is also empty for an item that is only a headline.
    has_own_id: bool = True  # If this is false, the id is a Position.
    recipe: int = 0  # This is the number of its recipe in the store.
    core: HeadlineCore | None = None
    is_kill: bool = False  # It is no article, but word that the one with this id is withdrawn.
    headline_letters: int | None = None  # This tells a typo from another word: see `letters_of`.
    updated: str | None = None  # These two tell an older version from a newer one.
    version: int | None = None
    hold: str | None = None  # This is WITHHELD_HOLD, or an embargo's end, or an open embargo.
    is_removal_notice: bool = False
    # A version that repeats an earlier one's content has an event id of its own. This is then the
    # event id that the content would have.
    content_id: bytes = b""
    signs: str = ""  # These are its currency signs and arrows, which are no tokens.
    reversals: int = 0  # This stands for its headline's words such as "not": see reversals.py.
    is_deletion: bool = False  # It is a kill after which the article may come back.

    @property
    def event_ids(self) -> tuple[bytes, bytes]:
        """Its own event id, and the one that any delivery of its content has until it is judged."""
        return self.event_id, self.content_id or self.event_id

    @property
    def issued(self) -> str | None:
        return self.updated or self.published

    @property
    def takes_down(self) -> bool:
        """Whether it says that its article must not be shown, so that its own text is no news."""
        return self.is_removal_notice or self.hold == WITHHELD_HOLD

    @property
    def url_or_id(self) -> str:
        """The article's URL or, if it has none, its id, which is often an address."""
        return self.url or self.id

    @property
    def has_id_beyond_address(self) -> bool:
        """Whether its id is more than the address of a page, which other articles may have too."""
        is_bare_page = bool(address_of(self.id).page) and not fragment_of(self.id)
        return self.has_own_id and not (is_bare_page and self.id == self.url_or_id)

    def has_other_signs_than(self, other: "Fingerprint") -> bool:
        """Tell whether each has a sign that the other lacks, as "$5" and "€5" do."""
        ours, theirs = set(self.signs), set(other.signs)
        return not (ours <= theirs or theirs <= ours)

    def has_the_text_of(self, other: "Fingerprint") -> bool:
        return self.text_hash == other.text_hash and not self.has_other_signs_than(other)

    def has_same_id_as(self, other: "Fingerprint") -> bool:
        """Tell whether both have the same id, whatever their sources. A position is no id."""
        return self.has_own_id and other.has_own_id and self.id == other.id

    def is_version_of(self, other: "Fingerprint") -> bool:
        return self.has_same_id_as(other) and self.source == other.source


class StoryText(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The text that an article must resemble to join a story. See match/choice.py."""

    reference: bytes = b""  # These are a body's codes. If empty, the first article's body is meant.
    core: Span | None = None  # All partial copies share this part. None stands for all of it.
    recipe: int = 0  # `reference` was made under the recipe with this number.


class Prepared(msgspec.Struct, array_like=True, gc=False):
    """A fingerprint, with what else is needed to judge it."""

    fingerprint: Fingerprint
    title: str | None
    anchors: Anchors
    truncated: bool
    rest: bytes  # The fingerprint's body leaves these codes out, but passages are sought there too.
    article: Article  # It is prepared again if the store's recipe has changed meanwhile.
    # This is the same article under the store's earlier recipes, to compare it with older articles.
    earlier: list["Prepared"] = []
    record: object = None  # This is an Item's input record, for a store that keeps those.
    ticket: bytes = b""  # This names the delivery: see core/outcome.py.
    sent: Sent | None = None  # Without this, only a date or a number can bring an old text back.
    pickups: tuple[Pickup, ...] | None = None
    evidence: tuple[Evidence, ...] = ()
    keys: "Keys | None" = None  # Another process may have worked them out already.
    lacks_body: bool = False  # Its body is that of its earlier version: see core/steps/rows.py.

    def under_each_recipe(self) -> list["Prepared"]:
        return [self, *self.earlier]


def note_as_one_call(articles: list[Prepared]) -> None:
    """Note where the articles of a request, or of a call to the library, were sent.

    They are the latest word. But a call that has several versions of an article is a history, and
    to repeat the very same call must not run through that again.
    """
    own = [article.fingerprint for article in articles]
    is_history = len({(each.source, each.id) for each in own}) < len(own)
    stream = stream_of(b"".join(each.event_id for each in own))
    for row, article in enumerate(articles):
        article.sent = Sent(stream, (row, 0)) if is_history else JUST_NOW


def hash_of(*parts: bytes) -> bytes:
    """Give a hash of twelve bytes that is safe against collisions made on purpose."""
    framed = b"".join([len(part).to_bytes(4) + part for part in parts])
    return hashlib.sha256(framed).digest()[:12]


def key_of(label: str) -> int:
    return int.from_bytes(mmh3.hash_bytes(label.encode(errors="surrogatepass"))[:6])
