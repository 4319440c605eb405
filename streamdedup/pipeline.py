"""From a stream of read items to outcomes, in batches and in order."""

import queue
import threading
from collections.abc import Iterable, Iterator
from itertools import chain

from streamdedup.article import Article
from streamdedup.batch import Outcome
from streamdedup.detector import BATCH_SIZE, Engine
from streamdedup.errors import InvalidArticleError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.inputs.items import Item, Refusal

Entries = list[Item | Refusal]  # a batch as it was read
Results = list[Prepared | InvalidArticleError]

_BATCH_BYTES = 4_000_000
# Nothing is read ahead of an item this large.
_LARGE_ITEM_BYTES = 100_000


def in_batches(items: Iterable[Item | Refusal | None]) -> Iterator[Entries]:
    """None stands for a pause in the input. A pause, and the end, give an empty batch."""
    batch: Entries = []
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
    """Reads ahead in a thread, so that a slow pipe gets its events without waiting for more."""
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


def judged(
    engine: Engine, batch: Entries, results: Results, ticket: bytes = b""
) -> Iterator[tuple[Item, Outcome] | Refusal]:
    articles = [result for result in results if isinstance(result, Prepared)]
    for article in articles:
        article.ticket = ticket
    outcomes = iter(engine.process(articles))
    for entry in matched_up(batch, results):
        yield entry if isinstance(entry, Refusal) else (entry[0], next(outcomes))


def matched_up(batch: Entries, results: Results) -> Iterator[tuple[Item, Prepared] | Refusal]:
    remaining = iter(results)
    for item in batch:
        if isinstance(item, Refusal):
            yield item
        elif isinstance(result := next(remaining), Prepared):
            yield item, result
        else:
            yield Refusal(item.place, result)


def articles_in(batch: Entries) -> list[Article]:
    return [item.article for item in batch if isinstance(item, Item)]


def prepare_here(
    fingerprinter: Fingerprinter, batches: Iterable[Entries]
) -> Iterator[tuple[Entries, Results]]:
    return ((batch, list(fingerprinter.prepare(articles_in(batch)))) for batch in batches)
