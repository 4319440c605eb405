"""Finds the nearest articles to each, with at most one from any story. It needs only NumPy."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# This is a NumPy array or a SciPy sparse matrix, with a row for each article.
Vectors = Any
Rows = NDArray[np.intp]
Scores = NDArray[np.float32]
# A block has the rows of some queries, and those of the articles to compare them with.
Block = tuple[Rows, Rows]

NOBODY = -1
_SCORES_PER_BLOCK = 4_000_000


class Neighbours(NamedTuple):
    """Has a row of neighbours for each article, best first. Unused places hold NOBODY and 0."""

    rows: Rows
    scores: Scores


def every_pair(count: int) -> list[Block]:
    return [(np.arange(count), np.arange(count))]


def nearest(vectors: Vectors, stories: Rows, blocks: Iterable[Block], top: int) -> Neighbours:
    """Give each article's `top` neighbours within the blocks. `stories` has each one's story."""
    shape = (len(stories), top)
    best = Neighbours(np.full(shape, NOBODY), np.zeros(shape, np.float32))
    for queries, candidates, scores in _scored(vectors, stories, blocks):
        found = _best_of_each_story(scores, candidates, stories, top)
        rows = np.hstack([best.rows[queries], found.rows])
        merged = np.hstack([best.scores[queries], found.scores])
        best.rows[queries], best.scores[queries] = _top_distinct(rows, merged, stories, top)
    return best


def products(a: Vectors, b: Vectors) -> Scores:
    """Give the dot product of each row of `a` with each row of `b`, as a dense array."""
    result = a @ b.T
    return np.asarray(result if isinstance(result, np.ndarray) else result.toarray(), np.float32)


def _scored(
    vectors: Vectors, stories: Rows, blocks: Iterable[Block]
) -> Iterator[tuple[Rows, Rows, Scores]]:
    """Give queries, candidates and their scores, in pieces of bounded size.

    The candidates of each story stand side by side. An article scores 0 with itself.
    """
    for all_queries, unordered in blocks:
        candidates = unordered[np.argsort(stories[unordered], kind="stable")]
        theirs, step = vectors[candidates], max(1, _SCORES_PER_BLOCK // len(candidates))
        if len(all_queries) > step and not isinstance(theirs, np.ndarray):
            theirs = theirs.tocsc()  # Otherwise every product would convert it again.
        for start in range(0, len(all_queries), step):
            queries = all_queries[start : start + step]
            scores = products(vectors[queries], theirs)
            scores[queries[:, None] == candidates] = 0
            yield queries, candidates, scores


def _best_of_each_story(scores: Scores, candidates: Rows, stories: Rows, top: int) -> Neighbours:
    """Give each query's `top` candidates in any order. Only a story's best keeps its score."""
    starts = np.flatnonzero(np.diff(stories[candidates], prepend=-1))
    ends = np.append(starts[1:], len(candidates))
    for start, end in zip(starts[ends - starts > 1], ends[ends - starts > 1], strict=True):
        copies = scores[:, start:end]
        copies[copies.argmax(axis=1)[:, None] != np.arange(end - start)] = 0
    kept = min(top, len(candidates))
    columns = np.argpartition(-scores, kept - 1, axis=1)[:, :kept]
    return Neighbours(candidates[columns], np.take_along_axis(scores, columns, axis=1))


def _top_distinct(rows: Rows, scores: Scores, stories: Rows, top: int) -> Neighbours:
    """Give the `top` neighbours in each row, best first, and no two of the same story."""
    story = np.where(rows == NOBODY, NOBODY, stories[rows])
    rows, scores, story = _reordered(np.lexsort((-scores, story)), rows, scores, story)
    scores[:, 1:][story[:, 1:] == story[:, :-1]] = 0
    rows, scores = _reordered(np.lexsort((rows, -scores))[:, :top], rows, scores)
    return Neighbours(np.where(scores > 0, rows, NOBODY), np.maximum(scores, 0))


def _reordered(order: Rows, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
    return [np.take_along_axis(array, order, axis=1) for array in arrays]
