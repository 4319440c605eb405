"""Requests take turns at the store, so that none waits long for another."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from streamdedup.errors import ServiceError

T = TypeVar("T")


class Turns:
    """Runs calls one at a time, in the order that they came, off the event loop."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._failure = ServiceError()
        self._failed_at = -math.inf

    async def take(self, call: Callable[[], T]) -> T:
        """When a call finds the store down, all that waited behind it fail with it."""
        asked_at = time.monotonic()

        def run() -> T:
            if self._failed_at > asked_at:
                raise ServiceError(str(self._failure))
            try:
                return call()
            except ServiceError as error:
                self._failure, self._failed_at = error, time.monotonic()
                raise

        return await asyncio.wrap_future(self._thread.submit(run))
