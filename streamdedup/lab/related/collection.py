"""A collection of articles, and each one's list of related ones."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from streamdedup.core.engine import Engine, judged
from streamdedup.inputs.batching import ReadBatch, fingerprinted
from streamdedup.inputs.items import Refusal
from streamdedup.lab.related import Method
from streamdedup.lab.related.neighbours import (
    NOBODY,
    Matrix,
    Pairs,
    Rows,
    every_pair,
    nearest,
    tree_blocks,
)
from streamdedup.model.errors import needs_extra
from streamdedup.model.settings import Settings
from streamdedup.similarity.text.clean import plain_text

if TYPE_CHECKING:
    from streamdedup.lab.related.vectors import TermNumbers

MOST_COMPARED_EXACTLY = 10_000


class RelatedArticle(msgspec.Struct):
    id: str
    score: float


class RelatedList(msgspec.Struct):
    id: str
    related: list[RelatedArticle]


class ArticleCollection:
    """Collects articles. They pass through the detector, which shows the copies of each story."""

    def __init__(self, settings: Settings, method: Method) -> None:
        self._engine = Engine(settings)
        self._method = method
        self._vocabulary = None
        if method != "simhash":
            with needs_extra("related"):
                from streamdedup.lab.related.vectors import Vocabulary
            self._vocabulary = Vocabulary(settings, self._engine.fingerprinter.segmenter)
        self._story_numbers: dict[str, int] = {}
        # This has every article's id, with its row in the lists below. A blank article has no row.
        self._listed: list[tuple[str, int | None]] = []
        self.ids: list[str] = []
        self.stories: list[int] = []
        self.documents: list[TermNumbers] = []
        self._simhashes: list[str] = []

    def add(self, batch: ReadBatch) -> list[Refusal]:
        """Add the articles of a batch, and give the refusals among it."""
        fingerprinter, refusals = self._engine.fingerprinter, []
        for entry in judged(self._engine, fingerprinted(fingerprinter.prepare, batch)):
            if isinstance(entry, Refusal):
                refusals.append(entry)
                continue
            item, outcome = entry
            event = outcome.event
            if outcome.redelivery:
                continue
            terms = None
            if self._vocabulary is not None:
                text = fingerprinter.clean(plain_text(item.article))
                terms = self._vocabulary.terms(text, event.lang)
            if event.reason if terms is None else not len(terms):
                self._listed.append((event.id, None))
                continue
            self._listed.append((event.id, len(self.ids)))
            self.ids.append(event.id)
            story = self._story_numbers.setdefault(event.story_id, len(self._story_numbers))
            self.stories.append(story)
            self._simhashes.append(event.simhash)
            if terms is not None:
                self.documents.append(terms)
        return refusals

    def related(self, top: int, lowest: float, topics: int) -> Iterator[RelatedList]:
        """Give a line for each article, in the order that they were added. Call it only once.

        A line has up to `top` links that score at least `lowest`. Only lsi uses `topics`.
        """
        self._engine.close()
        count = len(self.ids)
        if count > 1:
            vectors, stories = self.vectors(topics), np.array(self.stories)
            neighbours = nearest(vectors, stories, _blocks_to_compare(vectors, stories), top)
        for article_id, row in self._listed:
            links = []
            if row is not None and count > 1:
                found = zip(neighbours.rows[row], neighbours.scores[row], strict=True)
                for other, product in found:
                    if other != NOBODY and (score := self._score(float(product))) >= lowest:
                        links.append(RelatedArticle(self.ids[other], score))
            yield RelatedList(article_id, links)

    def vectors(self, topics: int) -> Matrix:
        if self._vocabulary is None:
            bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(self._simhashes)), np.uint8))
            return (bits.reshape(-1, 64).astype(np.float32) - 0.5) / 4  # Each has length 1.
        from streamdedup.lab.related import vectors

        if self._method == "doc2vec":
            return vectors.doc2vec(self.documents)
        if self._method == "lsi":
            return vectors.lsi(self.documents, len(self._vocabulary), topics)
        return vectors.tfidf(self.documents, len(self._vocabulary))

    def _score(self, product: float) -> float:
        """Turn a dot product into the cosine or, for simhash, the share of equal bits."""
        return round(min(1.0, (product + 1) / 2 if self._method == "simhash" else product), 4)


def _blocks_to_compare(vectors: Matrix, stories: Rows) -> Iterable[Pairs]:
    """Give every pair for a small collection, and otherwise those that the tree picks.

    The tree needs the extra. The method simhash works without that, and then compares every pair.
    """
    if len(stories) <= MOST_COMPARED_EXACTLY or find_spec("sklearn") is None:
        return every_pair(len(stories))
    return tree_blocks(vectors, stories)
