"""Fingerprinting in several processes. Judging stays in one, so the events are the same."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from streamdedup.article import Article
from streamdedup.engine.batching import Entries
from streamdedup.engine.pipeline import Results, articles_in
from streamdedup.errors import ServiceError
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.settings import Settings

# Small enough that the processes finish together.
_ARTICLES_PER_TASK = 50
_BATCHES_AHEAD_PER_JOB = 4

_fingerprinter: Fingerprinter


class FingerprintPool:
    """Make it before any thread or connection: on Linux it forks, which spares the imports."""

    def __init__(self, settings: Settings, jobs: int) -> None:
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._ahead = _BATCHES_AHEAD_PER_JOB * jobs
        self._pool = ProcessPoolExecutor(jobs, context, _start, (settings,))
        self._pool.submit(_prepare, [])  # starts the processes

    def prepare(self, batches: Iterable[Entries]) -> Iterator[tuple[Entries, Results]]:
        waiting: deque[tuple[Entries, list[Future[Results]]]] = deque()
        try:
            for batch in batches:
                articles = articles_in(batch)
                starts = range(0, len(articles), _ARTICLES_PER_TASK)
                parts = (articles[start : start + _ARTICLES_PER_TASK] for start in starts)
                waiting.append((batch, [self._pool.submit(_prepare, part) for part in parts]))
                # An empty batch is a pause in the input, or its end.
                while len(waiting) > (self._ahead if batch else 0):
                    oldest, tasks = waiting.popleft()
                    yield oldest, [result for task in tasks for result in task.result()]
        except BrokenProcessPool as error:
            raise ServiceError("a fingerprinting process was killed; is memory short?") from error

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _start(settings: Settings) -> None:
    global _fingerprinter
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _fingerprinter = Fingerprinter(settings)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _prepare(articles: list[Article]) -> Results:
    return list(_fingerprinter.prepare(articles))
