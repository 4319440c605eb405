"""Turns texts and names into the terms of the search index.

A term is a short hash of a word as the detector spells it, so case and accents do not matter, and
the catalogue holds no readable text. Scripts without spaces give terms for runs of characters.
"""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from streamdedup.core.index.kept_records import KeptRecord
from streamdedup.core.index.schema import StoredArticle
from streamdedup.model.batches import batches_of
from streamdedup.model.events import MatchKind
from streamdedup.model.sources import plain_source
from streamdedup.similarity.fingerprint import parameters
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint, key_of
from streamdedup.similarity.fingerprint.keys import address_key, keys_of_names, name_key
from streamdedup.similarity.fingerprint.sketch import without_case
from streamdedup.similarity.text.normalise import Lexicon
from streamdedup.similarity.text.rulebook import Rules

# Terms are laid end to end. Among five million, a word has about a 1 in 200,000 chance of a twin.
Terms = bytes
_TERM_BYTES = 5
_TEXTS_AT_A_TIME = 50
_MULTIPLIER = np.uint64(parameters.SHINGLE_MULTIPLIER)


class TermMaker:
    """Makes terms. It uses no language's rules, so an upgrade of the store changes no term."""

    def __init__(self) -> None:
        self._coder = TokenCoder(Lexicon(Rules()))

    def of_articles(
        self, articles: Iterable[tuple[StoredArticle, KeptRecord | None]]
    ) -> Iterator[Terms]:
        """Give each article's terms: names, source, kinds of pickup, and the words of its text."""
        for some in batches_of(articles, _TEXTS_AT_A_TIME):
            rows = self._hashes([_searchable_text(each.fingerprint, kept) for each, kept in some])
            for (stored, _), words in zip(some, rows, strict=True):
                article, uses = stored.fingerprint, stored.pickups or ()
                labels = {*keys_of_names(article), name_key(article.url_or_id)}
                labels.add(_source_hash(article.source or ""))
                labels.update(
                    address_key(name_for_pickups(each.match or "text"))
                    for each in uses
                    if not each.is_only_quotation
                )
                yield _packed(np.concatenate([words, np.fromiter(labels, np.uint64)]))

    def of_words(self, typed: str) -> str:
        """Give the query for the articles that have all of these words, in any order."""
        return spelled(_packed(np.concatenate(self._hashes(typed.split() or [""]))))

    def _hashes(self, texts: list[str]) -> list[NDArray[np.uint64]]:
        _, codes, hashes = self._coder.encode(*texts)
        return list(map(_with_runs, map(without_case, codes), hashes))


def name_for_pickups(match: MatchKind) -> str:
    """Give what is searched for to find the articles that use a dispatch in this way."""
    return f"pickup:{match}"


def term_of_name(name: str) -> str:
    """Give the query for the articles that have this id, address or event id."""
    return spelled(_packed(np.array([address_key(name)], np.uint64)))


def term_of_source(source: str) -> str:
    """Give the query for all articles of a source, whatever the case of its name."""
    return spelled(_packed(np.array([_source_hash(source)], np.uint64)))


def spelled(terms: Terms) -> str:
    """Write terms as FTS5 takes them. In a query, that asks for all of them."""
    return terms.hex(" ", _TERM_BYTES)


def _searchable_text(article: Fingerprint, kept: KeptRecord | None) -> str:
    """Join all that can be searched. An address often has the words of the headline."""
    title, body = kept.plain_text() if kept else ("", "")
    labels = (article.id, unquote(article.url or ""), article.source or "")
    return "\n".join((title, body[: parameters.BODY_CHARACTERS], *labels))


def _with_runs(codes: NDArray[np.uint16], hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Give the hashes of words, and of runs of characters where a script has no spaces.

    Ideographs count alone and in twos. Letters such as Thai's say less, and count in twos and
    threes.
    """
    is_unspaced = codes >= parameters.IDEOGRAPHS.start
    if not is_unspaced.any():
        return hashes
    is_letter = codes >= parameters.UNSPACED_LETTERS.start
    twos = hashes[:-1] * _MULTIPLIER + hashes[1:]
    threes = twos[:-1] * _MULTIPLIER + hashes[2:]
    return np.concatenate(
        [
            hashes[~is_letter],
            twos[is_unspaced[:-1] & is_unspaced[1:]],
            threes[is_letter[:-2] & is_letter[1:-1] & is_letter[2:]],
        ]
    )


def _source_hash(source: str) -> int:
    return key_of(f"of source {plain_source(source)}")


def _packed(hashes: NDArray[np.uint64]) -> Terms:
    """Cut the hashes down to terms, and lay those end to end without repeats."""
    ordered = np.sort(hashes & np.uint64(2 ** (8 * _TERM_BYTES) - 1)).astype("<u8")
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    return distinct.view(np.uint8).reshape(-1, 8)[:, :_TERM_BYTES].tobytes()
