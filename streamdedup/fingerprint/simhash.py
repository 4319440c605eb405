"""The 64-bit simhash, and the four blocks that index it."""

from collections.abc import Iterable

import mmh3
import numpy as np
from numpy.typing import NDArray

from streamdedup.fingerprint.ragged import Ragged

BLOCKS = 4
# Three differing bits can spoil at most three of the four blocks, so one block is equal.
MAX_DISTANCE = BLOCKS - 1

_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)).reshape(256, 8).astype(np.float32)


def feature_hashes(features: Iterable[str]) -> NDArray[np.uint64]:
    """The first half of each one's 128-bit MurmurHash3."""
    return np.frombuffer(b"".join(map(mmh3.hash_bytes, features)), "<u8")[::2]


def simhashes(features: Ragged[np.uint64]) -> list[int]:
    """One for each row. Each bit is the majority vote of that bit over the row's hashes."""
    sizes = features.lengths()
    octets = features.values.astype("<u8").view(np.uint8).reshape(-1, 8)
    # Counting byte values, then their bits, is far less work than unpacking every hash.
    tallies = np.arange(0, len(sizes) * 8 * 256, 256).reshape(-1, 8).repeat(sizes, axis=0) + octets
    value_counts = np.bincount(tallies.ravel(), minlength=len(sizes) * 8 * 256)
    ones = value_counts.reshape(-1, 8, 256).astype(np.float32) @ _BITS_OF_BYTE
    votes = ones > (sizes // 2).reshape(-1, 1, 1)
    fingerprints: list[int] = np.packbits(votes).view("<u8").tolist()
    return fingerprints


def hamming(a: int, b: int) -> int:
    return (a ^ b).bit_count()


def split_blocks(fingerprint: int) -> list[tuple[int, bytes]]:
    """For each table: its number and 16-bit block as one number, and the other 48 bits."""
    octets = fingerprint.to_bytes(8)
    return [
        (table << 16 | octets[at] << 8 | octets[at + 1], octets[:at] + octets[at + 2 :])
        for table, at in enumerate(range(0, 8, 2))
    ]
