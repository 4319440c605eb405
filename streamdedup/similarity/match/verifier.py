"""Scores how likely two articles are to be the same report."""

from typing import NamedTuple

from streamdedup.similarity.match.habits import Context
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.pair import SERIES_HOURS, Pair
from streamdedup.similarity.match.signals import Signals, signals_of
from streamdedup.similarity.match.unpacked import Unpacked
from streamdedup.similarity.text.addresses import address_of

# Articles that differ score at most this, so that 1 always means the same headline and text.
HIGHEST_SCORE = 0.999
# A text this short may be a blurb or a notice, which is repeated unchanged for different news.
_BLURB_WORDS = 100
# A headline with more content words describes a particular event, and is no title of a series.
_LONGEST_TITLE_OF_A_SERIES = 6
# A shorter headline that opens another article's text may be only the title of a series.
_FEWEST_WORDS_OF_A_FLASH = 10
_NO_CONTEXT = Context()


class Verdict(NamedTuple):
    score: float  # It is 0 for distinct articles, and 1 for identical ones.
    ruling: str | None = None  # This is the reason in words, if the model was not asked.
    pair: Pair | None = None  # Articles that are plainly the same, or plainly distinct, need none.

    @property
    def signals(self) -> Signals | None:
        """The measures of the pair, which are worked out anew at each use."""
        return signals_of(self.pair) if self.pair else None


def verify(new: Unpacked, old: Unpacked, model: Model, context: Context = _NO_CONTEXT) -> Verdict:
    """Score a new article against an older one. The caller compares that with its threshold.

    The model is asked unless there is nothing to weigh: the two are the same, or have too little.
    """
    new = new.comparable_to(old)
    if new.article.too_short or old.article.too_short:
        return Verdict(0.0, "there is too little text to judge")
    if new.article.has_the_text_of(old.article):
        if _is_next_of_a_series(new, old, context):
            ruling = "the same outlet repeats this title and blurb for another day or address"
            return Verdict(0.0, ruling)
        return Verdict(1.0, "the headline and the text are the same")
    pair = Pair(new, old, context)
    if _is_flash_of(new, old) or _is_flash_of(old, new):
        return Verdict(HIGHEST_SCORE, "an item is only the opening words of the other's text")
    if not (pair.shares_text or pair.waives_overlap_with(old.sketch)):
        return Verdict(0.0, "they share too little text")
    if pair.shares_only_a_subject:
        return Verdict(0.0, "they have other headlines, and share too little text", pair)
    if new.headline.text == old.headline.text and new.core_hash != old.core_hash:
        # Among thousands of companies, two names get the same code, and no signal sees the change.
        return Verdict(0.0, "the headlines differ in a word", pair)
    return Verdict(min(HIGHEST_SCORE, model.score(signals_of(pair))), None, pair)


def _is_next_of_a_series(new: Unpacked, old: Unpacked, context: Context) -> bool:
    """Return whether two articles with the same headline and text are separate items of a series.

    An example is a podcast whose episodes all have the same title and blurb.
    """
    if not new.is_from_outlet_of(old) or new.headline.words > _LONGEST_TITLE_OF_A_SERIES:
        return False
    ours, theirs = address_of(new.article.url), address_of(old.article.url)
    is_at_same_address = ours.is_of(old.article.url)
    has_own_page = bool(ours.page and theirs.page) and not is_at_same_address
    # A page of its own is a further sign of a separate item, so the text may be twice as long.
    if new.article.words > (2 * _BLURB_WORDS if has_own_page else _BLURB_WORDS):
        return False
    if (hours := new.hours_from(old)) is None:
        return has_own_page
    is_at_its_storys_address = is_at_same_address and not context.is_address_shared
    is_listed_again = is_at_its_storys_address or new.article.is_version_of(old.article)
    return hours >= SERIES_HOURS and not is_listed_again


def _is_flash_of(flash: Unpacked, article: Unpacked) -> bool:
    """Return whether `flash` has no body of its own, and its headline opens the article's body.

    If the article's headline has those words too, the model compares the headlines instead.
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
