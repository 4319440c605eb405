"""Finds how an article credits a news agency, and the words that show it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, get_args

from streamdedup.article import Article
from streamdedup.events import CreditKind
from streamdedup.fingerprint.parameters import BODY_CHARACTERS
from streamdedup.match.mentions import Mention
from streamdedup.text.bylines import credits_in
from streamdedup.text.clean import plain_text

# A name must not be part of a longer word. Only Latin, Greek and Cyrillic letters are checked,
# because in scripts such as Chinese a name touches the words around it.
_LETTER = "[A-Za-z\u00c0-\u052f]"
# Of a text that is too long to be read whole, the end is read too, as a sign-off stands there.
_ENDING_CHARACTERS = 2000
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
        found = (each for text in texts for p in patterns for each in p.finditer(text))
        return (m for m in (Mention(each, outlet) for each in found) if not m.is_in_an_address())

    title, body = plain_text(article)
    if len(body) > BODY_CHARACTERS + _ENDING_CHARACTERS:
        body = f"{body[:BODY_CHARACTERS]}\n{body[-_ENDING_CHARACTERS:]}"
    in_markup = [credits_in(markup) for markup in (article.text, article.html) if markup]
    for mention in mentions_in(article.byline or "", *(b for m in in_markup for b in m.bylines)):
        yield Credit("photo" if mention.has_picture_label() else "byline", mention.words())
    for caption in (caption for each in in_markup for caption in each.captions):
        for mention in mentions_in(caption):
            # The text may have the same words, broken into lines in another way.
            body = re.sub(r"\s*".join(map(re.escape, caption.split())), "\n", body, count=1)
            yield Credit("photo", mention.words())
            break
    for mention in mentions_in(body, title):
        yield Credit(mention.kind(), mention.words())


@lru_cache(maxsize=256)
def _name_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern that finds `name` as whole words, with spaces or hyphens between them.

    Case is ignored unless the name has only one or two characters. A name as short as AP may be an
    ordinary word in lower case.
    """
    words = map(re.escape, re.split(r"[\s-]+", name.strip()))
    flags = 0 if len(name) <= 2 else re.IGNORECASE
    return re.compile(rf"(?<!{_LETTER})" + r"[\s-]+".join(words) + rf"(?!{_LETTER})", flags)
