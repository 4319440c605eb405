"""Where tokens start and end, found for all characters at once.

A token is a word with its combining marks, a figure with its sign and separators, or one character
of a script that has no spaces. Language plays no part, so a wrong `lang` cannot part two copies.

A Korean syllable is a token too. Korean has spaces, but outlets set them differently, and a word's
ending changes with the style: broadcasters turn an agency's 밝혔다 into 밝혔습니다.
"""

import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HAN = "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
KANA = "\u3040-\u30ff"
HANGUL = "\uac00-\ud7a3"
# Thai, Lao, Tibetan, Myanmar and Khmer: alphabets written without spaces.
UNSPACED_ALPHABETS = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"

# The scripts share a pattern, as each pattern of so many characters takes milliseconds to compile.
_UNSPACED = re.compile(
    f"(?P<han>[{HAN}])|(?P<kana>[{KANA}])|(?P<hangul>[{HANGUL}])|(?P<alphabet>[{UNSPACED_ALPHABETS}])"
)
_HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)
# Some systems store a Korean syllable as its two or three letters.
_HANGUL_LETTERS = range(0x1100, 0x1200)
_KANA_VOICING_MARKS = "\u3099\u309a"
# Combining marks are among the characters that are not \w.
_LONG_RUN = re.compile(r"((?:[^\w\0-\xff]|[\uff9e\uff9f]){100})")
# This matches at a character between two digits if it is part of the figure.
_INSIDE_A_FIGURE = re.compile(r"[.,'’٫٬]|(?<!\d{4})[ \u00a0\u2009\u202f]\d{3}(?!\d)").match

_GAP, _LETTER, _DIGIT, _SINGLE, _NEEDS_NFKC, _NOT_SEEN_YET = range(6)
_CLASS_OF = np.full(sys.maxunicode + 1, _NOT_SEEN_YET, dtype=np.uint8)


class Tokens(NamedTuple):
    """The tokens of several texts. Token `n` is `text[starts[n]:ends[n]]`.

    `text` is all of the texts joined, and `characters` are its code points. Text `n` begins at
    `offsets[n]`, and is followed by a line break.
    """

    text: str
    characters: NDArray[np.uint32]
    offsets: NDArray[np.intp]
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]

    def strings(self) -> list[str]:
        bounds = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [self.text[start:end] for start, end in bounds]


def find_tokens(*texts: str, whole_korean_words: bool = False) -> Tokens:
    """Find the tokens, after putting in NFKC any text with ligatures or full-width forms.

    With `whole_korean_words`, Korean is split at its spaces and not into syllables.
    """
    text, offsets = _joined(texts)
    characters, classes = _classify(text, whole_korean_words)
    if len(unusual := (classes == _NEEDS_NFKC).nonzero()[0]):
        owners = set(offsets.searchsorted(unusual, "right").tolist())
        normal = [_nfkc_keeping_pauses(t) if n in owners else t for n, t in enumerate(texts, 1)]
        text, offsets = _joined(normal)
        characters, classes = _classify(text, whole_korean_words)
    digits = classes == _DIGIT
    # A separator between two digits, as in 8,000, must not part the figure.
    for before in ((digits[:-2] & digits[2:]) > digits[1:-1]).nonzero()[0].tolist():
        if _INSIDE_A_FIGURE(text, before + 1):
            classes[before + 1] = _DIGIT
    # A token starts where the class changes to any but `_GAP`, which is 0, and at each `_SINGLE`.
    following = classes[1:]
    edges = ((following != classes[:-1]) | (following == _SINGLE)).nonzero()[0]
    opening = following.take(edges).astype(np.bool_).nonzero()[0]
    edges += 1
    starts = edges.take(opening)
    # A minus belongs to its figure only after a gap, or "3-1" would hold a negative number.
    figures = digits.take(starts).nonzero()[0]
    before = starts[figures] - 1
    is_minus = (characters[before] == ord("-")) | (characters[before] == ord("−"))
    starts[figures[is_minus & (classes[before - 1] == _GAP)]] -= 1
    return Tokens(text, characters, offsets, starts, edges.take(opening + 1))


def unspaced_script_of(character: str) -> str | None:
    """Return "han", "kana", "hangul" or "alphabet", or None for a script whose words are tokens."""
    found = _UNSPACED.fullmatch(character)
    return found.lastgroup if found else None


def nfkc(text: str) -> str:
    """Normalise an absurdly long run of marks in parts, as sorting it takes quadratic time."""
    return "".join([unicodedata.normalize("NFKC", part) for part in _LONG_RUN.split(text)])


def _joined(texts: Sequence[str]) -> tuple[str, NDArray[np.intp]]:
    """Give the texts with a line break before and after each, and the offset of each in that."""
    return "\n".join(["", *texts, ""]), np.cumsum([1, *(len(text) + 1 for text in texts)])


def _nfkc_keeping_pauses(text: str) -> str:
    # NFKC would turn a Chinese pause into the comma that joins the digits of one figure.
    return "，".join(map(nfkc, text.split("，")))


def _classify(text: str, whole_korean_words: bool) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    characters = np.frombuffer(text.encode("utf-32-le"), dtype="<u4")
    classes = _CLASS_OF.take(characters)
    if classes.max() == _NOT_SEEN_YET:
        for code in set(characters[classes == _NOT_SEEN_YET].tolist()):
            _CLASS_OF[code] = _class_of(chr(code))
        classes = _CLASS_OF.take(characters)
    if whole_korean_words:
        for korean in (_HANGUL_SYLLABLES, _HANGUL_LETTERS):
            classes[(characters >= korean.start) & (characters < korean.stop)] = _LETTER
    return characters, classes


def _class_of(character: str) -> int:
    normal = unicodedata.normalize("NFKC", character)
    joins_its_neighbour = character in _KANA_VOICING_MARKS or ord(character) in _HANGUL_LETTERS
    if joins_its_neighbour or (
        normal != character and any(unicodedata.category(part)[0] in "LMN" for part in normal)
    ):
        return _NEEDS_NFKC
    category = unicodedata.category(character)
    if category == "Nd":
        return _DIGIT
    if category[0] in "LM" or category in ("Cf", "Nl"):  # Cf has soft hyphens and joiners.
        return _SINGLE if unspaced_script_of(character) else _LETTER
    return _GAP
