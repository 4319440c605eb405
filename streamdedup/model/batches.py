"""Cuts any series of things into lists."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

# So many articles are judged and written in a single step.
BATCH_SIZE = 500


def batches_of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def batches_by_size(
    items: Iterable[T], size_of: Callable[[T], int], full: int
) -> Iterator[list[T]]:
    """Give the items in lists, each of which ends with the item that makes it `full`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= full:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
