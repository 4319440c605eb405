"""Articles as sequences of numbered terms: stemmed, and without their language's stop words."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import count

import numpy as np
import Stemmer
from numpy.typing import NDArray

from streamdedup.model.settings import Settings
from streamdedup.similarity.text.boundaries import HAN, KANA, UNSPACED_ALPHABETS, find_tokens
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.normalise import Lexicon, fold
from streamdedup.similarity.text.rulebook import Rules, load_rules
from streamdedup.similarity.text.segment import Segmenter

Terms = NDArray[np.int32]

_UNSPACED = re.compile(f"[{HAN}{KANA}{UNSPACED_ALPHABETS}]+")
_OPENING_CHARACTERS = 150
_CUT_WORD = re.compile(r" \S{1,20}$")
# Cutting stems short joins derived words, and serves languages that have no stemmer.
_STEM_LETTERS = 6
_DROPPED = -1


class Vocabulary:
    """Numbers the terms of all languages, in the order that they are met."""

    def __init__(self, settings: Settings, segmenter: Segmenter) -> None:
        self._rules = load_rules(settings.rules)
        self._segmenter = segmenter
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._languages: dict[str, _Language] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def terms(self, text: Text, lang: str) -> Terms:
        """Give the numbers of a text's terms."""
        if lang not in self._languages:
            self._languages[lang] = _Language(lang, self._rules.get(lang, Rules()), self._numbers)
        # The opening says what an article is about, so it counts twice.
        opening = _CUT_WORD.sub("", " ".join(text)[:_OPENING_CHARACTERS])
        whole = "\n".join([opening, *text])
        spaced, unspaced_runs = _UNSPACED.subn(" ", whole)
        tokens = find_tokens(spaced, whole_korean_words=True).strings()
        if unspaced_runs:
            tokens += self._segmenter.words(fold(whole))
        numbers = np.fromiter(map(self._languages[lang].__getitem__, tokens), np.int32, len(tokens))
        return numbers.compress(numbers != _DROPPED)


class _Language(dict[str, int]):
    """Maps a token as it is written to its term's number, or to _DROPPED."""

    def __init__(self, lang: str, rules: Rules, numbers: dict[str, int]) -> None:
        self._lexicon = Lexicon(rules, whole_korean_words=True)
        self._stem = _stemmer_for(lang)
        self._numbers = numbers

    def __missing__(self, token: str) -> int:
        word = self._lexicon.word(token)
        if not word or word in self._lexicon.stop_words:
            self[token] = _DROPPED
        else:
            # Stemmers know their language's accents, so those are folded afterwards.
            is_alias = word != fold(token)
            stem = fold(self._stem(word if is_alias else token.lower()))
            self[token] = self._numbers[stem[:_STEM_LETTERS] if stem.isalpha() else stem]
        return self[token]


def _stemmer_for(lang: str) -> Callable[[str], str]:
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(lang).stemWord
    except KeyError:
        return str
    return stem
