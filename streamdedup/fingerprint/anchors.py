"""Anchors: a few shingles that two copies of a text are both likely to pick.

Each text picks its shingles with the smallest hashes, so a shared passage is picked by both or
by neither. Stop words are left out first, or stock phrases would tie unrelated articles together.
The lead picks its own, as a teaser has too few of its article's shingles to rely on.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamdedup.fingerprint.codes import Codes, is_stop_word
from streamdedup.fingerprint.ragged import Ragged
from streamdedup.fingerprint.sketch import Script, Shingles, shingles_of

_LEAD_WORDS = 16


class Quota(NamedTuple):
    """Looking under more anchors than are written finds copies that gained or lost text."""

    searched: int
    written: int


BODY = Quota(searched=32, written=16)
LEAD = Quota(searched=6, written=4)


class Anchors(NamedTuple):
    """48-bit keys, smallest hash first."""

    body: list[int]
    lead: list[int]


def anchors_of(bodies: list[Codes], scripts: list[Script]) -> list[Anchors]:
    """`bodies` are without case."""
    laid_out = Ragged.of(bodies)
    content_words = laid_out.where(~is_stop_word(laid_out.values))
    hashes = {
        script: shingles_of(content_words.values, script.anchor_width) for script in set(scripts)
    }
    shingles, leads = [], []
    for script, (start, end) in zip(scripts, pairwise(content_words.bounds.tolist()), strict=True):
        count = max(0, end - start - script.anchor_width + 1)
        shingles.append(hashes[script][start : start + count])
        leads.append(shingles[-1][: round(_LEAD_WORDS / script.words_per_token)])
    return list(map(Anchors, _smallest(shingles, BODY), _smallest(leads, LEAD)))


def _smallest(rows: list[Shingles], quota: Quota) -> list[list[int]]:
    keys = Ragged.of(rows).distinct()
    # The top bits of the smallest hashes are all zero, so the key leaves them out.
    keys.values = (keys.values >> np.uint64(8)) & np.uint64(2**48 - 1)
    return [row[: quota.searched].tolist() for row in keys]
