"""Reads a page, and tells whether it shows a teaser's article or only something in its place.

Wording and markup say which kind of wall a page is. In any language, a page must also be about the
teaser, and have more to say than that.
"""

import re

import msgspec

from streamdedup.crawl.tally import Result
from streamdedup.inputs.decoding import decode_text
from streamdedup.inputs.fetching import Download
from streamdedup.inputs.formats import format_of
from streamdedup.inputs.streams import opened, read_whole
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.text.bylines import read_markup
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.html import elements_in, parse_html, remove_all, text_of
from streamdedup.similarity.text.normalise import fold
from streamdedup.similarity.text.teasers import is_cut_off, rough_words

_DECLARES_A_PAYWALL = re.compile(
    r"""isAccessibleForFree["']\s*(?::|content=)\s*["']?false"""
    r"""|content_tier["']\s*content=["']locked""",
    re.I,
).search
# These say that the rest is withheld. A mere offer to subscribe stands on free pages too.
_ASKS_TO_PAY = re.compile(
    r"(?:subscri\w+|log ?in|sign (?:in|up)|register)\b[^.\n]{0,60}\bto "
    r"(?:(?:continue|keep) reading|read (?:on|the (?:full|rest|whole))|read this|unlock"
    r"|continue\b(?! the))"
    r"|to (?:continue|keep) reading\b[^.\n]{0,60}\b(?:subscri|log ?in|sign (?:in|up)|register)"
    r"|(?:article|story|content) is (?:\w+ ){1,4}(?:subscribers|members)|subscribers only"
    r"|reached your [^.\n]{0,30}limit"
    r"|réservée? (?:aux|à nos) abonnés|abonnez-vous pour (?:lire|continuer)|reste \d+[\d.,]* ?% "
    r"|(?:nur|exklusiv) für abonnenten|weiterlesen mit|um weiterzulesen"
    r"|möchten (?:\w+ )?weiterlesen"
    r"|(?:exclusivo|solo) para (?:suscriptores|assinantes)|para seguir leyendo"
    r"|para continuar (?:lendo|a ler)|riservato agli abbonati|per continuare a leggere"
    r"|alleen voor abonnees|tylko dla prenumerator|только (?:для )?подписчик"
    r"|订阅后(?:继续)?阅读|付费后?阅读|有料会員(?:限定|にな)|会員限定の?記事|유료 ?회원",
    re.I,
).search
_ASKS_TO_LOG_IN = re.compile(
    r"already a (?:subscriber|member)|déjà abonné|bereits abonnent|ya (?:eres|es) suscriptor", re.I
).search
_BARRIERS = ", ".join(
    f'body [{name}*="{word}" i]:not([{name}*="no-{word}" i])'
    for name in ("class", "id")
    for word in ("paywall", "regwall")
)
_AROUND_THE_ARTICLE = 'nav, body > header, body > footer, #comments, [class^="comment" i]'
_NAMES_COOKIES = re.compile(r"cookie|куки|ciastecz|çerez|eväste|クッキー|쿠키", re.I).search
_ASKS_TO_AGREE = re.compile(
    r"\bwe\b|\bour\b|accept|acept|aceit|accett|akcept|akzept|consent|agree|reject|polic|privac"
    r"|\bwir\b|zustimm|einwillig|\bnous\b|utiliz|gebruik|соглас|использ|kabul|hyväksy|同意|동의",
    re.I,
).search

# Under this length, a text on a page that asks for payment anywhere is only the opening.
_LONGEST_OPENING_WORDS = 200
_ENDING_CHARACTERS = 400
# So much of a consent wall's text is about cookies.
_SHARE_OF_A_WALL = 0.3
_FEWEST_WORDS = 15
# An article has at least this share of the words of its headline and teaser, by their stems.
_LEAST_SHARE_OF_WORDS, _STEM_LETTERS = 0.4, 5
_AROUND_A_WORD = re.compile(r"^\W+|[^\w\u0900-\u0dff]+$")


class Page(msgspec.Struct, omit_defaults=True):
    """What a link led to. Even a page that was read may not be its teaser's: see `text_for`."""

    result: Result
    detail: str = ""
    url: str = ""
    title: str = ""
    text: str = ""
    byline: str = ""
    published: str | None = None


def read_page(download: Download) -> Page:
    try:
        with opened(download.content, download.content_type) as (stream, head):
            if format_of("", head) != "html":
                return Page("no article", "it is no web page")
            data = stream.in_its_charset(read_whole(stream, limits.ARTICLE_BYTES))
    except InvalidArticleError as error:
        return Page("no article", error.detail)
    html = decode_text(data, is_page=True)
    if _DECLARES_A_PAYWALL(html):
        return Page("paywall")
    if (markup := read_markup(html)) is None:
        return Page("no article", "its markup cannot be read")
    bylines, _, text, labels = markup
    is_short = len(rough_words(text)) <= _LONGEST_OPENING_WORDS
    if _ASKS_TO_PAY(text[-_ENDING_CHARACTERS:]) or (is_short and _has_a_barrier(html)):
        return Page("paywall")
    byline = "\n".join(dict.fromkeys(bylines))
    return Page("read", "", download.url, labels.title or "", text, byline, labels.published)


def text_for(teaser: Text, page: Page) -> tuple[Result, str]:
    """Give the page's text without any notice on cookies, or say why it is not the article's."""
    if page.result != "read":
        return page.result, ""
    own, lines = f"{teaser.title} {teaser.body}", page.text.splitlines()
    if not _NAMES_COOKIES(own):
        lines = [line for line in lines if not (_NAMES_COOKIES(line) and _ASKS_TO_AGREE(line))]
    text = "\n".join(lines).strip()
    # A wall may well show the headline, so that proves nothing.
    body = "\n".join(line for line in lines if line.strip() not in (teaser.title, page.title))
    words, teased = len(rough_words(body)), len(rough_words(teaser.body))
    has_notice = len(text) < (1 - _SHARE_OF_A_WALL) * len(page.text)
    is_about_it = _share_found(own, body) >= _LEAST_SHARE_OF_WORDS
    if has_notice and not (is_about_it and words > 2 * max(teased, _FEWEST_WORDS)):
        return "consent wall", ""
    if not teaser.body:  # A headline alone may be a play on words.
        is_about_it |= _share_found(own, f"{page.title} {text}") >= _LEAST_SHARE_OF_WORDS
    if is_about_it and is_cut_off(text):
        return "paywall", ""
    if is_about_it and words >= max(teased, _FEWEST_WORDS):
        return "read", text
    return "no article", ""


def _has_a_barrier(html: str) -> bool:
    """Tell whether anything but the menus and the comments is a paywall, or asks for payment."""
    tree = parse_html(html)
    remove_all(elements_in(tree, _AROUND_THE_ARTICLE))
    text = text_of(tree, main_content=False)
    return bool(elements_in(tree, _BARRIERS) or _ASKS_TO_PAY(text) or _ASKS_TO_LOG_IN(text))


def _share_found(teaser: str, text: str) -> float:
    """Give the share of a teaser's longer words that the text has. Without any, it is 1."""
    words = (_AROUND_A_WORD.sub("", word[:40]) for word in rough_words(fold(teaser)))
    stems, text = {word[:_STEM_LETTERS] for word in words if len(word.encode()) > 3}, fold(text)
    return sum(stem in text for stem in stems) / len(stems) if stems else 1
