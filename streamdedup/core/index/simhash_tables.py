"""Finds the articles whose simhash is near a given one.

Each of a simhash's four 16-bit blocks is a key. Two simhashes within three bits of each other must
have a block in common. A posting's mark is the other 48 bits, so no article has to be read.
"""

import numpy as np

from streamdedup.core.index.postings import Postings, postings_in
from streamdedup.similarity.fingerprint.simhash import MAX_DISTANCE
from streamdedup.store.base import POSTING_BYTES
from streamdedup.store.names import RECORD_ID_BYTES, RecordId

_POSTINGS_WORTH_NUMPY = 24

Tables = list[tuple[int, bytes]]


def find_near(postings: Postings, tables: Tables) -> list[RecordId]:
    """Give the articles within MAX_DISTANCE bits, once for each block that they share."""
    buckets = [(postings.lists[key], rest) for key, rest in tables if key in postings.lists]
    counts = [len(bucket) // POSTING_BYTES for bucket, _ in buckets]
    if sum(counts) < _POSTINGS_WORTH_NUMPY:
        return [
            record_id
            for bucket, rest in buckets
            for record_id, other in postings_in(bucket)
            if (int.from_bytes(rest) ^ int.from_bytes(other)).bit_count() <= MAX_DISTANCE
        ]
    joined = b"".join([bucket for bucket, _ in buckets])
    bits = np.array([int.from_bytes(rest) for _, rest in buckets], np.uint64).repeat(counts)
    # This reads the last eight bytes of each posting as a number, whose low 48 bits are the mark.
    last_words = np.ndarray(len(bits), ">u8", joined, POSTING_BYTES - 8, (POSTING_BYTES,))
    close = np.bitwise_count((last_words & (2**48 - 1)) ^ bits) <= MAX_DISTANCE
    return [
        joined[at : at + RECORD_ID_BYTES] for at in (close.nonzero()[0] * POSTING_BYTES).tolist()
    ]


def file_simhash(postings: Postings, tables: Tables, record_id: RecordId, capacity: int) -> bool:
    """File an article in every table. Gives true if that pushed another out of a full bucket."""
    # This is eight times a bucket's even share, so only a flood of look-alikes can fill one.
    most = max(128, 8 * capacity >> 16)
    were_full = [postings.post(key, record_id + rest, most) for key, rest in tables]
    return any(were_full)
