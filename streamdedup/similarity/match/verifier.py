"""Scores how likely two articles are to be the same report, by rules or else by the model."""

from typing import NamedTuple

from streamdedup.similarity.match.look_alikes import (
    SERIES_HOURS,
    is_next_edition,
    is_next_of_a_series,
    is_notice_on_other_subject,
    is_refilled_form,
    why_headline_is_other_news,
)
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.pair import Context, Pair
from streamdedup.similarity.match.signals import Signals, signals_of
from streamdedup.similarity.match.unpacked import Unpacked

# Articles that differ score at most this, so that 1 always means the same headline and text.
_HIGHEST_SCORE = 0.999
# A body shorter than this may be a standard notice, so finding it within another proves little.
_FEWEST_CONTAINED_WORDS = 40
# A shorter headline that opens another article's text may be only the title of a series.
_FEWEST_WORDS_OF_A_FLASH = 10
_NO_CONTEXT = Context()


class Verdict(NamedTuple):
    score: float  # It is 0 for distinct articles, and 1 for identical ones.
    ruling: str | None = None  # This is the reason in words, if a rule set the score.
    pair: Pair | None = None  # Articles that are plainly the same, or plainly distinct, need none.

    @property
    def signals(self) -> Signals | None:
        """The measures of the pair, which are worked out anew at each use."""
        return signals_of(self.pair) if self.pair else None


def verify(new: Unpacked, old: Unpacked, model: Model, context: Context = _NO_CONTEXT) -> Verdict:
    """Score a new article against an older one. The caller compares that with its threshold.

    Rules settle the plain cases, and `model` scores all others.
    """
    new = new.comparable_to(old)
    if new.article.too_short or old.article.too_short:
        return Verdict(0.0, "there is too little text to judge")
    if new.article.text_hash == old.article.text_hash:
        if is_next_of_a_series(new, old, context):
            ruling = "the same outlet repeats this title and blurb for another day or address"
            return Verdict(0.0, ruling)
        return Verdict(1.0, "the headline and the text are the same")
    pair = Pair(new, old, context)
    if _is_flash_of(new, old) or _is_flash_of(old, new):
        return Verdict(_HIGHEST_SCORE, "an item is only the opening words of the other's text")
    if not (pair.shares_text or pair.waives_overlap_with(old.sketch)):
        return Verdict(0.0, "they share too little text")
    if is_next_edition(pair):
        return Verdict(0.0, "the source uses this id again for another day's text", pair)
    if _is_sent_again(pair):
        same = "the address" if pair.is_at_same_address else "all of the shorter text"
        return Verdict(_HIGHEST_SCORE, f"the headline and {same} are the same", pair)
    if is_notice_on_other_subject(pair):
        return Verdict(0.0, "the same notice, about different subjects", pair)
    other_news = why_headline_is_other_news(pair)
    # Without shared text the headlines settle most pairs, and the bodies need not be aligned.
    may_be_a_form = (pair.shares_text or not other_news) and not pair.is_at_same_address
    if may_be_a_form and pair.bodies and is_refilled_form(pair.bodies):
        return Verdict(0.0, "the same form, filled in with other figures or names", pair)
    if other_news:
        return Verdict(0.0, other_news, pair)
    return Verdict(min(_HIGHEST_SCORE, model.score(signals_of(pair))), None, pair)


def _is_flash_of(flash: Unpacked, article: Unpacked) -> bool:
    """Return whether `flash` has no body of its own, and its headline opens the article's body.

    If the article's headline has those words too, the rules for headlines decide instead.
    """
    if flash.sketch or (flash.hours_from(article) or 0) >= SERIES_HOURS:
        return False
    fewest = article.sketch.tokens_in(_FEWEST_WORDS_OF_A_FLASH)
    return any(
        len(words) >= fewest
        and article.sketch.body.startswith(words)
        and words not in article.whole_headline
        for words in (flash.whole_headline, flash.headline.text)
    )


def _is_sent_again(pair: Pair) -> bool:
    """Return whether the new article is the old one sent again, perhaps updated or trimmed.

    Articles that are dated far apart do not count, because they may be items of a series.
    """
    new, old = pair.new, pair.old
    if pair.headlines is None or new.core_hash != old.core_hash:
        return False
    if pair.headlines[0].text != pair.headlines[1].text and not pair.is_at_same_address:
        return False
    # Boilerplate is not set aside here. A filled-in form is nearly all boilerplate, and a second
    # copy of it must still match.
    shorter, longer = sorted((new.sketch, old.sketch), key=len)
    is_contained = shorter.words >= _FEWEST_CONTAINED_WORDS and shorter.body in longer.body
    return (pair.is_at_same_address or is_contained) and (new.hours_from(old) or 0) < SERIES_HOURS
