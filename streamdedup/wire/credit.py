"""Finds how an article credits a news agency, and the words that show it.

The words around the agency's name tell whether it signs a text or credits a picture. A name that
stands alone counts as a byline, though it may be a caption's. Such doubts go in the outlet's
favour, because a credit that is missed leads to a false complaint.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, get_args

from streamdedup.model.article import Article
from streamdedup.model.events import CreditKind
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.text.addresses import address_of
from streamdedup.similarity.text.bylines import read_markup
from streamdedup.similarity.text.clean import plain_text

# A name must not be part of a longer word. Only Latin, Greek and Cyrillic letters are checked,
# because in scripts such as Chinese a name touches the words around it.
_LETTER = "[A-Za-z\u00c0-\u052f]"
# If a text has the name very often, only so many mentions are judged at its start and at its end.
_MENTIONS_AT_EACH_END = 100
_BEST_FIRST = get_args(CreditKind)

_CONTEXT_CHARACTERS = 200
_SHOWN_CHARACTERS = 50
# A dateline's place ends within so many characters from the start of its line.
_DATELINE_CHARACTERS = 40
_MOST_WORDS_OF_A_BYLINE = 12
_ENDING_CHARACTERS = 300

# A pattern named AFTER is matched with what precedes the name in its line, and one named BEFORE
# with what follows it. This first group describes the credits of pictures.
_PICTURE = (
    r"(?:(?<![^\W\d])(?:photo(?:graph|graphie)?s?|pictures?|pics?|images?|imagen|imagem|fotos?"
    r"|fot\.?|fotoğraf|(?:archiv|symbol|titel)?(?:bild|foto)|illustration|vid[eé]o|gambar"
    r"|zdjęcie|snímek|kuva|ảnh|фото|صورة|الصورة|फोटो)|사진|图片?|圖片?|摄影|写真)"
)
_OF_A_PICTURE = r"(?: ?(?:credits?|courtesy|source|quelle|rechte|alliance|d.archives?|来源|출처))?"
_PICTURE_LABEL = rf"{_PICTURE}{_OF_A_PICTURE}\s*(?:[:：=/·©]|by\b|copyright\b)"
_AFTER_A_PICTURE_LABEL = re.compile(rf"{_PICTURE_LABEL}(?P<between>.*)$", re.I)
_AFTER_A_PICTURE_WORD = re.compile(
    rf"(?:{_PICTURE}{_OF_A_PICTURE}|\b(?:handout|pool|str|stringer)(?:\W+via)?)[\s,|(/–—-]*$", re.I
)
_BEFORE_A_PICTURE_WORD = re.compile(
    rf"[ /-]*(?<! - )(?:(?:file )?{_PICTURE}|file|archives?|stringer|via getty)"
    r"(?!\w| ?:|(?-i: [a-z]))"
    r"|(?:发|(?:记者.{0,12})?摄)(?!\w)",
    re.I,
)
_AFTER_A_TEXT_LABEL = re.compile(
    r"\b(?:text[eo]?|story|words|текст)(?: (?:and|und|et|y|e|и|&) \w+)? ?:[^:]{0,40}$", re.I
)
_CAPITALISED = r"[A-ZÀ-ÞА-ЯĀ-Ž](?:\.|[\w'’-]+)"
_PERSON = rf"\b{_CAPITALISED}(?: (?:[a-z]{{2,3}} )?{_CAPITALISED}){{1,4}}"
_AFTER_A_PERSON = re.compile(rf"({_PERSON})\s*(?:/|\bvia\b)\s*(?:\w+\s*/\s*)*$")
_BEFORE_A_PERSON = re.compile(rf"(?:\s*/\s*\w+)*?\s*/\s*({_PERSON})")
_AFTER_A_COPYRIGHT_SIGN = re.compile(r"©[^\d©]{0,40}$")
_BEFORE_THE_REST_OF_A_NOTICE = re.compile(r".{0,30}(?:\d{4}|rights|rechte|droits|derechos)", re.I)
_BEFORE_A_DATELINES_END = re.compile(r"\)?(?::| ?[-–—] )")

# These describe bylines and sign-offs.
_BY = r"(?:by|par|von|por|di|door|av|autore?|author|автор|text|texte|текст)\b"
_WITH = (
    r"(?:(?:with|avec|mit|con|com|met|via|sources?|quellen?|fuente|fonte|sumber|źródło|zdroj|bron"
    r"|источник|copyright|reporting|nachrichtenagenturen)\b|©|来源|來源|综合)"
)
_BEGINS_WITH_BY = re.compile(rf"\W*{_BY}", re.I).match
_BEGINS_AS_A_BYLINE = re.compile(rf"[^\w©]*(?:{_BY}|{_WITH})", re.I).match
_AFTER_A_SOURCE_LABEL = re.compile(rf"{_WITH}\s*[:：]\s*(?:[\w.]+\s*[/,]\s*)*$", re.I)
_BEFORE_A_SIGN_OFF = re.compile(r".{0,120}\bcontributed\b|\w{0,16}[电電讯訊](?![视視话話影])").match

# These find the parts of a line. A full stop after a single capital only ends an initial.
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])[.!?…][\"”“»«’]?(?:\s+|$|(?=[A-Z(]))|[。！？]|\s{3,}")
_CLAUSE_END = re.compile(r"[()\[\]（）【】|•]|\s[-–—]+\s|[–—]")
_LIST_OF_SIGNS = re.compile(r"[\w.]*\s*/\s*[\w.]*")
_WORD = re.compile(r"[^\W\d_]+")
_AFTER_AN_ADDRESS_START = re.compile(r"(?:[#@]|(?://|www\.)\S*)$")
_STARTS_WITH_PROSE = re.compile(r"(?:['’]s)? [a-zà-ÿа-я]").match
_ENDS_WITH_PROSE = re.compile(r"\b[a-zà-ÿа-я]+[ '’]$").search
_GOES_ON_AFTER_BRACKET = re.compile(r"\)(?:[,.]| [a-zà-ÿа-я])").match


class Credit(NamedTuple):
    """The best kind of credit that an article gives, and the words around the agency's name."""

    kind: CreditKind
    words: str = ""

    @property
    def is_for_the_text(self) -> bool:
        """Whether the text is credited. A picture's credit says nothing of who wrote it."""
        return self.kind in ("byline", "text")

    @property
    def rank(self) -> int:
        """A sort key that is lowest for the best credit."""
        return _BEST_FIRST.index(self.kind)


