"""Finds which of an agency's dispatches an article uses, and how much of each.

The dispatch that shares the most text with the article claims its passages first. Each further
dispatch is judged only on the passages that are left, so that a follow-up is not counted as used
merely because it repeats the same background.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdedup.similarity.fingerprint.sketch import Mask, Shingles, Sketch, shingles_of
from streamdedup.similarity.match.alignment import share_of, tokens_covered_by, tokens_in_passages

# Independent reports of the same event share scattered phrases and a quotation or two, so a use
# must share more than that. `_is_a_use` says how these limits combine.
_LEAST_WORDS_IN_PASSAGES = 45
_LEAST_WORDS = 100
_LEAST_SHARE = 0.8
_FEWEST_WORDS_OF_SHORT_DISPATCH = 15
# A shared run shorter than this may be a common phrase, so it is ignored.
_RUN_WORDS = 6
# Text that this many dispatches have is stock: a sign-off, standard background or a quotation. It
# does not show which of them the article used.
_DISPATCHES_THAT_MAKE_STOCK = 3


class Version(NamedTuple):
    """An article's body beside the body of a version of a dispatch, both under the same recipe."""

    article: Sketch
    dispatch: Sketch
    is_withdrawn: bool = False


class Shared(NamedTuple):
    """Marks the tokens of an article, and those of a dispatch, that stand in a shared run."""

    in_article: Mask
    in_dispatch: Mask


class Found(NamedTuple):
    """A use. `shared` has all the shared runs, and `evidence` those that made it count as a use."""

    dispatch: int
    version: int
    shared: Shared
    evidence: Shared
    words: int  # So many of the dispatch's words are in the shared runs.


def uses_in(dispatches: list[list[Version]]) -> Iterator[Found]:
    """Yield each use that the article makes, with the indexes of the dispatch and of its version.

    `dispatches` has a list of versions for each dispatch, each version paired with the article. No
    list may be empty. A dispatch is judged by its closest version. The dispatch that shares the
    most text comes first. Among dispatches and among versions, a tie goes to the earlier.
    """
    article = dispatches[0][0].article
    closest = list(map(_closest, dispatches))
    in_article = np.array([np.resize(shared.in_article, len(article)) for _, shared in closest])
    is_not_stock = in_article.sum(axis=0) < _DISPATCHES_THAT_MAKE_STOCK
    is_unclaimed = np.ones(len(article), np.bool_)
    for at in np.argsort(-in_article.sum(axis=1), kind="stable").tolist():
        version, shared = closest[at]
        share = share_of(shared.in_dispatch)
        # An article with most of a dispatch has reprinted it, so even the stock passages count.
        usable = is_unclaimed if share >= _LEAST_SHARE else is_unclaimed & is_not_stock
        if _is_a_use(in_article[at] & usable, article, len(shared.in_dispatch)):
            is_unclaimed = is_unclaimed & ~in_article[at]
            used = dispatches[at][version]
            words = round(share * used.dispatch.words)
            yield Found(at, version, shared, _within(usable, used), words)


def _is_a_use(shared: Mask, article: Sketch, dispatch_tokens: int) -> bool:
    """Return whether the article's tokens that `shared` marks are enough to count as a use.

    They are if they come to 100 words, or to 45 words in long passages. A short dispatch cannot
    reach that, so 80% of the dispatch's length is enough too, but never fewer than 15 words.
    """
    most_of_dispatch = max(
        article.tokens_in(_FEWEST_WORDS_OF_SHORT_DISPATCH), _LEAST_SHARE * dispatch_tokens
    )
    tokens, needed = int(np.count_nonzero(shared)), article.tokens_in(_LEAST_WORDS_IN_PASSAGES)
    if tokens >= min(article.tokens_in(_LEAST_WORDS), most_of_dispatch):
        return True
    return tokens >= needed and tokens_in_passages(shared, article) >= needed


def shared_runs(article: Sketch, dispatch: Sketch) -> Shared:
    """Return masks for the article and the dispatch, which mark the six-word runs in both."""
    run = dispatch.tokens_in(_RUN_WORDS)
    runs, places = _distinct_runs(article, run)
    theirs = shingles_of(dispatch.codes, run)
    at = runs.searchsorted(theirs)
    in_dispatch = runs[at] == theirs
    is_shared = np.zeros(len(runs), np.bool_)
    is_shared[at[in_dispatch]] = True
    return Shared(
        tokens_covered_by(is_shared[places], run, len(article)),
        tokens_covered_by(in_dispatch, run, len(dispatch)),
    )


# This is cached because the same article is compared with many dispatches in a row.
@lru_cache(maxsize=4)
def _distinct_runs(article: Sketch, run: int) -> tuple[Shingles, NDArray[np.intp]]:
    """Return the sorted distinct hashes of the article's runs of `run` tokens, and an index.

    The index gives the place of each run's hash, in reading order. The hashes end with the largest
    possible value, so that a binary search never points past the end.
    """
    runs, places = np.unique(shingles_of(article.codes, run), return_inverse=True)
    return np.append(runs, np.uint64(2**64 - 1)), places


def _within(usable: Mask, version: Version) -> Shared:
    """Return the shared runs that lie wholly among the article's usable tokens."""
    codes = version.article.cased
    blanked = np.where(np.resize(usable, len(codes)), codes, 0).astype(codes.dtype)
    return shared_runs(Sketch(blanked.tobytes()), version.dispatch)


def _closest(versions: list[Version]) -> tuple[int, Shared]:
    """Return the index of the version that shares the most tokens with the article, and the runs.

    A withdrawn version loses a tie, since an article is not to blame for words that a valid
    version has too. After that, the version of which the larger fraction is used wins.
    """
    runs = [shared_runs(version.article, version.dispatch) for version in versions]
    closeness = [
        (np.count_nonzero(each.in_article), not version.is_withdrawn, share_of(each.in_dispatch))
        for version, each in zip(versions, runs, strict=True)
    ]
    best = closeness.index(max(closeness))
    return best, runs[best]
