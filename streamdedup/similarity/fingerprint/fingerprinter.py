"""Everything the detector needs to know of an article, computed without a store."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from streamdedup.model.article import (
    OPEN_EMBARGO,
    UNCHANGED_TEXT,
    Article,
    Position,
    is_deletion,
    is_kill,
    is_restriction,
    is_withheld,
)
from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.anchors import anchors_of
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprint import (
    WITHHELD_HOLD,
    Fingerprint,
    HeadlineCore,
    Prepared,
    hash_of,
)
from streamdedup.similarity.fingerprint.parameters import IDEOGRAPHS, SPACED, Script
from streamdedup.similarity.fingerprint.ragged import Ragged
from streamdedup.similarity.fingerprint.recipe import VERSION, Recipe
from streamdedup.similarity.fingerprint.reversals import reversals_in
from streamdedup.similarity.fingerprint.simhash import feature_hashes, simhashes
from streamdedup.similarity.fingerprint.sketch import (
    Codes,
    is_feature,
    letters_of,
    script_of,
    without_case,
)
from streamdedup.similarity.text.clean import Cleaner, Text, plain_text, read_article
from streamdedup.similarity.text.dates import moment_of
from streamdedup.similarity.text.headlines import dressing_of
from streamdedup.similarity.text.html import PageLabels
from streamdedup.similarity.text.language import language_of
from streamdedup.similarity.text.normalise import Lexicon, fold, signs_in
from streamdedup.similarity.text.quotations import quoted_tokens
from streamdedup.similarity.text.segment import Segmenter, korean_words
from streamdedup.similarity.text.teasers import is_removal_notice

# Articles are hashed in groups that fit the processor's cache.
_GROUP_CHARACTERS = 200_000
_GROUP_ARTICLES = 100

_IS_NUMBER = re.compile("[0-9]{1,18}").fullmatch


class Cleaned(NamedTuple):
    """An article, with its `plain` text before cleaning and its `text` after that."""

    article: Article
    plain: Text
    text: Text
    page: PageLabels


class Fingerprinter:
    """Prepares articles under a recipe, and under any `earlier` recipes too."""

    def __init__(self, recipe: Recipe, *earlier: Recipe) -> None:
        own = recipe.own
        self.recipes = (recipe, *earlier)
        self._recipe = recipe
        self._earlier = list(map(Fingerprinter, earlier))
        self._cleaner, self.coder = _tokeniser_of(recipe)
        self.lexicon = self.coder.lexicon
        self.segmenter = Segmenter(own.segmenter, own.jieba_dictionary, own.parts_of_speech)

    def clean(self, text: Text) -> Text:
        return Text(*map(self.lexicon.resolve_phrases, self._cleaner.clean(text)))

    def prepare(self, articles: Iterable[Article]) -> Iterator[Prepared | InvalidArticleError]:
        """Give a result for each article, in order. It is an error if the text cannot be read."""
        own, *copies = tee(articles, len(self.recipes))
        others = map(Fingerprinter.prepare, self._earlier, copies)
        for result, *earlier in zip(self._prepare(own), *others, strict=True):
            if earlier and isinstance(result, Prepared):
                result.earlier = [each for each in earlier if isinstance(each, Prepared)]
            yield result

    def prepare_all(self, articles: Iterable[Article]) -> list[Prepared]:
        """Give what `prepare` gives as a list, but raise the first error."""
        prepared = []
        for result in self.prepare(articles):
            if isinstance(result, InvalidArticleError):
                raise result
            prepared.append(result)
        return prepared

    def up_to_date(self, article: Prepared) -> Prepared:
        """Give the article, prepared again if the store's recipes have changed since it was."""
        numbers = [each.fingerprint.recipe for each in article.under_each_recipe()]
        if numbers[: len(self.recipes)] == [recipe.number for recipe in self.recipes]:
            return article
        [anew] = self.prepare([article.article])
        # A new rule may be too slow for this text, but the article has been accepted already.
        if isinstance(anew, InvalidArticleError):
            return article
        anew.record, anew.ticket, anew.pickups = article.record, article.ticket, article.pickups
        anew.evidence, anew.sent = article.evidence, article.sent
        return anew

    def quoted_in(self, article: Article) -> NDArray[np.bool_]:
        """Give a boolean for each token of the body, which is true if it is inside a quotation."""
        return quoted_tokens(self.coder.encode(self.clean(plain_text(article)).body).tokens)

    def _prepare(self, articles: Iterable[Article]) -> Iterator[Prepared | InvalidArticleError]:
        group: list[Cleaned] = []
        characters = 0
        for article in articles:
            try:
                plain, page = read_article(article)
                text = self.clean(plain)
            except InvalidArticleError as error:
                yield from self._prepare_group(group)
                yield error
                group, characters = [], 0
                continue
            group.append(Cleaned(article, plain, text, page))
            characters += len(plain.body)
            if characters >= _GROUP_CHARACTERS or len(group) >= _GROUP_ARTICLES:
                yield from self._prepare_group(group)
                group, characters = [], 0
        yield from self._prepare_group(group)

    def _prepare_group(self, group: list[Cleaned]) -> Iterator[Prepared]:
        if not group:
            return
        drafts = self._drafts(group)
        features = Ragged.of(list(map(self._features, drafts))).distinct()
        anchors = anchors_of(
            [d.kept_body() for d in drafts],
            [d.headline_core() for d in drafts],
            [d.script for d in drafts],
        )
        # A pass of its own keeps the language detector's tables in the processor's cache.
        languages = [language_of(draft.judged_text, draft.article.lang) for draft in drafts]
        has_features = (features.lengths() > 0).tolist()
        rows = zip(drafts, anchors, languages, simhashes(features), has_features, strict=True)
        for draft, keys, lang, simhash, has_any in rows:
            fingerprint = draft.finish(lang, simhash, has_any, self._recipe.number)
            title = draft.title and draft.title[: parameters.TITLE_CHARACTERS]
            parts = keys, draft.is_truncated(), draft.rest_of_body(), draft.article
            lacks_body = draft.article.text == UNCHANGED_TEXT and not fingerprint.is_kill
            yield Prepared(fingerprint, title, *parts, lacks_body=lacks_body)

    def _drafts(self, group: list[Cleaned]) -> list["Draft"]:
        texts = [part for item in group for part in item.text]
        dressings = [dressing_of(item.text.title, item.article.source) or () for item in group]
        # The rows are titles and bodies in turn.
        (_, cased, hashes), counts = self.coder.encode_and_count(texts, list(chain(*dressings)))
        lengths = iter(counts)
        uncased = Ragged(without_case(cased.values), cased.bounds)
        features = hashes.where(is_feature(uncased.values))
        unspaced = uncased.where(uncased.values >= IDEOGRAPHS.start).lengths().tolist()
        parts = map(Part, cased, uncased, hashes, features, unspaced)
        keeps_codes = self._recipe.own.matching == "verified"
        return [
            Draft(item, next(parts), next(parts), list(islice(lengths, len(dressing))), keeps_codes)
            for item, dressing in zip(group, dressings, strict=True)
        ]

    def _features(self, draft: "Draft") -> NDArray[np.uint64]:
        """Give the hashes that the simhash is made of, with the words of scripts without spaces."""
        if not draft.judged.unspaced:
            return draft.judged.features
        folded = fold(draft.judged_text)
        words = set(self.segmenter.words(folded))
        if not self.lexicon.whole_korean_words:
            words.update(korean_words(folded))
        words -= self.lexicon.stop_words
        return np.concatenate([draft.judged.features, feature_hashes(words)])


