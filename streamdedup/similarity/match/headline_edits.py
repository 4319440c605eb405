"""Keeps articles apart whose headlines are alike, but differ in a way that may change the news.

A word or two often turns the news round: "guilty" becomes "not guilty", "over" becomes "under", or
the winner and the loser change places. It may also name another county, or the next part of a
series. No list could hold these words for every language, so any edit counts, unless the rest of
the two articles shows that it is only a rewording.
"""

from rapidfuzz.distance import Levenshtein

from streamdedup.similarity.fingerprint.parameters import FIGURES, IDEOGRAPHS, STOP_WORDS
from streamdedup.similarity.fingerprint.sketch import any_spelled_alike
from streamdedup.similarity.match.pair import SUMMARY_WORDS, Pair
from streamdedup.similarity.match.unpacked import Headline

# An edit is small if neither headline has more words of its own than this.
_MOST_EDITED_WORDS = 3
# Fewer words at either end of a headline may be a denial, but this many are taken for a detail.
_FEWEST_WORDS_OF_A_DETAIL = 3
# In a body, a longer difference is another passage, and not the same passage edited.
_LONGEST_BODY_EDIT_WORDS = 5
_SAME_EDIT = "the headlines differ in a few words, and the texts differ in the same way"


class HeadlineEdit:
    """The difference between the two headlines of a pair.

    Attributes:
        only_new: The codes of the new headline's tokens that the old lacks in that place.
        only_old: The same for the old headline.
    """

    def __init__(self, new: Headline, old: Headline) -> None:
        self._new, self._old = new, old
        self._changes = [op for op in Levenshtein.opcodes(new.text, old.text) if op.tag != "equal"]
        self.only_new = "".join([new.text[op.src_start : op.src_end] for op in self._changes])
        self.only_old = "".join([old.text[op.dest_start : op.dest_end] for op in self._changes])

    @property
    def is_small(self) -> bool:
        """Whether neither headline has more than three words of its own."""
        return self._length <= self._new.tokens_in(_MOST_EDITED_WORDS)

    @property
    def is_substitution(self) -> bool:
        """Whether both have tokens of their own, so that neither merely adds to the other."""
        return bool(self.only_new and self.only_old)

    @property
    def has_figure(self) -> bool:
        return any(ord(token) in FIGURES for token in self.only_new + self.only_old)

    @property
    def is_spelled_alike(self) -> bool:
        """Whether a replaced word has the start, or the rest, of the word in its place."""
        return any_spelled_alike(list(map(ord, self.only_new)), list(map(ord, self.only_old)))

    @property
    def adds_a_detail(self) -> bool:
        """Whether a headline is the other with several more words at its start or its end."""
        shorter, longer = sorted((self._new.text, self._old.text), key=len)
        is_whole = longer.startswith(shorter) or longer.endswith(shorter)
        return is_whole and self._length >= self._new.tokens_in(_FEWEST_WORDS_OF_A_DETAIL)

    @property
    def replaces_a_name(self) -> bool:
        """Whether each headline has a word in the edit that may be a name.

        If a headline's capitals show nothing, any of its words but a figure may be a name.
        """
        return all(
            any(ord(token) not in FIGURES for token in own & (headline.capitalised() or own))
            for own, headline in ((set(self.only_new), self._new), (set(self.only_old), self._old))
        )

    @property
    def exchanges_roles(self) -> bool:
        """Whether two parts have changed places around a third, as in "A beats B", "B beats A"."""
        ours, theirs = self._new.text, self._old.text
        if sorted(ours) != sorted(theirs):
            return False
        start = self._changes[0].src_start
        ours, theirs = (text[start : self._changes[-1].src_end] for text in (ours, theirs))
        # If a single part has only moved, the rest follows on in the same order.
        return ours not in theirs + theirs

    @property
    def may_be_a_negation(self) -> bool:
        """Whether only stop words have changed, such as "not" or "under", or a single ideograph."""
        codes = list(map(ord, self.only_new + self.only_old))
        is_ideograph = len(codes) == 1 and codes[0] in IDEOGRAPHS
        return is_ideograph or all(code in STOP_WORDS for code in codes)

    @property
    def may_pick_an_item(self) -> bool:
        """Whether a figure differs, or a single token or name is all that does."""
        start, end = self._changes[0], self._changes[-1]
        span = max(end.src_end - start.src_start, end.dest_end - start.dest_start)
        is_token = len(self.only_new) == len(self.only_old) == 1
        return self.has_figure or (span == self._length and (is_token or self.replaces_a_name))

    @property
    def _length(self) -> int:
        return max(len(self.only_new), len(self.only_old))


