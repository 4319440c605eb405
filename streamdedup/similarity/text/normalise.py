"""Removes the differences of spelling that do not make another text, and resolves aliases."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from streamdedup.similarity.text.boundaries import find_tokens, nfkc, unspaced_script_of
from streamdedup.similarity.text.rulebook import Rules

# These are accents, Hebrew and Arabic vowel points, the Arabic stretch and variation selectors.
# Indic and Thai marks are part of the spelling, and stay.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0610-\u061a\u0640\u064b-\u065f\u0670"
    "\ufe00-\ufe0f]"
)
_SAME_LETTER = dict(zip("øłđı’يىےكهةۃ٫٬", "oldi'یییکہہہ.,", strict=True)) | {"œ": "oe", "æ": "ae"}

# These are the signs that state a fact, each with the form that it is compared in.
_SIGNS = {sign: sign for sign in "$€£¥₹₽₩₺₴₪₫₱₦฿₿↑↓"} | dict(
    zip("＄￡￥￦▲▼", "$£¥₩↑↓", strict=True)
)

_URL = re.compile(r"(?:https?://|www\.)[!-~]+")
_THOUSANDS_MARK = re.compile(r"\s|[.,'](?=[0-9]{3}(?![0-9]))")
_HYPHENS = "-¬\u00ad"
_LINE_END_HYPHEN = re.compile(rf"[{_HYPHENS}](?<=[^\W\d].)\n(?=[a-zà-ÿа-я])")


def without_urls(text: str) -> str:
    # A single character is found far faster than several.
    has_url = ("w" in text and "www." in text) or ("/" in text and "://" in text)
    return _URL.sub(" ", text) if has_url else text


def signs_in(text: str) -> str:
    """Give each currency sign and arrow of a text once. Tokens leave out all such signs."""
    if text.isascii():
        return "$" if "$" in text else ""
    return "".join(sorted({usual for sign, usual in _SIGNS.items() if sign in text}))


def join_lines(lines: list[str]) -> str:
    """Join lines into a text, and rejoin the words that were hyphenated at the end of a line."""
    text = "\n".join(lines)
    hyphenated = any(line[-1] in _HYPHENS for line in lines)
    return _LINE_END_HYPHEN.sub("", text) if hyphenated else text


def fold(text: str) -> str:
    """Give a text in lower case and simplified Chinese, without accents or invisible characters."""
    if text.isascii():
        return text.lower()
    return nfkc(text).casefold().translate(_FOLDED)


def spelling(token: str) -> str:
    """Give a token as `fold` does, and a figure in a standard form.

    `8.000`, `8,000` and `8 000` become `8000`, and `3,5` becomes `3.5`.
    """
    word = fold(token)
    if word.startswith(("-", "−")):
        return "-" + spelling(word[1:])
    if not word[:1].isdigit():
        return word
    return (word if word[0] == "0" else _THOUSANDS_MARK.sub("", word)).replace(",", ".")


def spellings(tokens: list[str]) -> list[str]:
    """Give the `spelling` of each token. Plain words, which most are, take a short cut."""
    return [t.lower() if t.isascii() and t.isalpha() else spelling(t) for t in tokens]


class _FoldedCharacters(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = _fold_character(chr(code))
        return self[code]


_FOLDED = _FoldedCharacters()


def _fold_character(character: str) -> str:
    if unspaced_script_of(character) == "han":
        simplify = _traditional_to_simplified()
        # It is done twice, as a few simplified forms are traditional forms of something else.
        return simplify(simplify(character))
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "Cf":
        return ""
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", character))
    bare = unicodedata.normalize("NFC", bare)
    return _SAME_LETTER.get(bare, bare)


@cache
def _traditional_to_simplified() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def opencc_version() -> str:
    import opencc

    return str(opencc.__version__)


class Lexicon:
    """Stop words and aliases, in the spelling that tokens are compared in."""

    def __init__(self, rules: Rules, whole_korean_words: bool = False) -> None:
        self.whole_korean_words = whole_korean_words
        self.stop_words = frozenset(map(spelling, rules.stop_words))
        self._word_aliases: dict[str, str] = {}
        self._phrase_aliases: list[tuple[str, re.Pattern[str], str]] = []
        for alias in sorted(rules.aliases, key=len, reverse=True):
            name = rules.aliases[alias]
            if self._tokens(alias) == [alias] and self._tokens(name) == [name]:
                self._word_aliases[spelling(alias)] = spelling(name)
            else:
                replacement = f" {name} ".replace("\\", " ")
                self._phrase_aliases.append((alias, _not_inside_a_word(alias), replacement))

    def resolve_phrases(self, text: str) -> str:
        """Replace the aliases that are several tokens long, which match as written."""
        for alias, pattern, replacement in self._phrase_aliases:
            if alias[0] in text and alias in text:
                text = pattern.sub(replacement, text)
        return text

    def words(self, text: str) -> list[str]:
        """Give the tokens of a text as `word` spells them, without the invisible ones."""
        return list(filter(None, self.word_for_each(self._tokens(text))))

    def word(self, token: str) -> str:
        """Give a token's spelling, or the name that it is an alias of. It is empty if invisible."""
        word = spelling(token)
        return self._word_aliases.get(word, word)

    def word_for_each(self, tokens: list[str]) -> list[str]:
        words = spellings(tokens)
        return list(map(self._word_aliases.get, words, words))

    def _tokens(self, text: str) -> list[str]:
        return find_tokens(text, whole_korean_words=self.whole_korean_words).strings()


def _not_inside_a_word(phrase: str) -> re.Pattern[str]:
    before = "(?<![A-Za-z])" if phrase[0].isascii() else ""
    after = "(?![A-Za-z])" if phrase[-1].isascii() else ""
    return re.compile(before + re.escape(phrase) + after)
