"""Finds the words that turn news round, such as "not", "cancelled" or "false"."""

import re
from functools import cache
from importlib.resources import files

import mmh3
import numpy as np
from numpy.typing import NDArray

from streamdedup.similarity.fingerprint.coder import shipped_coder
from streamdedup.similarity.fingerprint.sketch import Codes, as_string, without_case


@cache
def reversing_words() -> list[str]:
    lines = (files(__package__) / "reversals.txt").read_text(encoding="utf-8").splitlines()
    return [word for line in lines if line and line[0] != "#" for word in line.split(", ")]


def reversals_in(codes: Codes, hashes: NDArray[np.uint64]) -> int:
    """Give a short hash of the reversing words among these tokens, or 0 if there are none."""
    pattern, known = _as_tokens()
    found = {hashes[slice(*each.span())].tobytes() for each in pattern.finditer(as_string(codes))}
    return mmh3.hash(b"".join(sorted(found & known))) & 0xFFFF


def differ_in_reversals(ours: str, theirs: str) -> bool:
    """Compare two strings of codes. About one other word in 100 has a reversing word's code."""
    find = _as_tokens()[0].findall
    return set(find(ours)) != set(find(theirs))


@cache
def _as_tokens() -> tuple[re.Pattern[str], set[bytes]]:
    """Give a pattern for the words' codes, and their hashes."""
    _, codes, hashes = shipped_coder().encode(*reversing_words())
    pattern = "|".join(re.escape(as_string(without_case(word))) for word in codes)
    return re.compile(pattern), {word.tobytes() for word in hashes}
