"""Keeps the items of each file or feed in order while their pages come in any order.

Each has a lane of its own, so a slow site holds up no other feed.
"""

import queue
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

from streamdedup.inputs.batching import size_of
from streamdedup.inputs.items import Item, Refusal
from streamdedup.inputs.listing import content_key
from streamdedup.model.deliveries import sent_at

# The items in all lanes may take this many places. Each takes one, and more if it is large.
_PLACES, _BYTES_PER_PLACE = 20_000, 4096


class _Waiting(NamedTuple):
    item: Item | Refusal
    completed: Future[Item] | None  # Only a teaser has this.
    places: int = 1
    key: tuple[bytes, int] | None = None


class Lanes:
    """`start` begins the work on an item, if it needs any.

    With `polls`, an item is passed over while the same one from an earlier poll still waits.
    """

    def __init__(self, start: Callable[[Item], Future[Item] | None], polls: bool) -> None:
        self._start, self._polls = start, polls
        self._lanes: dict[bytes, deque[_Waiting]] = defaultdict(deque)
        self._room = threading.Semaphore(_PLACES)
        self._keys_waiting: set[tuple[bytes, int] | None] = set()
        # This gets the name of a lane that may move on, with any item to add. An error is the end.
        self._news: queue.SimpleQueue[tuple[bytes, _Waiting | None] | Exception]
        self._news = queue.SimpleQueue()

    def completed(self, items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal]:
        threading.Thread(target=self._read, args=[items], daemon=True).start()
        end = None
        while self._lanes or end is None:
            if isinstance(news := self._news.get(), Exception):
                end = news
            else:
                yield from self._move_on(*news)
        if not isinstance(end, StopIteration):
            raise end

    def _read(self, items: Iterable[Item | Refusal]) -> None:
        try:
            for item in items:
                self._add(sent_at(item.place).stream, item)
            self._news.put(StopIteration())
        except Exception as error:
            self._news.put(error)

    def _add(self, lane: bytes, item: Item | Refusal) -> None:
        if isinstance(item, Refusal):
            self._room.acquire()
            self._news.put((lane, _Waiting(item, None)))
            return
        if key := (lane, content_key(item.article)) if self._polls else None:
            if key in self._keys_waiting:
                return
            self._keys_waiting.add(key)
        for _ in range(places := min(_PLACES, 1 + size_of(item) // _BYTES_PER_PLACE)):
            self._room.acquire()
        self._news.put((lane, _Waiting(item, completed := self._start(item), places, key)))
        if completed:
            completed.add_done_callback(lambda _: self._news.put((lane, None)))

    def _move_on(self, name: bytes, added: _Waiting | None) -> Iterator[Item | Refusal]:
        (lane := self._lanes[name]).extend(filter(None, [added]))
        while lane and (lane[0].completed is None or lane[0].completed.done()):
            item, completed, places, key = lane.popleft()
            self._keys_waiting.discard(key)
            self._room.release(places)
            yield completed.result() if completed else item
        if not lane:
            del self._lanes[name]
