"""Which tokens two bodies share, and what stands in the places where they differ."""

from typing import Literal, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from streamdedup.fingerprint.codes import any_spelled_alike
from streamdedup.fingerprint.parameters import CAPITAL, FIGURES, WORDS
from streamdedup.fingerprint.sketch import Mask, Sketch

# A longer difference is another passage, not the same one with a change.
_LONGEST_SUBSTITUTION_WORDS = 5
# A shared run this long is no turn of phrase.
_PASSAGE_WORDS = 12

Kind = Literal["figure", "name", "misprint", "wording"]
FACTS = ("figure", "name")


class Substitution(NamedTuple):
    """A short stretch that differs between two shared ones."""

    kind: Kind
    in_a: slice
    in_b: slice
    figures: int  # how many conflict


class Alignment(NamedTuple):
    """The masks are true for shared tokens, and for misprints and rewording amid them."""

    shared_a: Mask
    shared_b: Mask
    substitutions: list[Substitution]


class Overlap:
    """The tokens of two bodies that lie in common shingles: quick to find, and in any order."""

    def __init__(self, a: Sketch, b: Sketch) -> None:
        self.a, self.b = a, b
        self.shorter, self.longer = (a, b) if len(a) <= len(b) else (b, a)
        self.width = self.shorter.script.shingle_width
        self.in_shorter = self._shared_tokens(self.shorter, self.longer)

    def masks(self) -> tuple[Mask, Mask]:
        """For `a` and for `b`, to keep."""
        in_shorter, in_longer = (
            self.in_shorter.copy(),
            self._shared_tokens(self.longer, self.shorter),
        )
        return (in_shorter, in_longer) if self.shorter is self.a else (in_longer, in_shorter)

    def _shared_tokens(self, own: Sketch, other: Sketch) -> Mask:
        found = other.has_each(own.shingles(self.width), self.width)
        return tokens_covered_by(found, self.width, len(own))


def align(overlap: Overlap) -> Alignment:
    """An edit script finds the changes within the shared passages."""
    a, b, width = overlap.a, overlap.b, overlap.width
    if a.body == b.body:
        return Alignment(np.ones(len(a), np.bool_), np.ones(len(b), np.bool_), [])
    shared_a, shared_b = overlap.masks()
    longest = overlap.shorter.tokens_in(_LONGEST_SUBSTITUTION_WORDS)
    substitutions = []
    end_a = end_b = run_before = 0
    for start_a, start_b, run_after in Levenshtein.editops(a.body, b.body).as_matching_blocks():
        gap_a, gap_b = start_a - end_a, start_b - end_b
        if 0 < gap_a <= longest and 0 < gap_b <= longest and run_before + run_after >= width:
            found = _substitution(a, slice(end_a, start_a), b, slice(end_b, start_b))
            substitutions.append(found)
            if found.kind not in FACTS:
                shared_a[end_a - run_before : start_a + run_after] = True
                shared_b[end_b - run_before : start_b + run_after] = True
        end_a, end_b, run_before = start_a + run_after, start_b + run_after, run_after
    return Alignment(shared_a, shared_b, substitutions)


def tokens_covered_by(shingles: Mask, width: int, length: int) -> Mask:
    """The tokens that any of the marked shingles covers."""
    tokens = np.zeros(length, dtype=np.bool_)
    for offset in range(width):
        tokens[offset : offset + len(shingles)] |= shingles
    return tokens


def tokens_in_passages(shared: Mask, text: Sketch) -> int:
    runs = map(len, shared.tobytes().split(b"\0"))
    shortest = text.tokens_in(_PASSAGE_WORDS)
    return sum([run for run in runs if run >= shortest])


def share_of(mask: Mask) -> float:
    return int(np.count_nonzero(mask)) / max(1, len(mask))


def _substitution(a: Sketch, in_a: slice, b: Sketch, in_b: slice) -> Substitution:
    ours, theirs = a.cased[in_a].tolist(), b.cased[in_b].tolist()
    figures = len([code for code in ours if code < FIGURES.stop])
    other_figures = len([code for code in theirs if code < FIGURES.stop])
    is_broken_figure = figures and other_figures and figures != other_figures
    kind: Kind = "wording"
    if figures and figures == other_figures:
        kind = "figure"
    elif is_broken_figure or any_spelled_alike(ours, theirs):
        kind = "misprint"
    elif all(any(code - CAPITAL in WORDS for code in side) for side in (ours, theirs)):
        kind = "name"
    return Substitution(kind, in_a, in_b, figures if kind == "figure" else 0)
