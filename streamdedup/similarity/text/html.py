"""The main text of a page or fragment."""

import re
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import ElementNode, HTMLTree

from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.text.dates import as_iso

_MARKUP = re.compile(r"</[a-z][a-z0-9]*>|<(?:br|p|div|hr) ?/?>|<(?:img|a|p|div) [a-z-]+=", re.I)
_PAGE = re.compile(r"<(?:html|body|head|main|nav|footer)[\s>]", re.I)
# The parser reopens these in every block when they are left unclosed, and compares every option
# with all before it. Both take quadratic time. As spans they give the same text.
_COSTLY_TAG = re.compile(
    r"<(/?)(?:b|big|code|em|font|i|nobr|option|s|small|strike|strong|tt|u)(?=[\s/>])", re.I
)
# The parser merges the attributes of each repeat into the first, in quadratic time.
_ROOT_TAG = re.compile(r"<(?:html|body)(?=[\s/>])", re.I)
_MOST_ROOT_TAGS = 6
_NAME = r"[^\s/>][^\s/>=]*+"
_VALUE = r"""(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_ATTRIBUTE = rf"[\s/]*+{_NAME}{_VALUE}"
# The group captures the first attribute past the limit; scripts are not markup.
_START_TAG = re.compile(
    rf"<script\b.*?(?:</script|\Z)"
    rf"|<[a-z][^\s/>]*+(?:{_ATTRIBUTE}){{0,{limits.HTML_ATTRIBUTES}}}+({_ATTRIBUTE})?",
    re.I | re.S,
)
# The parser keeps the names of tags and attributes in a small hash table, so many different names
# take quadratic time.
_INSIDE_A_TAG = re.compile(
    rf"<(script\b(?:{_ATTRIBUTE})*+).*?(?:</script|\Z)|</?((?=[a-z])(?:{_ATTRIBUTE})*+)",
    re.I | re.S,
)
_NAMES_IN = re.compile(f"({_NAME}){_VALUE}").findall
_TOO_SHORT_FOR_MANY_NAMES = 100_000

_LABELS = "meta[property], meta[name], meta[itemprop], link[rel=canonical]"
_PARAGRAPHS = "p:not(nav p, aside p, footer p, form p, p p)"
# With less than this, the extractor has most likely taken the article for something else.
_SHORTEST_MAIN_TEXT = 200
_SHORTEST_PARAGRAPH = 100
_DATE_IN_LINKED_DATA = re.compile(r'"datePublished"\s*:\s*"([^"]{8,64})"')


class PageLabels(NamedTuple):
    """What a page says of itself."""

    title: str | None = None
    source: str | None = None
    url: str | None = None
    published: str | None = None


class Page(NamedTuple):
    text: str
    labels: PageLabels = PageLabels()


def has_markup(text: str) -> bool:
    """Tell whether a text has real tags. A ticker such as <IBM> is none."""
    return "<" in text and _MARKUP.search(text) is not None


def read_html(html: str) -> Page:
    """Give the text and the labels of a page, or the text of a fragment.

    A whole page loses its navigation and comments, but all of a fragment is taken for content.
    """
    return read_tree(parse_html(html), html)


def read_tree(tree: HTMLTree, html: str) -> Page:
    if not _PAGE.search(html):
        return Page(text_of(tree, main_content=False))
    text = text_of(tree, main_content=True)
    if len(text) < _SHORTEST_MAIN_TEXT:
        text = max(text, _long_paragraphs(tree), key=len) or text_of(tree, main_content=False)
    return Page(text, _labels(tree, html))


def elements_in(tree: HTMLTree, selector: str) -> list[ElementNode]:
    # A loop over the parser's own list builds that list anew at each step, in quadratic time.
    return tree.document.query_selector_all(selector).values() if tree.document else []


def remove_all(elements: Iterable[ElementNode]) -> None:
    for element in elements:
        if element.parent:
            element.parent.remove_child(element)


def text_of(tree: HTMLTree, *, main_content: bool) -> str:
    return extract_plain_text(
        tree, main_content=main_content, list_bullets=False, alt_texts=False, comments=False
    ).strip()


def _long_paragraphs(tree: HTMLTree) -> str:
    texts = (" ".join((p.text or "").split()) for p in elements_in(tree, _PARAGRAPHS))
    return "\n".join(text for text in texts if len(text) >= _SHORTEST_PARAGRAPH)


def _labels(tree: HTMLTree, html: str) -> PageLabels:
    named: dict[str, str] = {}
    for tag in elements_in(tree, _LABELS):
        name = tag.getattr("property") or tag.getattr("name") or tag.getattr("itemprop") or "link"
        content = tag.getattr("content") or tag.getattr("href") or ""
        named.setdefault(name.lower(), content.strip())

    def first(*names: str) -> str | None:
        values = (named.get(name, "") for name in names)
        return next((value for value in values if 0 < len(value) <= limits.LABEL_CHARACTERS), None)

    published = first("article:published_time", "datepublished", "pubdate", "date", "dc.date")
    if not published and (found := _DATE_IN_LINKED_DATA.search(html)):
        published = found[1]
    urls = (url for name in ("link", "og:url") if "//" in (url := first(name) or ""))
    return PageLabels(
        named.get("og:title") or tree.title or None,
        first("og:site_name", "application-name"),
        next(urls, None),
        published and as_iso(published),
    )


def parse_html(html: str) -> HTMLTree:
    """Parse a page or a fragment. Raises InvalidArticleError if it is past the limits."""
    if html.count("<") > limits.HTML_TAGS:
        raise InvalidArticleError("too-large", f"html has over {limits.HTML_TAGS:,} tags", "html")
    if any(_START_TAG.findall(html)):
        detail = f"html has a tag with over {limits.HTML_ATTRIBUTES:,} attributes"
        raise InvalidArticleError("too-large", detail, "html")
    if len(html) > _TOO_SHORT_FOR_MANY_NAMES:
        tags = set(map("".join, _INSIDE_A_TAG.findall(html)))
        if len(set(_NAMES_IN(" ".join(tags)))) > limits.HTML_NAMES:
            detail = f"html has over {limits.HTML_NAMES:,} different names of tags and attributes"
            raise InvalidArticleError("too-large", detail, "html")
    roots = count(1)
    html = _ROOT_TAG.sub(lambda tag: tag[0] if next(roots) <= _MOST_ROOT_TAGS else "<meta", html)
    tree = HTMLTree.parse(_COSTLY_TAG.sub(r"<\1span", html))
    _check_nesting(tree)
    return tree


def _check_nesting(tree: HTMLTree) -> None:
    body = tree.body
    deep = len(body.query_selector_all(_nested_in(limits.HTML_DEEP))) if body else 0
    if deep > limits.HTML_DEEP_ELEMENTS:
        detail = f"over {limits.HTML_DEEP_ELEMENTS:,} elements nested over {limits.HTML_DEEP} deep"
        raise InvalidArticleError("too-deep", f"html has {detail}", "html")
    if body and deep and body.query_selector(_nested_in(limits.HTML_DEPTH)):
        detail = f"html is nested over {limits.HTML_DEPTH} deep"
        raise InvalidArticleError("too-deep", detail, "html")


def _nested_in(ancestors: int) -> str:
    """Give a CSS selector for the elements that have at least so many ancestors."""
    return "*>" * ancestors + "*"
