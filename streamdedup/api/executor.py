"""Queues the calls to a store, so that no request waits long for another."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, cast

from fastapi import HTTPException

from streamdedup.model.errors import ServiceError, SettingsError
from streamdedup.store.base import Store
from streamdedup.store.names import Name

T = TypeVar("T")


class SerialExecutor:
    """Runs calls one at a time, in the order that they came, off the event loop.

    When a call finds the store down, all that waited behind it fail with it.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._thread_id = self._thread.submit(threading.get_ident).result()
        self._failure = ServiceError()
        self._failed_at = -math.inf

    async def run(self, call: Callable[..., T], *arguments: object) -> T:
        return await asyncio.wrap_future(self._submit(partial(call, *arguments)))

    def run_blocking(self, call: Callable[..., T], *arguments: object) -> T:
        """Give the result of a call, from a thread. A call from within another runs at once."""
        if threading.get_ident() == self._thread_id:
            return call(*arguments)
        return self._submit(partial(call, *arguments)).result()

    def _submit(self, call: Callable[[], T]) -> Future[T]:
        asked_at = time.monotonic()

        def unless_failed() -> T:
            if self._failed_at > asked_at:
                raise ServiceError(str(self._failure))
            try:
                return call()
            except ServiceError as error:
                self._failure, self._failed_at = error, time.monotonic()
                raise

        return self._thread.submit(unless_failed)


async def run_in_pool(threads: ThreadPoolExecutor, call: Callable[[], T]) -> T:
    """Give the result of a call that a person asked for. A SettingsError becomes a 409."""
    try:
        return await asyncio.wrap_future(threads.submit(call))
    except SettingsError as error:  # The name is ambiguous, or the correction is out of date.
        raise HTTPException(409, str(error)) from error


def serialised(store: Store, executor: SerialExecutor) -> Store:
    """Give a store for long work in another thread. Each read or update is queued by itself."""
    return cast(Store, _SerialStore(store, executor))


class _SerialStore:
    def __init__(self, store: Store, executor: SerialExecutor) -> None:
        self._store, self._run = store, executor.run_blocking

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._store, name)
        return partial(self._run, value) if callable(value) else value

    def all_names(self) -> Iterator[list[Name]]:
        return iter(partial(self._run, next, self._store.all_names(), None), None)
