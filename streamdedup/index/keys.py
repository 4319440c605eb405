"""The 48-bit keys that an article is looked up and filed under."""

from typing import NamedTuple

import mmh3

from streamdedup.fingerprint.anchors import Anchors
from streamdedup.fingerprint.fingerprint import Fingerprint
from streamdedup.fingerprint.simhash import split_blocks


class Keys(NamedTuple):
    delivery: int  # finds a redelivery
    tables: list[tuple[int, bytes]]  # for each simhash table: the block's key, and the other bits
    exact: list[int]  # the same text, the same source and id, the same headline
    anchors: Anchors
    every: list[int]  # all of the above


def keys_of(article: Fingerprint, anchors: Anchors) -> Keys:
    delivery = story_key(article.event_id)
    tables = [] if article.too_short else split_blocks(article.simhash)
    exact = [] if article.too_short else _exact_keys(article)
    every = [delivery, *exact, *[key for key, _ in tables], *anchors.body, *anchors.lead]
    return Keys(delivery, tables, exact, anchors, every)


def story_key(story_id: bytes) -> int:
    """A story's id is its first article's event id, so the two share a key."""
    return int.from_bytes(story_id[:6])


def _exact_keys(article: Fingerprint) -> list[int]:
    exact = []
    if article.body or article.headline:
        exact.append(int.from_bytes(article.text_hash[:6]))
        if article.has_own_id:
            identity = f"id{article.source or ''}\0{article.id}".encode()
            exact.append(int.from_bytes(mmh3.hash_bytes(identity)[:6]))
    if article.headline_hash:
        exact.append(int.from_bytes(article.headline_hash))
    return exact
