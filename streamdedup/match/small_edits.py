"""Keeps articles apart whose headlines are the same but for a word or two.

Such a word often turns the news round: "guilty" becomes "not guilty", "over" becomes "under", or
the winner and the loser change places. It may also name another county, or the next part of a
series. No list could hold these words for every language, so any small edit counts, unless the rest
of the two articles shows that it is only a rewording.
"""

from typing import NamedTuple

from rapidfuzz.distance import Hamming, Levenshtein

from streamdedup.fingerprint.parameters import FIGURES
from streamdedup.match.pair import SUMMARY_WORDS, Pair
from streamdedup.match.terms import Headline

# An edit is small if neither headline has more words of its own than this.
_MOST_EDITED_WORDS = 2
# In a body, a longer difference is another passage, and not the same passage edited.
_LONGEST_BODY_EDIT_WORDS = 5


class Edit(NamedTuple):
    """The token codes that only the new text has in their place, and those only the old has."""

    new: str
    old: str

    @property
    def is_substitution(self) -> bool:
        """Whether both texts have tokens of their own, so that neither merely adds to the other."""
        return bool(self.new and self.old)


def why_edit_changes_the_news(pair: Pair) -> str | None:
    """Return why a small edit of the headline keeps the pair apart, or None if it does not.

    An edit under a new teaser keeps even articles at the same address apart, if it replaces a word:
    a status page gives all its notices the same link.
    """
    if pair.headlines is None or pair.has_typo_in_headline:
        return None
    if (edit := _small_edit(*pair.headlines)) is None:
        return None
    if pair.bodies is None or not pair.shares_text:
        is_other_notice = pair.bodies is not None and edit.is_substitution
        if pair.is_at_same_address and not is_other_notice:
            return None
        return "the headlines differ in a word or two, and no shared text shows the same news"
    if pair.is_at_same_address:
        return None
    # In a full article, any other change than that of a name is taken for a correction.
    is_short = pair.bodies.shorter.words <= SUMMARY_WORDS
    if (is_short or _replaces_a_name(edit, *pair.headlines)) and _is_in_bodies_too(pair, edit):
        return "the headlines differ in a word or two, and the texts differ in the same way"
    if _is_next_part(pair, *pair.headlines):
        return "the same outlet uses this blurb again under a headline with another word"
    return None


def _small_edit(new: Headline, old: Headline) -> Edit | None:
    """Return the difference between two headlines if it is small, and otherwise None.

    The same words in another order are always a small edit.
    """
    if new.text == old.text:
        return None
    changes = [op for op in Levenshtein.opcodes(new.text, old.text) if op.tag != "equal"]
    edit = Edit(
        "".join([new.text[op.src_start : op.src_end] for op in changes]),
        "".join([old.text[op.dest_start : op.dest_end] for op in changes]),
    )
    is_small = max(map(len, edit)) <= new.tokens_in(_MOST_EDITED_WORDS)
    return edit if is_small or sorted(new.text) == sorted(old.text) else None


def _replaces_a_name(edit: Edit, new: Headline, old: Headline) -> bool:
    """Return whether each headline has a word in the edit that may be a name.

    If a headline's capitals show nothing, any of its words but a figure may be a name.
    """
    return all(
        any(ord(token) not in FIGURES for token in set(own) & (headline.capitalised() or set(own)))
        for own, headline in zip(edit, (new, old), strict=True)
    )


def _is_in_bodies_too(pair: Pair, edit: Edit) -> bool:
    """Return whether the bodies differ, within their shared text, in the words of the edit."""
    new, old = pair.new.sketch.body, pair.old.sketch.body
    width = pair.new.sketch.script.shingle_width
    longest = pair.new.sketch.tokens_in(_LONGEST_BODY_EDIT_WORDS)
    only_new = only_old = ""
    end_new = end_old = run_before = 0
    for start_new, start_old, run in Levenshtein.editops(new, old).as_matching_blocks():
        is_short = max(start_new - end_new, start_old - end_old) <= longest
        if is_short and run_before + run >= width:
            only_new += new[end_new:start_new]
            only_old += old[end_old:start_old]
        end_new, end_old, run_before = start_new + run, start_old + run, run
    return all(
        not in_headline or set(in_headline) & set(in_body)
        for in_headline, in_body in zip(edit, (only_new, only_old), strict=True)
    )


def _is_next_part(pair: Pair, ours: Headline, theirs: Headline) -> bool:
    """Return whether the same outlet repeats a blurb, with a single headline token replaced."""
    new, old = pair.new, pair.old
    return (
        len(ours.text) == len(theirs.text)
        and Hamming.distance(ours.text, theirs.text) == 1
        and new.sketch.body == old.sketch.body
        and new.sketch.words <= SUMMARY_WORDS
        and bool(new.is_from_outlet_of(old))
        and not new.article.is_version_of(old.article)
    )
