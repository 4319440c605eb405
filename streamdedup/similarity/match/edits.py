"""Describes how two strings of token codes differ, whether they are headlines or bodies."""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from streamdedup.similarity.fingerprint.parameters import FIGURES
from streamdedup.similarity.fingerprint.sketch import any_spelled_alike
from streamdedup.similarity.match.unpacked import Headline

# A longer difference between two headlines is a rewording, and not an edit of a word or two.
_SMALL_EDIT_WORDS = 3


class Gap(NamedTuple):
    """A place where two texts differ. Either slice may be empty, but not both."""

    in_a: slice
    in_b: slice
    length: int  # This is the length of the longer slice.
    equal_before: int  # So many tokens are the same in both texts, on each side of the gap.
    equal_after: int


def gaps_between(a: str, b: str) -> Iterator[Gap]:
    end_a = end_b = before = 0
    for start_a, start_b, after in Levenshtein.editops(a, b).as_matching_blocks():
        if length := max(start_a - end_a, start_b - end_b):
            yield Gap(slice(end_a, start_a), slice(end_b, start_b), length, before, after)
        end_a, end_b, before = start_a + after, start_b + after, after


def adds_before(one: str, other: str) -> bool:
    """Return whether either text is the other with something in front."""
    return one != other and (one.endswith(other) or other.endswith(one))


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
