"""Hashes of labels and whole texts."""

import hashlib

import mmh3


def hash_of(*parts: bytes) -> bytes:
    """Twelve bytes that are safe against collisions made on purpose, for event ids."""
    framed = b"".join([len(part).to_bytes(4) + part for part in parts])
    return hashlib.sha256(framed).digest()[:12]


def key_of(label: str) -> int:
    """A 48-bit key of the index."""
    return int.from_bytes(mmh3.hash_bytes(label.encode(errors="surrogatepass"))[:6])
