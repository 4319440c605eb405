"""Everything the detector needs to know of an article, computed without a store."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdedup import limits
from streamdedup.article import Article
from streamdedup.errors import InvalidArticleError
from streamdedup.fingerprint.anchors import anchors_of
from streamdedup.fingerprint.coder import NO_FEATURE, TokenCoder
from streamdedup.fingerprint.codes import IDEOGRAPHS, Codes, without_case
from streamdedup.fingerprint.fingerprint import Fingerprint, Prepared
from streamdedup.fingerprint.ragged import Ragged
from streamdedup.fingerprint.simhash import feature_hash, simhashes
from streamdedup.fingerprint.sketch import SPACED, Script, script_of
from streamdedup.settings import Settings
from streamdedup.text.clean import Cleaner, Text, plain_text
from streamdedup.text.language import language_of
from streamdedup.text.lexicon import Lexicon
from streamdedup.text.normalise import fold
from streamdedup.text.rulebook import load_rules, merged
from streamdedup.text.segment import Segmenter

FEWEST_WORDS = 3
# Articles are hashed in groups that fit the processor's cache.
_GROUP_CHARACTERS = 60_000
_GROUP_ARTICLES = 64


class _Cleaned(NamedTuple):
    article: Article
    plain: Text
    text: Text


class _Part(NamedTuple):
    """A title or a body, hashed."""

    cased: Codes
    uncased: Codes
    features: NDArray[np.uint64]

    def followed_by(self, other: "_Part") -> "_Part":
        return _Part(
            np.concatenate([self.cased, other.cased]),
            np.concatenate([self.uncased, other.uncased]),
            np.concatenate([self.features, other.features]),
        )


_NOTHING = _Part(np.empty(0, np.uint16), np.empty(0, np.uint16), np.empty(0, np.uint64))


class _Draft(NamedTuple):
    fingerprint: Fingerprint  # without its simhash
    features: NDArray[np.uint64]
    body: Codes
    script: Script
    truncated: bool


class Fingerprinter:
    def __init__(self, settings: Settings) -> None:
        rules = merged(load_rules(settings.rules))
        self._settings = settings
        self._cleaner = Cleaner(rules)
        self.lexicon = Lexicon(rules)
        self.segmenter = Segmenter(settings)
        self.coder = TokenCoder(self.lexicon)

    def shaping_settings(self) -> dict[str, str]:
        """The settings under which a stored fingerprint can be compared with a new one."""
        settings = self._settings
        rules = json.dumps(settings.rules, sort_keys=True, default=dict) if settings.rules else ""
        return {
            "matching": settings.matching,
            "segmenter": settings.segmenter,
            "parts_of_speech": ",".join(sorted(settings.parts_of_speech)) or "all",
            "jieba_dictionary": _summary(self.segmenter.user_dictionary),
            "rules": _summary(rules),
        }

    def clean(self, text: Text) -> Text:
        return Text(*map(self.lexicon.resolve_phrases, self._cleaner.clean(text)))

    def prepare(self, articles: Iterable[Article]) -> Iterator[Prepared | InvalidArticleError]:
        """One result for each article, in order. The errors are for HTML past the limits."""
        group: list[_Cleaned] = []
        characters = 0
        for article in articles:
            try:
                plain = plain_text(article)
            except InvalidArticleError as error:
                yield from self._prepare_group(group)
                yield error
                group, characters = [], 0
                continue
            group.append(_Cleaned(article, plain, self.clean(plain)))
            characters += len(plain.body)
            if characters >= _GROUP_CHARACTERS or len(group) >= _GROUP_ARTICLES:
                yield from self._prepare_group(group)
                group, characters = [], 0
        yield from self._prepare_group(group)

    def prepare_all(self, articles: Iterable[Article]) -> list[Prepared]:
        """As `prepare`, but raises the first error."""
        prepared = []
        for result in self.prepare(articles):
            if isinstance(result, InvalidArticleError):
                raise result
            prepared.append(result)
        return prepared

    def _prepare_group(self, group: list[_Cleaned]) -> Iterator[Prepared]:
        if not group:
            return
        drafts = self._drafts(group)
        hashes = simhashes(Ragged.of([draft.features for draft in drafts]).distinct())
        anchors = anchors_of([draft.body for draft in drafts], [draft.script for draft in drafts])
        for item, draft, simhash, keys in zip(group, drafts, hashes, anchors, strict=True):
            draft.fingerprint.simhash = simhash
            title = item.article.title and item.article.title[: limits.TITLE_CHARACTERS]
            yield Prepared(draft.fingerprint, title, keys, draft.truncated)

    def _drafts(self, group: list[_Cleaned]) -> list[_Draft]:
        _, cased, features = self.coder.encode(*(part for item in group for part in item.text))
        uncased = Ragged(without_case(cased.values), cased.bounds)
        all_spaced = uncased.values.max(initial=0) < IDEOGRAPHS.start
        parts = map(_Part, cased, uncased, features.where(features.values != NO_FEATURE))
        return [self._draft(item, next(parts), next(parts), all_spaced) for item in group]

    def _draft(self, item: _Cleaned, title: _Part, body: _Part, all_spaced: bool) -> _Draft:
        article, plain, text = item
        unread = plain.body[limits.BODY_CHARACTERS :].encode()
        digest = _hash(_packed(title.uncased), _packed(body.uncased), unread)[:8]
        judged, judged_text = body, text.body
        script = SPACED if all_spaced else script_of(body.uncased[: limits.SKETCH_TOKENS])
        if len(body.cased) * script.words_per_token < FEWEST_WORDS:  # a headline-only item
            judged = title = title.followed_by(body)
            judged_text, script, body = " ".join(text), script_of(judged.uncased), _NOTHING
        words = int(len(judged.cased) * script.words_per_token)
        features = judged.features
        if not all_spaced and judged.uncased.max(initial=0) >= IDEOGRAPHS.start:
            features = np.concatenate([features, self._segmented_features(judged_text)])
        if self._settings.matching == "simhash":
            title = body = _NOTHING
        content = _hash(plain.title.encode(), plain.body.encode().translate(None, b" \t\r\n"))
        article_id = str(article.id or article.url or "")
        fingerprint = Fingerprint(
            event_id=_hash((article.source or "").encode(), article_id.encode(), content),
            id=article_id,
            source=article.source,
            url=article.url,
            published=article.published,
            lang=language_of(judged_text, article.lang),
            simhash=0,
            digest=digest,
            words=words,
            too_short=words < FEWEST_WORDS or not len(features),
            headline=_packed(title.cased),
            body=_packed(body.cased[: limits.SKETCH_TOKENS]),
        )
        truncated = bool(unread) or len(body.cased) > limits.SKETCH_TOKENS
        return _Draft(
            fingerprint, features, body.uncased[: limits.SKETCH_TOKENS], script, truncated
        )

    def _segmented_features(self, text: str) -> NDArray[np.uint64]:
        words = set(self.segmenter.words(fold(text))) - self.lexicon.stop_words
        return np.fromiter(map(feature_hash, words), np.uint64, len(words))


def _packed(codes: Codes) -> bytes:
    return codes.astype("<u2", copy=False).tobytes()


def _hash(*parts: bytes) -> bytes:
    framed = b"".join([len(part).to_bytes(4) + part for part in parts])
    return hashlib.sha256(framed).digest()[:12]


def _summary(content: str) -> str:
    return f"custom {_hash(content.encode())[:6].hex()}" if content else "built-in"
