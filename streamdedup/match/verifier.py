"""How likely two articles are to be one report."""

from typing import NamedTuple

from streamdedup.match.alignment import share_of
from streamdedup.match.look_alikes import (
    SERIES_HOURS,
    is_next_of_a_series,
    is_notice_on_other_subject,
    is_refilled_form,
)
from streamdedup.match.model import Model
from streamdedup.match.pair import Context, Pair
from streamdedup.match.signals import Signals, signals_of
from streamdedup.match.unpacked import Unpacked

# Pairs that share less than this are dismissed, unless something else ties them:
# duplicates share about 60% of the shorter text, and misprints hide at most half of that.
LEAST_SHARED = 0.3
# Only equal texts score 1.
_HIGHEST_SCORE = 0.999
_FEWEST_CONTAINED_WORDS = 40
_NO_CONTEXT = Context()


class Verdict(NamedTuple):
    score: float
    ruling: str | None = None  # set where a rule decided, and not the signals
    pair: Pair | None = None
    signals: Signals | None = None


def verify(new: Unpacked, old: Unpacked, model: Model, context: Context = _NO_CONTEXT) -> Verdict:
    new = new.comparable_to(old)
    if new.article.too_short or old.article.too_short:
        return Verdict(0.0, "there is too little text to judge")
    if new.article.text_hash == old.article.text_hash:
        if is_next_of_a_series(new, old, context):
            return Verdict(
                0.0, "one outlet repeats this title and blurb for another day or address"
            )
        return Verdict(1.0, "the headline and the text are the same")
    pair = Pair(new, old, context)
    if not _is_worth_scoring(pair):
        return Verdict(0.0, "they share too little text")
    signals = signals_of(pair)
    if _is_sent_again(pair):
        same = "the address" if pair.is_at_same_address else "all of the shorter text"
        return Verdict(_HIGHEST_SCORE, f"the headline and {same} are the same", pair, signals)
    if is_notice_on_other_subject(pair):
        return Verdict(0.0, "one notice, about different subjects", pair, signals)
    if pair.bodies and not pair.is_at_same_address and is_refilled_form(pair.bodies):
        return Verdict(0.0, "the same form, filled in with other figures or names", pair, signals)
    return Verdict(min(_HIGHEST_SCORE, model.score(signals)), None, pair, signals)


def _is_sent_again(pair: Pair) -> bool:
    """One headline, at one address or over one text. On another day it may be a series."""
    new, old = pair.new, pair.old
    if pair.headlines is None or new.core_hash != old.core_hash:
        return False
    # Even if that text is nearly all boilerplate, as one of a thousand filled-in forms is.
    shorter, longer = sorted((new.sketch, old.sketch), key=len)
    is_contained = shorter.words >= _FEWEST_CONTAINED_WORDS and shorter.body in longer.body
    return (pair.is_at_same_address or is_contained) and (new.hours_from(old) or 0) < SERIES_HOURS


def _is_worth_scoring(pair: Pair) -> bool:
    shares_text = pair.overlap is not None and share_of(pair.overlap.in_shorter) >= LEAST_SHARED
    return shares_text or pair.waives_overlap_with(pair.old.sketch)
