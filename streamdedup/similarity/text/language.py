"""Which language an article is in."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

UNKNOWN = "und"

_SAMPLE_CHARACTERS = 200
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_].*)?")
_RETIRED_CODES = {"iw": "he", "jw": "jv", "un": UNKNOWN, "xx": UNKNOWN, "zxx": UNKNOWN}


def language_of(text: str, declared: str | None) -> str:
    """Give the declared language without its region or, if that is no tag, the detected one."""
    if declared and (code := _primary_code(declared)) != UNKNOWN:
        return code
    sample = " ".join(text[:_SAMPLE_CHARACTERS].split())
    if not sample.isprintable():  # CLD2 refuses control characters.
        sample = "".join(filter(str.isprintable, sample))
    return _primary_code(_detector()(sample))


@cache
def _detector() -> Callable[[str], str]:
    """CLD2 is the faster, but is installed only where it needs no compiler: see pyproject.toml."""
    try:
        import pycld2
    except ImportError:
        import py3langid

        return lambda text: py3langid.classify(text)[0] if text else UNKNOWN
    return lambda text: pycld2.detect(text, isPlainText=True, bestEffort=True)[2][0][1]


@lru_cache(maxsize=256)
def _primary_code(tag: str) -> str:
    found = _LANGUAGE_TAG.fullmatch(tag.strip().lower())
    return _RETIRED_CODES.get(found[1], found[1]) if found else UNKNOWN
