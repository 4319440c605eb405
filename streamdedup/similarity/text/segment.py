"""Words for the scripts that are written without spaces."""

import logging
import re
import threading
import warnings
from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from operator import add

from streamdedup.model.errors import needs_extra
from streamdedup.similarity.text.boundaries import (
    HAN,
    HANGUL,
    KANA,
    UNSPACED_ALPHABETS,
    find_tokens,
)
from streamdedup.similarity.text.normalise import fold

# jieba is quadratic in the length of a run, and no real clause is this long.
_IDEOGRAPH_RUN = re.compile(f"[{HAN}{KANA}]{{1,200}}")
_ALPHABET_RUN = re.compile(f"[{UNSPACED_ALPHABETS}]+")
_UNSPACED_RUN = re.compile(f"[{HAN}{KANA}{UNSPACED_ALPHABETS}]+")
_KOREAN_WORD = re.compile(f"[{HANGUL}]+")
_KANA = re.compile(f"[{KANA}]")
# Chinese that quotes a Japanese name has a few kana; Japanese has far more than this.
_JAPANESE_KANA_SHARE = 0.1

# To add up the dictionary's frequencies would take a pass over it. jieba is pinned, so this holds.
TOTAL_FREQUENCY = 60_101_967
# An opening is the first two characters of a line in the dictionary. Once this many were looked up,
# reading the rest is cheaper than looking further.
MOST_OPENINGS = 80_000


class Segmenter:
    def __init__(self, name: str, user_dictionary: str, parts_of_speech: tuple[str, ...]) -> None:
        self._name = name
        self._jieba_options = user_dictionary, parts_of_speech

    def words(self, folded: str) -> list[str]:
        """Give the Chinese words, Japanese character pairs and Thai triples in a folded text.

        Lao, Tibetan, Myanmar and Khmer are cut as Thai is. Any other script is passed over.
        """
        words = [gram for run in _ALPHABET_RUN.findall(folded) for gram in _grams(run, 3)]
        runs = _IDEOGRAPH_RUN.findall(folded)
        if len(_KANA.findall(folded)) > _JAPANESE_KANA_SHARE * sum(map(len, runs)):
            return words + [gram for run in runs for gram in _grams(run, 2)]
        return words + self._cut(runs) if runs else words

    def all_words(self, text: str) -> list[str]:
        """Give a text's words in any script. Those between spaces are as they are written."""
        spaced, unspaced_runs = _UNSPACED_RUN.subn(" ", text)
        tokens = find_tokens(spaced, whole_korean_words=True).strings()
        return tokens + self.words(fold(text)) if unspaced_runs else tokens

    def load(self) -> None:
        """Read the dictionary now, so that no Chinese article waits for it."""
        self._cut(["新闻"])
        if self._name == "jieba":
            self._jieba().read_all()

    def _cut(self, runs: list[str]) -> list[str]:
        if self._name == "jieba":
            return self._jieba().cut(runs)
        with needs_extra("rjieba"):
            import rjieba
        return [word for run in runs for word in rjieba.cut(run)]

    def _jieba(self) -> "JiebaCutter":
        return _shared_jieba(*self._jieba_options)


def korean_words(folded: str) -> list[str]:
    return _KOREAN_WORD.findall(folded)


def _grams(run: str, size: int) -> list[str]:
    return [run[start : start + size] for start in range(max(1, len(run) - size + 1))]


class JiebaCutter:
    """A jieba tokenizer that threads may share, and that reads only the words that texts need.

    Reading all 349,000 words takes each process over half a second, and a few hundred articles can
    hold only a fifth of them: those whose first two characters they have.

    `user_dictionary` is the text of a dictionary file. If `parts_of_speech` has any tags, only the
    words whose tags begin with those are kept.
    """

    def __init__(self, user_dictionary: str, parts_of_speech: tuple[str, ...]) -> None:
        with warnings.catch_warnings(action="ignore"):  # Its source has old-style escapes.
            import jieba

        jieba.setLogLevel(logging.WARNING)
        self._parts_of_speech = parts_of_speech
        self._lock = threading.RLock()
        self._openings_read: set[str] = set()
        self.tokenizer = jieba.Tokenizer()
        # jieba's own `initialize` is avoided, as it unmarshals a file that any user could write.
        self.tokenizer.total, self.tokenizer.initialized = TOTAL_FREQUENCY, True
        with self.tokenizer.get_dict_file() as dictionary:
            self._lines: list[str] = sorted(dictionary.read().decode().splitlines())
        if user_dictionary:
            self.read_all()  # Lines that were read later would overwrite the user's words.
            self.tokenizer.load_userdict(user_dictionary.splitlines())
        if parts_of_speech:
            from jieba.posseg import POSTokenizer

            self._tagger = POSTokenizer(self.tokenizer)

    def cut(self, runs: list[str]) -> list[str]:
        self._read_words_in("".join(runs))
        if not self._parts_of_speech:
            return [word for run in runs for word in self.tokenizer.cut(run)]
        tagged = (pair for run in runs for pair in self._tagger.cut(run))
        return [word for word, tag in tagged if tag.startswith(self._parts_of_speech)]

    def read_all(self) -> None:
        with self._lock:
            self._read(self._lines)
            self._lines, self._openings_read = [], set()

    def _read_words_in(self, text: str) -> None:
        with self._lock:
            if not (lines := self._lines):
                return
            # A line is "word frequency tag", so one with a single character opens with a space too.
            openings = {*map(add, text, text[1:]), *(character + " " for character in set(text))}
            for opening in openings - self._openings_read:
                start = end = bisect_left(lines, opening)
                while end < len(lines) and lines[end].startswith(opening):
                    end += 1
                if end > start:
                    self._read(lines[start:end])
            self._openings_read |= openings
            if len(self._openings_read) > MOST_OPENINGS:
                self.read_all()

    def _read(self, lines: Iterable[str]) -> None:
        frequencies = self.tokenizer.FREQ
        for word, frequency, _ in map(str.split, lines):
            frequencies[word] = int(frequency)
            # jieba wants a zero for whatever only begins a word.
            while (word := word[:-1]) and word not in frequencies:
                frequencies[word] = 0


_shared_jieba = lru_cache(maxsize=4)(JiebaCutter)
