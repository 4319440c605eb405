"""Feeds by address, fetched side by side, once or again and again."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus
from pathlib import Path

from streamdedup.inputs.feed_lists import listed_feeds
from streamdedup.inputs.fetching import STEP_SECONDS, Downloads, Feed, StatusError
from streamdedup.inputs.files import FileReader
from streamdedup.inputs.formats import is_list_of_feeds, is_url
from streamdedup.inputs.items import Item, Refusal
from streamdedup.model import limits
from streamdedup.model.article import FIELDS, Article, Position
from streamdedup.model.errors import InvalidArticleError

Items = Iterator[Item | Refusal]
Tasks = dict[str, asyncio.Task[None]]

# An unchanged feed is read whole this often, and at least three times in a window, so that the
# store keeps its items alive.
_REREAD_SECONDS, _REREADS_PER_WINDOW = 6 * 3600, 3
# The pause after a failure doubles up to this, though not beyond the time between two such reads.
_LONGEST_BACK_OFF_SECONDS = 3600
_SHORTEST_PAUSE_AFTER_429_SECONDS = 60

# A store may let an article go a little before a whole window has passed since it last came.
_SHARE_OF_WINDOW_THAT_IS_SAFE = 0.75
# Some feeds give every item the time of the request.
_DATES = ("published", "updated")


class Listing:
    """Each poll repeats a feed's items, which keeps them alive in the store.

    After a gap as long as the window they have expired, and would count as new. So from then on
    they are held back, for as long as the feed lists them unchanged.
    """

    def __init__(self, window_seconds: float) -> None:
        self._longest_gap = window_seconds * _SHARE_OF_WINDOW_THAT_IS_SAFE
        self._last_given: dict[int, float] = {}
        self._most_listed = 0

    def without_expired(self, items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal]:
        """Give those items of a poll that are new, or that the store still knows."""
        # Unlike the monotonic clock, this one runs while the machine sleeps, as the store's does.
        now, is_whole = time.time(), True
        listed: dict[int, float] = {}
        for item in items:
            if isinstance(item, Refusal):
                is_whole = False
                yield item
                continue
            key = content_key(item.article)
            listed[key] = self._last_given.get(key, now)
            if now - listed[key] <= self._longest_gap:
                listed[key] = now
                yield item
        self._most_listed = max(self._most_listed, len(listed))
        # What a broken feed lacks may well come back. A single item may be an error page.
        if len(listed) <= 1 or not is_whole:
            missing = [each for each in self._last_given.items() if each[0] not in listed]
            listed.update(missing if len(listed) <= 1 else missing[: self._most_listed])
        self._last_given = listed


class Poller:
    """Downloads run in a thread of their own. What they bring is read by whoever iterates."""

    def __init__(
        self,
        reader: FileReader,
        downloads: Downloads,
        every: float | None,
        window: float,
        stop: threading.Event,
    ) -> None:
        """Without `every`, each feed is fetched once. Both it and `window` are in seconds."""
        self._reader, self._every, self._window, self._stop = reader, every, window, stop
        self._reread_seconds = min(_REREAD_SECONDS, window / _REREADS_PER_WINDOW)
        self._arrived: queue.Queue[Items] = queue.Queue(1)
        self._downloads = downloads
        self._group = asyncio.TaskGroup()
        # An address is polled once, however many lists name it. That also ends a circle of lists.
        self._polled: set[str] = set()

    def read(self, paths: Sequence[str], skipped: Callable[[Path], None]) -> Items:
        """Give the files' articles in order, and then those of the feeds as they answer."""
        feeds = [Feed(p, is_file=not is_url(p)) for p in paths if is_url(p) or is_list_of_feeds(p)]
        not_files = {feed.url for feed in feeds}
        files = [(path, Listing(self._window)) for path in paths if path not in not_files]

        def read_files() -> Items:
            for path, listing in files:
                yield from listing.without_expired(self._reader.read([path], skipped))

        yield from read_files()
        polling = self._downloads.start(self._poll_all(feeds, read_files))
        while not (polling.done() and self._arrived.empty()):
            if self._stop.is_set():
                polling.cancel()
            with suppress(queue.Empty):
                yield from self._arrived.get(timeout=STEP_SECONDS)
        if not polling.cancelled():
            polling.result()

    async def _poll_all(self, feeds: list[Feed], read_files: Callable[[], Items]) -> None:
        async with self._group:
            self._follow(feeds, {})
            while self._every:
                await asyncio.sleep(self._every)
                await self._hand_over(read_files())

    def _follow(self, feeds: list[Feed], tasks: Tasks) -> None:
        """Start and stop a list's `tasks`, so that they are those of these feeds."""
        for url in tasks.keys() - {feed.url for feed in feeds}:
            tasks.pop(url).cancel()
            self._polled.remove(url)
        for feed in feeds:
            if feed.url not in self._polled:
                self._polled.add(feed.url)
                tasks[feed.url] = self._group.create_task(self._poll(feed))

    async def _poll(self, feed: Feed) -> None:
        """Poll an address and, if it is a list, whatever that named when it was last read."""
        listed: list[Feed] = []
        tasks: Tasks = {}
        listing, read_whole_at = Listing(self._window), time.monotonic()
        try:
            while True:
                if not feed.conditions:
                    read_whole_at = time.monotonic()
                status = None
                try:
                    listed = await self._read(feed, listed, listing)
                    feed.failures = 0
                except InvalidArticleError as error:
                    status = error.status if isinstance(error, StatusError) else None
                    feed.failures += 1
                    await self._hand_over(iter([Refusal(feed.name, error)]))
                self._follow(listed, tasks)
                if not self._every:
                    return
                if status == HTTPStatus.GONE:
                    await asyncio.Future()  # It only waits to be cancelled.
                await asyncio.sleep(self._seconds_to_next_poll(feed, self._every, status))
                if time.monotonic() + self._every > read_whole_at + self._reread_seconds:
                    feed.conditions = {}
        except asyncio.CancelledError:
            self._follow([], tasks)
            raise

    def _seconds_to_next_poll(self, feed: Feed, every: float, status: int | None) -> float:
        longest = min(_LONGEST_BACK_OFF_SECONDS, self._reread_seconds)
        back_off = min(every * 2 ** min(feed.failures, 16), longest)
        is_too_often = status == HTTPStatus.TOO_MANY_REQUESTS
        rest = self._downloads.rest_left(feed)
        if is_too_often and rest <= 0:
            rest = max(_SHORTEST_PAUSE_AFTER_429_SECONDS, 2 * every)
        return max(every, back_off, rest)

    async def _read(self, feed: Feed, listed: list[Feed], listing: Listing) -> list[Feed]:
        """Hand a feed's articles over. Gives what a list names, or `listed` if it is unchanged."""
        if feed.is_file:
            return self._within_limit(listed_feeds(feed))
        async with AsyncExitStack() as held:
            if (download := await self._downloads.fetch(feed, held)) is None:
                return listed
            if not feed.is_listed and is_list_of_feeds(download.content):
                return self._within_limit(listed_feeds(feed, download))
            items = self._reader.read_download(
                download.content, download.content_type, feed.name, not feed.depth
            )
            if download.is_from_public:
                items = (
                    i._replace(is_from_public=True) if isinstance(i, Item) else i for i in items
                )
            await self._hand_over(listing.without_expired(items))
            return listed

    def _within_limit(self, listed: list[Feed]) -> list[Feed]:
        if len(self._polled | {feed.url for feed in listed}) > limits.FEEDS:
            raise InvalidArticleError("too-large", f"the lists name over {limits.FEEDS:,} feeds")
        return listed

    async def _hand_over(self, items: Items) -> None:
        """Queue items that are yet to be read. The thread that iterates does that work."""
        while self._arrived.full():
            await asyncio.sleep(STEP_SECONDS / 5)
        self._arrived.put(items)


def content_key(article: Article) -> int:
    """Hash all that an article says. Its position is left out, as newer items change that."""
    values = (getattr(article, name) for name in FIELDS if name not in _DATES)
    return hash(tuple(value for value in values if not isinstance(value, Position)))