def _tokeniser_of(recipe: Recipe) -> tuple[Cleaner, TokenCoder]:
    if recipe.version < VERSION:
        from streamdedup.migrations.tokenisers import older_tokeniser

        return older_tokeniser(recipe)
    return Cleaner(recipe.rules), TokenCoder(Lexicon(recipe.rules))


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
        if kills := is_kill(article.status):
            content += b"delete" if is_deletion(article.status) else b"kill"
        return Fingerprint(
            event_id=hash_of((article.source or "").encode(), article_id.encode(), content),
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
            hold=None if kills else _hold_of(article),
            is_removal_notice=not kills and is_removal_notice(plain.body or plain.title),
            signs=signs_in(plain.title + self.judged_text),
            reversals=reversals_in(title.uncased, title.hashes),
            is_deletion=kills and is_deletion(article.status),
        )

    def _words(self) -> int:
        return int(len(self.judged.cased) * self.script.words_per_token)


def _hold_of(article: Article) -> str | None:
    """Give what holds an article back. An embargo that is no date may be a word such as "none"."""
    if is_withheld(article.status):
        return WITHHELD_HOLD
    if moment_of(article.embargoed):
        return article.embargoed
    is_open = is_restriction(article.status) or article.embargoed == OPEN_EMBARGO
    return OPEN_EMBARGO if is_open else None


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
    core_hash = mmh3.mmh3_x64_128_digest(title.hashes[start:end].data)[:6]
    return HeadlineCore(section, start, end, core_hash)
