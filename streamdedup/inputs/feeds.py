"""Reads news XML: RSS, Atom and sitemaps here, and the agencies' formats through agency_xml.py."""

import html
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import urljoin

from streamdedup.inputs.agency_xml import filled, newsml_1_records, newsml_g2_records, nitf_records
from streamdedup.inputs.decoding import too_large
from streamdedup.inputs.values import plain_name, visible_length
from streamdedup.inputs.xml import (
    LANGUAGE,
    Element,
    children,
    content_of,
    name_of,
    parse_xml,
    too_long,
)
from streamdedup.model import limits
from streamdedup.model.article import FROM_SUMMARY
from streamdedup.model.errors import InvalidArticleError

_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
# These names count in any namespace, as feeds invent their own for the full text.
_IS_TEXT = re.compile(
    r"encoded|description|summary|fullitem|(?:full|article|news)?(?:text|content|body|story)"
).fullmatch
# An item's elements beyond this number can only be categories without end.
_MOST_PARTS = 2000
_TAG = re.compile(r"</?[a-z][^<>]*>", re.I)
_BREAK = re.compile(r"</?(?:br|p|div|li)\b[^<>]*>", re.I)
_IS_NO_OUTLET = re.compile(r"purl\.org/dc/|/mrss|^(?:dc|media):| \s*(?:\w+:)?//").search
_DATES = ("pubdate", "published", "issued", "date", "updated", "modified")
# Where `cat` has joined two documents.
_SEAM = re.compile(
    rb"(</(?:rss|feed|urlset|rdf:RDF|nitf|NewsML|newsMessage)>)\s*(?=(?:\xef\xbb\xbf)?<(?:\?xml|rss|feed|urlset|rdf:RDF|nitf|NewsML|newsMessage)\b)"
)
_MOST_DOCUMENTS = 10_000


def records_in_xml(data: bytes) -> Iterator[dict[str, object] | InvalidArticleError]:
    """Give the records in XML, and an error for each part of it that is lost."""
    pieces = [*_SEAM.split(data, _MOST_DOCUMENTS), b""]
    if len(pieces) > 2 * _MOST_DOCUMENTS:
        raise InvalidArticleError("too-large", f"over {_MOST_DOCUMENTS:,} feeds in one file")
    for start, end in zip(pieces[::2], pieces[1::2], strict=True):
        root, damage = parse_xml(start + end)
        if (reader := _READERS.get(name_of(root))) is None:
            what = f"XML whose root is <{name_of(root)[:40]}>"
            raise InvalidArticleError(
                "syntax", f"{what}: not an RSS or Atom feed, or other news XML"
            )
        for part in too_long(root) if len(start) > limits.ARTICLE_BYTES else ():
            yield too_large(limits.ARTICLE_BYTES)
            part.clear()
            part.tag = "refused"
        record = None
        for record in reader(root):
            yield record
        if damage:
            yield InvalidArticleError("syntax", f"the XML is broken or cut short: {damage}")
        elif record is None and reader not in (_feed_records, _sitemap_records):
            yield InvalidArticleError("no-text", f"<{name_of(root)}> holds no news item")


def _feed_records(root: Element) -> Iterator[dict[str, object]]:
    channel = next(children(root, "channel"), root)
    about = {} if name_of(root) == "entry" else _fields(channel)
    shared = {
        "source": about.get("title"),
        "site": "" if name_of(root) == "entry" else _link(channel, ""),
        "lang": about.get("language") or root.get(LANGUAGE),
        # In Atom, the feed's author is that of each entry that names none.
        "byline": _byline(root) if name_of(root) == "feed" else None,
    }
    for entry in root.iter("{*}item", "{*}entry"):
        yield _record(entry, shared)


def _record(entry: Element, shared: dict[str, str | None]) -> dict[str, object]:
    fields, parts = _fields(entry), list(islice(entry, _MOST_PARTS))
    guid = fields.pop("guid", "") or fields.pop("id", "") or entry.get(_ABOUT, "")
    text, is_summary = _fullest_text(parts)
    fields.pop("link", None)
    updated = fields.get("updated") or fields.get("modified")
    published = next(filter(None, [fields.pop(name, "") for name in _DATES]), "")
    categories = (p.get("term") or content_of(p) for p in children(parts, "category", "subject"))
    known = {
        "id": guid,
        "title": fields.pop("title", ""),
        "text": text or _caption(entry),
        "text_from": is_summary and FROM_SUMMARY,
        "url": _link(entry, shared["site"] or "") or (guid if "://" in guid else ""),
        "published": published,
        "updated": updated != published and updated,
        "source": _own_source(entry) or shared["source"],
        "lang": shared["lang"],
        "byline": _byline(entry) or shared["byline"],
        "categories": list(filter(None, categories)),
        "enclosures": [_enclosure(part) for part in parts if _is_enclosure(part)],
    }
    # The other fields are kept for --field, and for whoever reads the output of --unique.
    others = {name: text for name, text in fields.items() if not _IS_TEXT(plain_name(name))}
    if "credit" in others and all(_is_media(p) for p in parts if name_of(p) == "credit"):
        others.pop("credit", None)  # It is a picture's credit, and stays under its prefix.
    return others | {name: value for name, value in known.items() if value}


