"""Reads and fingerprints in a process of its own, while the main process judges.

Fingerprints do not depend on the store, and articles are judged in their order. So the events are
the same as from a single process.

Fingerprints in several processes. Judging stays in the main one, so the events are the same.

What the helper processes have in common. They read and fingerprint for the main process.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import lru_cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from streamdedup.inputs.batching import (
    FingerprintedBatch,
    ReadBatch,
    Results,
    articles_in,
    fingerprinted,
    matched_up,
    size_of,
    with_keys,
)
from streamdedup.inputs.items import Item, Refusal
from streamdedup.model.article import NO_ARTICLE, Article
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import ServiceError, StreamdedupError
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import Recipe

# The main process may wait for this share of the time that it works.
_WAITING_TO_ACCEPT = 0.5
# Once it has waited for so long beyond that share, more processes are worth their cost.
_PATIENCE_SECONDS = 0.5
_CALL_FOR_HELP = "help"

# Tasks are small, so that the processes finish a batch at about the same time.
_ARTICLES_PER_TASK = 50
_BATCHES_AHEAD_PER_JOB = 4

# Forking spares the imports, but only Linux does it safely.
CAN_FORK = sys.platform == "linux"
CONTEXT: Any = multiprocessing.get_context("fork" if CAN_FORK else "spawn")


class Source(Protocol):
    """Where the articles come from."""

    skipped: set[Path]

    def batches(self, most: int) -> Iterator[ReadBatch]: ...


class Order(NamedTuple):
    """What the feeder is to send."""

    recipes: tuple[Recipe, ...]
    batch_size: int
    with_texts: bool  # If false, the items come without their articles and records.


class Feeder:
    """Starts the process. Make it before any thread or connection, as it may fork.

    If fingerprinting cannot keep up with judging, the process shares it among `jobs` more.
    """

    def __init__(self, source: Source, jobs: int) -> None:
        self._source = source
        self._connection, theirs = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=_feed, args=(theirs, source, jobs))
        self._process.start()
        theirs.close()

    def batches(self, order: Order) -> Iterator[FingerprintedBatch]:
        """Give the source's batches, fingerprinted. What reading raises is raised here."""
        self._send(order)
        batch: FingerprintedBatch = []
        lag, asked, has_called_for_help = 0.0, time.monotonic(), False
        while isinstance(message := self._receive(), list):
            came = time.monotonic()
            if batch and message:  # Around a pause, it is the input that is slow.
                lag += came - asked
            if lag > _PATIENCE_SECONDS and not has_called_for_help:
                has_called_for_help = True
                self._send(_CALL_FOR_HELP)
            batch = message
            yield batch
            asked = time.monotonic()
            lag -= _WAITING_TO_ACCEPT * (asked - came)
        if isinstance(message, StreamdedupError):
            raise message
        self._source.skipped |= message

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()

    def _send(self, message: object) -> None:
        with suppress(ConnectionError):  # It has ended, and what it sent last says why.
            self._connection.send(message)

    def _receive(self) -> Any:
        try:
            return self._connection.recv()
        except (EOFError, OSError) as error:
            raise ServiceError("the process that reads was killed; is memory short?") from error


def _feed(connection: Connection, source: Source, jobs: int) -> None:
    """Send each batch, and then the files that were skipped or the error that ended the reading."""
    become_a_helper()
    if CAN_FORK:  # A new process is given an empty standard input, but the real one is still open.
        with suppress(OSError):
            sys.stdin = open(0, closefd=False)  # noqa: SIM115 (it must stay open)
    with suppress(EOFError, ConnectionError):  # The main process has ended.
        order = connection.recv()
        try:
            for batch in _fingerprinted(source, order, jobs, connection):
                connection.send(_ready_to_send(batch, order.with_texts))
        except StreamdedupError as error:
            connection.send(error)
        else:
            connection.send(source.skipped)
        # To leave a message unread would reset the connection, and lose what was sent last.
        while connection.recv():
            pass


