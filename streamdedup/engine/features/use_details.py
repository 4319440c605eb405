"""Describes a use that has been found: its extent, its quotations, its credit and its timing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamdedup.engine.features.pickups import quoted_tokens_of
from streamdedup.engine.features.restrictions import History
from streamdedup.events import MatchKind, Original, Pickup, SentencePair
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.index.articles import StoredArticle
from streamdedup.index.records import Records
from streamdedup.match.alignment import share_of
from streamdedup.match.credit import Credit, credit_in
from streamdedup.match.uses import Found
from streamdedup.text.addresses import address_of
from streamdedup.text.dates import delay_hours


class Extent(NamedTuple):
    """How much of a dispatch an article has, and in which form."""

    share: float
    share_of_article: float
    words: int
    quoted_share: float
    match: MatchKind | None = None  # Only the search by meaning sets these two.
    sentences: tuple[SentencePair, ...] = ()


class BareUse(NamedTuple):
    """An article and the dispatch that it uses, of which only the extent is known so far."""

    article: Prepared
    first: StoredArticle  # The pickup is named after this first version of the dispatch.
    closest: StoredArticle
    extent: Extent

    @property
    def used(self) -> Original:
        """The name of the version that the article is closest to."""
        return Original(self.closest.fingerprint.id, self.closest.fingerprint.source)


class Use(NamedTuple):
    """A pickup, with the evidence that events leave out."""

    pickup: Pickup
    dispatch: StoredArticle  # This is the version that the article is closest to.
    credit: Credit
    embargoed: str | None
    killed: str | None
    sentences: tuple[SentencePair, ...]  # A use by text has none.


def is_among(article: Prepared, dispatches: list[StoredArticle]) -> bool:
    """Tell whether the article is itself one of these dispatches, or a version of one."""
    own, stored = article.fingerprint, (dispatch.fingerprint for dispatch in dispatches)
    return any(own.event_id == each.event_id or own.is_version_of(each) for each in stored)


def first_version_of(dispatch: StoredArticle, records: Records) -> StoredArticle:
    """Give the first article of a dispatch's story, unless that is a kill which overtook it."""
    first = records.original_of(dispatch)
    return first if first.is_member else dispatch


def described(use: BareUse, history: History, agency: Sequence[str]) -> Use:
    """Work out all that is reported of a use. `agency` has further names that count as credit."""
    own, first = use.article.fingerprint, use.first.fingerprint
    names = dict.fromkeys([*agency, first.source or "", use.used.source or ""])
    credit = credit_in(use.article.article, names, f"{own.source} {address_of(own.url).site}")
    pickup = Pickup(
        first.id,
        round(use.extent.share, 3),
        credit.is_for_the_text,
        first.source,
        delay_hours(first.published, own.published),
        dispatch_published=first.published,
        used_version=None if use.used == Original(first.id, first.source) else use.used,
        words_used=use.extent.words,
        quoted_share=round(use.extent.quoted_share, 3),
        credit=credit.kind,
        after_kill=False,
        match=use.extent.match,
    )
    pickup = history.with_embargo(pickup, own.published)
    if use.closest.is_withdrawn:
        pickup = history.with_kill(pickup, own.published)
    return Use(pickup, use.closest, credit, history.embargoed, history.killed, use.extent.sentences)


def extent_of_text(
    found: Found, article: Prepared, dispatch: StoredArticle, fingerprinter: Fingerprinter
) -> Extent:
    """Give the extent of a use by text. Its quoted share is that of its evidence.

    An outlet may put the agency's own words in quotation marks, or print a statement without any.
    So its marks count only if the store does not know the dispatch's.
    """
    in_article, in_dispatch = found.evidence
    if (quoted := quoted_tokens_of(dispatch, len(in_dispatch))) is not None:
        quoted = quoted[in_dispatch]
    else:
        quoted = np.resize(fingerprinter.quoted_in(article.article), len(in_article))[in_article]
    shares = share_of(found.shared.in_dispatch), share_of(found.shared.in_article)
    return Extent(*shares, found.words, share_of(quoted))
