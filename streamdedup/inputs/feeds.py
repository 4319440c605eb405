"""RSS and Atom."""

from collections.abc import Iterator
from itertools import islice

from streamdedup import limits
from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.items import Item, Refusal, item_from
from streamdedup.inputs.payloads import Mapper
from streamdedup.inputs.xml import Element, children, content_of, name_of, parse_xml

_ROOTS = ("rss", "feed", "rdf", "channel", "entry")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
_TEXTS = ("encoded", "content", "description", "summary", "body", "fullitem")
_DATES = ("pubdate", "published", "issued", "date", "updated", "modified")


def read_feed(data: bytes, name: str, mapper: Mapper) -> Iterator[Item | Refusal]:
    """What can be read of a damaged feed is read, and the damage reported after it."""
    root, damage = parse_xml(data)
    if name_of(root) not in _ROOTS:
        raise InvalidArticleError("syntax", "XML, but not an RSS or Atom feed")
    channel = next(children(root, "channel"), root)
    about = {} if name_of(root) == "entry" else _fields(channel)
    shared = {"source": about.get("title"), "lang": about.get("language") or root.get(_LANGUAGE)}
    for number, entry in enumerate(root.iter("{*}item", "{*}entry"), 1):
        yield item_from(_record(entry, shared), f"{name}#{number}", mapper)
    if damage:
        raise InvalidArticleError("syntax", f"the feed is broken or cut short: {damage}")


def _record(entry: Element, shared: dict[str, str | None]) -> dict[str, object]:
    fields = _fields(entry)
    guid = fields.pop("guid", "") or fields.pop("id", "") or entry.get(_ABOUT, "")
    known = {
        "id": guid,
        "title": fields.pop("title", ""),
        "text": max([fields.pop(name, "") for name in _TEXTS], key=len) or _caption(entry),
        "url": fields.pop("link", "") or _link(entry) or (guid if "://" in guid else ""),
        "published": next(filter(None, [fields.pop(name, "") for name in _DATES]), ""),
    }
    # The other fields are kept for --field, and for whoever reads the output of --unique.
    return fields | {name: value for name, value in (known | shared).items() if value}


def _fields(element: Element) -> dict[str, str]:
    """The text of each child, by name. One in the feed's own namespace wins over an extension."""
    fields: dict[str, str] = {}
    parts = [
        c for c in islice(element, limits.RECORD_FIELDS) if name_of(c) not in ("item", "entry")
    ]
    for child in sorted(parts, key=lambda child: child.prefix != element.prefix):
        name = name_of(child)
        is_text = len(child) == 0 or (name in (*_TEXTS, "title") and child.prefix != "media")
        if is_text and name not in fields and (text := content_of(child)):
            fields[name] = text
            if child.prefix:
                fields.setdefault(f"{child.prefix}_{name}", text)
    return fields


def _link(entry: Element) -> str:
    links = (
        link for link in children(entry, "link") if link.get("rel", "alternate") == "alternate"
    )
    return next((link.get("href", "") for link in links), "")


def _caption(entry: Element) -> str:
    """A video's description is all the text that its entry has."""
    return next(map(content_of, entry.iter("{*}description")), "")
