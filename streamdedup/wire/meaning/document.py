"""An article or a dispatch as a list of sentences, with their vectors, figures and names."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from streamdedup.model.errors import needs_extra
from streamdedup.similarity.match.alignment import share_of
from streamdedup.similarity.text.boundaries import HAN, HANGUL, KANA, Tokens, find_tokens
from streamdedup.similarity.text.language import language_of
from streamdedup.similarity.text.normalise import spellings
from streamdedup.similarity.text.quotations import quoted_tokens
from streamdedup.wire.meaning.encoder import Vectors, unit

# Words count as the same if they begin with so many equal letters, since names take endings too.
_STEM_LETTERS = 5
_SENTENCES_THAT_TELL_THE_LANGUAGE = 7
# Months and small numbers are words in one language, and digits in another.
_IS_SMALL_NUMBER = re.compile("0?[0-9]|1[0-2]").fullmatch
_NOT_A_DIGIT = re.compile(r"\D")

_MOST_SENTENCES = 100
# These lengths are those that `length_of` gives. A shorter sentence says too little to be evidence,
# and a sentence model would not read a longer one to its end.
_SHORTEST, _LONGEST = 30, 400
# Thai and Lao end a sentence with a mere space, so they are cut into parts of about that length.
_HAS_NO_FULL_STOPS, _LONGEST_WITHOUT_STOPS = re.compile("[\u0e00-\u0eff]").search, 160
_WIDEST_WRAPPED_LINE = 90

_SYLLABLE, _KANA = re.compile(f"[{HAN}{HANGUL}]"), re.compile(f"[{KANA}]")
_STOP = r"\p{Sentence_Terminal}[\"'\p{Pi}\p{Pf}\p{Pe}]*"
_ENDS_A_SENTENCE = regex.compile(rf"(?r){_STOP}$").search
# A passage that is too long is cut at the first of these that it has.
_BREAKS = [
    regex.compile(each) for each in (rf"{_STOP}\s|[。！？]", r"[;:,]\s|[；，、]", r"\s", ".")
]


class Document:
    """The sentences of a text. `vectors` has a row for each of the first, as far as encoded."""

    def __init__(self, sentences: list[str], vectors: Vectors | None = None) -> None:
        self.sentences = sentences
        self.vectors = np.empty((0, 0), np.float32) if vectors is None else vectors

    def gist(self) -> Vectors:
        """Give a single vector for the encoded sentences, in which the first ones weigh most."""
        return unit(np.arange(1, len(self.vectors) + 1) ** -0.75 @ self.vectors)

    @cached_property
    def lang(self) -> str:
        """The language of most sentences. A feed's own tag is too often wrong to rely on here."""
        first = self.sentences[:_SENTENCES_THAT_TELL_THE_LANGUAGE]
        return Counter(language_of(each, None) for each in first).most_common(1)[0][0]

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        return np.array(list(map(length_of, self.sentences)), np.float64)

    @cached_property
    def figures(self) -> list[set[str]]:
        """The digits of each sentence's figures, such that 1.5 million is the same as 150万."""
        return [
            {
                _NOT_A_DIGIT.sub("", word).strip("0")
                for word in self._words[span]
                if word[-1:].isdigit() and not _IS_SMALL_NUMBER(word)
            }
            for span in self._spans
        ]

    @cached_property
    def all_figures(self) -> set[str]:
        return set[str]().union(*self.figures)

    @cached_property
    def names(self) -> set[str]:
        """The stems of the capitalised words that do not begin a sentence."""
        return {
            word[:_STEM_LETTERS]
            for span in self._spans
            for token, word in zip(self._written[span][1:], self._words[span][1:], strict=True)
            if len(token) > 1 and token[0].isupper()
        }

    @cached_property
    def stems(self) -> set[str]:
        return {word[:_STEM_LETTERS] for word in self._words}

    @cached_property
    def token_counts(self) -> NDArray[np.intp]:
        return np.array([span.stop - span.start for span in self._spans])

    @cached_property
    def quoted(self) -> NDArray[np.float64]:
        """The share of each sentence that stands in quotation marks."""
        is_quoted = quoted_tokens(self._tokens)
        return np.array([share_of(is_quoted[span]) for span in self._spans])

    @cached_property
    def _tokens(self) -> Tokens:
        return find_tokens(*self.sentences)

    @cached_property
    def _written(self) -> list[str]:
        return self._tokens.strings()

    @cached_property
    def _words(self) -> list[str]:
        return spellings(self._written)

    @cached_property
    def _spans(self) -> list[slice]:
        """The tokens of each sentence."""
        bounds = self._tokens.starts.searchsorted(self._tokens.offsets).tolist()
        return [slice(*each) for each in pairwise(bounds)]


def sentences_in(body: str, lang: str) -> list[str]:
    """Give the first 100 sentences of a body in this language, without the very short ones."""
    with needs_extra("semantic"):
        import sentencex

    whole = (each for line in _paragraphs(body) for each in sentencex.segment(lang, line))
    parts = (part for each in whole for part in _cut_to_length(" ".join(each.split())))
    return list(islice(filter(_says_enough, parts), _MOST_SENTENCES))


def length_of(text: str) -> int:
    """Give about as many characters as the text would have in English."""
    return len(text) + 2 * len(_SYLLABLE.findall(text)) + len(_KANA.findall(text))


def _paragraphs(body: str) -> list[str]:
    """Give the body's lines, unless they were wrapped at a fixed width, as old wires do."""
    lines = body.splitlines()
    is_narrow = all(length_of(line) <= _WIDEST_WRAPPED_LINE for line in lines)
    if is_narrow and 2 * sum(bool(_ENDS_A_SENTENCE(line)) for line in lines) <= len(lines):
        return [" ".join(lines)]
    return lines


def _cut_to_length(passage: str) -> Iterator[str]:
    """Give the passage, in several parts if it is too long. Each cut is made near a middle."""
    if length_of(passage) <= (_LONGEST_WITHOUT_STOPS if _HAS_NO_FULL_STOPS(passage) else _LONGEST):
        yield passage
        return
    margin, middle = len(passage) // 5, len(passage) // 2
    found = ([m.end() for m in each.finditer(passage, margin, 4 * margin)] for each in _BREAKS)
    cut = min(next(filter(None, found)), key=lambda at: abs(at - middle))
    yield from _cut_to_length(passage[:cut].strip())
    yield from _cut_to_length(passage[cut:].strip())


def _says_enough(sentence: str) -> bool:
    return length_of(sentence) >= _SHORTEST and any(map(str.isalpha, sentence))
