"""Finds the stretches of a text that stand in quotation marks, in any language's style."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from streamdedup.similarity.text.boundaries import Tokens, unspaced_script_of

# Each mark that can open a quotation, with the marks that can close it. Typists mix the styles.
_CLOSERS = {
    '"': '"”“»', "“": '”"“', "„": '“”"', "”": '”"', "«": '»"', "»": "«»",
    "‘": "’'", "'": "'’", "‚": "‘’", "「": "」", "『": "』", "＂": "＂",
}  # fmt: skip
_MARK = re.compile(f"[{''.join({*_CLOSERS, *''.join(_CLOSERS.values())})}]")
_APOSTROPHES = "'’‘"
# French sets these off with spaces, so their neighbours do not show which way they face.
_SPACED_OPENER, _SPACED_CLOSER = "«", "»"
# If a mark is closed only after more characters than this, it was a stray one.
_LONGEST_QUOTATION = 4000


def quoted_tokens(tokens: Tokens) -> NDArray[np.bool_]:
    """Give a boolean for each token of a single text, which is true if it is inside a quotation."""
    depth = np.zeros(len(tokens.text) + 1, np.int32)
    for start, end in _quotations_in(tokens.text):
        if end - start <= _LONGEST_QUOTATION:
            depth[start] += 1
            depth[end] -= 1
    return depth.cumsum()[tokens.starts] > 0


def _quotations_in(text: str) -> Iterator[tuple[int, int]]:
    """Give the positions of each pair of marks. The text must begin and end with white space."""
    opened: list[int] = []
    for found in _MARK.finditer(text):
        at, mark = found.start(), found[0]
        # What looked like a single quotation mark may have been an apostrophe, as in "the '90s".
        while opened and text[opened[-1]] in _APOSTROPHES and _ends_outer(text, opened, at):
            opened.pop()
        opener = text[opened[-1]] if opened else ""
        if mark == opener and text[at - 1] == "\n" and _can_open(text, at):
            # A quotation of several paragraphs opens each of them, and closes only the last.
            yield opened.pop(), at
            opened.append(at)
        elif mark in _CLOSERS.get(opener, "") and _can_close(text, at):
            yield opened.pop(), at
        elif mark in _CLOSERS and _can_open(text, at):
            opened.append(at)


def _ends_outer(text: str, opened: list[int], at: int) -> bool:
    """Tell whether the mark at this position closes the quotation around the innermost one."""
    return len(opened) > 1 and text[at] not in _APOSTROPHES and _can_close(text, at)


def _can_open(text: str, at: int) -> bool:
    before, mark, after = text[at - 1], text[at], text[at + 1]
    if mark in _APOSTROPHES:
        return not _is_in_a_word(before) and after.isalpha()
    follows_elision = before in _APOSTROPHES  # French has l'"affaire".
    is_free = follows_elision or not (_is_in_a_word(before) or before in ".,!?")
    return mark == _SPACED_OPENER or (not after.isspace() and (is_free or after.isupper()))


def _can_close(text: str, at: int) -> bool:
    before, mark, after = text[at - 1], text[at], text[at + 1]
    if mark in _APOSTROPHES:
        return not before.isspace() and not _is_in_a_word(after)
    faces_forward = (before.isspace() or before in "([:'’") and after.isalnum()
    return mark == _SPACED_CLOSER or not faces_forward


def _is_in_a_word(character: str) -> bool:
    """In a script without spaces, a quotation mark touches letters on both sides."""
    return character.isalnum() and not unspaced_script_of(character)
