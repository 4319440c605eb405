"""A feed with listed pairs, set up as dispatches and a crawl."""

import csv
import random
from pathlib import Path
from typing import NamedTuple

from benchmarks.feeds import articles_in
from benchmarks.semantic.other_reports import share_little_wording
from streamdedup import Article, Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.wire.gathering import WireDesk
from streamdedup.wire.meaning.dispatches import document_of

SAME_EVENT = "same event"
TRIMMED = " trimmed"

_WORST_RATING_OF_THE_SAME_EVENT = 1.5


class Listed(NamedTuple):
    """A crawl's article, and the original that it was made from or has its event in common with."""

    original: str
    article: str
    kind: str


class Corpus:
    """Reads a CSV file with the columns `a`, `b` and either `kind` or `rating`.

    With `kind`, each `b` was made from its `a`, and a third of those originals are withheld. With
    `rating`, the pairs that count are those on the same event that share little wording.
    """

    def __init__(self, feed: Path, pairs: Path, model: str | None, most: int | None) -> None:
        """`most` keeps only the pairs of so many originals, for a slow model."""
        self.desk = WireDesk(Settings(semantic=True, sentence_model=model), fills=True)
        self.encoder, _ = self.desk.sentence_models.for_store(None)
        prepared = self.desk.fingerprinter.prepare_all(articles_in(feed))
        self.articles: dict[str, Prepared] = {each.fingerprint.id: each for each in prepared}
        self._documents = {
            name: document_of(each, self.desk.fingerprinter) for name, each in self.articles.items()
        }
        with pairs.open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        self.is_derived = "kind" in rows[0]
        listed = [
            Listed(row["a"], row["b"], row.get("kind", SAME_EVENT))
            for row in rows
            if self.is_derived
            or (
                float(row["rating"]) <= _WORST_RATING_OF_THE_SAME_EVENT
                and share_little_wording(self.sentences_of(row["a"]), self.sentences_of(row["b"]))
            )
        ]
        originals = sorted({each.original for each in listed})
        random.Random(0).shuffle(originals)
        originals = originals[:most]
        self.pairs = [each for each in listed if each.original in originals]
        self.half_of = {original: at % 2 for at, original in enumerate(originals)}
        self.withheld = set(originals[: len(originals) // 3 * self.is_derived])
        unlisted = self.articles.keys() - {name for each in listed for name in each[:2]}
        self.originals = originals + (sorted(unlisted)[:most] if self.is_derived else [])

    def fill_reference(self) -> None:
        """Store the originals that are not withheld."""
        self.desk.add_dispatches(
            [self.articles[o] for o in self.originals if o not in self.withheld]
        )

    def first_half_of(self, name: str) -> Prepared:
        """Give the first half of an article's sentences, and at least three, under another id."""
        sentences = self.sentences_of(name)
        text = "\n".join(sentences[: max(3, len(sentences) // 2)])
        return self.desk.fingerprinter.prepare_all([Article(id=name + TRIMMED, text=text)])[0]

    def sentences_of(self, name: str) -> list[str]:
        """Give an article's sentences, or none if it is too short to be compared by meaning."""
        return document.sentences if (document := self._documents[name]) else []
