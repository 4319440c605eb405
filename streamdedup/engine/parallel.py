"""Fingerprints in several processes. Judging stays in the main one, so the events are the same."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache

import msgspec

from streamdedup.article import Article
from streamdedup.engine.batching import ReadBatch
from streamdedup.engine.engine import Engine, batches_of
from streamdedup.engine.read_items import Results, articles_in
from streamdedup.errors import ServiceError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.fingerprint.recipe import Recipe

# Tasks are small, so that the processes finish a batch at about the same time.
_ARTICLES_PER_TASK = 50
_BATCHES_AHEAD_PER_JOB = 4

_NO_ARTICLE = Article(text="")


class FingerprintPool:
    """Runs `jobs` processes that fingerprint.

    Make it before any thread or connection. On Linux it forks, which spares the imports.
    """

    def __init__(self, jobs: int) -> None:
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._ahead = _BATCHES_AHEAD_PER_JOB * jobs
        self._pool = ProcessPoolExecutor(jobs, context, _start)
        self._pool.submit(int)  # The first task starts the processes.

    def prepare(
        self, engine: Engine, batches: Iterable[ReadBatch]
    ) -> Iterator[tuple[ReadBatch, Results]]:
        """Give each batch with its results, in order, while later batches are being prepared."""
        waiting: deque[tuple[ReadBatch, list[Future[Results]]]] = deque()
        try:
            for batch in batches:
                recipes = msgspec.msgpack.encode(engine.fingerprinter.recipes)
                parts = batches_of(articles_in(batch), _ARTICLES_PER_TASK)
                waiting.append((batch, [self._pool.submit(_prepare, recipes, p) for p in parts]))
                # An empty batch is a pause in the input, or its end.
                while len(waiting) > (self._ahead if batch else 0):
                    yield _collected(*waiting.popleft())
        except BrokenProcessPool as error:
            raise ServiceError("a fingerprinting process was killed; is memory short?") from error

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _collected(batch: ReadBatch, tasks: list[Future[Results]]) -> tuple[ReadBatch, Results]:
    """Wait for a batch's tasks, and give the results back the articles that they came without."""
    results = [result for task in tasks for result in task.result()]
    for result, article in zip(results, articles_in(batch), strict=True):
        if isinstance(result, Prepared):
            result.article = article
    return batch, results


def _start() -> None:
    """Leave Ctrl-C to the main process, and end when that does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _prepare(recipes: bytes, articles: list[Article]) -> Results:
    results = list(_fingerprinter_for(recipes).prepare(articles))
    for result in results:
        for form in result.under_each_recipe() if isinstance(result, Prepared) else ():
            form.article = _NO_ARTICLE  # The main process has it, so it need not be sent back.
    return results


@lru_cache(maxsize=1)
def _fingerprinter_for(recipes: bytes) -> Fingerprinter:
    return Fingerprinter(*msgspec.msgpack.decode(recipes, type=list[Recipe]))
