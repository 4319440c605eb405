"""Compares the bodies, headlines and addresses of two articles, for the rules and the signals."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from rapidfuzz.distance import Hamming, Prefix

from streamdedup.similarity.fingerprint.parameters import FIGURES
from streamdedup.similarity.fingerprint.sketch import Sketch, any_spelled_alike, letters_of
from streamdedup.similarity.match.alignment import (
    STORIES_THAT_MAKE_BOILERPLATE,
    Overlap,
    Recurrence,
    align,
    share_of,
)
from streamdedup.similarity.match.unpacked import (
    Headline,
    Unpacked,
    distinct_terms_of,
    share_found,
    terms_of,
)
from streamdedup.similarity.text.addresses import address_of

# A pair that shares less of the shorter body than this is dismissed, unless its addresses or
# headlines link it. Duplicates share about 60% or more, and misprints hide at most half of that.
LEAST_SHARED = 0.3
# The first few words of a text usually name its subject.
_OPENING_WORDS = 8
# A body no longer than this may be a summary, which need not use the words of its article.
SUMMARY_WORDS = 120
# In a shorter headline, a single changed word is too likely to change the news.
_FEWEST_TERMS_AROUND_A_TYPO = 5
# An "i" turns "Part II" into "Part III", and an "m" negates a Turkish verb: "geliyor", "gelmiyor".
_LETTERS_THAT_CHANGE_THE_NEWS = (letters_of("i"), letters_of("m"))


class Context(NamedTuple):
    """What other stored articles show about a pair. The default is to know nothing.

    Attributes:
        other_stories: An article from each of some other stories that share passages with the new
            article. Text that several of them have is boilerplate.
        is_address_shared: Whether several stories have the new article's address (URL), which is
            then no evidence of a duplicate.
    """

    other_stories: tuple[Unpacked, ...] = ()
    is_address_shared: bool = False


class AlignedBodies:
    """The two bodies of a pair lined up token by token, and the measures taken from that.

    Attributes:
        alignment: The shared tokens and the changes. Its `a` is the new body, and `b` the old.
        verbatim: The fraction of the shorter body that lies in runs which both have unchanged.
        shared_shorter, shared_longer: For each body, a mask of the tokens that are shared.
        boilerplate: A mask of the tokens of the shorter body that are boilerplate.
        changes: The number of substitutions of each kind.
        opens_on_another_name: Whether the new body starts with a name where the old has another.
        opening_found: The fraction of a body's opening terms that the other body has anywhere, for
            whichever body gives the higher value.
        conflicting_figures: How many figures stand where the other body has different ones.
        figures_in_shorter: How many distinct figures the shorter body has.
        figures_in_both: How many of those the longer body has too, in any place.
    """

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
        self.recurrence = Recurrence(self.shorter, others)
        self.boilerplate = self.recurrence.in_at_least(STORIES_THAT_MAKE_BOILERPLATE)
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
    """A new article and an older one, with the comparisons between them.

    Only `overlap`, the quick comparison of the bodies, is made at once; it is None if either has no
    body. The rest is worked out on first use, because most pairs are dismissed before it is needed.
    """

    def __init__(self, new: Unpacked, old: Unpacked, context: Context) -> None:
        self.new, self.old, self.context = new, old, context
        self.overlap = Overlap(new.sketch, old.sketch) if new.sketch and old.sketch else None

    @cached_property
    def bodies(self) -> AlignedBodies | None:
        return AlignedBodies(self.overlap, self.context) if self.overlap else None

    @cached_property
    def headlines(self) -> tuple[Headline, Headline] | None:
        """The new and the old headline, or None if either is missing or has no content words.

        A label before a colon may name the subject, or only a section of the site. So labels are
        kept only if both headlines have one. All other dressing is kept only if it seems to count
        the parts of a series.
        """
        new, old = self.new.labelled_headline, self.old.labelled_headline
        if _is_dressing_a_count(self.new, self.old):
            new, old = Headline(self.new.article.headline), Headline(self.old.article.headline)
        elif not (new and old):
            new, old = self.new.headline, self.old.headline
        return (new, old) if new.terms and old.terms else None

    @cached_property
    def has_similar_headlines(self) -> bool:
        if self.headlines is None:
            return False
        ours, theirs = (headline.terms for headline in self.headlines)
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs))

    def waives_overlap_with(self, text: Sketch) -> bool:
        """Return whether the new article may match even if it shares little or nothing with `text`.

        `text` is the old article's body, or the reference text of its story.
        """
        is_summary = min(self.new.sketch.words, text.words) <= SUMMARY_WORDS
        return self.is_at_same_address or (is_summary and self.has_similar_headlines)

    @cached_property
    def shares_text(self) -> bool:
        return self.overlap is not None and share_of(self.overlap.in_shorter) >= LEAST_SHARED

    @cached_property
    def has_typo_in_headline(self) -> bool:
        """Whether the headlines are long, and differ only by a dropped, doubled or moved letter.

        A word that is capitalised as a name does not count, because similar names may be different
        subjects.
        """
        ours, theirs = self.new.article.headline_letters, self.old.article.headline_letters
        if ours is None or theirs is None:
            return False
        if (ours ^ theirs).bit_count() > 1 or ours ^ theirs in _LETTERS_THAT_CHANGE_THE_NEWS:
            return False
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
        """Whether both URLs lead to the same page, or have the same site and article number.

        It is false for a home page, and for an address that several stories have. A number may
        name an author or an issue instead, so it counts only beside shared text or the same
        headline.
        """
        ours, url = address_of(self.new.article.url), self.old.article.url
        if self.context.is_address_shared or not ours.is_of(url):
            return False
        is_same_headline = self.headlines is not None and self.new.core_hash == self.old.core_hash
        return ours.page == address_of(url).page or self.shares_text or is_same_headline


def _is_dressing_a_count(new: Unpacked, old: Unpacked) -> bool:
    """Return whether the same outlet's dressings differ as "Part one" and "Part two" do.

    What stands before the two headlines, or what stands after them, must start with the same word
    and differ in a single token. The names of two publishers, which an aggregator puts in the same
    place, seldom do.
    """
    if not (new.article.core and old.article.core and new.is_from_outlet_of(old)):
        return False
    return any(
        Hamming.distance(ours, theirs) == 1
        and len(ours) == len(theirs)
        and terms_of(ours[: Prefix.similarity(ours, theirs)])
        for ours, theirs in zip(new.dressing, old.dressing, strict=True)
    )


def _opening_found(own: Sketch, other: Sketch) -> float:
    return share_found(distinct_terms_of(own.body[: own.tokens_in(_OPENING_WORDS)]), other.body)
