"""Requests take turns at the store, so that none waits long for another."""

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


class Turns:
    """Runs calls one at a time, in the order that they came, off the event loop.

    When a call finds the store down, all that waited behind it fail with it.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._thread_id = self._thread.submit(threading.get_ident).result()
        self._failure = ServiceError()
        self._failed_at = -math.inf

    async def take(self, call: Callable[[], T]) -> T:
        """Give the result of a call, from the event loop."""
        return await asyncio.wrap_future(self._queue(call))

    def wait_for(self, call: Callable[..., T], *arguments: object) -> T:
        """Give the result of a call, from a thread. A call made during a turn is part of it."""
        if threading.get_ident() == self._thread_id:
            return call(*arguments)
        return self._queue(partial(call, *arguments)).result()

    def _queue(self, call: Callable[[], T]) -> Future[T]:
        asked_at = time.monotonic()

        def run() -> T:
            if self._failed_at > asked_at:
                raise ServiceError(str(self._failure))
            try:
                return call()
            except ServiceError as error:
                self._failure, self._failed_at = error, time.monotonic()
                raise

        return self._thread.submit(run)


async def in_a_thread(threads: ThreadPoolExecutor, call: Callable[[], T]) -> T:
    """Give the result of a call that a person asked for. A SettingsError becomes a 409."""
    try:
        return await asyncio.wrap_future(threads.submit(call))
    except SettingsError as error:  # The name is ambiguous, or the correction is out of date.
        raise HTTPException(409, str(error)) from error


class _StoreInTurns:
    """Stands in for a store, and makes each call of its methods wait for a turn."""

    def __init__(self, store: Store, turns: Turns) -> None:
        self._store, self._turns = store, turns

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._store, name)
        return partial(self._turns.wait_for, value) if callable(value) else value

    def all_names(self) -> Iterator[list[Name]]:
        return iter(partial(self._turns.wait_for, next, self._store.all_names(), None), None)


def in_turns(store: Store, turns: Turns) -> Store:
    """Give a store for long work in another thread. Each read or update takes a turn of its own."""
    return cast(Store, _StoreInTurns(store, turns))
