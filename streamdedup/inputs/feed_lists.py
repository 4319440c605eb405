"""Lists of feeds, which are OPML files and sitemap indexes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import urljoin

from streamdedup.inputs.fetching import Download, Feed
from streamdedup.inputs.formats import is_url
from streamdedup.inputs.streams import opened
from streamdedup.inputs.xml import Element, children, content_of, name_of, parse_xml
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.text.dates import plausible_moment_of

# A news sitemap has the articles of two days, but an index may also list years of archives.
_NEWS_AGE = timedelta(days=3)


def listed_feeds(own: Feed, download: Download | None = None) -> list[Feed]:
    """Give the feeds that a list names, and the lists that it includes.

    Without a download, the list is a file. Only such a list can include other files.
    """
    if own.depth > limits.OPML_DEPTH:
        raise InvalidArticleError("too-deep", f"lists include lists over {limits.OPML_DEPTH} deep")
    source = opened(download.content, download.content_type) if download else opened(own.url)
    with source as (stream, _):
        root = parse_xml(stream.in_its_charset(stream.read_document("xml")))[0]
    feeds, must_be_public = [], bool(download and download.is_from_public)
    is_an_index = name_of(root) == "sitemapindex"
    for address, is_a_list in _latest_sitemaps(root) if is_an_index else _addresses(root):
        is_file = is_a_list and not download and not is_url(address)
        if is_file:
            address = os.path.normpath(Path(own.url).parent / address.removeprefix("file://"))
        elif download:
            with suppress(ValueError):
                address = urljoin(download.url, address)
        feeds.append(Feed(address, own.depth + 1, not is_a_list, must_be_public, is_file))
    if not (feeds or is_an_index or any(map(_is_comment, root.iter()))):
        detail = "the OPML file lists no feed: no outline has an xmlUrl"
        raise InvalidArticleError("no-text", detail)
    return feeds


def _latest_sitemaps(index: Element) -> Iterator[tuple[str, bool]]:
    """Give what `_addresses` does, but not the sitemaps that are much older than the newest."""
    listed = [{name_of(c): content_of(c) for c in each} for each in children(index, "sitemap")]
    dates = [plausible_moment_of(each.get("lastmod")) for each in listed]
    newest = max(filter(None, dates), default=None)
    for sitemap, date in zip(listed, dates, strict=True):
        if sitemap.get("loc") and not (date and newest and newest - date > _NEWS_AGE):
            yield sitemap["loc"], False


def _addresses(element: Element) -> Iterator[tuple[str, bool]]:
    """Give each address outside the comments, and whether it is that of another list."""
    if _is_comment(element):
        return
    named = _attributes(element) if name_of(element) == "outline" else {}
    kind, url = named.get("type", "").lower(), named.get("url", "")
    if named.get("xmlurl"):
        yield named["xmlurl"], kind == "include"
    elif url and (kind == "include" or (kind == "link" and url.lower().endswith(".opml"))):
        yield url, True
    for child in element:
        yield from _addresses(child)


def _is_comment(element: Element) -> bool:
    return _attributes(element).get("iscomment", "").lower() == "true"


def _attributes(element: Element) -> dict[str, str]:
    return {str(name).lower(): value.strip() for name, value in element.items()}
