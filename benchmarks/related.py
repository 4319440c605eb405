"""How good `related` is, and how its tree scales.

python -m benchmarks.related quality FEED RATINGS.csv
python -m benchmarks.related tree FEED...
"""

import csv
import resource
import time
from pathlib import Path
from typing import get_args

import click
import numpy as np
from scipy import sparse

from streamdedup import Settings
from streamdedup.inputs.batching import in_batches
from streamdedup.inputs.files import FileReader
from streamdedup.lab.related import Method
from streamdedup.lab.related.collection import ArticleCollection
from streamdedup.lab.related.neighbours import Matrix, Neighbours, Rows, nearest, tree_blocks

TOP = 5
TOPICS = 350
SAME_STORY_RATING = 1.5
CLOSE_SCORE = 0.5
QUERIES_CHECKED = 2_000


def collection_of(paths: tuple[str, ...], method: Method) -> ArticleCollection:
    collection = ArticleCollection(Settings(), method)
    for batch in in_batches(FileReader().read(paths)):
        collection.add(batch)
    return collection


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("feed")
@click.argument("ratings", type=Path)
@click.option("--method", "methods", multiple=True, default=get_args(Method))
def quality(feed: str, ratings: Path, methods: tuple[Method, ...]) -> None:
    """Print the share of same-story partners that each method lists.

    RATINGS has the columns a, b and rating, from 1 (same story) to 4.
    """
    with ratings.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if float(row["rating"]) <= SAME_STORY_RATING]
    partners = [(row["a"], row["b"]) for row in rows] + [(row["b"], row["a"]) for row in rows]
    for method in methods:
        lines = collection_of((feed,), method).related(TOP, 0, TOPICS)
        listed = {(line.id, link.id) for line in lines for link in line.related}
        found = sum(partner in listed for partner in partners) / len(partners)
        click.echo(f"{method:8} {found:.3f} of {len(partners)} partners are in the top {TOP}")


@main.command()
@click.argument("feeds", nargs=-1, required=True)
@click.option("--times", default=10, help="Also time a collection this many times as large.")
def tree(feeds: tuple[str, ...], times: int) -> None:
    """Print the time that the tree takes, and its recall against comparing every pair."""
    collection = collection_of(feeds, "tfidf")
    vectors, stories = collection.vectors(TOPICS), np.array(collection.stories)
    measure(vectors, stories)
    click.echo(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    if times > 1:
        more_stories = np.concatenate([stories + n * len(stories) for n in range(times)])
        measure(
            sparse.vstack([other_subjects(vectors, n) for n in range(times)]).tocsr(), more_stories
        )


def other_subjects(vectors: Matrix, seed: int) -> Matrix:
    """Give the same articles with their terms swapped among those of like frequency."""
    noise = np.random.default_rng(seed).uniform(0.7, 1.3, vectors.shape[1])
    frequency = vectors.getnnz(axis=0)
    columns = np.empty(vectors.shape[1], int)
    columns[np.argsort(frequency)] = np.argsort(frequency * noise)
    return vectors[:, columns]


def measure(vectors: Matrix, stories: Rows) -> None:
    started = time.perf_counter()
    found = nearest(vectors, stories, tree_blocks(vectors, stories), TOP)
    seconds = time.perf_counter() - started
    queries = np.random.default_rng(0).permutation(len(stories))[:QUERIES_CHECKED]
    exact = nearest(vectors, stories, [(queries, np.arange(len(stories)))], TOP)
    click.echo(f"{len(stories):,} articles: {seconds:.0f} s, recall {recall(found, exact):.3f}")


def recall(found: Neighbours, exact: Neighbours) -> float:
    is_found = (exact.rows[:, :, None] == found.rows[:, None, :]).any(axis=2)
    return float(is_found[exact.scores >= CLOSE_SCORE].mean())


if __name__ == "__main__":
    main()
