"""Cuts read items into batches that are bounded in count, bytes and time, and fingerprints them.

A refusal keeps its place among the items throughout.
"""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator

from streamdedup.inputs.items import Item, Refusal
from streamdedup.model.article import Article
from streamdedup.model.batches import BATCH_SIZE
from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.fingerprint.fingerprint import Prepared

ReadBatch = list[Item | Refusal]

_BATCH_BYTES = 4_000_000
# Nothing is read ahead of an item this large.
_LARGE_ITEM_BYTES = 100_000

# This is what fingerprinting gave for each article of a batch.
Results = list[Prepared | InvalidArticleError]
Prepare = Callable[[list[Article]], Iterable[Prepared | InvalidArticleError]]
Fingerprinted = tuple[Item, Prepared] | Refusal
FingerprintedBatch = list[Fingerprinted]


def in_batches(
    items: Iterable[Item | Refusal | None], most: int = BATCH_SIZE
) -> Iterator[ReadBatch]:
    """Give the items in batches of up to `most`. None among them stands for a pause in the input.

    A pause, and the end of the input, finish the batch in hand and then give an empty one. So does
    an error in reading, which is raised only after that.
    """
    batch: ReadBatch = []
    size = 0
    for item in _ending_in_a_pause(items):
        if item is not None:
            batch.append(item)
        if isinstance(item, Item):
            size += size_of(item)
        if batch and (item is None or is_full(len(batch), size, most)):
            yield batch
            batch, size = [], 0
        if item is None:
            yield []


def _ending_in_a_pause(items: Iterable[Item | Refusal | None]) -> Iterator[Item | Refusal | None]:
    try:
        yield from items
    except Exception:
        yield None
        raise
    yield None


def is_full(items: int, size: int, most: int = BATCH_SIZE) -> bool:
    return items >= most or size >= _BATCH_BYTES


def size_of(item: Item) -> int:
    """Give about as many bytes as an item keeps in memory."""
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
                if isinstance(item, Item) and size_of(item) > _LARGE_ITEM_BYTES:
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


def matched_up(batch: ReadBatch, results: Results) -> Iterator[Fingerprinted]:
    """Give each item with its fingerprint, or a refusal if it could not be read or prepared."""
    remaining = iter(results)
    for item in batch:
        if isinstance(item, Refusal):
            yield item
        elif isinstance(result := next(remaining), Prepared):
            result.article, result.record = item.article, item.record
            yield item, result
        else:
            yield Refusal(item.place, result)


def articles_in(batch: ReadBatch) -> list[Article]:
    return [item.article for item in batch if isinstance(item, Item)]


def fingerprinted(prepare: Prepare, batch: ReadBatch) -> FingerprintedBatch:
    """Fingerprint a batch in this process."""
    return list(matched_up(batch, list(prepare(articles_in(batch)))))
