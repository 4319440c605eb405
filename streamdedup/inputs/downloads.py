"""Decides when a download may start, so that no server is pressed or holds up another."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import Self, TypeVar

from streamdedup.inputs.fetching import Download, Feed, StatusError, fetch
from streamdedup.model.errors import InvalidArticleError

T = TypeVar("T")
_ByHost = defaultdict[str, asyncio.Semaphore]

# A thread that waits checks this often whether it should stop.
STEP_SECONDS = 0.05

# This many may be under way. macOS lets a process open only 256 files by default.
_MOST_DOWNLOADS = 128
MOST_PER_HOST = 2
# Feeds that failed last time get only this many of those places, as they may well hang again.
_MOST_FAILING, _MOST_FAILING_PER_HOST = 32, 1
# Quick downloads run only this many at once, which bounds the memory that they take. One that has
# taken longer than this lets the next begin.
_MOST_QUICK, _QUICK_SECONDS = 8, 0.25


class Downloads:
    """As a context, it runs an event loop in a thread. Only what `start` runs there may `fetch`."""

    def __init__(self) -> None:
        self._loop, self._closing = asyncio.new_event_loop(), threading.Event()
        # Names are looked up in these threads, and a look-up can hang too.
        self._loop.set_default_executor(ThreadPoolExecutor(_MOST_DOWNLOADS))
        self._thread = threading.Thread(target=self._run)
        self._places = asyncio.Semaphore(_MOST_DOWNLOADS)
        self._places_for_failing = asyncio.Semaphore(_MOST_FAILING)
        self._quick_places = asyncio.Semaphore(_MOST_QUICK)
        self._by_host = _ByHost(lambda: asyncio.Semaphore(MOST_PER_HOST))
        self._for_failing_by_host = _ByHost(lambda: asyncio.Semaphore(_MOST_FAILING_PER_HOST))
        self._resting_until: dict[str, float] = {}  # It is by host, or by address.

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def start(self, work: Coroutine[None, None, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def fetch(self, feed: Feed, held: AsyncExitStack) -> Download | None:
        """Download a feed once it is its turn. It keeps its places until `held` is closed."""
        places = [self._by_host[feed.host], self._places]
        if feed.failures:
            places = [self._for_failing_by_host[feed.host], self._places_for_failing, *places]
        for place in places:
            await held.enter_async_context(place)
        if (rest := self.rest_left(feed)) > 0:
            problem = f"not fetched: its server asks for {rest:.0f} s of rest"
            raise InvalidArticleError("unreadable", problem)
        quick = await held.enter_async_context(AsyncExitStack())
        await quick.enter_async_context(self._quick_places)
        download = asyncio.create_task(fetch(feed))
        held.callback(download.cancel)
        if not (await asyncio.wait([download], timeout=_QUICK_SECONDS))[0]:
            await quick.aclose()
        try:
            return await download
        except StatusError as error:
            if error.rest_seconds:
                resting = feed.host if error.is_overload else feed.url
                self._resting_until[resting] = time.monotonic() + error.rest_seconds
            raise

    def rest_left(self, feed: Feed) -> float:
        until = max(self._resting_until.get(name, 0) for name in (feed.host, feed.url))
        return until - time.monotonic()

    def _run(self) -> None:
        async def wait_for_the_end() -> None:
            while threading.main_thread().is_alive() and not self._closing.is_set():
                await asyncio.sleep(STEP_SECONDS)

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(wait_for_the_end())
