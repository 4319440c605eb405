"""The content words of a headline or an opening, as strings of codes."""

import re
import struct

from streamdedup.fingerprint.parameters import (
    CAPITAL,
    IDEOGRAPHS,
    STOP_WORDS,
    UNSPACED_LETTERS,
    WORDS,
)

# In a script without capitals or spaces, the subject is taken to lie within this many terms.
_SUBJECT_TERMS_UNSPACED = 3

_WORDS_PER_TERM = {1: 1.0, 2: 0.5, 4: 0.2}  # by a term's length
_HAS_UNSPACED = re.compile(f"[{chr(IDEOGRAPHS.start)}-{chr(UNSPACED_LETTERS[-1])}]").search
_STOP_WORDS = frozenset(map(chr, STOP_WORDS))


def terms_of(codes: str) -> list[str]:
    """Words and figures but no stop words; characters in twos, and unspaced letters in fours."""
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
    return set(terms_of(codes))


def share_found(terms: set[str], text: str) -> float:
    return sum(term in text for term in terms) / max(1, len(terms))


class Headline:
    def __init__(self, packed: bytes) -> None:
        self._cased = struct.unpack(f"<{len(packed) // 2}H", packed)
        self.text = "".join([chr(code % CAPITAL) for code in self._cased])
        self._in_order = terms_of(self.text)
        self.terms = set(self._in_order)
        self.words_per_term = _WORDS_PER_TERM[max(map(len, self.terms), default=1)]

    @property
    def words(self) -> float:
        return len(self.terms) * self.words_per_term

    @property
    def has_lower_case(self) -> bool:
        return any(code in WORDS for code in self._cased)

    def missing_from(self, *texts: str) -> set[str]:
        whole = "".join(texts)
        return {term for term in self.terms if term not in whole}

    def subject(self) -> set[str]:
        """Its first word, or first few characters."""
        return set(self._in_order[: _SUBJECT_TERMS_UNSPACED if len(self._in_order[0]) > 1 else 1])

    def capitalised(self) -> set[str]:
        """Empty where all its words are."""
        capitals = [code - CAPITAL for code in self._cased] if self.has_lower_case else []
        return {chr(code) for code in capitals if code in WORDS}
