"""Many short arrays laid end to end.

A NumPy call costs about as much as its work on one article, so articles share each call.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)


class Ragged(Generic[T]):
    """A list of arrays, of which row `n` is `values[bounds[n]:bounds[n + 1]]`."""

    def __init__(self, values: NDArray[T], bounds: NDArray[np.intp]) -> None:
        self.values = values
        self.bounds = bounds

    @classmethod
    def of(cls, rows: list[NDArray[T]]) -> "Ragged[T]":
        return cls(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))

    def __iter__(self) -> Iterator[NDArray[T]]:
        return (self.values[start:end] for start, end in pairwise(self.bounds.tolist()))

    def lengths(self) -> NDArray[np.intp]:
        return self.bounds[1:] - self.bounds[:-1]

    def where(self, keep: NDArray[np.bool_]) -> "Ragged[T]":
        kept = keep.nonzero()[0]
        return Ragged(self.values.take(kept), kept.searchsorted(self.bounds))

    def distinct(self) -> "Ragged[T]":
        """Give each row sorted, and without repeats."""
        ordered = Ragged(self.values.copy(), self.bounds)
        for row in ordered:
            row.sort()
        first = np.ones(len(self.values) + 1, dtype=np.bool_)
        first[1:-1] = ordered.values[1:] != ordered.values[:-1]
        first[self.bounds] = True
        return ordered.where(first[:-1])
