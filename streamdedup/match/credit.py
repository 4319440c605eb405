"""Whether an article names an agency."""

import re
from collections.abc import Iterable
from functools import lru_cache

from streamdedup.article import Article
from streamdedup.text.clean import plain_text

_LETTER = "[A-Za-z\u00c0-\u052f]"  # of scripts in which a name stands between spaces


def is_credited(article: Article, names: Iterable[str]) -> bool:
    """Anywhere in the headline or text, bylines included, which cleaning would drop."""
    patterns = [_name_pattern(name) for name in names if name.strip()]
    return bool(patterns) and any(p.search(part) for part in plain_text(article) for p in patterns)


@lru_cache(maxsize=256)
def _name_pattern(name: str) -> re.Pattern[str]:
    """In any case, unless it is two capitals, such as AP, which may be a word in small letters."""
    words = map(re.escape, re.split(r"[\s-]+", name.strip()))
    flags = 0 if len(name) <= 2 else re.IGNORECASE
    return re.compile(rf"(?<!{_LETTER})" + r"[\s-]+".join(words) + rf"(?!{_LETTER})", flags)
