"""Compares the bodies, headlines and addresses of two articles, for the signals to measure."""

from functools import cached_property

from rapidfuzz.distance import Hamming, Prefix

from streamdedup.similarity.fingerprint.parameters import FIGURES, IDEOGRAPHS
from streamdedup.similarity.fingerprint.sketch import Sketch, any_spelled_alike, letters_of
from streamdedup.similarity.match.alignment import Overlap, align, gaps_between, share_of
from streamdedup.similarity.match.habits import Context, Habits
from streamdedup.similarity.match.unpacked import Headline, Unpacked, terms_of
from streamdedup.similarity.text.addresses import address_of, fragment_of
from streamdedup.similarity.text.teasers import SUMMARY_WORDS

# A longer difference between two headlines is a rewording, and not an edit of a word or two.
_SMALL_EDIT_WORDS = 3

# A pair that shares less of the shorter body than this is dismissed, unless its addresses or
# headlines link it. Duplicates share about 60% or more, and misprints hide at most half of that.
LEAST_SHARED = 0.3
# Under other headlines a pair must share more. The model kept apart all but one of 28,000
# pairs below these two limits, which were over a third of its work.
_LEAST_SHARED_UNDER_OTHER_HEADLINES, _NEARLY_THE_SAME_HEADLINE = 0.4, 0.75
# Articles with the same headline that are at least this far apart may be items of a series.
SERIES_HOURS = 12
# In a shorter headline, a single changed word is too likely to change the news.
_FEWEST_TERMS_AROUND_A_TYPO = 5
# An "i" turns "Part II" into "Part III", and an "m" negates a Turkish verb: "geliyor", "gelmiyor".
_LETTERS_THAT_CHANGE_THE_NEWS = (letters_of("i"), letters_of("m"))


class HeadlineEdit:
    """Two headlines, and the codes of the tokens that each has where the other does not."""

    def __init__(self, new: Headline, old: Headline) -> None:
        self.new, self.old = new, old
        self.gaps = list(gaps_between(new.text, old.text))
        self.only_new = "".join([new.text[gap.in_a] for gap in self.gaps])
        self.only_old = "".join([old.text[gap.in_b] for gap in self.gaps])

    @property
    def words(self) -> float:
        return max(len(self.only_new), len(self.only_old)) * self.new.words_per_term

    @property
    def is_small(self) -> bool:
        return 0 < self.words <= _SMALL_EDIT_WORDS

    @property
    def adds_after(self) -> bool:
        shorter, longer = sorted((self.new.text, self.old.text), key=len)
        return shorter != longer and longer.startswith(shorter)

    @property
    def may_count_a_part(self) -> bool:
        """Whether only the last token differs, or an ending such as "part 2" is added."""
        replaces_the_last = bool(self.gaps) and self.new.text[:-1] == self.old.text[:-1]
        return replaces_the_last or (self.adds_after and self.is_small and self.has_figure)

    @property
    def has_figure(self) -> bool:
        return any(ord(token) in FIGURES for token in self.only_new + self.only_old)

    @property
    def is_spelled_alike(self) -> bool:
        """Whether a replaced word has the start, or the rest, of the word in its place."""
        return any_spelled_alike(list(map(ord, self.only_new)), list(map(ord, self.only_old)))

    @property
    def replaces_a_name(self) -> bool:
        """Whether each headline has a word in the edit that may be a name.

        If a headline's capitals show nothing, any of its words but a figure may be a name.
        """
        return all(
            any(ord(token) not in FIGURES for token in own & (headline.capitalised() or own))
            for own, headline in ((set(self.only_new), self.new), (set(self.only_old), self.old))
        )

    @property
    def exchanges_roles(self) -> bool:
        """Whether two parts have changed places around a third, as in "A beats B", "B beats A"."""
        ours, theirs = self.new.text, self.old.text
        if not self.gaps or sorted(ours) != sorted(theirs):
            return False
        edited = slice(self.gaps[0].in_a.start, self.gaps[-1].in_a.stop)
        # If a single part has only moved, the rest follows on in the same order.
        return ours[edited] not in theirs[edited] * 2


