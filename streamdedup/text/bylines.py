"""Finds the bylines and the picture captions in an article's markup, which its text may lack."""

import re
from contextlib import suppress
from typing import NamedTuple

from streamdedup.errors import InvalidArticleError
from streamdedup.text.html import has_markup, parse_html

_META_NAMES = "author article:author byl dc.creator dcterms.creator parsely-author sailthru.author"
_IN_META_TAGS = ", ".join(
    f'meta[{attribute}="{name}" i]'
    for name in _META_NAMES.split()
    for attribute in ("name", "property", "itemprop")
)
# Teasers of other articles have bylines too, and readers' comments have authors.
_ELSEWHERE = 'nav *, aside *, figure *, [class*="comment" i] *, [class*="related" i] *'
_BYLINES = (
    ':is([class*="byline" i], [class~="author" i], [class*="author-name" i], [rel="author"],'
    f' [itemprop="author"]):not({_ELSEWHERE})'
)
_CAPTIONS = 'figcaption, [class*="caption" i], [class*="photo-credit" i], [class*="image-credit" i]'
_AUTHOR_IN_LINKED_DATA = re.compile(r'"author"\s*:\s*("[^"]{1,200}"|\[[^\]]{0,2000}|{[^}]{0,2000})')
_NAME_IN_LINKED_DATA = re.compile(r'(?:^|"name"\s*:\s*)"([^"]{1,200})"')
# Anything longer is a biography, or a wrapper around the whole article.
_LONGEST_BYLINE, _LONGEST_CAPTION = 200, 600
_MOST_ELEMENTS = 50


class Credits(NamedTuple):
    """What a page's markup sets apart from its running text."""

    bylines: list[str]
    captions: list[str]


def credits_in(markup: str) -> Credits:
    """Give the bylines and captions of a page or a fragment. Plain text has none."""
    document = None
    with suppress(InvalidArticleError, ValueError, RuntimeError):  # It was not the article's text.
        document = parse_html(markup).document if has_markup(markup) else None
    if document is None:
        return Credits([], [])

    def texts_of(selector: str, longest: int) -> list[str]:
        elements = list(document.query_selector_all(selector))[:_MOST_ELEMENTS]
        texts = (" ".join((e.getattr("content") or e.text or "").split()) for e in elements)
        return [text for text in texts if 0 < len(text) <= longest]

    bylines = texts_of(f"{_IN_META_TAGS}, {_BYLINES}", _LONGEST_BYLINE)
    if author := _AUTHOR_IN_LINKED_DATA.search(markup):
        bylines += _NAME_IN_LINKED_DATA.findall(author[1])
    return Credits(bylines, texts_of(_CAPTIONS, _LONGEST_CAPTION))
