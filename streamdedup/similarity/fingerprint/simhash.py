"""The 64-bit simhash, and the four blocks that index it."""

from collections.abc import Iterable

import mmh3
import numpy as np
from numpy.typing import NDArray

from streamdedup.similarity.fingerprint.ragged import Ragged

BLOCKS = 4
# Three differing bits can spoil at most three of the four blocks, so one block is equal.
MAX_DISTANCE = BLOCKS - 1

# A single addition counts four bits at once, each in a lane of 16 bits. No lane can overflow, as no
# article has that many features.
_LANES = np.uint64(0x0001_0001_0001_0001)
_SHIFTS = np.arange(16, dtype=np.uint64).reshape(-1, 1)


def feature_hashes(features: Iterable[str]) -> NDArray[np.uint64]:
    """Give the first half of each feature's 128-bit MurmurHash3."""
    return np.frombuffer(b"".join(map(mmh3.hash_bytes, features)), "<u8")[::2]


def simhashes(features: Ragged[np.uint64]) -> list[int]:
    """Give a simhash for each row. Each bit is the majority vote of that bit in its hashes."""
    sizes = features.lengths()
    spread = features.values >> _SHIFTS
    spread &= _LANES
    sums = np.zeros((len(sizes), len(_SHIFTS)), dtype="<u8")
    sums[sizes > 0] = np.add.reduceat(spread, features.bounds[:-1][sizes > 0], axis=1).T
    # Swapping the axes puts the counts in the order of their bits.
    ones = sums.view("<u2").reshape(len(sizes), len(_SHIFTS), -1).swapaxes(1, 2)
    votes = ones > (sizes // 2).reshape(-1, 1, 1)
    fingerprints: list[int] = np.packbits(votes, bitorder="little").view("<u8").tolist()
    return fingerprints


def hamming(a: int, b: int) -> int:
    return (a ^ b).bit_count()


def split_blocks(fingerprint: int) -> list[tuple[int, bytes]]:
    """Give a key and a mark for each of the four tables.

    The key is made of the table's number and its 16-bit block. The mark is the other 48 bits.
    """
    octets = fingerprint.to_bytes(8)
    return [
        (table << 16 | octets[at] << 8 | octets[at + 1], octets[:at] + octets[at + 2 :])
        for table, at in enumerate(range(0, 8, 2))
    ]
