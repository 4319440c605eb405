"""Words for the scripts that are written without spaces."""

import re
from functools import lru_cache
from pathlib import Path

from streamdedup.errors import SettingsError, needs_extra
from streamdedup.settings import Settings
from streamdedup.text.boundaries import HAN, KANA, UNSPACED_ALPHABETS
from streamdedup.text.jieba_cutter import JiebaCutter

# jieba is quadratic in the length of a run, and no real clause is this long.
_IDEOGRAPH_RUN = re.compile(f"[{HAN}{KANA}]{{1,200}}")
_ALPHABET_RUN = re.compile(f"[{UNSPACED_ALPHABETS}]+")
_KANA = re.compile(f"[{KANA}]")
# Chinese that quotes a Japanese name has a few kana; Japanese has far more than this.
_JAPANESE_KANA_SHARE = 0.1

_shared_jieba = lru_cache(maxsize=4)(JiebaCutter)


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
        return words + self._cut(runs) if runs else words

    def load(self) -> None:
        """Read the dictionary now, so that no Chinese article waits for it."""
        self._cut(["新闻"])
        if self._settings.segmenter == "jieba":
            self._jieba().read_all()

    def _cut(self, runs: list[str]) -> list[str]:
        if self._settings.segmenter == "jieba":
            return self._jieba().cut(runs)
        with needs_extra("rjieba"):
            import rjieba
        return [word for run in runs for word in rjieba.cut(run)]

    def _jieba(self) -> JiebaCutter:
        return _shared_jieba(self.user_dictionary, tuple(self._settings.parts_of_speech))


def _read_dictionary(path: str | Path | None) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig") if path else ""
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"jieba_dictionary: {error}") from error


def _grams(run: str, size: int) -> list[str]:
    return [run[start : start + size] for start in range(max(1, len(run) - size + 1))]
