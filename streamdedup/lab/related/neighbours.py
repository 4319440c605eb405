"""Finds the nearest articles to each, with at most one from any story.

Only the tree, which a large collection takes, needs more than NumPy.
"""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# This is a NumPy array or a SciPy sparse matrix, with a row for each article.
Matrix = Any
Rows = NDArray[np.intp]
Scores = NDArray[np.float32]
# This is a block of pairs: the rows of some queries, and those to compare them with.
Pairs = tuple[Rows, Rows]

NOBODY = -1
_SCORES_PER_BLOCK = 4_000_000

# These shape the tree.
LEAF_SIZE = 500
_PROBES = 8
_BRANCHES = 10
_ITERATIONS = 6
_TRAINING_ROWS = 5_000
_TERMS_PER_CENTRE = 5_000
_ROWS_PER_STEP = 20_000
# More copies of a story add nothing to a list, and would fill whole leaves.
_COPIES_PER_STORY = 10


class Neighbours(NamedTuple):
    """Has a row of neighbours for each article, best first. Unused places hold NOBODY and 0."""

    rows: Rows
    scores: Scores


def every_pair(count: int) -> list[Pairs]:
    return [(np.arange(count), np.arange(count))]


def nearest(vectors: Matrix, stories: Rows, blocks: Iterable[Pairs], top: int) -> Neighbours:
    """Give each article's `top` neighbours within the blocks. `stories` has each one's story."""
    shape = (len(stories), top)
    best = Neighbours(np.full(shape, NOBODY), np.zeros(shape, np.float32))
    for queries, candidates, scores in _scored(vectors, stories, blocks):
        found = _best_of_each_story(scores, candidates, stories, top)
        rows = np.hstack([best.rows[queries], found.rows])
        merged = np.hstack([best.scores[queries], found.scores])
        best.rows[queries], best.scores[queries] = _top_distinct(rows, merged, stories, top)
    return best


def _products(a: Matrix, b: Matrix) -> Scores:
    """Give the dot product of each row of `a` with each row of `b`, as a dense array."""
    result = a @ b.T
    return np.asarray(result if isinstance(result, np.ndarray) else result.toarray(), np.float32)


def _scored(
    vectors: Matrix, stories: Rows, blocks: Iterable[Pairs]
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
            scores = _products(vectors[queries], theirs)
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


class Node(NamedTuple):
    """A leaf has members. Any other node has the numbers of its children, and a centre for each."""

    members: Rows
    children: range
    centres: Matrix


def tree_blocks(vectors: Matrix, stories: Rows) -> Iterator[Pairs]:
    """Pick the articles worth comparing in a large collection, with a hierarchical k-means tree.

    There is a block for each leaf, whose queries are its members and the articles near it.
    """
    nodes = build_tree(vectors, _few_of_each(stories))
    for number, queries in _queries_by_node(_nearest_leaves(vectors, nodes)):
        yield np.union1d(queries, nodes[number].members), nodes[number].members


def build_tree(vectors: Matrix, rows: Rows) -> list[Node]:
    """Give the nodes of a tree over these rows. The root comes first."""
    random = np.random.default_rng(0)
    nodes: list[Node] = []
    waiting = deque([rows])
    while waiting:
        members = waiting.popleft()
        if len(members) <= LEAF_SIZE:
            nodes.append(Node(members, range(0), None))
            continue
        groups = _split(vectors, members, random)
        first = len(nodes) + len(waiting) + 1
        children = range(first, first + len(groups))
        nodes.append(Node(members[:0], children, _centres(vectors, groups)))
        waiting.extend(groups)
    return nodes


def _split(vectors: Matrix, members: Rows, random: np.random.Generator) -> list[Rows]:
    """Divide members among k-means centres by cosine, as that is how the tree is searched."""
    from sklearn.cluster import KMeans

    branches = min(_BRANCHES, 2 * len(members) // LEAF_SIZE + 1)
    sample = random.permutation(members)[:_TRAINING_ROWS]
    k_means = KMeans(branches, init="random", n_init=1, max_iter=_ITERATIONS, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # It warns of equal articles.
        centres = _centres(vectors, _grouped(sample, k_means.fit_predict(vectors[sample])))
    groups = _grouped(members, _similarities(vectors, members, centres).argmax(axis=1))
    if max(map(len, groups)) > 0.9 * len(members):  # They are so alike that any cut will do.
        return np.array_split(np.concatenate(groups), branches)
    return groups


def _grouped(rows: Rows, labels: Rows) -> list[Rows]:
    return [rows[labels == label] for label in np.unique(labels)]


def _centres(vectors: Matrix, groups: list[Rows]) -> Matrix:
    """Give each group's centre at length 1. A sparse one then keeps only its heaviest terms."""
    sums = np.vstack([np.asarray(vectors[group].sum(axis=0), np.float32) for group in groups])
    sums /= np.linalg.norm(sums, axis=1, keepdims=True) + 1e-12
    if isinstance(vectors, np.ndarray):
        return sums
    if sums.shape[1] > _TERMS_PER_CENTRE:
        for centre in sums:
            used = centre.nonzero()[0]
            centre[used[np.argsort(centre[used])[:-_TERMS_PER_CENTRE]]] = 0
    return type(vectors)(sums)


def _similarities(vectors: Matrix, rows: Rows, centres: Matrix) -> NDArray[np.float32]:
    steps = range(0, len(rows), _ROWS_PER_STEP)
    return np.vstack([_products(vectors[rows[at : at + _ROWS_PER_STEP]], centres) for at in steps])


def _nearest_leaves(vectors: Matrix, nodes: list[Node]) -> Rows:
    """Give the numbers of each article's _PROBES nearest leaves.

    This is a beam search for all articles at once: each keeps its best nodes at every level.
    """
    beam = np.full((vectors.shape[0], _PROBES), NOBODY)
    scores = np.full(beam.shape, -np.inf, np.float32)
    beam[:, 0] = 0
    while branching := [(n, rows) for n, rows in _queries_by_node(beam) if nodes[n].children]:
        is_branch = np.isin(beam, [number for number, _ in branching])
        beam[is_branch], scores[is_branch] = NOBODY, -np.inf
        for number, rows in branching:
            _, children, centres = nodes[number]
            offered = np.hstack([beam[rows], np.tile(children, (len(rows), 1))])
            offered_scores = np.hstack([scores[rows], _similarities(vectors, rows, centres)])
            kept = np.argsort(-offered_scores, axis=1, kind="stable")[:, :_PROBES]
            beam[rows] = np.take_along_axis(offered, kept, axis=1)
            scores[rows] = np.take_along_axis(offered_scores, kept, axis=1)
    return beam


def _queries_by_node(beam: Rows) -> list[tuple[int, Rows]]:
    order = np.argsort(beam, axis=None, kind="stable")
    numbers, starts = np.unique(beam.ravel()[order], return_index=True)
    groups = zip(numbers.tolist(), np.split(order // _PROBES, starts[1:]), strict=True)
    return [(number, rows) for number, rows in groups if number != NOBODY]


def _few_of_each(stories: Rows) -> Rows:
    order = np.argsort(stories, kind="stable")
    place_in_story = np.arange(len(order)) - np.searchsorted(stories[order], stories[order])
    return np.sort(order[place_in_story < _COPIES_PER_STORY])
