"""Two articles laid side by side: the evidence that signals are read from."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from streamdedup.fingerprint.codes import any_spelled_alike
from streamdedup.fingerprint.parameters import FIGURES
from streamdedup.fingerprint.sketch import Sketch
from streamdedup.match.alignment import Overlap, align, share_of
from streamdedup.match.boilerplate import boilerplate_in
from streamdedup.match.terms import Headline, distinct_terms_of, share_found
from streamdedup.match.unpacked import Unpacked
from streamdedup.text.addresses import address_of

_OPENING_WORDS = 8
_SUMMARY_WORDS = 120
_FEWEST_TERMS_AROUND_A_TYPO = 5


class Context(NamedTuple):
    """What the stream around a pair has shown."""

    other_stories: tuple[Unpacked, ...] = ()  # an article of each; they show what is boilerplate
    is_address_shared: bool = False


class AlignedBodies:
    """The bodies of a pair, aligned."""

    def __init__(self, overlap: Overlap, context: Context) -> None:
        self.alignment = align(overlap)
        self.verbatim = share_of(overlap.in_shorter)
        shared_new, shared_old, substitutions = self.alignment
        self.shorter, self.longer = overlap.shorter, overlap.longer
        if self.shorter is overlap.a:
            self.shared_shorter, self.shared_longer = shared_new, shared_old
        else:
            self.shared_shorter, self.shared_longer = shared_old, shared_new
        others = [other.sketch for other in context.other_stories]
        self.boilerplate = boilerplate_in(self.shorter, others)
        self.changes = Counter(substitution.kind for substitution in substitutions)
        self.opens_on_another_name = any(
            s.kind == "name" and s.in_a.start == 0 for s in substitutions[:1]
        )
        self.opening_found = max(
            _opening_found(overlap.a, overlap.b), _opening_found(overlap.b, overlap.a)
        )
        self.conflicting_figures = sum(substitution.figures for substitution in substitutions)
        figures = set(self.shorter.codes[self.shorter.codes < FIGURES.stop].tolist())
        self.figures_in_shorter = len(figures)
        self.figures_in_both = sum(chr(figure) in self.longer.body for figure in figures)


class Pair:
    """Its parts are worked out when first asked for, as most pairs are dismissed early."""

    def __init__(self, new: Unpacked, old: Unpacked, context: Context) -> None:
        self.new, self.old, self.context = new, old, context
        self.overlap = Overlap(new.sketch, old.sketch) if new.sketch and old.sketch else None

    @cached_property
    def bodies(self) -> AlignedBodies | None:
        return AlignedBodies(self.overlap, self.context) if self.overlap else None

    @cached_property
    def headlines(self) -> tuple[Headline, Headline] | None:
        """A label before a colon is compared only if both have one, as it may be a section."""
        new, old = self.new, self.old
        if new.labelled_headline and old.labelled_headline:
            return new.labelled_headline, old.labelled_headline
        return (new.headline, old.headline) if new.headline.terms and old.headline.terms else None

    @cached_property
    def has_similar_headlines(self) -> bool:
        """Whether they share half of the shorter one's terms."""
        if self.headlines is None:
            return False
        ours, theirs = (headline.terms for headline in self.headlines)
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs))

    def waives_overlap_with(self, text: Sketch) -> bool:
        """Whether the new article need share nothing with this text, as a summary need not."""
        is_summary = min(self.new.sketch.words, text.words) <= _SUMMARY_WORDS
        if not self.is_at_same_address:
            return is_summary and self.has_similar_headlines
        # A number alone may be that of a section or an author.
        is_same_page = (
            address_of(self.new.article.url).page == address_of(self.old.article.url).page
        )
        return is_same_page or is_summary or self.has_similar_headlines

    @cached_property
    def has_typo_in_headline(self) -> bool:
        """One word of a long headline differs, is no name, and is spelled nearly alike."""
        if self.headlines is None or len(self.headlines[0].terms) < _FEWEST_TERMS_AROUND_A_TYPO:
            return False
        new, old = self.headlines
        only_new, only_old = new.terms - old.terms, old.terms - new.terms
        if not len(only_new) == len(only_old) == 1:
            return False
        if only_new & new.capitalised() or only_old & old.capitalised():
            return False
        return any_spelled_alike([ord(min(only_new)[0])], [ord(min(only_old)[0])])

    @cached_property
    def is_at_same_address(self) -> bool:
        is_own = not self.context.is_address_shared
        return is_own and address_of(self.new.article.url).is_of(self.old.article.url)


def _opening_found(own: Sketch, other: Sketch) -> float:
    return share_found(distinct_terms_of(own.body[: own.tokens_in(_OPENING_WORDS)]), other.body)
