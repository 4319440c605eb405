"""How likely two articles are to be one report."""

from typing import NamedTuple

from streamdedup.match.alignment import share_of
from streamdedup.match.model import Model
from streamdedup.match.pair import Context, Pair
from streamdedup.match.signals import Signals, signals_of
from streamdedup.match.unpacked import Unpacked
from streamdedup.text.addresses import address_of

# Pairs that share less than this are dismissed, unless their headlines or addresses are alike:
# duplicates share about 60% of the shorter text, and misprints hide at most half of that.
LEAST_SHARED = 0.3
# A blurb that one outlet repeats this much later stands over the next of a series.
_BLURB_WORDS = 150
_SERIES_HOURS = 12
# Only equal texts score 1.
_HIGHEST_SCORE = 0.999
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
        if _is_next_of_a_series(new, old, context):
            return Verdict(
                0.0, "one outlet repeats this title and blurb for another day or address"
            )
        return Verdict(1.0, "the headline and the text are the same")
    pair = Pair(new, old, context)
    if not _is_worth_weighing(pair):
        return Verdict(0.0, "they share too little text")
    signals = signals_of(pair)
    return Verdict(min(_HIGHEST_SCORE, model.score(signals)), None, pair, signals)


def _is_next_of_a_series(new: Unpacked, old: Unpacked, context: Context) -> bool:
    if new.article.words > _BLURB_WORDS or not new.is_from_outlet_of(old):
        return False
    ours, theirs = address_of(new.article.url), address_of(old.article.url)
    if (hours := new.hours_from(old)) is None:
        return bool(ours.page and theirs.page) and not ours.is_of(old.article.url)
    is_at_one_address = ours.is_of(old.article.url) and not context.is_address_shared
    return hours >= _SERIES_HOURS and not (
        is_at_one_address or new.article.is_version_of(old.article)
    )


def _is_worth_weighing(pair: Pair) -> bool:
    shares_text = pair.overlap is not None and share_of(pair.overlap.in_shorter) >= LEAST_SHARED
    return shares_text or pair.is_at_one_address or pair.has_like_headlines