def _fullest_text(parts: list[Element]) -> tuple[str, bool]:
    """Give an entry's longest text, and whether that is only called a description or a summary."""
    texts = [
        (content_of(part), name in ("description", "summary"))
        for part in parts
        if _IS_TEXT(name := plain_name(name_of(part))) and not _is_media(part)
    ]
    return max(texts, key=lambda each: (visible_length(each[0]), len(each[0])), default=("", False))


def _fields(element: Element) -> dict[str, str]:
    """Give each child's text by name. The feed's own namespace wins over an extension."""
    fields: dict[str, str] = {}
    parts = [c for c in islice(element, _MOST_PARTS) if name_of(c) not in ("item", "entry")]
    for child in sorted(parts, key=lambda child: child.prefix != element.prefix):
        name = name_of(child)
        is_text = len(child) == 0 or (name == "title" and not _is_media(child))
        if is_text and name not in fields and (text := _plain(child)):
            fields[name] = text
            if child.prefix and name != "encoded":
                fields.setdefault(f"{child.prefix}_{name}", text)
    return fields


def _is_media(element: Element) -> bool:
    return "/mrss" in str(element.tag) or str(element.tag).startswith("media:")


def _plain(element: Element) -> str:
    """Give an element's content. A title that Atom marks as HTML comes without its markup."""
    content = content_of(element)
    if name_of(element) == "title" and "html" in element.get("type", "").lower():
        return " ".join(html.unescape(_TAG.sub("", _BREAK.sub(" ", content))).split())
    return content


def _link(element: Element, site: str) -> str:
    """Give the address of the page that an entry or a feed stands for, or an empty string.

    RSS has it as a link's text, and Atom as its `href`. A relative one starts from `xml:base`, or
    else from the feed's `site`.
    """
    links = [
        (link, address)
        for link in children(islice(element, _MOST_PARTS), "link")
        if link.get("rel", "").strip().lower().rpartition("/")[2] in ("", "alternate")
        and (address := link.get("href", "").strip() or content_of(link))
    ]
    if not links:
        return ""
    link, address = min(
        links, key=lambda each: (each[0].prefix != element.prefix, not _is_a_page(each[0]))
    )
    # Without a base, `www.news.example/a` is more likely to lack its scheme than to be relative.
    if "://" not in address and (link.base or address.startswith(("/", "."))):
        with suppress(ValueError):
            return urljoin(urljoin(site, link.base or ""), address)
    return address


def _is_a_page(link: Element) -> bool:
    return "html" in link.get("type", "html").lower()


def _own_source(entry: Element) -> str:
    """Give the outlet that an aggregator names. RSS has it as text, and Atom as a title.

    Search feeds name it in a namespace of their own. In Dublin Core it is what the item draws on.
    """
    for source in sorted(children(entry, "source"), key=lambda each: each.prefix != entry.prefix):
        name = next(children(source, "title"), source)
        is_extension = source.prefix != entry.prefix
        if len(name) == 0 and not (is_extension and _IS_NO_OUTLET(f"{source.tag!s} {name.text}")):
            return _plain(name)
    return ""


def _byline(element: Element) -> str:
    """Give every author on a line of their own: RSS has them as text, and Atom as a name."""
    authors = children(islice(element, _MOST_PARTS), "author", "creator", "byline")
    names = (next(children(author, "name"), author) for author in authors)
    return "\n".join(dict.fromkeys(filter(None, (content_of(n) for n in names if len(n) == 0))))


def _is_enclosure(element: Element) -> bool:
    name = name_of(element)
    return "enclosure" in (name, element.get("rel")) or (_is_media(element) and name == "content")


def _enclosure(element: Element) -> dict[str, str]:
    names = {"url": "url", "href": "url", "type": "type", "length": "length", "fileSize": "length"}
    return {ours: value for theirs, ours in names.items() if (value := element.get(theirs))}


def _caption(entry: Element) -> str:
    """Give a video's description, which is all the text that its entry has."""
    return next(map(content_of, entry.iter("{*}description")), "")


def _sitemap_records(root: Element) -> Iterator[dict[str, object]]:
    """Give a news sitemap's articles, which have no text. Its other pages are passed over."""
    entries = list(children(root, "url"))
    news = [(entry, about) for entry in entries for about in islice(children(entry, "news"), 1)]
    if entries and not news:
        raise InvalidArticleError("no-text", "this sitemap lists no news: give the news sitemap")
    for entry, about in news:
        page, article = _fields(entry), _fields(about)
        outlet = _fields(next(children(about, "publication"), about))
        yield {"title": article.get("title", "")} | filled(
            url=page.get("loc"),
            published=article.get("publication_date") or page.get("lastmod"),
            updated=page.get("lastmod"),
            source=outlet.get("name"),
            lang=outlet.get("language"),
        )


_READERS: dict[str, Callable[[Element], Iterator[dict[str, object]]]] = {
    **dict.fromkeys(("rss", "feed", "rdf", "channel", "entry"), _feed_records),
    **dict.fromkeys(("newsmessage", "newsitem", "packageitem"), newsml_g2_records),
    "newsml": newsml_1_records,
    "nitf": nitf_records,
    "urlset": _sitemap_records,
}
