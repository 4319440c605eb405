"""Which dispatches an article uses, and how much of each.

The dispatch that explains most of the article takes its passages first. Another counts only by
passages that are left, so a follow-up is not credited with the background that it repeats.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from streamdedup.fingerprint.sketch import Mask, Shingles, Sketch, shingles_of
from streamdedup.match.alignment import share_of, tokens_covered_by, tokens_in_passages

# Two reports of one event share scattered phrases and a quotation or two. So a use has this many
# words in long runs, or this many in all or, of a short dispatch, this share.
_LEAST_WORDS_IN_PASSAGES = 45
_LEAST_WORDS = 100
_LEAST_SHARE = 0.8
_FEWEST_WORDS_OF_SHORT_DISPATCH = 15
# Shorter shared runs are turns of phrase.
_RUN_WORDS = 6
# A passage that this many dispatches have is a sign-off, stock background or a quotation.
_DISPATCHES_THAT_MAKE_STOCK = 3

# The article and one version of a dispatch, under the same recipe.
Version = tuple[Sketch, Sketch]


def uses_in(dispatches: list[list[Version]]) -> Iterator[tuple[int, float]]:
    """The position of each dispatch that is used, with the share of it. Ties go to the first."""
    article = dispatches[0][0][0]
    closest = [max(map(_shared_tokens, versions), key=_closeness) for versions in dispatches]
    in_article = np.array([np.resize(mask, len(article)) for mask, _ in closest])
    is_not_stock = in_article.sum(axis=0) < _DISPATCHES_THAT_MAKE_STOCK
    is_unclaimed = np.ones(len(article), np.bool_)
    for at in np.argsort(-in_article.sum(axis=1), kind="stable").tolist():
        in_dispatch = closest[at][1]
        share = share_of(in_dispatch)
        # An article that reprints a dispatch has used it, however much of it is stock.
        usable = is_unclaimed if share >= _LEAST_SHARE else is_unclaimed & is_not_stock
        if _is_a_use(in_article[at] & usable, article, len(in_dispatch)):
            is_unclaimed &= ~in_article[at]
            yield at, share


def _is_a_use(shared: Mask, article: Sketch, dispatch_tokens: int) -> bool:
    most_of_dispatch = max(
        article.tokens_in(_FEWEST_WORDS_OF_SHORT_DISPATCH), _LEAST_SHARE * dispatch_tokens
    )
    tokens, needed = int(np.count_nonzero(shared)), article.tokens_in(_LEAST_WORDS_IN_PASSAGES)
    if tokens >= min(article.tokens_in(_LEAST_WORDS), most_of_dispatch):
        return True
    return tokens >= needed and tokens_in_passages(shared, article) >= needed


def _shared_tokens(version: Version) -> tuple[Mask, Mask]:
    """The tokens of the article, and of the dispatch, that lie in runs which both have."""
    article, dispatch = version
    run = dispatch.tokens_in(_RUN_WORDS)
    runs, places = _distinct_runs(article, run)
    theirs = shingles_of(dispatch.codes, run)
    at = runs.searchsorted(theirs)
    in_dispatch = runs[at] == theirs
    is_shared = np.zeros(len(runs), np.bool_)
    is_shared[at[in_dispatch]] = True
    return (
        tokens_covered_by(is_shared[places], run, len(article)),
        tokens_covered_by(in_dispatch, run, len(dispatch)),
    )


@lru_cache(maxsize=4)  # an article meets many dispatches in a row
def _distinct_runs(article: Sketch, run: int) -> tuple[Shingles, NDArray[np.intp]]:
    """In order, with one at the end that no search can pass; and where each of its runs is."""
    runs, places = np.unique(shingles_of(article.codes, run), return_inverse=True)
    return np.append(runs, np.uint64(2**64 - 1)), places


def _closeness(shared: tuple[Mask, Mask]) -> tuple[int, float]:
    return int(np.count_nonzero(shared[0])), share_of(shared[1])
