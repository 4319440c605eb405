"""Reads and fingerprints in a helper process, while the main process judges.

Fingerprints do not depend on the store, and articles are judged in their order. So the events are
the same as from a single process.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Protocol

import msgspec

from streamdedup.inputs.batching import (
    FingerprintedBatch,
    ReadBatch,
    Results,
    articles_in,
    matched_up,
    size_of,
)
from streamdedup.inputs.items import Item
from streamdedup.model.article import NO_ARTICLE, Article
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import ServiceError, StreamdedupError
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.keys import keys_of
from streamdedup.similarity.fingerprint.recipe import Recipe

# Forking spares the imports, but only Linux does it safely.
CAN_FORK = sys.platform == "linux"
CONTEXT: Any = multiprocessing.get_context("fork" if CAN_FORK else "spawn")

# The main process may wait for this share of the time that it works.
_WAITING_TO_ACCEPT = 0.5
# Once it has waited for so long beyond that share, more processes are worth their cost.
_PATIENCE_SECONDS = 0.5
_CALL_FOR_HELP = "help"
_FINGERPRINTING = "a fingerprinting process"
# Their tasks are small, so that they finish a batch at about the same time.
_ARTICLES_PER_TASK = 50
_BATCHES_AHEAD_PER_PROCESS = 4


class Source(Protocol):
    """Where the articles come from. It is sent to the helper, which reads it there."""

    skipped: set[Path]

    def batches(self) -> Iterable[ReadBatch]: ...


class ReadAhead:
    """Starts the helper. Make it before any thread or connection, as it may fork.

    If fingerprinting cannot keep up with judging, the helper shares it among `more` processes.
    `name` is what an error calls the helper if it is killed.
    """

    def __init__(self, more: int, name: str = _FINGERPRINTING) -> None:
        self._name = name
        self._connection, theirs = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=_Helper(theirs, more).run)
        self._process.start()
        theirs.close()
        self._lag, self._may_call_for_help = 0.0, more > 0

    def fingerprinted(
        self, source: Source, recipes: tuple[Recipe, ...], with_texts: bool
    ) -> Iterator[FingerprintedBatch]:
        """Give all of the source's batches. What reading raises is raised here.

        Read it to the end, or the next source gets what is left. It is faster without texts: then
        the items come without their articles and records.
        """
        self._send((source, recipes, with_texts))
        batch: FingerprintedBatch = []
        asked = time.monotonic()
        while isinstance(message := self._receive(), list):
            came = time.monotonic()
            if batch and message:  # Around a pause, it is the input that is slow.
                self._lag += came - asked
            if self._lag > _PATIENCE_SECONDS and self._may_call_for_help:
                self._may_call_for_help = False
                self._send(_CALL_FOR_HELP)
            batch = message
            yield batch
            asked = time.monotonic()
            self._lag -= _WAITING_TO_ACCEPT * (asked - came)
        if isinstance(message, StreamdedupError):
            raise message
        source.skipped |= message
        self._lag = max(self._lag, 0)  # A quick source must not excuse a slow one after it.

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
            raise _killed(self._name) from error


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _Helper:
    def __init__(self, connection: Connection, more: int) -> None:
        self._connection, self._more = connection, more
        self._pool: ProcessPoolExecutor | None = None

    def run(self) -> None:
        """Send each source's batches, and then its skipped files or the error that ended it."""
        _become_a_helper()
        if CAN_FORK:  # A new process gets an empty standard input, but the real one is still open.
            with suppress(OSError):
                sys.stdin = open(0, closefd=False)  # noqa: SIM115 (it must stay open)
        try:
            while True:
                if (message := self._connection.recv()) == _CALL_FOR_HELP:
                    self._start_pool()
                else:
                    self._connection.send(self._serve(*message))
        except (EOFError, ConnectionError):
            pass  # The main process has ended.
        except Exception:
            traceback.print_exc()
        finally:
            _kill_pool()
            # At a usual exit, Python waits for the pool's threads, and the main process for us.
            # They never end if a process was killed in the middle of sending its result.
            os._exit(1)

    def _serve(
        self, source: Source, recipes: tuple[Recipe, ...], with_texts: bool
    ) -> set[Path] | StreamdedupError:
        try:
            for batch, results in self._prepared(source.batches(), msgspec.msgpack.encode(recipes)):
                self._connection.send(
                    list(matched_up(batch, results)) if with_texts else _bare(batch, results)
                )
        except StreamdedupError as error:
            return error
        except BrokenProcessPool:
            _kill_pool()  # The others may wait for ever for a lock that the dead process held.
            return _killed(_FINGERPRINTING)
        return source.skipped

    def _prepared(
        self, batches: Iterable[ReadBatch], recipes: bytes
    ) -> Iterator[tuple[ReadBatch, Results]]:
        """Give each batch with its fingerprints, in order. A pool works on several at a time."""
        waiting: deque[tuple[ReadBatch, list[Future[Results]]]] = deque()
        for batch in batches:
            if pool := self._pool:
                parts = batches_of(articles_in(batch), _ARTICLES_PER_TASK)
                waiting.append((batch, [pool.submit(_prepare, recipes, part) for part in parts]))
            else:
                yield batch, _prepare(recipes, articles_in(batch))
                if self._connection.poll() and self._connection.recv() == _CALL_FOR_HELP:
                    self._start_pool()
            # An empty batch is a pause in the input.
            while len(waiting) > (_BATCHES_AHEAD_PER_PROCESS * self._more if batch else 0):
                yield _collected(*waiting.popleft())
        yield from starmap(_collected, waiting)

    def _start_pool(self) -> None:
        with suppress(OSError, NotImplementedError):  # Some sandboxes have no semaphores.
            pool = ProcessPoolExecutor(self._more, CONTEXT, _become_a_helper)
            pool.submit(int)  # The first task starts the processes.
            self._pool = pool


def _prepare(recipes: bytes, articles: list[Article]) -> Results:
    """Fingerprint articles, and work out their keys. The results leave the articles out."""
    results = list(_fingerprinter_for(recipes).prepare(articles))
    for result in results:
        for form in result.under_each_recipe() if isinstance(result, Prepared) else ():
            form.keys, form.article = keys_of(form.fingerprint, form.anchors), NO_ARTICLE
    return results


@lru_cache(maxsize=1)
def _fingerprinter_for(recipes: bytes) -> Fingerprinter:
    return Fingerprinter(*msgspec.msgpack.decode(recipes, type=list[Recipe]))


def _collected(batch: ReadBatch, tasks: list[Future[Results]]) -> tuple[ReadBatch, Results]:
    return batch, [result for task in tasks for result in task.result()]


def _bare(batch: ReadBatch, results: Results) -> FingerprintedBatch:
    items = [
        Item(each.place, NO_ARTICLE, None, size_of(each)) if isinstance(each, Item) else each
        for each in batch
    ]
    return list(matched_up(items, results))


def _become_a_helper() -> None:
    """Leave Ctrl-C to the main process, and end when the parent does."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _kill_pool() -> None:
    for process in CONTEXT.active_children():
        process.kill()


def _killed(name: str) -> ServiceError:
    return ServiceError(f"{name} was killed; is memory short?")
