"""RSS and Atom."""

import io
import re
from collections.abc import Iterator
from typing import Any

import feedparser

from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.items import Item, Refusal, item_from
from streamdedup.inputs.payloads import Mapper

_ROOT_END = re.compile(rb"</(?:\w+:)?(?:rss|feed|RDF)\s*>")


def read_feed(data: bytes, name: str, mapper: Mapper) -> Iterator[Item | Refusal]:
    """What can be read of a damaged feed is read, and the damage reported after it."""
    if b"<!ENTITY" in data and data.count(b"&") > 10_000:
        raise InvalidArticleError("too-large", "the feed defines entities and has over 10,000")
    try:
        # As a stream: given bytes, the library would take them for a path or a URL.
        feed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    except Exception as error:  # it has no error type of its own
        raise InvalidArticleError("syntax", f"not a readable feed: {error!r}") from error
    for number, entry in enumerate(feed.entries, 1):
        yield item_from(_record(entry, feed.feed), f"{name}#{number}", mapper)
    damage = feed.get("bozo_exception")
    if damage and not isinstance(damage, feedparser.ThingsNobodyCaresAboutButMe):
        if not feed.entries or not _ROOT_END.search(data[-10_000:].replace(b"\0", b"")):
            raise InvalidArticleError("syntax", f"the feed is broken or cut short: {damage}")
    elif not feed.entries and not feed.get("version"):
        raise InvalidArticleError("syntax", "XML, but not an RSS or Atom feed")


def _record(entry: Any, feed: Any) -> dict[str, object]:
    contents = [part.get("value") or "" for part in entry.get("content", [])]
    link = entry.get("link") or ""
    known = {
        "id": entry.get("id"),
        "title": entry.get("title"),
        "text": max([*contents, entry.get("summary") or ""], key=len),
        # The library offers the id as a link where there is no other, whatever the id is.
        "url": None if entry.get("guidislink") and "://" not in link else link,
        "source": feed.get("title"),
        "published": entry.get("published") or dict(entry).get("updated"),
        "lang": feed.get("language"),
    }
    # Kept for --field, and for whoever reads the output of --unique.
    extras = {name: value for name, value in entry.items() if isinstance(value, str)}
    for repeated in ("link", "summary", "updated"):
        extras.pop(repeated, None)
    return extras | {name: value for name, value in known.items() if value}
