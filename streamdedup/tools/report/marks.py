"""Two texts with their shared passages and conflicts marked."""

from itertools import groupby

import numpy as np

from streamdedup.fingerprint import parameters
from streamdedup.fingerprint.coder import TokenCoder
from streamdedup.fingerprint.sketch import Mask, Sketch
from streamdedup.match.alignment import FACTS, Overlap, align
from streamdedup.text.boundaries import Tokens

# A mark and its text. The marks are class names on the page.
Passage = tuple[str, str]


def marked(coder: TokenCoder, a: str, b: str) -> tuple[list[Passage], list[Passage]]:
    (tokens_a, codes_a, _), (tokens_b, codes_b, _) = coder.encode(a), coder.encode(b)
    sketches = (
        Sketch(codes.values[: parameters.SKETCH_TOKENS].astype("<u2").tobytes())
        for codes in (codes_a, codes_b)
    )
    shared_a, shared_b, substitutions = align(Overlap(*sketches))
    marks_a, marks_b = _marks(shared_a), _marks(shared_b)
    for change in substitutions:
        marks_a[change.in_a] = marks_b[change.in_b] = (
            "conflict" if change.kind in FACTS else "changed"
        )
    return _passages(tokens_a, marks_a.tolist()), _passages(tokens_b, marks_b.tolist())


def _marks(shared: Mask) -> np.typing.NDArray[np.str_]:
    return np.where(shared, "shared", "changed").astype("U8")


def _passages(tokens: Tokens, marks: list[str]) -> list[Passage]:
    text, passages, token, written = tokens.text, [], 0, 1
    for mark, run in groupby(marks):
        start = int(tokens.starts[token])
        token += len(list(run))
        end = int(tokens.ends[token - 1])
        passages += [("", text[written:start]), (mark, text[start:end])]
        written = end
    return [passage for passage in (*passages, ("", text[written:].rstrip())) if passage[1]]
