"""Sentence vectors, with a row for each sentence: how they are stored and searched."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_SHORTLIST = 100


def unit(vectors: NDArray[np.generic]) -> Vectors:
    """Scale each vector to length 1, so that the product of two is their cosine."""
    floats = vectors.astype(np.float32, copy=False)
    scaled: Vectors = floats / np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-9)
    return scaled


def packed(vectors: Vectors) -> bytes:
    """Give a byte for each number. That keeps a vector's direction, but not its length."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9)
    return bytes(np.round(127 * vectors / largest).astype(np.int8).tobytes())


def unpacked(data: bytes, rows: int) -> Vectors:
    """Give the vectors that `packed` was given, at length 1."""
    return unit(np.frombuffer(data, np.int8).reshape(rows, -1))


class Neighbours:
    """Finds the nearest of many `packed` vectors in memory. Each is known by its position.

    A first step compares only the signs of their numbers, which is a count of differing bits. The
    second works out the cosine for the few that the first has left.
    """

    def __init__(self) -> None:
        self._count = 0
        self._vectors = np.empty((0, 0), np.int8)
        self._signs = np.empty((0, 0), np.uint64)  # It has a column for each vector.

    def add(self, packed_vectors: list[bytes]) -> None:
        if not packed_vectors:
            return
        new = np.frombuffer(b"".join(packed_vectors), np.int8).reshape(len(packed_vectors), -1)
        signs, start, end = _signs_of(new).T, self._count, self._count + len(new)
        if end > len(self._vectors):  # Room for half as many again keeps the copying rare.
            old_vectors, old_signs = self._vectors[:start], self._signs[:, :start]
            self._vectors = np.zeros((end + start // 2, new.shape[1]), np.int8)
            self._signs = np.zeros((len(signs), len(self._vectors)), np.uint64)
            if start:
                self._vectors[:start], self._signs[:, :start] = old_vectors, old_signs
        self._vectors[start:end], self._signs[:, start:end], self._count = new, signs, end

    def nearest(self, vector: Vectors, most: int) -> list[tuple[int, float]]:
        """Give the positions and cosines of the vectors nearest to this one, the nearest first."""
        if not self._count:
            return []
        distances = np.zeros(self._count, np.uint16)
        for stored, own in zip(self._signs, _signs_of(vector[np.newaxis])[0], strict=True):
            distances += np.bitwise_count(stored[: self._count] ^ own)
        # Distances are small numbers with many ties, so counting them is quicker than sorting.
        farthest = int(np.bincount(distances).cumsum().searchsorted(_SHORTLIST))
        shortlist = np.flatnonzero(distances <= farthest)
        cosines = unit(self._vectors[shortlist]) @ vector
        best = np.argsort(-cosines, kind="stable")[:most]
        return list(zip(shortlist[best].tolist(), cosines[best].tolist(), strict=True))


def _signs_of(vectors: NDArray[np.int8] | Vectors) -> NDArray[np.uint64]:
    """Give a row of 64-bit words for each vector, with a bit for each of its numbers."""
    is_positive = np.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)])
    return np.packbits(is_positive, axis=1).view(np.uint64)
