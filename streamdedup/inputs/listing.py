"""Remembers what a polled feed has listed, for the time when the store no longer does."""

import time
from collections.abc import Iterable, Iterator

from streamdedup.inputs.items import Item, Refusal
from streamdedup.model.article import FIELDS, Article, Position

# A store may let an article go a little before a whole window has passed since it last came.
_SHARE_OF_WINDOW_THAT_IS_SAFE = 0.75
# Some feeds give every item the time of the request.
_DATES = ("published", "updated")


class Listing:
    """Each poll repeats a feed's items, which keeps them alive in the store.

    After a gap as long as the window they have expired, and would count as new. So from then on
    they are held back, for as long as the feed lists them unchanged.
    """

    def __init__(self, window_seconds: float) -> None:
        self._longest_gap = window_seconds * _SHARE_OF_WINDOW_THAT_IS_SAFE
        self._last_given: dict[int, float] = {}
        self._most_listed = 0

    def without_expired(self, items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal]:
        """Give those items of a poll that are new, or that the store still knows."""
        # Unlike the monotonic clock, this one runs while the machine sleeps, as the store's does.
        now, is_whole = time.time(), True
        listed: dict[int, float] = {}
        for item in items:
            if isinstance(item, Refusal):
                is_whole = False
                yield item
                continue
            key = content_key(item.article)
            listed[key] = self._last_given.get(key, now)
            if now - listed[key] <= self._longest_gap:
                listed[key] = now
                yield item
        self._most_listed = max(self._most_listed, len(listed))
        # What a broken feed lacks may well come back. A single item may be an error page.
        if len(listed) <= 1 or not is_whole:
            missing = [each for each in self._last_given.items() if each[0] not in listed]
            listed.update(missing if len(listed) <= 1 else missing[: self._most_listed])
        self._last_given = listed


def content_key(article: Article) -> int:
    """Hash all that an article says. Its position is left out, as newer items change that."""
    values = (getattr(article, name) for name in FIELDS if name not in _DATES)
    return hash(tuple(value for value in values if not isinstance(value, Position)))
