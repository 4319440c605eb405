"""Makes an article's fingerprint from its hashed title and body."""

import re
from typing import NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from streamdedup.model.article import Article, Position, is_kill
from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, HeadlineCore, hash_of
from streamdedup.similarity.fingerprint.parameters import SPACED, Script
from streamdedup.similarity.fingerprint.sketch import Codes, letters_of, script_of
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.html import PageLabels

_IS_NUMBER = re.compile("[0-9]{1,18}").fullmatch


class Cleaned(NamedTuple):
    """An article, with its `plain` text before cleaning and its `text` after that."""

    article: Article
    plain: Text
    text: Text
    page: PageLabels


class Part(NamedTuple):
    """A title or a body, hashed."""

    cased: Codes
    uncased: Codes
    hashes: NDArray[np.uint64]
    features: NDArray[np.uint64]
    unspaced: int  # So many of its tokens are single characters.

    def followed_by(self, other: "Part") -> "Part":
        return Part(
            np.concatenate([self.cased, other.cased]),
            np.concatenate([self.uncased, other.uncased]),
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.features, other.features]),
            self.unspaced + other.unspaced,
        )

    def hash(self) -> bytes:
        """Give a hash of all its tokens. A stronger hash than their own would add nothing."""
        return mmh3.mmh3_x64_128_digest(self.hashes.data)

    def script(self) -> Script:
        return script_of(self.uncased[: parameters.SKETCH_TOKENS]) if self.unspaced else SPACED


_NO_CODES, _NO_HASHES = np.empty(0, np.uint16), np.empty(0, np.uint64)
_NOTHING = Part(_NO_CODES, _NO_CODES, _NO_HASHES, _NO_HASHES, 0)


class Draft:
    """A fingerprint that still lacks its language and its simhash.

    An article is judged on its body or, if that is next to nothing, on its headline. `judged` and
    `judged_text` are that part.
    """

    def __init__(
        self, source: Cleaned, title: Part, body: Part, dressing: list[int], keeps_codes: bool
    ) -> None:
        """`dressing` counts the tokens of the title's section, label and ending, if it has any."""
        self.article, self._plain = source.article, source.plain
        self._page = source.page
        self.title = source.article.title or (source.page.title and source.plain.title)
        self._unread = source.plain.body[parameters.BODY_CHARACTERS :].encode()
        self._text_hash = mmh3.hash_bytes(title.hash() + body.hash() + self._unread)[:8]
        title_tokens = len(title.hashes)
        self.judged, self.judged_text = body, source.text.body
        self.script = body.script()
        if self._words() < parameters.FEWEST_WORDS:
            title, body = title.followed_by(body), _NOTHING
            self.judged, self.judged_text = title, " ".join(source.text)
            self.script = title.script()
        self._core = _core_of(title, title_tokens, *dressing or (0, 0, 0)) if keeps_codes else None
        self._title, self._body = (title, body) if keeps_codes else (_NOTHING, _NOTHING)

    def kept_body(self) -> Codes:
        return self._body.uncased[: parameters.SKETCH_TOKENS]

    def headline_core(self) -> Codes:
        codes, core = self._title.uncased, self._core
        return codes[core.start : core.end] if core else codes

    def rest_of_body(self) -> bytes:
        """Give the codes of the body that the fingerprint has no room for."""
        return self._body.cased[parameters.SKETCH_TOKENS :].tobytes()

    def is_truncated(self) -> bool:
        return bool(self._unread) or len(self._body.cased) > parameters.SKETCH_TOKENS

    def finish(self, lang: str, simhash: int, has_features: bool, recipe: int) -> Fingerprint:
        """Give the fingerprint. `recipe` is the number of its recipe in the store."""
        article, plain = self.article, self._plain
        article_id, title = str(article.id or article.url or ""), self._title
        words = self._words()
        content = hash_of(plain.title.encode(), plain.body.encode().translate(None, b" \t\r\n"))
        # A kill may repeat the article's text, so its event id must differ, or it is a redelivery.
        kills = is_kill(article.status)
        return Fingerprint(
            event_id=hash_of(
                (article.source or "").encode(), article_id.encode(), content + b"kill" * kills
            ),
            id=article_id,
            source=article.source or self._page.source,
            url=article.url or self._page.url,
            published=article.published or self._page.published,
            lang=lang,
            simhash=simhash,
            text_hash=self._text_hash,
            words=words,
            too_short=words < parameters.FEWEST_WORDS or not has_features or kills,
            headline_hash=title.hash()[:6] if len(title.hashes) else b"",
            headline=title.cased.tobytes(),
            body=self._body.cased[: parameters.SKETCH_TOKENS].tobytes(),
            has_own_id=not isinstance(article.id, Position),
            recipe=recipe,
            core=self._core,
            is_kill=kills,
            headline_letters=letters_of(plain.title) if len(title.hashes) else None,
            updated=article.updated if article.updated != article.published else None,
            version=int(number) if _IS_NUMBER(number := str(article.version)) else None,
        )

    def _words(self) -> int:
        return int(len(self.judged.cased) * self.script.words_per_token)


def _core_of(
    title: Part, tokens: int, section: int, label: int, ending: int
) -> HeadlineCore | None:
    """Give the place and the hash of a headline's core, or None if it is all or none of `title`.

    The numbers count the tokens of the headline, and of each part of its dressing. `title` may have
    more than `tokens`, as a body as slight as "Comments" is joined to it.
    """
    start, end = section + label, tokens - ending
    if start >= end or end - start == len(title.hashes):
        return None
    return HeadlineCore(
        section, start, end, mmh3.mmh3_x64_128_digest(title.hashes[start:end].data)[:6]
    )
