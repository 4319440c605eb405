"""Finds which tokens bodies share, and what kind of change stands where they differ.

A token is a word, a figure, or a character of a script without spaces. A shingle is the hash of a
short run of tokens. A mask is an array with a boolean for each token, or each shingle, of a body.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from streamdedup.similarity.fingerprint.parameters import CAPITAL, FIGURES, WORDS
from streamdedup.similarity.fingerprint.sketch import Mask, Sketch, any_spelled_alike

# A difference longer than this is taken for a different passage, not for an edit within a passage.
_LONGEST_SUBSTITUTION_WORDS = 5
# Independent writers rarely share a run this long by chance, so it counts as a copied passage.
_PASSAGE_WORDS = 12

Kind = Literal["figure", "name", "misprint", "wording"]
# These kinds of substitution change what a text says, so their tokens are not marked as shared.
FACTS = ("figure", "name")

# With fewer stories, the background that a report shares with its follow-ups would be mistaken for
# boilerplate.
STORIES_THAT_MAKE_BOILERPLATE = 3


class Substitution(NamedTuple):
    """A place beside shared text where each body has a few tokens of its own."""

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
    substitutions: list[Substitution]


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
    short gap in both bodies is a substitution if the equal runs on its two sides are together at
    least as long as a shingle.
    """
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


def _substitution(a: Sketch, in_a: slice, b: Sketch, in_b: slice) -> Substitution:
    ours, theirs = a.cased[in_a].tolist(), b.cased[in_b].tolist()
    figures = len([code for code in ours if code < FIGURES.stop])
    other_figures = len([code for code in theirs if code < FIGURES.stop])
    # OCR may split a number, which gives its side more figures.
    is_broken_figure = figures and other_figures and figures != other_figures
    kind: Kind = "wording"
    if figures and figures == other_figures:
        kind = "figure"
    elif is_broken_figure or any_spelled_alike(ours, theirs):
        kind = "misprint"
    elif all(any(code - CAPITAL in WORDS for code in side) for side in (ours, theirs)):
        kind = "name"
    return Substitution(kind, in_a, in_b, figures if kind == "figure" else 0)


class Recurrence:
    """Finds boilerplate, such as footers and notices, as text that recurs in other stories.

    No list of boilerplate is kept, as the search for candidates already returns the stories that
    share passages with an article. `other_stories` holds one body from each, however often it was
    reprinted. It should leave out the stories of the articles that are being compared, or the text
    that those share would count towards boilerplate.
    """

    def __init__(self, sketch: Sketch, other_stories: Sequence[Sketch]) -> None:
        self._length, self._width = len(sketch), sketch.script.shingle_width
        shingles = sketch.shingles(self._width)
        self._found = [other.has_each(shingles, self._width) for other in other_stories]

    def in_at_least(self, stories: int) -> Mask:
        """Return a mask of the tokens that lie in runs which this many other stories have too."""
        if len(self._found) < stories:
            return np.zeros(self._length, dtype=np.bool_)
        return tokens_covered_by(np.sum(self._found, axis=0) >= stories, self._width, self._length)