def why_headline_is_other_news(pair: Pair) -> str | None:
    """Return why the edit between the headlines keeps the pair apart, or None if it does not."""
    if pair.headlines is None or pair.headlines[0].text == pair.headlines[1].text:
        return None
    edit, new, old = HeadlineEdit(*pair.headlines), pair.new.article, pair.old.article
    is_revision = new.has_id_beyond_address and new.is_version_of(old)
    if is_revision or pair.has_typo_in_headline or _is_only_respelled(pair, edit):
        return None
    if pair.is_at_same_address:
        # A status page gives all its notices the same link.
        is_other_notice = edit.is_small and edit.replaces_a_name and pair.overlap is not None
        if is_other_notice and (not pair.shares_text or _is_in_bodies_too(pair, edit)):
            return "the headlines name different subjects, and so do the texts"
        return None
    if not pair.shares_text or pair.bodies is None:
        return None if edit.adds_a_detail else "the headlines differ, and are the only evidence"
    if pair.bodies.shorter.words <= SUMMARY_WORDS:
        return _why_summary_is_other_news(pair, edit)
    # In a full article, a changed figure, spelling or wording is taken for a correction.
    is_other_name = edit.replaces_a_name and not edit.is_spelled_alike
    if edit.is_small and (is_other_name or edit.may_be_a_negation):
        return _SAME_EDIT if _is_in_bodies_too(pair, edit) else None
    return None


def _why_summary_is_other_news(pair: Pair, edit: HeadlineEdit) -> str | None:
    """Return why the edit keeps apart articles that share just a summary, or else None."""
    if edit.exchanges_roles:
        return "two subjects of the headline have changed places"
    if not edit.is_small:
        return None
    if _is_in_bodies_too(pair, edit):
        return _SAME_EDIT
    is_blurb = pair.new.sketch.body == pair.old.sketch.body and pair.new.is_from_outlet_of(pair.old)
    if is_blurb and edit.may_pick_an_item:
        return "the same outlet uses this blurb again, under a headline with other words"
    if edit.may_be_a_negation:
        return "the headlines differ only in a small word, which may reverse the news"
    return None


def _is_only_respelled(pair: Pair, edit: HeadlineEdit) -> bool:
    """Return whether the edit keeps its letters, as in "US" and "U.S.", "centre" and "center"."""
    letters = pair.new.article.headline_letters
    if letters is None or letters != pair.old.article.headline_letters or not edit.is_substitution:
        return False
    ours, theirs = edit.only_new, edit.only_old
    if edit.has_figure or ord(max(ours + theirs)) >= IDEOGRAPHS.start or set(ours) & set(theirs):
        return False
    return len(ours) != len(theirs) or edit.is_spelled_alike


def _is_in_bodies_too(pair: Pair, edit: HeadlineEdit) -> bool:
    """Return whether the bodies differ, within their shared text, in the words of the edit."""
    new, old = pair.new.sketch.body, pair.old.sketch.body
    width = pair.new.sketch.script.shingle_width
    longest = pair.new.sketch.tokens_in(_LONGEST_BODY_EDIT_WORDS)
    only_new = only_old = ""
    end_new = end_old = run_before = 0
    for start_new, start_old, run in Levenshtein.editops(new, old).as_matching_blocks():
        if max(start_new - end_new, start_old - end_old) <= longest and run_before + run >= width:
            only_new += new[end_new:start_new]
            only_old += old[end_old:start_old]
        end_new, end_old, run_before = start_new + run, start_old + run, run
    return all(
        not in_headline or set(in_headline) & set(in_body)
        for in_headline, in_body in ((edit.only_new, only_new), (edit.only_old, only_old))
    )
