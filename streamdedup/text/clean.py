"""An article's headline and body, without markup and the furniture that rules can name."""

import html
import re
from typing import NamedTuple

from streamdedup import limits
from streamdedup.article import Article
from streamdedup.errors import InvalidArticleError, SettingsError
from streamdedup.text.html import has_markup, read_html
from streamdedup.text.normalise import join_lines, without_urls
from streamdedup.text.rulebook import Rules, any_of

# Bylines and credits are short, and a bound keeps users' patterns cheap.
_LONGEST_DROPPED_LINE = 200
_LONGEST_DROPPED_ENDING = 60
# A marker this early is the article's subject, not its footer.
_EARLIEST_CUT = 40
_OVERLONG_REFERENCE = re.compile("&#[0-9]{100,};?")


class Text(NamedTuple):
    title: str
    body: str


def plain_text(article: Article) -> Text:
    """Everything that a reader would see. `text` is preferred to `html`."""
    try:
        return _plain_text(article)
    except (ValueError, RuntimeError) as error:  # a parser's failure must cost only its article
        raise InvalidArticleError("unreadable", f"cannot read the markup: {error}") from error


def _plain_text(article: Article) -> Text:
    title, body = _without_markup(article.title or ""), _without_markup(article.text or "")
    if not body and article.html:
        page = read_html(article.html)
        title, body = title or page.title, page.text
    return Text(" ".join(title.split()), body)


def _without_markup(text: str) -> str:
    text = read_html(text).text if has_markup(text) else _unescaped(text)
    return text.strip()


def _unescaped(text: str) -> str:
    # `int` refuses thousands of digits, and no character has a number this long.
    return html.unescape(_OVERLONG_REFERENCE.sub("\ufffd", text)) if "&" in text else text


class Cleaner:
    def __init__(self, rules: Rules) -> None:
        try:
            self._drops = re.compile(any_of(rules.drop_lines), re.I).fullmatch
            self._ending = re.compile(f"(?:{any_of(rules.drop_endings)})$", re.I)
        except re.error as error:
            raise SettingsError(f"rules: the patterns clash with each other: {error}") from error
        self._markers = rules.cut_after

    def clean(self, text: Text) -> Text:
        body = self._before_markers(text.body[: limits.BODY_CHARACTERS])
        lines = filter(None, map(str.strip, body.splitlines()))
        body = join_lines(
            [line for line in lines if len(line) > _LONGEST_DROPPED_LINE or not self._drops(line)]
        )
        if ending := self._ending.search(body, max(0, len(body) - _LONGEST_DROPPED_ENDING)):
            body = body[: ending.start()].rstrip()
        return Text(without_urls(text.title[: limits.TITLE_CHARACTERS]), without_urls(body))

    def _before_markers(self, body: str) -> str:
        for marker in self._markers:
            # One character is found far faster than several, and most markers are foreign.
            at = body.find(marker, _EARLIEST_CUT) if marker[0] in body else -1
            if at > 0 and _starts_a_sentence(body, at):
                body = body[:at]
        return body


def _starts_a_sentence(body: str, at: int) -> bool:
    before = body[at - _EARLIEST_CUT : at].rstrip(" \t\u3000【[(（")
    return not before or before[-1] in "\r\n.!?。！？)）"
