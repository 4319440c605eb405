"""Finds the bylines and the picture captions in an article's markup, which its text may lack."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from resiliparse.parse.html import ElementNode, HTMLTree

from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.text.html import (
    PageLabels,
    elements_in,
    has_markup,
    parse_html,
    read_tree,
    remove_all,
)

_META_NAMES = "author article:author byl dc.creator dcterms.creator parsely-author sailthru.author"
_IN_META_TAGS = ", ".join(
    f'meta[{attribute}="{name}" i]'
    for name in _META_NAMES.split()
    for attribute in ("name", "property", "itemprop")
)
_BYLINES = (
    f'{_IN_META_TAGS}, [class*="byline" i], [class~="author" i], [class*="author-name" i],'
    ' [rel="author"], [itemprop="author"]'
)
# Teasers of other articles have bylines too, and readers' comments have authors.
_IS_ELSEWHERE = re.compile(
    r"(?:nav|figure) |.*\b(?:related|(?<!has-)(?<!no-)comments?(?!-open|-closed))\b", re.I
).match
_SIGN_OFFS = 'footer, [class*="copyright" i]'
_CAPTIONS = 'figcaption, [class*="caption" i], [class*="photo-credit" i], [class*="image-credit" i]'
_AUTHOR_IN_LINKED_DATA = re.compile(r'"author"\s*:\s*("[^"]{1,200}"|\[[^\]]{0,2000}|{[^}]{0,2000})')
_NAME_IN_LINKED_DATA = re.compile(r'(?:^|"name"\s*:\s*)"([^"]{1,200})"')
# Anything longer is a biography, or a wrapper around the whole article.
_LONGEST_BYLINE, _LONGEST_CAPTION = 200, 600
_MOST_ELEMENTS = 50


class Markup(NamedTuple):
    """What an article's markup sets apart, and its text without the captions."""

    bylines: list[str]
    captions: list[str]
    text: str
    labels: PageLabels


def read_markup(markup: str) -> Markup | None:
    """Take a page or a fragment apart. Gives None for plain text, and for what cannot be read."""
    try:
        tree = parse_html(markup) if has_markup(markup) else None
    except (InvalidArticleError, ValueError, RuntimeError):  # It was not the article's text.
        return None
    if tree is None:
        return None
    found = _with_texts(tree, _BYLINES, _LONGEST_BYLINE)
    bylines = [text for e, text in found if not _is_elsewhere(e)]
    if author := _AUTHOR_IN_LINKED_DATA.search(markup):
        bylines += _NAME_IN_LINKED_DATA.findall(author[1])
    captions = _with_texts(tree, _CAPTIONS, _LONGEST_CAPTION)
    remove_all(element for element, _ in captions)
    # The main text leaves out footers, but that of the article itself may have its sign-off.
    ends = _with_texts(tree, _SIGN_OFFS, _LONGEST_CAPTION)
    text, labels = read_tree(tree, markup)
    own = [end for e, end in ends if _is_in("article", e) and not (_is_elsewhere(e) or end in text)]
    return Markup(bylines, [caption for _, caption in captions], "\n".join([text, *own]), labels)


def _with_texts(tree: HTMLTree, selector: str, longest: int) -> list[tuple[ElementNode, str]]:
    elements = elements_in(tree, selector)[:_MOST_ELEMENTS]
    texts = ((e, " ".join((e.getattr("content") or e.text or "").split())) for e in elements)
    return [(element, text) for element, text in texts if 0 < len(text) <= longest]


def _is_elsewhere(element: ElementNode) -> bool:
    is_beside = _is_in("aside", element) and not _is_in("article aside", element)
    return is_beside or any(map(_IS_ELSEWHERE, _ancestors_of(element)))


def _is_in(tags: str, element: ElementNode) -> bool:
    """Tell whether the element lies in elements with these tags, the outermost first."""
    above = (each.partition(" ")[0] for each in _ancestors_of(element))
    return all(tag in above for tag in reversed(tags.split()))


def _ancestors_of(element: ElementNode) -> Iterator[str]:
    """Give the tag and the classes of each element that this one lies in, up to the body."""
    while (parent := element.parent_element) and parent.tag not in ("body", "html"):
        yield f"{parent.tag} {(parent.getattr('class') or '')[:_LONGEST_BYLINE]}"
        element = parent