class AlignedBodies:
    """The two bodies of a pair, lined up. The `a` of `alignment` is the new body."""

    def __init__(self, overlap: Overlap) -> None:
        self.alignment = align(overlap)
        self.shorter, self.longer = overlap.shorter, overlap.longer
        self.verbatim = share_of(overlap.in_shorter)
        masks = self.alignment.shared_a, self.alignment.shared_b
        self.shared_shorter, self.shared_longer = masks[:: 1 if self.shorter is overlap.a else -1]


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
        return AlignedBodies(self.overlap) if self.overlap else None

    @cached_property
    def habits(self) -> Habits:
        return Habits(self.new, self.old, self.context)

    @cached_property
    def headlines(self) -> tuple[Headline, Headline] | None:
        """The new and the old headline, or None if either is missing or says nothing of the news.

        A label before a colon may name the subject, or only a section of the site. So labels are
        kept only if both headlines have one. All other dressing is kept only if it seems to count
        the parts of a series.
        """
        new, old = self.new.labelled_headline, self.old.labelled_headline
        if self.is_dressing_a_count:
            new, old = Headline(self.new.article.headline), Headline(self.old.article.headline)
        elif not (new and old):
            new, old = self.new.headline, self.old.headline
        if not (new.terms and old.terms) or self.has_standing_title:
            return None
        return new, old

    @cached_property
    def is_dressing_a_count(self) -> bool:
        """Whether the same outlet's dressings differ as "Part one" and "Part two" do.

        What stands before the two headlines, or what stands after them, must start with the same
        word and differ in a single token. The names of two publishers, which an aggregator puts in
        the same place, seldom do.
        """
        new, old = self.new, self.old
        if not (new.article.core and old.article.core and new.is_from_outlet_of(old)):
            return False
        return any(
            Hamming.distance(ours, theirs) == 1
            and len(ours) == len(theirs)
            and terms_of(ours[: Prefix.similarity(ours, theirs)])
            for ours, theirs in zip(new.dressing, old.dressing, strict=True)
        )

    @cached_property
    def has_standing_title(self) -> bool:
        """Whether both have a title that the outlet gives to all kinds of news."""
        has_same_headline = self.new.core_hash == self.old.core_hash != b""
        return has_same_headline and self.habits.is_title_of_outlet(self.new)

    @cached_property
    def edit(self) -> HeadlineEdit | None:
        """How the headlines differ. A typo, or another spelling, counts as no difference."""
        if self.headlines is None:
            return None
        edit = HeadlineEdit(*self.headlines)
        return HeadlineEdit(edit.new, edit.new) if self._is_a_slip(edit) else edit

    @cached_property
    def _shared_headline(self) -> float:
        """The share of the shorter headline's terms that the other has. It is 0 without two."""
        if self.headlines is None:
            return 0
        ours, theirs = (headline.terms for headline in self.headlines)
        return len(ours & theirs) / min(len(ours), len(theirs))

    @property
    def has_similar_headlines(self) -> bool:
        return self._shared_headline >= 0.5

    @property
    def shares_only_a_subject(self) -> bool:
        """Whether neither the text, the headline nor the address is enough to ask the model."""
        shared = share_of(self.overlap.in_shorter) if self.overlap else 0
        if shared >= _LEAST_SHARED_UNDER_OTHER_HEADLINES or self.is_at_same_address:
            return False
        return bool(self.headlines) and self._shared_headline < _NEARLY_THE_SAME_HEADLINE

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
    def is_at_same_address(self) -> bool:
        """Whether both URLs lead to the same page, or have the same site and article number.

        It is false for a home page, for an address that several stories have, and for two posts on
        the same page. A number may name an author or an issue instead, so it counts only beside
        shared text or like headlines.
        """
        ours, url = address_of(self.new.article.url), self.old.article.url
        if self.context.is_address_shared or not ours.is_of(url) or self.are_posts_on_a_page:
            return False
        return ours.page == address_of(url).page or self.shares_text or self.has_similar_headlines

    @cached_property
    def are_posts_on_a_page(self) -> bool:
        """Whether their URLs name different parts of the same page, as a live blog's posts do."""
        urls = self.new.article.url, self.old.article.url
        ours, theirs = map(fragment_of, urls)
        return bool(ours and theirs) and ours != theirs and address_of(urls[0]).is_of(urls[1])

    @property
    def are_pages_of_a_site(self) -> bool:
        ours, theirs = address_of(self.new.article.url), address_of(url := self.old.article.url)
        return bool(ours.page and theirs.page) and ours.site == theirs.site and not ours.is_of(url)

    def _is_a_slip(self, edit: HeadlineEdit) -> bool:
        """Return whether the edit keeps its letters, as in "US" and "U.S.", or is a mere typo.

        A typo drops or doubles a letter in a long headline. A word that is capitalised as a name
        does not count, because similar names may be different subjects.
        """
        ours, theirs = self.new.article.headline_letters, self.old.article.headline_letters
        new, old = edit.only_new, edit.only_old
        if ours is None or theirs is None or not (new and old) or set(new) & set(old):
            return False
        if edit.has_figure or ord(max(new + old)) >= IDEOGRAPHS.start:
            return False
        if ours == theirs:
            return len(new) != len(old) or edit.is_spelled_alike
        return (
            (ours ^ theirs).bit_count() == len(new) == len(old) == 1
            and ours ^ theirs not in _LETTERS_THAT_CHANGE_THE_NEWS
            and len(edit.new.terms) >= _FEWEST_TERMS_AROUND_A_TYPO
            and not (new in edit.new.capitalised() or old in edit.old.capitalised())
            and edit.is_spelled_alike
        )
