"""One article's fingerprint, from its hashed title and body."""

import hashlib
from typing import NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from streamdedup import limits
from streamdedup.article import Article, Position
from streamdedup.fingerprint.codes import Codes
from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.fingerprint.sketch import SPACED, Script, script_of
from streamdedup.text.clean import Text

FEWEST_WORDS = 3


class Cleaned(NamedTuple):
    article: Article
    plain: Text
    text: Text


class Part(NamedTuple):
    """A title or a body, hashed."""

    cased: Codes
    uncased: Codes
    hashes: NDArray[np.uint64]
    features: NDArray[np.uint64]
    unspaced: int  # how many of its tokens are single characters

    def followed_by(self, other: "Part") -> "Part":
        return Part(
            np.concatenate([self.cased, other.cased]),
            np.concatenate([self.uncased, other.uncased]),
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.features, other.features]),
            self.unspaced + other.unspaced,
        )

    def hash(self) -> bytes:
        """No stronger a hash than the tokens' own would add anything."""
        return mmh3.mmh3_x64_128_digest(self.hashes.data)

    def script(self) -> Script:
        return script_of(self.uncased[: limits.SKETCH_TOKENS]) if self.unspaced else SPACED


_NO_CODES, _NO_HASHES = np.empty(0, np.uint16), np.empty(0, np.uint64)
_NOTHING = Part(_NO_CODES, _NO_CODES, _NO_HASHES, _NO_HASHES, 0)


class Draft:
    """An article is judged on its body or, if that is next to nothing, on its headline."""

    def __init__(self, source: Cleaned, title: Part, body: Part, keeps_codes: bool) -> None:
        self.article, self._plain = source.article, source.plain
        self._unread = source.plain.body[limits.BODY_CHARACTERS :].encode()
        self._text_hash = mmh3.hash_bytes(title.hash() + body.hash() + self._unread)[:8]
        self.judged, self.judged_text = body, source.text.body
        self.script = body.script()
        if self._words() < FEWEST_WORDS:
            title, body = title.followed_by(body), _NOTHING
            self.judged, self.judged_text = title, " ".join(source.text)
            self.script = title.script()
        self._title, self._body = (title, body) if keeps_codes else (_NOTHING, _NOTHING)

    def kept_body(self) -> Codes:
        return self._body.uncased[: limits.SKETCH_TOKENS]

    def is_truncated(self) -> bool:
        return bool(self._unread) or len(self._body.cased) > limits.SKETCH_TOKENS

    def finish(self, lang: str, simhash: int, has_features: bool) -> Fingerprint:
        article, plain = self.article, self._plain
        article_id, title = str(article.id or article.url or ""), self._title
        words = self._words()
        content = hash_of(plain.title.encode(), plain.body.encode().translate(None, b" \t\r\n"))
        return Fingerprint(
            event_id=hash_of((article.source or "").encode(), article_id.encode(), content),
            id=article_id,
            source=article.source,
            url=article.url,
            published=article.published,
            lang=lang,
            simhash=simhash,
            text_hash=self._text_hash,
            words=words,
            too_short=words < FEWEST_WORDS or not has_features,
            headline_hash=title.hash()[:6] if len(title.hashes) else b"",
            headline=title.cased.tobytes(),
            body=self._body.cased[: limits.SKETCH_TOKENS].tobytes(),
            has_own_id=not isinstance(article.id, Position),
        )

    def _words(self) -> int:
        return int(len(self.judged.cased) * self.script.words_per_token)


def hash_of(*parts: bytes) -> bytes:
    framed = b"".join([len(part).to_bytes(4) + part for part in parts])
    return hashlib.sha256(framed).digest()[:12]
