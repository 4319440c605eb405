"""Repeats the splits that an editor made in another store, as their articles arrive here.

The header has only hashes of those articles. Once an article stands apart, it is like any other
that was split off, and splits.py keeps it so.
"""

from collections import defaultdict

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.index.articles import StoredArticle
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.keys import delivery_key, identity_key
from streamdedup.store.header import CarriedSplit


class CarriedSplits(Feature):
    """Gives a split article a story of its own, which the story that it had left must not join."""

    def __init__(self, splits: tuple[CarriedSplit, ...]) -> None:
        self._by_own_key = {key: split for split in splits for key in split.own}
        self._by_other_key: dict[int, list[CarriedSplit]] = defaultdict(list)
        for split in splits:
            for key in split.others:
                self._by_other_key[key].append(split)

    def to_follow(self, arrival: Arrival) -> StoredArticle | None:
        arrival.passed_over.update(each.story for each in self._split_from(arrival))
        record = arrival.record
        if record.is_split_off or (split := self._split_of(record)) is None:
            return None
        found = [old for old in arrival.found() if old.is_member]
        if earlier := [old for old in found if self._split_of(old) is split]:
            record.is_split_off = earlier[-1].is_split_off
            return earlier[-1] if record.is_split_off else None
        former = {old.story for old in found if _key_of(old) in split.others}
        record.is_split_off, record.former_stories = True, tuple(sorted(former))
        arrival.passed_over.update(old.story for old in found)
        return None

    def settle(self, arrival: Arrival) -> None:
        for split_off in self._split_from(arrival):
            if arrival.record.story not in (split_off.story, *split_off.former_stories):
                split_off.former_stories += (arrival.record.story,)
                arrival.update.records.save(split_off)

    def _split_from(self, arrival: Arrival) -> list[StoredArticle]:
        """Give the articles that arrived before the new one, and had been split off from it."""
        if not (splits := self._by_other_key.get(_key_of(arrival.record))):
            return []
        firsts = map(arrival.update.records.first_beside, arrival.found())
        return [first for first in firsts if first.is_split_off and self._split_of(first) in splits]

    def _split_of(self, article: StoredArticle) -> CarriedSplit | None:
        keys = self._by_own_key.keys() & own_keys_of(article.fingerprint)
        return self._by_own_key[min(keys)] if keys and article.is_member else None


def own_keys_of(article: Fingerprint) -> list[int]:
    """Give the keys by which a split article is known again, in this version or in any."""
    in_any_version = [identity_key(article.source, article.id)] * article.has_id_beyond_address
    return [delivery_key(article.event_id), *in_any_version]


def _key_of(article: StoredArticle) -> int:
    return delivery_key(article.fingerprint.event_id)
