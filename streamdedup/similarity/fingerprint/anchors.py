"""Anchors: a few shingles that two copies of a text are both likely to pick.

Each text picks its shingles with the smallest hashes, so a shared passage is picked by both or by
neither. Stop words are left out first, or stock phrases would tie unrelated articles together. The
lead picks its own, as a teaser has too few of its article's shingles to rely on.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.parameters import Quota, Script
from streamdedup.similarity.fingerprint.ragged import Ragged
from streamdedup.similarity.fingerprint.sketch import (
    Codes,
    Shingles,
    Sketch,
    is_stop_word,
    keys_from,
    shingles_of,
)


class Anchors(NamedTuple):
    """The 48-bit keys that each part of an article has picked, from the smallest hash on."""

    body: list[int]
    lead: list[int]
    headline: list[int]


QUOTAS = (parameters.BODY_ANCHORS, parameters.LEAD_ANCHORS, parameters.HEADLINE_ANCHORS)


def anchors_of(bodies: list[Codes], headlines: list[Codes], scripts: list[Script]) -> list[Anchors]:
    """The codes must be without case, and the headlines without their dressing."""
    in_bodies = _shingles(bodies, [script.anchor_width for script in scripts])
    in_leads = [
        shingles[: round(parameters.LEAD_WORDS / script.words_per_token)]
        for shingles, script in zip(in_bodies, scripts, strict=True)
    ]
    in_headlines = _shingles(headlines, [script.headline_width for script in scripts])
    return list(map(Anchors, *map(_smallest, (in_bodies, in_leads, in_headlines), QUOTAS)))


def _shingles(texts: list[Codes], widths: list[int]) -> list[Shingles]:
    """Give each text's shingles of its own width, with the stop words left out."""
    laid_out = Ragged.of(texts)
    content = laid_out.where(~is_stop_word(laid_out.values))
    hashes = {width: shingles_of(content.values, width) for width in set(widths)}
    return [
        hashes[width][start : max(start, end - width + 1)]
        for width, (start, end) in zip(widths, pairwise(content.bounds.tolist()), strict=True)
    ]


def _smallest(rows: list[Shingles], quota: Quota) -> list[list[int]]:
    keys = Ragged.of(rows).distinct()
    keys.values = keys_from(keys.values)
    return [row[: quota.searched].tolist() for row in keys]


def passage_keys(text: Sketch) -> list[int]:
    """Give keys by which any shared passage of a stated length is sure to be found: winnowing.

    Every run of a few tokens is hashed, and of each window of such runs the smallest hash is kept.
    A passage that fills a window therefore gives the same key wherever it stands. A text that fills
    no window gives the keys of all its runs.
    """
    run = text.tokens_in(parameters.WINNOWED_RUN_WORDS)
    window = text.tokens_in(parameters.WINNOWED_WORDS) - run + 1
    smallest = shingles_of(text.codes, run)
    covered = 1 if len(smallest) >= window else window
    while covered < window:  # Each step doubles the stretch that an entry is the smallest of.
        step = min(covered, window - covered)
        smallest, covered = np.minimum(smallest[:-step], smallest[step:]), covered + step
    return list(set(keys_from(smallest).tolist()))
