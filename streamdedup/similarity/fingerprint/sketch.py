"""What the verifier knows of an article: its token codes, and what follows from them.

A code has two bytes: enough to align two texts, and too few to spell either. The top bit says that
the token was capitalised. The other fifteen are a hash, within a range that tells what kind of
token it was.
"""

import codecs
import threading
from functools import cache

import mmh3
import numpy as np
from numpy.typing import NDArray

from streamdedup.similarity.fingerprint.parameters import (
    CAPITAL,
    IDEOGRAPHIC,
    IDEOGRAPHS,
    SHINGLE_MULTIPLIER,
    SPACED,
    STOP_WORDS,
    UNSPACED_ALPHABETIC,
    UNSPACED_LETTERS,
    WORDS,
    Script,
)

Codes = NDArray[np.uint16]
Shingles = NDArray[np.uint64]
Slots = NDArray[np.int64]
Mask = NDArray[np.bool_]

_SLOT_BITS = 20
_ALL_BUT_CAPITAL = np.uint16(CAPITAL - 1)
_HALVES_OF_A_WORD = (0x7F80, 0x007F)
_FIRST_TYPOGRAPHIC_MARK = 0x2000


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.present = np.zeros(2**_SLOT_BITS, dtype=np.bool_)


_scratch = _Scratch()


class Sketch:
    """A body, in the forms that comparing needs."""

    def __init__(self, body: bytes) -> None:
        self.cased = np.frombuffer(body, dtype="<u2")
        self.codes = without_case(self.cased)
        self.body = as_string(self.codes)
        self.script = script_of(self.codes)
        self.words = len(self.codes) * self.script.words_per_token
        self._shingles: dict[int, Slots] = {}

    def __len__(self) -> int:
        return len(self.body)

    def shingles(self, width: int) -> Slots:
        """Give a short hash of every run of `width` tokens, in reading order."""
        if width not in self._shingles:
            hashes = shingles_of(self.codes, width) >> np.uint64(64 - _SLOT_BITS)
            self._shingles[width] = hashes.view(np.int64)
        return self._shingles[width]

    def has_each(self, shingles: Slots, width: int) -> Mask:
        """Tell for each of these shingles, which span `width` tokens, whether this body has it.

        It is wrongly true for at most one shingle in 400, but several times faster than a search.
        """
        own, present = self.shingles(width), _scratch.present
        present[own] = True
        found = present.take(shingles)
        present[own] = False
        return found

    def tokens_in(self, words: float) -> int:
        return round(words / self.script.words_per_token)


def as_string(codes: Codes) -> str:
    """Give a character for each uncased code, so that string searches and distances apply."""
    return codecs.utf_16_le_decode(codes.astype("<u2", copy=False).data)[0]


def shingles_of(codes: Codes, width: int) -> Shingles:
    """Give a polynomial hash of every run of `width` codes, in reading order.

    Multiplying spreads the codes over the top bits, which decide how the hashes sort.
    """
    if len(codes) < width:
        return np.empty(0, dtype=np.uint64)
    return np.correlate(codes.astype(np.uint64), _falling_powers(width))


def keys_from(hashes: Shingles) -> Shingles:
    """Give 48 bits of each hash. The top bits are left out, as they are zero in the smallest."""
    return (hashes >> np.uint64(8)) & np.uint64(2**48 - 1)


@cache
def _falling_powers(count: int) -> NDArray[np.uint64]:
    return np.full(count, SHINGLE_MULTIPLIER, np.uint64).cumprod()[::-1].copy()


def script_of(codes: Codes) -> Script:
    unspaced = np.count_nonzero(codes >= IDEOGRAPHS.start)
    if 2 * unspaced <= len(codes):
        return SPACED
    letters = np.count_nonzero(codes >= UNSPACED_LETTERS.start)
    return UNSPACED_ALPHABETIC if 2 * letters > unspaced else IDEOGRAPHIC


def word_codes(words: list[str]) -> Codes:
    """Take seven bits from a word's start and seven from the rest, so a misprint spoils half."""
    starts = [mmh3.hash(word[: 3 if len(word) > 4 else 2]) & 127 for word in words]
    rests = [mmh3.hash(word[3 if len(word) > 4 else 2 :]) & 127 for word in words]
    offsets: Codes = np.array(starts, np.uint16) << 7 | np.array(rests, np.uint16)
    return offsets + np.uint16(WORDS.start)


def any_spelled_alike(ours: list[int], theirs: list[int]) -> bool:
    """Tell whether any word of `ours` has the same start, or the same rest, as one of `theirs`."""
    return not _halves(ours).isdisjoint(_halves(theirs))


def _halves(cased: list[int]) -> set[int]:
    return {code & half for code in cased if code % CAPITAL in WORDS for half in _HALVES_OF_A_WORD}


def letters_of(text: str) -> int:
    """Give 32 bits, each of which says whether the text has an odd number of certain letters.

    A letter that is dropped or doubled changes a single bit, and two that change places change
    none. Most prefixes and endings change more. Chinese, Japanese and Korean count for nothing.
    """
    characters = np.frombuffer(text.encode("utf-32-le"), dtype="<u4")
    # This range leaves out spaces, digits and the usual punctuation, which outlets set differently.
    letters = characters[(characters >= ord("A")) & (characters < _FIRST_TYPOGRAPHIC_MARK)]
    return int(np.bitwise_xor.reduce(1 << (letters & 31)))


def is_feature(codes: Codes) -> NDArray[np.bool_]:
    """Tell for each code whether its token counts for the simhash.

    Stop words do not. Nor do single characters, whose features come from the segmenter.
    """
    return (codes < IDEOGRAPHS.start) & ~is_stop_word(codes)


def is_stop_word(codes: Codes) -> NDArray[np.bool_]:
    return (codes >= STOP_WORDS.start) & (codes < STOP_WORDS.stop)


def without_case(codes: Codes) -> Codes:
    return codes & _ALL_BUT_CAPITAL
