"""Cuts a stream of read items into batches that are bounded in count, bytes and waiting time."""

import queue
import threading
from collections.abc import Iterable, Iterator
from itertools import chain

from streamdedup.engine.engine import BATCH_SIZE
from streamdedup.inputs.items import Item, Refusal

ReadBatch = list[Item | Refusal]

_BATCH_BYTES = 4_000_000
# Nothing is read ahead of an item this large.
_LARGE_ITEM_BYTES = 100_000


def in_batches(items: Iterable[Item | Refusal | None]) -> Iterator[ReadBatch]:
    """Give the items in batches. None among them stands for a pause in the input.

    A pause, and the end of the input, finish the batch in hand and then give an empty one.
    """
    batch: ReadBatch = []
    size = 0
    for item in chain(items, [None]):
        if item is not None:
            batch.append(item)
        if isinstance(item, Item):
            size += _size_of(item)
        if batch and (item is None or len(batch) >= BATCH_SIZE or size >= _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        if item is None:
            yield []


def _size_of(item: Item) -> int:
    return max(item.size, len(item.article.text or "") + len(item.article.html or ""))


def with_pauses(items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal | None]:
    """Give the items, with None wherever the next is slow to come.

    A thread reads ahead, so that a slow pipe gets its events without waiting for a full batch.
    """
    ahead: queue.Queue[Item | Refusal | BaseException] = queue.Queue(64)

    def read() -> None:
        try:
            for item in items:
                ahead.put(item)
                if isinstance(item, Item) and _size_of(item) > _LARGE_ITEM_BYTES:
                    ahead.join()
            ahead.put(StopIteration())
        except Exception as error:
            ahead.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = ahead.get(timeout=0.05)
        except queue.Empty:
            yield None
            item = ahead.get()
        ahead.task_done()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            raise item
        yield item
