"""Finds which tokens bodies share, and what kind of change stands where they differ.

A token is a word, a figure, or a character of a script without spaces. A shingle is the hash of a
short run of tokens. A mask is an array with a boolean for each token, or each shingle, of a body.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from streamdedup.similarity.fingerprint.parameters import CAPITAL, FIGURES, WORDS
from streamdedup.similarity.fingerprint.reversals import differ_in_reversals
from streamdedup.similarity.fingerprint.sketch import Mask, Sketch, any_spelled_alike

# A difference longer than this is taken for a different passage, not for an edit within a passage.
_LONGEST_CHANGE_WORDS = 5
# Independent writers rarely share a run this long by chance, so it counts as a copied passage.
_PASSAGE_WORDS = 12

Kind = Literal["figure", "name", "reversal", "misprint", "wording", "addition"]
# These kinds of change alter what a text says.
FACTS = ("figure", "name", "reversal")


class Gap(NamedTuple):
    """A place where two texts differ. Either slice may be empty, but not both."""

    in_a: slice
    in_b: slice
    length: int  # This is the length of the longer slice.
    equal_before: int  # So many tokens are the same in both texts, on each side of the gap.
    equal_after: int


class Change(NamedTuple):
    """A place beside shared text where a body, or each, has a few tokens of its own."""

    kind: Kind
    in_a: slice
    in_b: slice
    figures: int  # So many stand on each side. It is 0 unless `kind` is "figure".


class Alignment(NamedTuple):
    """The tokens of each body that the other has too, and the small changes, in reading order.

    Misprints and rewordings count as shared, because they leave the report the same.
    """

    shared_a: Mask
    shared_b: Mask
    changes: list[Change]


class Overlap:
    """A quick first comparison of two bodies, which finds the short runs of tokens that both have.

    The runs may stand in any order. `in_shorter` marks their tokens in the shorter body, and
    `width` is the length of a run. If the bodies are equally long, `a` counts as the shorter.
    """

    def __init__(self, a: Sketch, b: Sketch) -> None:
        self.a, self.b = a, b
        self.shorter, self.longer = (a, b) if len(a) <= len(b) else (b, a)
        self.width = self.shorter.script.shingle_width
        self.in_shorter = self._shared_tokens(self.shorter, self.longer)

    def masks(self) -> tuple[Mask, Mask]:
        """Return the masks of shared tokens for `a` and for `b`, as copies safe to change."""
        in_shorter = self.in_shorter.copy()
        in_longer = self._shared_tokens(self.longer, self.shorter)
        return (in_shorter, in_longer) if self.shorter is self.a else (in_longer, in_shorter)

    def _shared_tokens(self, own: Sketch, other: Sketch) -> Mask:
        found = other.has_each(own.shingles(self.width), self.width)
        return tokens_covered_by(found, self.width, len(own))


def align(overlap: Overlap) -> Alignment:
    """Refine the overlap of two bodies into their shared tokens and a list of small changes.

    Shingles miss the tokens around an edit, so an edit script lines the bodies up token by token. A
    short gap is a change if the equal runs on its two sides are together as long as a shingle.
    """
    a, b = overlap.a, overlap.b
    if a.body == b.body:
        return Alignment(np.ones(len(a), np.bool_), np.ones(len(b), np.bool_), [])
    shared_a, shared_b = overlap.masks()
    longest, changes = overlap.shorter.tokens_in(_LONGEST_CHANGE_WORDS), []
    for gap in gaps_between(a.body, b.body):
        if gap.length <= longest and gap.equal_before + gap.equal_after >= overlap.width:
            changes.append(change := _change_at(gap, a, b))
            if change.kind in ("misprint", "wording"):
                for shared, place in ((shared_a, gap.in_a), (shared_b, gap.in_b)):
                    shared[place.start - gap.equal_before : place.stop + gap.equal_after] = True
    return Alignment(shared_a, shared_b, changes)


def gaps_between(a: str, b: str) -> Iterator[Gap]:
    end_a = end_b = before = 0
    for start_a, start_b, after in Levenshtein.editops(a, b).as_matching_blocks():
        if length := max(start_a - end_a, start_b - end_b):
            yield Gap(slice(end_a, start_a), slice(end_b, start_b), length, before, after)
        end_a, end_b, before = start_a + after, start_b + after, after


def tokens_covered_by(shingles: Mask, width: int, length: int) -> Mask:
    """Turn a mask of shingles of this `width` into a mask of the text's `length` tokens."""
    tokens = np.zeros(length, dtype=np.bool_)
    for offset in range(width):
        tokens[offset : offset + len(shingles)] |= shingles
    return tokens


def tokens_in_passages(shared: Mask, text: Sketch) -> int:
    """Count the tokens of `text` that `shared` marks in unbroken runs of 12 words or more."""
    runs = map(len, shared.tobytes().split(b"\0"))
    shortest = text.tokens_in(_PASSAGE_WORDS)
    return sum([run for run in runs if run >= shortest])


def share_of(mask: Mask) -> float:
    return int(np.count_nonzero(mask)) / max(1, len(mask))


def _change_at(gap: Gap, a: Sketch, b: Sketch) -> Change:
    ours, theirs = a.cased[gap.in_a].tolist(), b.cased[gap.in_b].tolist()
    figures = len([code for code in ours if code < FIGURES.stop])
    other_figures = len([code for code in theirs if code < FIGURES.stop])
    # OCR may split a number, which gives its side more figures.
    is_broken_figure = figures and other_figures and figures != other_figures
    kind: Kind = "wording" if ours and theirs else "addition"
    if figures and figures == other_figures:
        kind = "figure"
    elif is_broken_figure or any_spelled_alike(ours, theirs):
        kind = "misprint"
    elif all(any(code - CAPITAL in WORDS for code in side) for side in (ours, theirs)):
        kind = "name"
    elif differ_in_reversals(a.body[gap.in_a], b.body[gap.in_b]):
        kind = "reversal"
    return Change(kind, gap.in_a, gap.in_b, figures if kind == "figure" else 0)
