"""How likely two articles are to be one report, and why."""

import json
import math
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from streamdedup.fingerprint.sketch import Sketch
from streamdedup.match.alignment import Overlap, share_of
from streamdedup.match.pair import Pair, Unpacked, days_apart
from streamdedup.match.signals import Signals, signals_of
from streamdedup.match.vetoes import veto_of

# Written by benchmarks/fit.py.
WEIGHTS: dict[str, float] = json.loads((files(__package__) / "weights.json").read_bytes())

# Half of what a duplicate shares. Misprints and rewording, found later, do not make up the rest.
_LEAST_SHARED = 0.3
# A flash stands for a full article only under a headline specific enough, and at the time.
_FLASH_WORDS = 5
_FLASH_DAYS = 2
# Only equal texts score 1.
_HIGHEST_SCORE = 0.999

_DOUBTS = {
    "figure_conflicts": "figures differ at the same places",
    "own_subject": "a headline names something that only its own article has",
    "strange_headline": "the headlines differ",
    "same_source_gap": "one source sent them days apart",
}


class Verdict(NamedTuple):
    score: float
    ruling: str | None = None  # set where a rule decided, and not the signals
    pair: Pair | None = None
    signals: Signals | None = None

    @property
    def reason(self) -> str:
        if self.ruling or self.signals is None:
            return self.ruling or ""
        values = self.signals._asdict()
        shared = f"{self.signals.coverage:.0%} of the shorter text is shared"
        if self.pair is not None and self.pair.boilerplate.any():
            shared += ", passages that recur in other stories aside"
        doubts = [text for name, text in _DOUBTS.items() if WEIGHTS[name] * values[name] < -0.7]
        if self.signals.lead < 0.5:
            doubts.append("they open differently")
        return "; ".join([shared, *doubts])


def verify(new: Unpacked, old: Unpacked, other_stories: Sequence[Sketch] = ()) -> Verdict:
    if new.article.too_short or old.article.too_short:
        return Verdict(0.0, "there is too little text to judge")
    if new.article.text_hash == old.article.text_hash:
        return Verdict(1.0, "the headline and the text are the same")
    if not new.sketch or not old.sketch:
        return _by_headline(new, old)
    overlap = Overlap(new.sketch, old.sketch)
    if share_of(overlap.in_shorter) < _LEAST_SHARED:
        return Verdict(0.0, "they share too little text")
    pair = Pair(new, old, overlap, other_stories)
    signals = signals_of(pair)
    if veto := veto_of(pair):
        return Verdict(0.0, veto, pair, signals)
    return Verdict(score_of(signals, WEIGHTS), None, pair, signals)


def score_of(signals: Signals, weights: dict[str, float]) -> float:
    log_odds = weights["bias"] + sum(weights[name] * v for name, v in signals._asdict().items())
    return min(_HIGHEST_SCORE, 1 / (1 + math.exp(-log_odds)))


def _by_headline(new: Unpacked, old: Unpacked) -> Verdict:
    if new.article.headline_hash != old.article.headline_hash:
        return Verdict(0.0, "one has only a headline, and the headlines differ")
    if new.sketch or old.sketch:
        flash = old if new.sketch else new
        if flash.article.words < _FLASH_WORDS or (days_apart(new, old) or 0) > _FLASH_DAYS:
            return Verdict(0.0, "one has only a headline, too general or too old to tie them")
    return Verdict(_HIGHEST_SCORE, "one has only a headline, and the headlines are the same")
