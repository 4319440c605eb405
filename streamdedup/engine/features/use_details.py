"""Describes a use that has been found: its extent, its quotations, its credit and its timing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamdedup.engine.features.pickups import quoted_tokens_of
from streamdedup.engine.features.restrictions import History
from streamdedup.events import Original, Pickup
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.index.articles import StoredArticle
from streamdedup.match.alignment import share_of
from streamdedup.match.credit import Credit, credit_in
from streamdedup.match.uses import Found
from streamdedup.text.addresses import address_of
from streamdedup.text.dates import delay_hours


class BareUse(NamedTuple):
    """An article and the dispatch that it uses, of which only the shared text is known so far."""

    article: Prepared
    first: StoredArticle  # The pickup is named after this first version of the dispatch.
    closest: StoredArticle
    found: Found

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


def described(
    use: BareUse, history: History, agency: Sequence[str], fingerprinter: Fingerprinter
) -> Use:
    """Work out all that is reported of a use. `agency` has further names that count as credit."""
    own, first = use.article.fingerprint, use.first.fingerprint
    names = dict.fromkeys([*agency, first.source or "", use.used.source or ""])
    credit = credit_in(use.article.article, names, f"{own.source} {address_of(own.url).site}")
    pickup = Pickup(
        first.id,
        round(share_of(use.found.shared.in_dispatch), 3),
        credit.is_for_the_text,
        first.source,
        delay_hours(first.published, own.published),
        dispatch_published=first.published,
        used_version=None if use.used == Original(first.id, first.source) else use.used,
        words_used=use.found.words,
        quoted_share=round(_quoted_share(use, fingerprinter), 3),
        credit=credit.kind,
        after_kill=False,
    )
    pickup = history.with_embargo(pickup, own.published)
    if use.closest.is_withdrawn:
        pickup = history.with_kill(pickup, own.published)
    return Use(pickup, use.closest, credit, history.embargoed, history.killed)


def _quoted_share(use: BareUse, fingerprinter: Fingerprinter) -> float:
    """Give the share of the use's evidence that the dispatch has inside quotations.

    An outlet may put the agency's own words in quotation marks, or print a statement without any.
    So its marks count only if the store does not know the dispatch's.
    """
    in_article, in_dispatch = use.found.evidence
    if (quoted := quoted_tokens_of(use.closest, len(in_dispatch))) is not None:
        return share_of(quoted[in_dispatch])
    quoted = fingerprinter.quoted_in(use.article.article)
    return share_of(np.resize(quoted, len(in_article))[in_article])
