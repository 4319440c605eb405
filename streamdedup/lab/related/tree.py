"""A hierarchical k-means tree, which picks the articles worth comparing in a large collection."""

import warnings
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from streamdedup.lab.related.neighbours import NOBODY, Block, Rows, Vectors, products

LEAF_SIZE = 500
PROBES = 8

_BRANCHES = 10
_ITERATIONS = 6
_TRAINING_ROWS = 5_000
_TERMS_PER_CENTRE = 5_000
_ROWS_PER_STEP = 20_000
# More copies of a story add nothing to a list, and would fill whole leaves.
_COPIES_PER_STORY = 10


class Node(NamedTuple):
    """A leaf has members. Any other node has the numbers of its children, and a centre for each."""

    members: Rows
    children: range
    centres: Vectors


def tree_blocks(vectors: Vectors, stories: Rows) -> Iterator[Block]:
    """Give a block for each leaf, whose queries are its members and the articles near it."""
    nodes = build_tree(vectors, _few_of_each(stories))
    for number, queries in _queries_by_node(_nearest_leaves(vectors, nodes)):
        yield np.union1d(queries, nodes[number].members), nodes[number].members


def build_tree(vectors: Vectors, rows: Rows) -> list[Node]:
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


def _split(vectors: Vectors, members: Rows, random: np.random.Generator) -> list[Rows]:
    """Divide members among k-means centres by cosine, as that is how the tree is searched."""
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


def _centres(vectors: Vectors, groups: list[Rows]) -> Vectors:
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


def _similarities(vectors: Vectors, rows: Rows, centres: Vectors) -> NDArray[np.float32]:
    steps = range(0, len(rows), _ROWS_PER_STEP)
    return np.vstack([products(vectors[rows[at : at + _ROWS_PER_STEP]], centres) for at in steps])


def _nearest_leaves(vectors: Vectors, nodes: list[Node]) -> Rows:
    """Give the numbers of each article's PROBES nearest leaves.

    This is a beam search for all articles at once: each keeps its best nodes at every level.
    """
    beam = np.full((vectors.shape[0], PROBES), NOBODY)
    scores = np.full(beam.shape, -np.inf, np.float32)
    beam[:, 0] = 0
    while branching := [(n, rows) for n, rows in _queries_by_node(beam) if nodes[n].children]:
        is_branch = np.isin(beam, [number for number, _ in branching])
        beam[is_branch], scores[is_branch] = NOBODY, -np.inf
        for number, rows in branching:
            _, children, centres = nodes[number]
            offered = np.hstack([beam[rows], np.tile(children, (len(rows), 1))])
            offered_scores = np.hstack([scores[rows], _similarities(vectors, rows, centres)])
            kept = np.argsort(-offered_scores, axis=1, kind="stable")[:, :PROBES]
            beam[rows] = np.take_along_axis(offered, kept, axis=1)
            scores[rows] = np.take_along_axis(offered_scores, kept, axis=1)
    return beam


def _queries_by_node(beam: Rows) -> list[tuple[int, Rows]]:
    order = np.argsort(beam, axis=None, kind="stable")
    numbers, starts = np.unique(beam.ravel()[order], return_index=True)
    groups = zip(numbers.tolist(), np.split(order // PROBES, starts[1:]), strict=True)
    return [(number, rows) for number, rows in groups if number != NOBODY]


def _few_of_each(stories: Rows) -> Rows:
    order = np.argsort(stories, kind="stable")
    place_in_story = np.arange(len(order)) - np.searchsorted(stories[order], stories[order])
    return np.sort(order[place_in_story < _COPIES_PER_STORY])
