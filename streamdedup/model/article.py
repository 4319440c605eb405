"""The one type that every input becomes."""

import re
from dataclasses import dataclass, fields

from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

CONTENT_FIELDS = ("title", "text", "html")
# If one of these is too long, it is dropped, and the article is still judged.
_EVIDENCE_FIELDS = (
    *("url", "source", "published", "lang", "status", "updated", "version"),
    *("byline", "embargoed", "text_from"),
)
# Unlike the other kills, this lets the article come back.
DELETED = "deleted"
_KILLS = ("canceled", "cancelled", "kill", "killed", "withdrawn", "retracted", DELETED)
# Debezium sends this in place of a long text that an update of its row has left as it was.
UNCHANGED_TEXT = "__debezium_unavailable_value"
# These statuses hold an article back for a time, in which it does not lead its story.
_HOLDS = ("withheld", "embargoed")
OPEN_EMBARGO = "until further notice"
FROM_SUMMARY, FROM_PAGE = "summary", "page"
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Position(str):
    """An id that only says where an article without one stood, such as `stdin:1`.

    Events show it as the id. But the next run has another article there, so it identifies nothing.
    """


@dataclass(frozen=True, kw_only=True, slots=True)
class Article:
    """A news item. One of `title`, `text` and `html` must be given; the rest is evidence.

    A numeric `id` is kept as a string. `published` is ISO 8601; anything else counts as unknown.
    A `status` such as `canceled` withdraws the article that has this id, and needs no text.
    `updated` is a time too, and `version` a whole number. They show which version is the newer.
    An article does not lead its story while its status is `withheld`, which needs no text either,
    or before the time in `embargoed`. `byline` says whom it credits, which only pickups use.
    `text_from` is `summary` if the text may be only a teaser, and `page` if it is whole.
    """

    id: str | int | None = None
    title: str | None = None
    text: str | None = None
    html: str | None = None
    url: str | None = None
    source: str | None = None
    published: str | None = None
    lang: str | None = None
    status: str | None = None
    updated: str | None = None
    version: str | int | None = None
    byline: str | None = None
    embargoed: str | None = None
    text_from: str | None = None

    def __post_init__(self) -> None:
        for name in ("id", "version"):
            if isinstance(number := getattr(self, name), int):
                object.__setattr__(self, name, str(number))
        for name in FIELDS:
            value = getattr(self, name)
            if value is not None and (checked := _checked(name, value)) is not value:
                object.__setattr__(self, name, checked)
        is_empty = self.title is None and self.text is None and self.html is None
        if is_empty and not needs_no_text(self.status):
            raise InvalidArticleError("no-text", "an article needs a title, text or html", "text")


FIELDS = tuple(field.name for field in fields(Article))


def as_record(article: Article) -> dict[str, str]:
    return {name: str(value) for name in FIELDS if (value := getattr(article, name)) is not None}


def is_kill(status: str | None) -> bool:
    """Tell whether a status withdraws an article."""
    return bool(status) and code_in(str(status)) in _KILLS


def is_deletion(status: str | None) -> bool:
    return bool(status) and code_in(str(status)) == DELETED


def is_withheld(status: str | None) -> bool:
    return bool(status) and code_in(str(status)) == "withheld"


def needs_no_text(status: str | None) -> bool:
    return is_kill(status) or is_withheld(status)


def is_restriction(status: str | None) -> bool:
    """Tell whether a status withdraws an article, or holds it back for a time."""
    return bool(status) and code_in(str(status)) in (*_KILLS, *_HOLDS)


def code_in(name: str) -> str:
    """Give the last part of a name such as `stat:canceled`, or of a URL, in lower case."""
    return re.split("[:/#]", name.strip().rstrip("/"))[-1].strip().lower()


def without_lone_surrogates(text: str) -> str:
    """Replace the half of an emoji that a feed leaves behind when it cuts a text in its middle."""
    return _LONE_SURROGATE.sub("\ufffd", text)


def _checked(name: str, value: object) -> str | None:
    """Give a field's value as it is kept, or None to drop it. Raises InvalidArticleError."""
    if not isinstance(value, str):
        raise InvalidArticleError("shape", f"{name} must be text, not {type(value).__name__}", name)
    limit = limits.ARTICLE_BYTES if name in CONTENT_FIELDS else limits.LABEL_CHARACTERS
    if len(value) > limit:
        if name in _EVIDENCE_FIELDS:
            return None
        raise InvalidArticleError("too-large", f"{name} is over {limit:,} characters long", name)
    if value.isascii():
        return value
    try:
        value.encode("utf-16")  # This finds a lone surrogate several times faster than UTF-8 does.
    except UnicodeEncodeError:
        return without_lone_surrogates(value)
    return value


# This stands in where only the fingerprint of an article is at hand.
NO_ARTICLE = Article(text="")
