"""Finds the dispatch that an article was translated or rewritten from.

Encoding takes nearly all the time. So only an article's opening is encoded at first, and more of it
only while it still looks like a derivation of its closest dispatch.

A use is named after the first edition of a dispatch that was issued in several languages. Editions
stay separate stories, since each has its own readers. They are linked only when one is used, so
nothing is stored that an erasure or a correction would have to mend.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from streamdedup.core.index.dispatches import whole_text_of
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.model.events import SentencePair
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.text.dates import hours_between
from streamdedup.store.base import Store
from streamdedup.store.header import SentenceModel
from streamdedup.store.names import RecordId
from streamdedup.wire.meaning.derivation import FEWEST_SENTENCES, SCORES_TO_GO_ON, Derivation
from streamdedup.wire.meaning.dispatches import Dispatches, EncodedDispatch, Reach, document_of
from streamdedup.wire.meaning.document import Document
from streamdedup.wire.meaning.encoder import Encoder
from streamdedup.wire.reference import BareUse, Extent, first_version_of, is_among

_REACH = Reach(most=5, least_cosine=0.5, below_the_nearest=0.15)
# An article that is dated so long before a dispatch reports an earlier event, or was its source.
_HOURS_TOO_EARLY = 48
# An article is not encoded if a use by text covers so much of it, or of the dispatch.
_MOST_OF_THE_ARTICLE, _MOST_OF_A_DISPATCH = 0.5, 0.8

# This leaves room for a few versions in each of a dozen languages.
_REACH_OF_EDITIONS = Reach(most=40, least_cosine=0.7)


class _Suspect(NamedTuple):
    """An article that may still be a derivation, with its position in the batch."""

    position: int
    document: Document
    candidates: list[EncodedDispatch]

    def comparisons(self) -> list[tuple[EncodedDispatch, Derivation]]:
        """Compare it with each candidate. The closest comes first, and the earlier wins a tie."""
        pairs = [(each, Derivation(self.document, each.document)) for each in self.candidates]
        return sorted(pairs, key=lambda p: (-p[1].alignment.total_gain, p[0].record.record_id))

    def is_worth_encoding_beyond(self, sentences: int) -> bool:
        _, derivation = self.comparisons()[0]
        return derivation.is_worth_encoding_beyond(sentences)

    def verdict(self) -> tuple[EncodedDispatch, Derivation] | None:
        """Give the dispatch that it was made from, if any. All of it must be encoded by now.

        An article is not to blame for a kill or an embargo if a version or an edition without one
        has as many of its sentences.
        """
        (closest, derivation), *others = self.comparisons()
        if not derivation.is_certain_enough():
            return None
        for candidate, other in others if _is_restricted(closest) else ():
            has_as_many = len(other.alignment.in_order) >= len(derivation.alignment.in_order)
            is_as_good = other.kind == derivation.kind and has_as_many and other.is_certain_enough()
            if is_as_good and not _is_restricted(candidate):
                return candidate, other
        return closest, derivation


class SearchByMeaning:
    """Searches a reference store whose sentences were encoded by this encoder's model."""

    def __init__(self, store: Store, encoder: Encoder, model: SentenceModel) -> None:
        self._encoder, self._dispatches = encoder, Dispatches(store, model.dimensions)
        self._dispatches.catch_up()

    def complete(
        self,
        articles: list[Prepared],
        by_text: list[list[BareUse]],
        fingerprinter: Fingerprinter,
        records: Records,
    ) -> list[list[BareUse]]:
        """Give each article's uses by text and by meaning, a single one for each dispatch.

        An article has at most one use by meaning, and that comes first.
        """
        self._dispatches.catch_up()
        documents = {
            position: document
            for position, (article, own) in enumerate(zip(articles, by_text, strict=True))
            if not any(map(_is_reprint, own)) and (document := document_of(article, fingerprinter))
        }
        uses = [
            [use._replace(extent=use.extent._replace(match="text")) for use in own]
            for own in by_text
        ]
        for position, candidate, derivation in self._derivations(articles, documents, records):
            dispatch = candidate.record
            first, extent = first_version_of(dispatch, records), _extent(candidate, derivation)
            uses[position].insert(0, BareUse(articles[position], first, dispatch, extent))
        return self._under_first_editions(uses, records)

    def _derivations(
        self, articles: list[Prepared], documents: dict[int, Document], records: Records
    ) -> Iterator[tuple[int, EncodedDispatch, Derivation]]:
        """Give the position of each article that is a derivation, with its dispatch."""
        self._encode(list(documents.values()), FEWEST_SENTENCES)
        nearby = self._dispatches.near(list(documents.values()), _REACH, records)
        suspects = [
            _Suspect(position, document, candidates)
            for (position, document), candidates in zip(documents.items(), nearby, strict=True)
            if candidates and not is_among(articles[position], [c.record for c in candidates])
        ]
        for sentences in SCORES_TO_GO_ON:
            self._encode([each.document for each in suspects], sentences)
            suspects = [s for s in suspects if s.is_worth_encoding_beyond(sentences)]
        self._encode([each.document for each in suspects], None)
        for suspect in suspects:
            if verdict := suspect.verdict():
                yield suspect.position, *verdict

    def _encode(self, documents: list[Document], sentences: int | None) -> None:
        """Give each document the vectors of so many of its first sentences, or of all."""
        lacking = {each: each.sentences[len(each.vectors) : sentences] for each in documents}
        lacking = {document: texts for document, texts in lacking.items() if texts}
        for each, new in zip(lacking, self._encoder.encode(list(lacking.values())), strict=True):
            each.vectors = np.concatenate([each.vectors, new]) if len(each.vectors) else new

    def _under_first_editions(
        self, uses: list[list[BareUse]], records: Records
    ) -> list[list[BareUse]]:
        """Name each use after its dispatch's first edition. Keep the first possible use of each."""
        used = [use.closest for own in uses for use in own]
        firsts, distinct = _first_editions(used, self._dispatches, records), []
        for own in uses:
            by_first: dict[bytes, BareUse] = {}
            for use in own:
                renamed = use._replace(first=firsts.get(use.closest.record_id, use.first))
                if not _is_too_early(renamed):
                    by_first.setdefault(renamed.first.record_id, renamed)
            distinct.append(list(by_first.values()))
        return distinct


