"""Finds how an article credits a news agency, and the words that show it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, get_args

from streamdedup.article import Article
from streamdedup.events import CreditKind
from streamdedup.match.mentions import Mention
from streamdedup.text.bylines import credits_in
from streamdedup.text.clean import plain_text

# A name must not be part of a longer word. Only Latin, Greek and Cyrillic letters are checked,
# because in scripts such as Chinese a name touches the words around it.
_LETTER = "[A-Za-z\u00c0-\u052f]"
# If a text has the name very often, only so many mentions are judged at its start and at its end.
_MENTIONS_AT_EACH_END = 100
_BEST_FIRST = get_args(CreditKind)


class Credit(NamedTuple):
    """The best kind of credit that an article gives, and the words around the agency's name."""

    kind: CreditKind
    words: str = ""

    @property
    def is_for_the_text(self) -> bool:
        """Whether the text is credited. A picture's credit says nothing of who wrote it."""
        return self.kind in ("byline", "text")


def credit_in(article: Article, names: Iterable[str], outlet: str = "") -> Credit:
    """Give the best credit that the article gives to any of these names. Blank ones are ignored.

    `outlet` has the name or the site of the article's own outlet, which a sign-off may name too.
    The text is searched before it is cleaned, because cleaning drops bylines.
    """
    patterns = [_name_pattern(name) for name in names if name.strip()]
    credits = _credits(article, patterns, outlet) if patterns else ()
    return min(credits, key=lambda each: _BEST_FIRST.index(each.kind), default=Credit("none"))


def _credits(article: Article, patterns: list[re.Pattern[str]], outlet: str) -> Iterator[Credit]:
    def mentions_in(*texts: str) -> Iterator[Mention]:
        found = [each for text in texts for p in patterns for each in p.finditer(text)]
        del found[_MENTIONS_AT_EACH_END:-_MENTIONS_AT_EACH_END]
        return (m for m in (Mention(each, outlet) for each in found) if not m.is_in_an_address())

    title, body = plain_text(article)
    bylines, captions = [article.byline or ""], []
    for markup in filter(None, (article.text, article.html)):
        if in_markup := credits_in(markup):
            bylines += in_markup.bylines
            captions += in_markup.captions
            body = in_markup.text if markup is (article.text or article.html) else body
    for mention in mentions_in(*bylines):
        yield Credit("photo" if mention.has_picture_label() else "byline", mention.words())
    for mention in mentions_in(body, title):
        yield Credit(mention.kind(), mention.words())
    for mention in mentions_in(*captions):
        yield Credit("photo", mention.words())


@lru_cache(maxsize=256)
def _name_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern that finds `name` as whole words, with spaces or hyphens between them.

    Case is ignored unless the name has only one or two characters. A name as short as AP may be an
    ordinary word in lower case.
    """
    words = map(re.escape, re.split(r"[\s-]+", name.strip()))
    flags = 0 if len(name) <= 2 else re.IGNORECASE
    return re.compile(rf"(?<!{_LETTER})" + r"[\s-]+".join(words) + rf"(?!{_LETTER})", flags)
