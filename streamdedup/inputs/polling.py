"""Feeds by address, fetched side by side, once or again and again."""

import asyncio
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx

from streamdedup import limits
from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.fetching import AskedToWaitError, Feed, fetch, new_client
from streamdedup.inputs.files import FileReader
from streamdedup.inputs.formats import is_opml, is_url
from streamdedup.inputs.items import Item, Refusal
from streamdedup.inputs.streams import opened, read_whole
from streamdedup.inputs.xml_documents import addresses_in_opml

Items = Iterator[Item | Refusal]

_DOWNLOADS_AT_ONCE = 8
_DOWNLOADS_PER_HOST = 2
# An unchanged feed is read whole this often, so that the store keeps its items alive.
_REREAD_SECONDS = 6 * 3600
_STEP_SECONDS = 0.05


class Poller:
    """Downloads run in a thread of their own. What they bring is read by whoever iterates."""

    def __init__(self, reader: FileReader, every: float | None, stop: threading.Event) -> None:
        self._reader, self._every, self._stop = reader, every, stop
        self._arrived: queue.Queue[Callable[[], Items]] = queue.Queue(1)
        self._turns = asyncio.Semaphore(_DOWNLOADS_AT_ONCE)
        self._host_turns = defaultdict[str, asyncio.Semaphore](
            partial(asyncio.Semaphore, _DOWNLOADS_PER_HOST)
        )
        self._resting_until = defaultdict[str, float](float)

    def read(self, paths: Sequence[str], skipped: Callable[[Path], None]) -> Items:
        """Files come first, in order; then feeds, as they answer."""
        files = [path for path in paths if not is_url(path) and not is_opml(path)]
        feeds = [Feed(path) for path in paths if is_url(path)]
        read_files = partial(self._reader.read, files, skipped)
        yield from read_files()
        for path in filter(is_opml, paths):
            try:
                feeds += _listed_in(path, must_be_public=False)
            except InvalidArticleError as error:
                yield Refusal(path, error)
        with ThreadPoolExecutor(1) as thread:
            polling = thread.submit(asyncio.run, self._poll_all(feeds, read_files))
            try:
                while not (polling.done() and self._arrived.empty()):
                    with suppress(queue.Empty):
                        yield from self._arrived.get(timeout=_STEP_SECONDS)()
                polling.result()
            finally:
                self._stop.set()

    async def _poll_all(self, feeds: list[Feed], read_files: Callable[[], Items]) -> None:
        async with new_client() as client:
            work = asyncio.gather(
                *(self._poll(client, feed) for feed in feeds), self._reread(read_files)
            )
            while not (
                work.done() or self._stop.is_set() or not threading.main_thread().is_alive()
            ):
                await asyncio.wait([work], timeout=_STEP_SECONDS)
            work.cancel()
            with suppress(asyncio.CancelledError):
                await work

    async def _reread(self, read_files: Callable[[], Items]) -> None:
        while self._every:
            await asyncio.sleep(self._every)
            await self._hand_over(read_files)

    async def _poll(self, client: httpx.AsyncClient, feed: Feed) -> None:
        reread_at = time.monotonic() + _REREAD_SECONDS
        while True:
            if time.monotonic() > reread_at:
                feed.conditions, reread_at = {}, time.monotonic() + _REREAD_SECONDS
            try:
                if listed := await self._download(client, feed):
                    await asyncio.gather(*(self._poll(client, each) for each in listed))
                    return
            except InvalidArticleError as error:
                await self._hand_over(partial(iter, [Refusal(feed.name, error)]))
            if not self._every:
                return
            await asyncio.sleep(max(self._every, self._rest_left(feed)))

    async def _download(self, client: httpx.AsyncClient, feed: Feed) -> list[Feed]:
        """Gives the feeds that it lists, if it is an OPML file."""
        async with self._host_turns[_host_of(feed)], self._turns:
            if (rest := self._rest_left(feed)) > 0:
                raise InvalidArticleError(
                    "unreadable", f"not fetched: its server asks for {rest:.0f} s of rest"
                )
            try:
                answer = await fetch(client, feed)
            except AskedToWaitError as error:
                self._resting_until[_host_of(feed)] = time.monotonic() + error.seconds
                raise
            if answer is None:
                return []
            data, is_from_public = answer
            if not feed.is_listed and is_opml(data):
                return _listed_in(data, is_from_public)
            await self._hand_over(
                partial(self._reader.read_download, data, feed.name, not feed.is_listed)
            )
            return []

    async def _hand_over(self, read: Callable[[], Items]) -> None:
        while self._arrived.full():
            await asyncio.sleep(_STEP_SECONDS / 5)
        self._arrived.put(read)

    def _rest_left(self, feed: Feed) -> float:
        return self._resting_until[_host_of(feed)] - time.monotonic()


def _listed_in(opml: str | bytes, must_be_public: bool) -> list[Feed]:
    with opened(opml) as (stream, _):
        urls = addresses_in_opml(read_whole(stream, limits.FEED_BYTES))
    if not urls:
        raise InvalidArticleError(
            "no-text", "the OPML file lists no feed: no outline has an xmlUrl"
        )
    return [Feed(url, is_listed=True, must_be_public=must_be_public) for url in urls]


def _host_of(feed: Feed) -> str:
    return feed.name.partition("://")[2].partition("/")[0].lower()
