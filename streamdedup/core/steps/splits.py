"""Keeps an article that an editor has split off from going back to the story that it left."""

from collections import defaultdict

from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.steps.arrival import Arrival
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.keys import delivery_key, identity_key
from streamdedup.similarity.text.addresses import address_of, fragment_of
from streamdedup.store.header import CarriedSplit


def find_split_off(arrival: Arrival) -> StoredArticle | None:
    """Give the article that was split off, if the new one is a later form of it. That is marked.

    A later version follows whatever its text. An address proves less, because a live blog or a
    section page has many articles. So an article at the same address must match in its text too.
    So must a version whose id is only the address, unless its text would take it to the old story.
    """
    named = arrival.named()[::-1]
    if not (split_off := [old for old in named if old.is_split_off]):
        return None
    new = arrival.record.fingerprint
    versions = [old for old in named if old.is_member and new.is_version_of(old.fingerprint)]
    if versions and new.has_id_beyond_address:
        followed = (old for old in versions if old.is_split_off)
    else:
        followed = (
            old
            for old in split_off
            if _is_crawled_again(arrival, old) or (old in versions and _would_return(arrival, old))
        )
    found = next(followed, None)
    arrival.record.is_split_off = found is not None
    return found


def _is_crawled_again(arrival: Arrival, old: StoredArticle) -> bool:
    ours, theirs = arrival.record.fingerprint.url_or_id, old.fingerprint.url_or_id
    page, fragments = address_of(ours).page, {fragment_of(ours), fragment_of(theirs)} - {""}
    if not page or page != address_of(theirs).page or len(fragments) > 1:
        return False
    return arrival.is_duplicate_of(old)


def _would_return(arrival: Arrival, old: StoredArticle) -> bool:
    """Tell whether the new article's text would take it to a story that the old one has left."""
    records = arrival.update.records
    found = arrival.matcher.closest(arrival.article, arrival.hits, records)
    if not (found and found.match.joins):
        return False
    parts = records.parts_of(records.story_of(found.article))
    return any(part.key in old.former_stories for part in parts)


class CarriedSplits:
    """Repeats the splits that an editor made in another store, as their articles arrive here.

    The header has only hashes of those articles. Once an article stands apart, it is like any other
    that was split off.
    """

    def __init__(self, splits: tuple[CarriedSplit, ...]) -> None:
        self._by_own_key = {key: split for split in splits for key in split.own}
        self._by_other_key: dict[int, list[CarriedSplit]] = defaultdict(list)
        for split in splits:
            for key in split.others:
                self._by_other_key[key].append(split)

    def set_apart(self, arrival: Arrival) -> StoredArticle | None:
        """Keep the new article from the other side of a split, and give any earlier form of it."""
        if not self._by_own_key:
            return None
        arrival.passed_over.update(each.story for each in self._split_from(arrival))
        record = arrival.record
        if (split := self._split_of(record)) is None:
            return None
        found = [old for old in arrival.found() if old.is_member]
        if earlier := [old for old in found if self._split_of(old) is split]:
            record.is_split_off = earlier[-1].is_split_off
            return earlier[-1] if record.is_split_off else None
        former = {old.story for old in found if _key_of(old) in split.others}
        record.is_split_off, record.former_stories = True, tuple(sorted(former))
        arrival.passed_over.update(old.story for old in found)
        return None

    def note_story(self, arrival: Arrival) -> None:
        """Note the new article's story on those that were split off from it, but came first."""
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
    keys = [delivery_key(article.event_id)]
    if article.has_id_beyond_address:
        keys.append(identity_key(article.source, article.id))
    return keys


def _key_of(article: StoredArticle) -> int:
    return delivery_key(article.fingerprint.event_id)