def _fingerprinted(
    source: Source, order: Order, jobs: int, connection: Connection
) -> Iterator[FingerprintedBatch]:
    """Give the batches from this process and, once the main one calls for help, from a pool."""
    fingerprinter, batches = Fingerprinter(*order.recipes), source.batches(order.batch_size)
    for batch in batches:
        yield fingerprinted(fingerprinter.prepare, batch)
        if connection.poll() and connection.recv() == _CALL_FOR_HELP:
            with pool_of(jobs) as pool:
                if pool:
                    yield from pool.prepare(order.recipes, batches)
                    return


def _ready_to_send(batch: FingerprintedBatch, with_texts: bool) -> FingerprintedBatch:
    """Work out the articles' keys, and leave out what the main process does not need."""
    for position, entry in enumerate(batch):
        if isinstance(entry, Refusal):
            continue
        item, article = entry[0], with_keys(entry[1])
        if not with_texts:
            for form in article.under_each_recipe():
                form.article, form.record = NO_ARTICLE, None
            batch[position] = Item(item.place, NO_ARTICLE, None, size_of(item)), article
    return batch


class FingerprintPool:
    """Runs `jobs` processes that fingerprint. Make it before any connection, as it may fork."""

    def __init__(self, jobs: int) -> None:
        self._ahead = _BATCHES_AHEAD_PER_JOB * jobs
        self._pool = ProcessPoolExecutor(jobs, CONTEXT, become_a_helper)
        self._pool.submit(int)  # The first task starts the processes.

    def start(
        self, recipes: tuple[Recipe, ...], batch: ReadBatch
    ) -> Callable[[], FingerprintedBatch]:
        """Begin to fingerprint a batch, and give a function that waits for the result."""
        encoded = msgspec.msgpack.encode(recipes)
        with _killed_as_failure():
            parts = batches_of(articles_in(batch), _ARTICLES_PER_TASK)
            return partial(
                _collected, batch, [self._pool.submit(_prepare, encoded, p) for p in parts]
            )

    def prepare(
        self, recipes: tuple[Recipe, ...], batches: Iterable[ReadBatch]
    ) -> Iterator[FingerprintedBatch]:
        """Give each batch fingerprinted, in order, while later batches are being prepared."""
        waiting: deque[Callable[[], FingerprintedBatch]] = deque()
        for batch in batches:
            waiting.append(self.start(recipes, batch))
            # An empty batch is a pause in the input, or its end.
            while len(waiting) > (self._ahead if batch else 0):
                yield waiting.popleft()()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


@contextmanager
def pool_of(jobs: int) -> Iterator[FingerprintPool | None]:
    """Give a pool of so many processes, or None if that is 0 or the system does not allow any."""
    pool = None
    with suppress(OSError, NotImplementedError):  # Some sandboxes have no semaphores.
        pool = FingerprintPool(jobs) if jobs else None
    with closing(pool) if pool else nullcontext():
        yield pool


@contextmanager
def _killed_as_failure() -> Iterator[None]:
    """Raise ServiceError if a process of the pool was killed, and end the others."""
    try:
        yield
    except BrokenProcessPool as error:
        for other in CONTEXT.active_children():
            other.kill()  # It may wait for ever for a lock that the dead process held.
        raise ServiceError("a fingerprinting process was killed; is memory short?") from error


def _collected(batch: ReadBatch, tasks: list[Future[Results]]) -> FingerprintedBatch:
    """Wait for a batch's tasks, and put back in each result the article that was left out of it."""
    with _killed_as_failure():
        results = [result for task in tasks for result in task.result()]
    for result, article in zip(results, articles_in(batch), strict=True):
        if isinstance(result, Prepared):
            result.article = article
    return list(matched_up(batch, results))


def _prepare(recipes: bytes, articles: list[Article]) -> Results:
    results = list(_fingerprinter_for(recipes).prepare(articles))
    for result in results:
        for form in with_keys(result).under_each_recipe() if isinstance(result, Prepared) else ():
            form.article = NO_ARTICLE  # The main process has it, so it need not be sent back.
    return results


@lru_cache(maxsize=1)
def _fingerprinter_for(recipes: bytes) -> Fingerprinter:
    return Fingerprinter(*msgspec.msgpack.decode(recipes, type=list[Recipe]))


def usable_cores() -> int:
    """Give the number of cores that this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def become_a_helper() -> None:
    """Leave Ctrl-C to the main process, and end when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
