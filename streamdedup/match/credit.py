"""Checks whether an article credits a news agency by naming it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from streamdedup.article import Article
from streamdedup.text.clean import plain_text

# A name must not be part of a longer word. Only Latin, Greek and Cyrillic letters are checked,
# because in scripts such as Chinese a name touches the words around it.
_LETTER = "[A-Za-z\u00c0-\u052f]"


def is_credited(article: Article, names: Iterable[str]) -> bool:
    """Return whether any of `names` appears in the article's headline or text.

    The text is searched before it is cleaned, because cleaning drops the bylines in which a credit
    often stands. Blank names are ignored.
    """
    patterns = [_name_pattern(name) for name in names if name.strip()]
    return bool(patterns) and any(p.search(part) for part in plain_text(article) for p in patterns)


@lru_cache(maxsize=256)
def _name_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern that finds `name` as whole words, with spaces or hyphens between them.

    Case is ignored unless the name has only one or two characters. A name as short as AP may be an
    ordinary word in lower case.
    """
    words = map(re.escape, re.split(r"[\s-]+", name.strip()))
    flags = 0 if len(name) <= 2 else re.IGNORECASE
    return re.compile(rf"(?<!{_LETTER})" + r"[\s-]+".join(words) + rf"(?!{_LETTER})", flags)
