"""An article's headline and body, without markup and the boilerplate that rules can name."""

import html
import re
import time
from contextlib import suppress
from typing import Any, NamedTuple

from streamdedup.model import limits
from streamdedup.model.article import UNCHANGED_TEXT, Article
from streamdedup.model.errors import InvalidArticleError, SettingsError
from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.text.html import Page, PageLabels, has_markup, read_html
from streamdedup.similarity.text.normalise import join_lines, without_urls
from streamdedup.similarity.text.rulebook import Rules, any_of, shipped_rules

# A marker this early is the article's subject, not its footer.
_EARLIEST_CUT = 40
_OVERLONG_REFERENCE = re.compile("&#[0-9]{100,};?")

# Bylines and credits are short, and a bound keeps patterns cheap.
_LONGEST_DROPPED_LINE = 200
_LONGEST_DROPPED_ENDING = 60


class Text(NamedTuple):
    title: str
    body: str


def plain_text(article: Article) -> Text:
    """Give the headline and the body as a reader would see them. `text` is preferred to `html`."""
    return read_article(article)[0]


def read_article(article: Article) -> tuple[Text, PageLabels]:
    """Give an article's plain text and, if it is a whole page, what the page says of itself."""
    try:
        title = _without_markup(article.title or "")
        page = Page("" if article.text == UNCHANGED_TEXT else _without_markup(article.text or ""))
        if not page.text and article.html:
            page = read_html(article.html)
    except (ValueError, RuntimeError) as error:  # A parser's failure must cost only its article.
        raise InvalidArticleError("unreadable", f"cannot read the markup: {error}") from error
    return Text(" ".join((title or page.labels.title or "").split()), page.text), page.labels


def _without_markup(text: str) -> str:
    text = read_html(text).text if has_markup(text) else unescaped(text)
    return text.strip()


def unescaped(text: str) -> str:
    # `int` refuses thousands of digits, and no character has a number this long.
    return html.unescape(_OVERLONG_REFERENCE.sub("\ufffd", text)) if "&" in text else text


class Cleaner:
    """Drops from a text its URLs, and the lines, endings and footers that the rules name.

    The shipped patterns are known to be quick. A user's own may backtrack for ever, so they are
    timed, and raise InvalidArticleError if they take too long.
    """

    def __init__(self, rules: Rules) -> None:
        shipped = sum(shipped_rules().values(), Rules())
        lines, endings = set(rules.drop_lines), set(rules.drop_endings)
        self._markers = rules.cut_after
        self._drops = re.compile(any_of(lines & {*shipped.drop_lines}), re.I).fullmatch
        self._ending = re.compile(f"(?:{any_of(endings & {*shipped.drop_endings})})$", re.I).search
        self._own_lines = [_TimedPattern(each) for each in sorted(lines - {*shipped.drop_lines})]
        self._own_endings = [
            _TimedPattern(each, is_ending=True)
            for each in sorted(endings - {*shipped.drop_endings})
        ]

    def clean(self, text: Text) -> Text:
        title, body = self._without_escaped_markup(text)
        body = self._before_markers(body[: parameters.BODY_CHARACTERS])
        lines = self._kept_lines(list(filter(None, map(str.strip, body.splitlines()))))
        body = self._without_ending(join_lines(lines))
        return Text(without_urls(title[: parameters.TITLE_CHARACTERS]), without_urls(body))

    def _without_escaped_markup(self, text: Text) -> Text:
        """Read the markup a second time, as feeds often escape it once too often."""
        try:
            return Text(_without_markup(text.title), _without_markup(text.body))
        except (ValueError, RuntimeError, InvalidArticleError):
            return text

    def _before_markers(self, body: str) -> str:
        """Give the body up to where a marker of `cut_after` starts a sentence."""
        for marker in self._markers:
            # A single character is found far faster, and most markers are in another script.
            at = body.find(marker, _EARLIEST_CUT) if marker[0] in body else -1
            while at > 0 and not _starts_a_sentence(body, at):
                at = self._next_occurrence(marker, body, at)
            if at > 0:
                body = body[:at]
        return body

    def _next_occurrence(self, marker: str, body: str, after: int) -> int:
        return body.find(marker, after + 1)

    def _kept_lines(self, lines: list[str]) -> list[str]:
        kept = [n for n in lines if len(n) > _LONGEST_DROPPED_LINE or not self._drops(n)]
        if not self._own_lines:
            return kept
        deadline = time.process_time() + limits.RULE_SECONDS
        short = {line for line in kept if len(line) <= _LONGEST_DROPPED_LINE}
        dropped = {n for n in short if any(p.find(n, 0, deadline) for p in self._own_lines)}
        return [line for line in kept if line not in dropped]

    def _without_ending(self, body: str) -> str:
        start = max(0, len(body) - _LONGEST_DROPPED_ENDING)
        matches = [self._ending(body, start)]
        for pattern in self._own_endings:
            matches.append(pattern.find(body, start, time.process_time() + limits.RULE_SECONDS))
        cuts = [match.start() for match in matches if match]
        return body[: min(cuts)].rstrip() if cuts else body


def _starts_a_sentence(body: str, at: int) -> bool:
    before = body[at - _EARLIEST_CUT : at].rstrip(" \t\u3000【[(（")
    return not before or before[-1] in "\r\n.!?。！？)）"


class _TimedPattern:
    """A user's pattern for a whole line, or for the ending of a body."""

    def __init__(self, pattern: str, is_ending: bool = False) -> None:
        import regex  # It is loaded late, as most users have no patterns of their own.

        self._written = pattern
        try:
            compiled = regex.compile(f"(?:{pattern})$" if is_ending else f"(?:{pattern})", regex.I)
        except regex.error as error:
            raise SettingsError(f"rules: bad pattern {pattern!r}: {error}") from error
        self._find = compiled.search if is_ending else compiled.fullmatch

    def find(self, text: str, start: int, deadline: float) -> Any:
        with suppress(TimeoutError):
            if (seconds := deadline - time.process_time()) > 0:
                return self._find(text, start, timeout=seconds)
        detail = f"the rule {self._written!r} takes too long on this text; avoid nested repeats"
        raise InvalidArticleError("unreadable", detail, "text")
