"""Words for the scripts that are written without spaces."""

import logging
import re
import warnings
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from streamdedup.errors import SettingsError, needs_extra
from streamdedup.settings import Settings
from streamdedup.text.boundaries import HAN, KANA, UNSPACED_ALPHABETS

Cut = Callable[[str], Iterable[str]]

# jieba is quadratic in the length of a run, and no real clause is this long.
_IDEOGRAPH_RUN = re.compile(f"[{HAN}{KANA}]{{1,200}}")
_ALPHABET_RUN = re.compile(f"[{UNSPACED_ALPHABETS}]+")
_KANA = re.compile(f"[{KANA}]")
# Chinese that quotes a Japanese name has a few kana; Japanese has far more than this.
_JAPANESE_KANA_SHARE = 0.1


class Segmenter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.user_dictionary = _read_dictionary(settings.jieba_dictionary)

    def words(self, folded: str) -> list[str]:
        """Chinese words, Japanese character pairs and Thai triples. Other text is passed over."""
        words = [gram for run in _ALPHABET_RUN.findall(folded) for gram in _grams(run, 3)]
        runs = _IDEOGRAPH_RUN.findall(folded)
        if len(_KANA.findall(folded)) > _JAPANESE_KANA_SHARE * sum(map(len, runs)):
            return words + [gram for run in runs for gram in _grams(run, 2)]
        return words + [word for run in runs for word in self._cut(run)]

    def load(self) -> None:
        """Read the dictionary now, so that the first Chinese article does not wait for it."""
        list(self._cut("新闻"))

    @cached_property
    def _cut(self) -> Cut:
        if self._settings.segmenter == "rjieba":
            with needs_extra("rjieba"):
                import rjieba
            cut: Cut = rjieba.cut
            return cut
        return _jieba(self.user_dictionary, tuple(self._settings.parts_of_speech))


@lru_cache(maxsize=4)
def _jieba(user_dictionary: str, parts_of_speech: tuple[str, ...]) -> Cut:
    with warnings.catch_warnings(action="ignore"):  # its source has old-style escapes
        import jieba

    jieba.setLogLevel(logging.WARNING)
    tokenizer = jieba.Tokenizer()
    # In place of `initialize`, which is slower and unmarshals a file from the shared /tmp.
    with tokenizer.get_dict_file() as dictionary:
        columns = dictionary.read().decode().split()  # word, frequency, tag
    words, frequencies = columns[::3], list(map(int, columns[1::3]))
    tokenizer.FREQ = dict.fromkeys([word[:n] for word in words for n in range(1, len(word))], 0)
    tokenizer.FREQ.update(zip(words, frequencies, strict=True))
    tokenizer.total = sum(frequencies)
    tokenizer.initialized = True
    tokenizer.load_userdict(user_dictionary.splitlines())
    if not parts_of_speech:
        cut: Cut = tokenizer.cut
        return cut
    from jieba.posseg import POSTokenizer

    tagger = POSTokenizer(tokenizer)
    return lambda run: (word for word, tag in tagger.cut(run) if tag.startswith(parts_of_speech))


def _read_dictionary(path: str | Path | None) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig") if path else ""
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"jieba_dictionary: {error}") from error


def _grams(run: str, size: int) -> list[str]:
    return [run[start : start + size] for start in range(max(1, len(run) - size + 1))]