def credit_in(article: Article, names: Iterable[str], outlet: str = "") -> Credit:
    """Give the best credit that the article gives to any of these names. Blank ones are ignored.

    `outlet` has the name or the site of the article's own outlet, which a sign-off may name too.
    The text is searched before it is cleaned, because cleaning drops bylines.
    """
    patterns = [_name_pattern(name) for name in names if name.strip()]
    credits = _credits(article, patterns, outlet) if patterns else ()
    return min(credits, key=lambda each: each.rank, default=Credit("none"))


def credit_by(own: Fingerprint, article: Article, names: Iterable[str]) -> Credit:
    return credit_in(article, names, f"{own.source} {address_of(own.url).site}")


def names_to_seek(*names: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if name and name.strip()))


def _credits(article: Article, patterns: list[re.Pattern[str]], outlet: str) -> Iterator[Credit]:
    def mentions_in(*texts: str) -> Iterator[Mention]:
        found = [each for text in texts for p in patterns for each in p.finditer(text)]
        del found[_MENTIONS_AT_EACH_END:-_MENTIONS_AT_EACH_END]
        return (m for m in (Mention(each, outlet) for each in found) if not m.is_in_an_address())

    title, body = plain_text(article)
    bylines, captions = [article.byline or ""], []
    for markup in filter(None, (article.text, article.html)):
        if in_markup := read_markup(markup):
            bylines += in_markup.bylines
            captions += in_markup.captions
            body = in_markup.text if markup is (article.text or article.html) else body
    for mention in mentions_in(*bylines):
        yield Credit("photo" if mention.has_picture_label() else "byline", mention.words())
    for mention in mentions_in(body, title):
        yield Credit(mention.kind(), mention.words())
    for mention in mentions_in(*captions):
        yield Credit("photo", mention.words())


