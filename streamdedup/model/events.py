"""What users are told: an event for each article, notices of changes, and states.

The files docs/*.schema.json are the published forms.
"""

from typing import Any, Literal, Self

import msgspec

Relation = Literal["identical", "edited", "excerpt", "extended", "revision"]
Change = Literal["merged", "split", "withdrawn", "forgotten"]
# These are the kinds of article that `--forward` can ask for.
Kind = Literal["new", "extended", "revision"]
# An article starts a thread, joins a story, or starts a story in a thread that others began.
NewsKind = Literal["new", "duplicate", "another-report"]
# A list has an entry for each of these.
By = Literal["story", "thread"]
# These are the ways in which an article can name an agency, the best credit first.
CreditKind = Literal["byline", "text", "photo", "none"]
# These are the ways in which an article can be made from a dispatch.
MatchKind = Literal["text", "translation", "rewrite"]

# A use counts as a mere quotation if at least this share of it stands in quotation marks, and it
# has fewer than this many words outside them.
_NEARLY_ALL, _WORDS_OF_A_USE = 0.75, 45

# An event with one of these reasons stands for no news at all.
WITHHELD = ("withdrawn", "blocked")


class _Published(msgspec.Struct, frozen=True):
    def to_json(self) -> bytes:
        """Give a line of UTF-8 JSON, without the line break."""
        return msgspec.json.encode(self)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])


class Original(msgspec.Struct, frozen=True, omit_defaults=True):
    """Names an article: the first of a story or, in a notice, a copy."""

    id: str
    source: str | None = None
    url: str | None = None


class Earliest(msgspec.Struct, frozen=True, omit_defaults=True):
    """The article of a story that was published first."""

    id: str
    source: str | None = None
    published: str | None = None


class SentencePair(msgspec.Struct, frozen=True, array_like=True):
    """A sentence or two of a dispatch, and what an article made of them. Events do not have it."""

    in_dispatch: str
    in_article: str


class Pickup(msgspec.Struct, frozen=True, omit_defaults=True):
    """An article's use of a dispatch."""

    dispatch_id: str
    share_used: float  # This is the share of the dispatch that was used, from 0 to 1.
    credited: bool
    dispatch_source: str | None = None
    delay_hours: float | None = None
    dispatch_published: str | None = None
    used_version: Original | None = None  # This is set if the closest version has another id.
    words_used: int | None = None
    quoted_share: float | None = None  # Stock passages play no part in this share.
    credit: CreditKind | None = None  # It is None if there was no name to seek.
    withdrawn: bool = False  # The version that was used had been killed when the use was found.
    # These two are None if the dates cannot tell.
    after_kill: bool | None = None
    before_embargo: bool | None = None
    match: MatchKind | None = None  # It is set only if pickups were sought by meaning too.
    teaser: bool = False  # Only a teaser was seen, so the article may have more, and a credit.

    @property
    def used(self) -> Original:
        """The version of the dispatch that the article is closest to."""
        return self.used_version or Original(self.dispatch_id, self.dispatch_source)

    @property
    def is_credited(self) -> bool | None:
        """What `credited` says, or None if a lack of credit has not been shown."""
        # Release 0.2.0 noted no kind of credit, but did seek the dispatch's source.
        was_sought = self.credit or self.dispatch_source
        return self.credited or (False if was_sought and not self.teaser else None)

    @property
    def is_only_quotation(self) -> bool:
        """Whether nearly all of it is a quotation, which anyone may have heard or been sent."""
        quoted, words = self.quoted_share or 0, self.words_used or 0
        return quoted >= _NEARLY_ALL and (1 - quoted) * words < _WORDS_OF_A_USE


class Evidence(msgspec.Struct, frozen=True, array_like=True):
    """A pickup, with what events leave out. Older formats kept only the pickup."""

    pickup: Pickup
    dispatch: bytes = b""  # This is the event id of the version that the article is closest to.
    names_sought: tuple[str, ...] = ()
    credit_words: str = ""
    sentences: tuple[SentencePair, ...] = ()  # A use by text has none.


class Event(_Published, frozen=True, kw_only=True, omit_defaults=True, dict=True):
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
    reason: Literal["too-short", "withdrawn", "blocked"] | None = None
    title: str | None = None
    source: str | None = None
    url: str | None = None
    published: str | None = None
    copies: int | None = None
    earliest: Earliest | None = None
    pickups: tuple[Pickup, ...] | None = None

    # The article had been judged before. A field would be a part of the JSON and of equality.
    redelivered = False

    def mark_as_redelivered(self) -> None:
        vars(self)["redelivered"] = True


class Notice(_Published, frozen=True, kw_only=True, omit_defaults=True):
    """Says that a story has changed since its events were published."""

    type: Literal["story-changed"]
    change: Change
    notice_id: str
    story_id: str
    # This is the story that it was merged into, or that the article was split off to.
    new_story_id: str | None = None
    article: Original | None = None
    copies: list[Original] | None = None  # These are the copies of a withdrawn article.
    more_copies: int | None = None  # So many further copies did not fit in that list.


class Lead(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    """The copy of a story to show. Only a store that keeps records knows its `title`."""

    id: str
    source: str | None = None
    url: str | None = None
    title: str | None = None
    published: str | None = None
    words: int

    # Its text is kept under this. A field would be a part of the JSON and of equality.
    record_id = b""

    def stored_under(self, record_id: bytes) -> Self:
        vars(self)["record_id"] = record_id
        return self


class OtherCopy(msgspec.Struct, frozen=True, omit_defaults=True):
    """Another source's article on the same news. Its `title` needs kept records too."""

    source: str
    id: str
    url: str | None = None
    title: str | None = None


class StoryState(_Published, frozen=True, kw_only=True, omit_defaults=True):
    """What an index needs to show a story. Fields that are None are absent from the JSON."""

    story_id: str
    version: int  # This rises with every change.
    articles: int  # These two count different articles and sources, and not versions.
    sources: int
    first_seen: str  # These two are ISO 8601 times in UTC, by the store's clock.
    updated: str
    lead: Lead
    also: list[OtherCopy]
    record: dict[str, Any] | None = None  # This is the lead's input record, if the store kept it.

    @property
    def key(self) -> str:
        return self.story_id


class ThreadState(_Published, frozen=True, kw_only=True, omit_defaults=True):
    """What a front page needs to show a piece of news. The fields are as in a story's state."""

    thread_id: str
    version: int
    stories: int
    articles: int
    sources: int
    first_seen: str
    updated: str
    lead: Lead
    also: list[OtherCopy]
    story_ids: list[str]  # They are in the order in which they joined.

    @property
    def key(self) -> str:
        return self.thread_id


State = StoryState | ThreadState