def _is_reprint(use: BareUse) -> bool:
    extent = use.extent
    return extent.share_of_article >= _MOST_OF_THE_ARTICLE or extent.share >= _MOST_OF_A_DISPATCH


def _is_restricted(candidate: EncodedDispatch) -> bool:
    record = candidate.record
    return record.is_withdrawn or bool(record.dispatch and record.dispatch.embargoes)


def _is_too_early(use: BareUse) -> bool:
    """Tell whether dates rule out a use by meaning. Shared wording is reported in any case."""
    dates = (each.fingerprint.published for each in (use.first, use.closest))
    leads = [hours_between(use.article.fingerprint.published, each) or 0 for each in dates]
    return use.extent.match != "text" and min(leads) > _HOURS_TOO_EARLY


def _extent(candidate: EncodedDispatch, derivation: Derivation) -> Extent:
    links = derivation.alignment.links()
    article, dispatch = derivation.article, derivation.dispatch
    used = [at for link in links for at in link.in_dispatch]
    tokens = dispatch.token_counts[used]
    return Extent(
        share=len(used) / len(dispatch.sentences),
        share_of_article=sum(len(link.in_article) for link in links) / len(article.sentences),
        words=round(tokens.sum() * whole_text_of(candidate.record).script.words_per_token),
        quoted_share=float(dispatch.quoted[used] @ tokens / max(1, tokens.sum())),
        match=derivation.kind,
        sentences=tuple(
            SentencePair(
                " ".join(dispatch.sentences[at] for at in link.in_dispatch),
                " ".join(article.sentences[at] for at in link.in_article),
            )
            for link in links
        ),
    )


def _first_editions(
    used: Iterable[StoredArticle], dispatches: Dispatches, records: Records
) -> dict[RecordId, StoredArticle]:
    """Give, by a dispatch's record id, the first version of the earliest edition that it has.

    A dispatch that is no translation of an earlier one is left out.
    """
    firsts: dict[RecordId, StoredArticle] = {}
    # Each round goes back a step, as a third language may have been translated from the second.
    reached = {each.record_id: each.record_id for each in used}
    while reached:
        earlier = _translated_from(set(reached.values()), dispatches, records)
        reached = {start: earlier[at].record_id for start, at in reached.items() if at in earlier}
        firsts |= {
            start: first_version_of(records.get(at), records) for start, at in reached.items()
        }
    return firsts


def _translated_from(
    record_ids: set[RecordId], dispatches: Dispatches, records: Records
) -> dict[RecordId, StoredArticle]:
    """Give, for each of these dispatches that has any, the earliest that it translates."""
    editions = list(dispatches.read(list(record_ids), records).values())
    nearby = dispatches.near([each.document for each in editions], _REACH_OF_EDITIONS, records)
    return {
        edition.record.record_id: original.record
        for edition, others in zip(editions, nearby, strict=True)
        if (original := _earliest_original(edition, others, records))
    }


def _earliest_original(
    edition: EncodedDispatch, others: list[EncodedDispatch], records: Records
) -> EncodedDispatch | None:
    def began(candidate: EncodedDispatch) -> RecordId:
        return first_version_of(candidate.record, records).record_id

    for other in sorted(others, key=began):
        is_possible = began(other) < began(edition) and other.document.lang != edition.document.lang
        if is_possible and Derivation(edition.document, other.document).is_certain_enough():
            return other
    return None