@lru_cache(maxsize=256)
def _name_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern that finds `name` as whole words, with spaces or hyphens between them.

    Case is ignored unless the name has only one or two characters. A name as short as AP may be an
    ordinary word in lower case.
    """
    words = map(re.escape, re.split(r"[\s-]+", name.strip()))
    flags = 0 if len(name) <= 2 else re.IGNORECASE
    return re.compile(rf"(?<!{_LETTER})" + r"[\s-]+".join(words) + rf"(?!{_LETTER})", flags)


class Mention:
    """An agency's name in a text, with what stands before and after it in the same line."""

    def __init__(self, found: re.Match[str], outlet: str) -> None:
        text, (start, end) = found.string, found.span()
        self._name, self._outlet = found[0], _letters_of(outlet)
        self._before = text[max(0, start - _CONTEXT_CHARACTERS) : start].rpartition("\n")[2]
        self._after = text[end : end + _CONTEXT_CHARACTERS].partition("\n")[0]
        self._is_near_the_end = len(text) - end <= _ENDING_CHARACTERS
        self._in_sentence_before = _SENTENCE_END.split(self._before)[-1]
        self._in_sentence_after = _SENTENCE_END.split(self._after)[0]

    def kind(self) -> CreditKind:
        """Say what the mention is, if it stands in an article's text."""
        if _AFTER_A_TEXT_LABEL.search(self._before):
            return "byline"
        if self.has_picture_label() or self._is_a_photographers_credit():
            return "photo"
        return "byline" if self._signs_the_text() else "text"

    def words(self) -> str:
        """Give the name with the nearest words of its sentence, for a person to judge."""
        before, after = self._in_sentence_before, self._in_sentence_after
        if len(before) > _SHOWN_CHARACTERS:
            before = "…" + before[-_SHOWN_CHARACTERS:].split(" ", 1)[-1]
        if len(after) > _SHOWN_CHARACTERS:
            after = after[:_SHOWN_CHARACTERS].rsplit(" ", 1)[0] + "…"
        return " ".join(f"{before}{self._name}{after}".split())

    def is_in_an_address(self) -> bool:
        """Tell whether it is part of a URL, a hashtag or an account's name, which credit nobody."""
        return bool(_AFTER_AN_ADDRESS_START.search(self._before))

    def has_picture_label(self) -> bool:
        """Tell whether a word such as "Photo" says what the credit is for."""
        if _AFTER_A_TEXT_LABEL.search(self._before):
            return False
        # A sentence may have the same words: "as seen in a video, AFP said", "in an AFP video".
        if _AFTER_A_PICTURE_WORD.search(self._before) and not _STARTS_WITH_PROSE(self._after):
            return True
        if _BEFORE_A_PICTURE_WORD.match(self._after) and not _ENDS_WITH_PROSE(self._before):
            return True
        if not (label := _AFTER_A_PICTURE_LABEL.search(self._before)):
            return False
        # A caption may stand between the label and the name if the name ends the line. Otherwise
        # those words may be the article's own, in a text that has lost its line breaks.
        between = _CLAUSE_END.split(label["between"])
        is_whole_line = not _WORD.search(self._before[: label.start()] + self._after)
        is_signed_apart = _BEGINS_AS_A_BYLINE(_SENTENCE_END.split(between[-1])[-1])
        is_direct = len(between) == 1 and not _has_prose(between[0].replace(" via ", " "))
        return not is_signed_apart and (is_direct or is_whole_line)

    def _is_a_photographers_credit(self) -> bool:
        """Tell whether it has the form "Jane Doe/AFP" or "© AFP", which pictures have."""
        if _BEGINS_WITH_BY(self._clause_before()) or _AFTER_A_SOURCE_LABEL.search(self._before):
            return False
        if person := _AFTER_A_PERSON.search(self._before) or _BEFORE_A_PERSON.match(self._after):
            # Those words may also be the outlet's name, or a place as in "New Delhi/PTI:".
            is_dateline = _BEFORE_A_DATELINES_END.match(self._after)
            return not is_dateline and _letters_of(person[1]) not in self._outlet
        is_the_texts_notice = _BEFORE_THE_REST_OF_A_NOTICE.match(self._after) or (
            self._is_near_the_end and self._before.lstrip().startswith("©")
        )
        return bool(_AFTER_A_COPYRIGHT_SIGN.search(self._before)) and not is_the_texts_notice

    def _signs_the_text(self) -> bool:
        """Tell whether it is a byline, a dateline or a sign-off, and not part of a sentence."""
        if _AFTER_A_SOURCE_LABEL.search(self._before) or _BEFORE_A_SIGN_OFF(self._after):
            return True
        before, after = self._clause_before(), _CLAUSE_END.split(self._in_sentence_after)[0]
        is_short = len(f"{before} {after}".split()) <= _MOST_WORDS_OF_A_BYLINE
        if self._in_sentence_before.removesuffix(before).endswith(("(", "（")):
            # Running text gives an abbreviation in brackets: "told Coast Wire (CW) that".
            is_dateline = len(self._before) <= _DATELINE_CHARACTERS
            is_mid_sentence = _has_prose(self._in_sentence_before.removesuffix(before))
            goes_on = _GOES_ON_AFTER_BRACKET(self._after) and is_mid_sentence
            return is_short and (is_dateline or not goes_on)
        if _BEGINS_AS_A_BYLINE(before):
            return is_short and not _has_prose(after, allowed=2)
        is_dateline = _BEFORE_A_DATELINES_END.match(self._after) is not None
        return not _has_prose(before if is_dateline else f"{before} {after}")

    def _clause_before(self) -> str:
        return _CLAUSE_END.split(self._in_sentence_before)[-1]


def _has_prose(words: str, allowed: int = 0) -> bool:
    """Tell whether there are over `allowed` words besides names, and signs such as "ab/cd"."""
    found = _WORD.findall(_LIST_OF_SIGNS.sub(" ", words))
    return sum(not word[0].isupper() for word in found) > allowed


def _letters_of(name: str) -> str:
    return "".join(_WORD.findall(name)).casefold()
