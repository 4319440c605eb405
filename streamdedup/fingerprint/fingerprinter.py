"""Everything the detector needs to know of an article, computed without a store."""

import json
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from streamdedup import limits
from streamdedup.article import Article
from streamdedup.errors import InvalidArticleError
from streamdedup.fingerprint.anchors import anchors_of
from streamdedup.fingerprint.coder import TokenCoder
from streamdedup.fingerprint.codes import IDEOGRAPHS, is_feature, without_case
from streamdedup.fingerprint.draft import Cleaned, Draft, Part, hash_of
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.ragged import Ragged
from streamdedup.fingerprint.simhash import feature_hashes, simhashes
from streamdedup.settings import Settings
from streamdedup.text.clean import Cleaner, Text, plain_text
from streamdedup.text.language import language_of
from streamdedup.text.lexicon import Lexicon
from streamdedup.text.normalise import fold
from streamdedup.text.rulebook import load_rules, merged
from streamdedup.text.segment import Segmenter

# Articles are hashed in groups that fit the processor's cache.
_GROUP_CHARACTERS = 200_000
_GROUP_ARTICLES = 100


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
        """One result for each article, in order. The errors are for text past the limits."""
        group: list[Cleaned] = []
        characters = 0
        for article in articles:
            try:
                plain = plain_text(article)
                text = self.clean(plain)
            except InvalidArticleError as error:
                yield from self._prepare_group(group)
                yield error
                group, characters = [], 0
                continue
            group.append(Cleaned(article, plain, text))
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

    def _prepare_group(self, group: list[Cleaned]) -> Iterator[Prepared]:
        if not group:
            return
        drafts = self._drafts(group)
        features = Ragged.of(list(map(self._features, drafts))).distinct()
        anchors = anchors_of([d.kept_body() for d in drafts], [d.script for d in drafts])
        # A pass of its own keeps the detector's tables in the processor's cache.
        languages = [language_of(draft.judged_text, draft.article.lang) for draft in drafts]
        has_features = (features.lengths() > 0).tolist()
        fingerprints = map(Draft.finish, drafts, languages, simhashes(features), has_features)
        for draft, fingerprint, keys in zip(drafts, fingerprints, anchors, strict=True):
            title = draft.article.title and draft.article.title[: limits.TITLE_CHARACTERS]
            yield Prepared(fingerprint, title, keys, draft.is_truncated())

    def _drafts(self, group: list[Cleaned]) -> list[Draft]:
        _, cased, hashes = self.coder.encode(*(part for item in group for part in item.text))
        uncased = Ragged(without_case(cased.values), cased.bounds)
        features = hashes.where(is_feature(uncased.values))
        unspaced = uncased.where(uncased.values >= IDEOGRAPHS.start).lengths().tolist()
        parts = map(Part, cased, uncased, hashes, features, unspaced)
        keeps_codes = self._settings.matching == "verified"
        return [Draft(item, next(parts), next(parts), keeps_codes) for item in group]

    def _features(self, draft: Draft) -> NDArray[np.uint64]:
        if not draft.judged.unspaced:
            return draft.judged.features
        words = set(self.segmenter.words(fold(draft.judged_text))) - self.lexicon.stop_words
        return np.concatenate([draft.judged.features, feature_hashes(words)])


def _summary(content: str) -> str:
    return f"custom {hash_of(content.encode())[:6].hex()}" if content else "built-in"
