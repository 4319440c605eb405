"""Which language an article is in."""

import re
from functools import lru_cache

import pycld2

UNKNOWN = "und"

_SAMPLE_CHARACTERS = 200
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_].*)?")
_RETIRED_CODES = {"iw": "he", "jw": "jv", "un": UNKNOWN, "xx": UNKNOWN}


def language_of(text: str, declared: str | None) -> str:
    """The declared language without its region if it is a tag at all, else the detected one."""
    if declared and (code := _primary_code(declared)) != UNKNOWN:
        return code
    sample = " ".join(text[:_SAMPLE_CHARACTERS].split())
    if not sample.isprintable():  # the detector refuses control characters
        sample = "".join(filter(str.isprintable, sample))
    _, _, guesses = pycld2.detect(sample, isPlainText=True, bestEffort=True)
    return _primary_code(guesses[0][1])


@lru_cache(maxsize=256)
def _primary_code(tag: str) -> str:
    found = _LANGUAGE_TAG.fullmatch(tag.strip().lower())
    return _RETIRED_CODES.get(found[1], found[1]) if found else UNKNOWN
