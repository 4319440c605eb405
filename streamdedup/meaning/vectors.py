"""Sentence vectors, which have a row for each sentence, and the form in which they are stored."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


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
