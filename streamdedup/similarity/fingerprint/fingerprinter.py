"""Everything the detector needs to know of an article, computed without a store."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat, tee

import numpy as np
from numpy.typing import NDArray

from streamdedup.model.article import Article
from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.anchors import anchors_of
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.draft import Cleaned, Draft, Part
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.parameters import IDEOGRAPHS
from streamdedup.similarity.fingerprint.ragged import Ragged
from streamdedup.similarity.fingerprint.recipe import VERSION, Recipe
from streamdedup.similarity.fingerprint.simhash import feature_hashes, simhashes
from streamdedup.similarity.fingerprint.sketch import is_feature, without_case
from streamdedup.similarity.text.clean import Cleaner, Text, plain_text, read_article
from streamdedup.similarity.text.headlines import dressing_of
from streamdedup.similarity.text.language import language_of
from streamdedup.similarity.text.normalise import Lexicon, fold
from streamdedup.similarity.text.quotations import quoted_tokens
from streamdedup.similarity.text.segment import Segmenter, korean_words

# Articles are hashed in groups that fit the processor's cache.
_GROUP_CHARACTERS = 200_000
_GROUP_ARTICLES = 100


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
        anew.aligned_sentences = article.aligned_sentences
        return anew

    def quoted_in(self, article: Article) -> NDArray[np.bool_]:
        """Give a boolean for each token of the body, which is true if it is inside a quotation."""
        return quoted_tokens(self.coder.encode(self.clean(plain_text(article)).body).tokens)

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
        fingerprints = map(
            Draft.finish,
            drafts,
            languages,
            simhashes(features),
            has_features,
            repeat(self._recipe.number),
        )
        for draft, fingerprint, keys in zip(drafts, fingerprints, anchors, strict=True):
            title = draft.title and draft.title[: parameters.TITLE_CHARACTERS]
            yield Prepared(
                fingerprint, title, keys, draft.is_truncated(), draft.rest_of_body(), draft.article
            )

    def _drafts(self, group: list[Cleaned]) -> list[Draft]:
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

    def _features(self, draft: Draft) -> NDArray[np.uint64]:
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
