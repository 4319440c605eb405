"""Splits a headline or the opening of a body into terms, the units that carry its meaning.

No real text is handled here. Each token is a single character that holds its code, a short hash, so
a term can be looked for in a body by an ordinary substring search.
"""

import re
import struct

from streamdedup.fingerprint.parameters import (
    CAPITAL,
    IDEOGRAPHS,
    STOP_WORDS,
    UNSPACED_LETTERS,
    WORDS,
)

# A script without spaces does not show where the first word ends, so this many terms stand for it.
_SUBJECT_TERMS_UNSPACED = 3

# Roughly how many words a term is worth, by its length in tokens, so that limits given in words
# apply to every script.
_WORDS_PER_TERM = {1: 1.0, 2: 0.5, 4: 0.2}
_HAS_UNSPACED = re.compile(f"[{chr(IDEOGRAPHS.start)}-{chr(UNSPACED_LETTERS[-1])}]").search
_STOP_WORDS = frozenset(map(chr, STOP_WORDS))


def terms_of(codes: str) -> list[str]:
    """Return the terms in a string of token codes, in reading order and with any repeats.

    Each figure is a term, and so is each word that is not a stop word. Scripts without spaces give
    overlapping runs instead: of two characters for ideographs, and of four for letters such as
    Thai.
    """
    if not _HAS_UNSPACED(codes):
        return [code for code in codes if code not in _STOP_WORDS]
    terms = []
    for at, character in enumerate(codes):
        code = ord(character)
        if code >= IDEOGRAPHS.start:
            size = 4 if code in UNSPACED_LETTERS else 2
            term = codes[at : at + size]
            if len(term) == size and ord(term[-1]) >= IDEOGRAPHS.start:
                terms.append(term)
        elif code not in STOP_WORDS:
            terms.append(character)
    return terms


def distinct_terms_of(codes: str) -> set[str]:
    """Return the set of terms in a string of token codes."""
    return set(terms_of(codes))


def share_found(terms: set[str], text: str) -> float:
    """Return the fraction of `terms` found in `text`, a string of codes, or 0 for no terms."""
    return sum(map(text.__contains__, terms)) / max(1, len(terms))


class Headline:
    """A headline prepared for comparison, from its token codes packed as two bytes each.

    Attributes:
        text: The codes as a string, with a character for each token and without case.
        terms: Its distinct terms, which are its content words or short runs of characters.
        words_per_term: Roughly how many words a term is worth in the headline's script.
    """

    def __init__(self, packed: bytes) -> None:
        self._cased = struct.unpack(f"<{len(packed) // 2}H", packed)
        self.text = "".join([chr(code % CAPITAL) for code in self._cased])
        self._in_order = terms_of(self.text)
        self.terms = set(self._in_order)
        self.words_per_term = _WORDS_PER_TERM[max(map(len, self.terms), default=1)]

    @property
    def words(self) -> float:
        """The approximate number of distinct content words in the headline."""
        return len(self.terms) * self.words_per_term

    @property
    def has_lower_case(self) -> bool:
        """Whether any content word lacks a capital, so that capitals may be taken to mark names."""
        return any(code in WORDS for code in self._cased)

    def tokens_in(self, words: float) -> int:
        """Return roughly how many tokens make up this many words in the headline's script."""
        return round(words / self.words_per_term)

    def missing_from(self, *texts: str) -> set[str]:
        """Return the headline's terms that are not found in `texts`, which are strings of codes."""
        whole = "".join(texts)
        return {term for term in self.terms if term not in whole}

    def subject(self) -> set[str]:
        """Return the terms that probably name the subject.

        That is the first term, or the first three if the headline starts in a script without
        spaces. The headline must have at least one term.
        """
        return set(self._in_order[: _SUBJECT_TERMS_UNSPACED if len(self._in_order[0]) > 1 else 1])

    def capitalised(self) -> set[str]:
        """Return the content words that start with a capital, and so may be names.

        The set is empty if all of them do, because the capitals then show nothing.
        """
        capitals = [code - CAPITAL for code in self._cased] if self.has_lower_case else []
        return {chr(code) for code in capitals if code in WORDS}
