"""Gives each teaser among the items its page's text, byline and date.

The items of each file or feed stay in order while their pages come in any order. Each has a lane of
its own, so a slow site holds up no other feed.
"""

import asyncio
import queue
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import NamedTuple

from streamdedup.crawl.cache import PageCache, Visit
from streamdedup.crawl.tally import Tally
from streamdedup.crawl.visits import ForbiddenError, Visits, is_final
from streamdedup.crawl.walls import Page, read_page, text_for
from streamdedup.inputs.batching import size_of
from streamdedup.inputs.fetching import STEP_SECONDS, Downloads, StatusError
from streamdedup.inputs.formats import is_url
from streamdedup.inputs.items import Item, Refusal
from streamdedup.inputs.polling import content_key
from streamdedup.model.article import (
    FROM_PAGE,
    FROM_SUMMARY,
    UNCHANGED_TEXT,
    Article,
    as_record,
    needs_no_text,
)
from streamdedup.model.deliveries import sent_at
from streamdedup.model.errors import InvalidArticleError, ServiceError
from streamdedup.model.limits import LABEL_CHARACTERS
from streamdedup.model.logins import url_to_show
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.similarity.text.addresses import address_of, names_a_part, whole_address_of
from streamdedup.similarity.text.clean import Text, plain_text
from streamdedup.similarity.text.dates import more_exact_of, plausible_moment_of
from streamdedup.similarity.text.teasers import (
    LONGEST_TEASER_WORDS,
    SUMMARY_WORDS,
    is_removal_notice,
    is_teaser,
    rough_words,
)

_SECONDS_TO_NEXT_ATTEMPT, _MOST_ATTEMPTS = 3600, 3
_TEASERS_NOTED = 20
_SECONDS_BETWEEN_SWEEPS = 86_400

# The items in all lanes may take this many places. Each takes one, and more if it is large.
_PLACES, _BYTES_PER_PLACE = 20_000, 4096


class Crawler:
    """Once `stop` is set, the items that still wait for a page are given as they are."""

    def __init__(
        self, downloads: Downloads, cache: PageCache, tally: Tally, stop: threading.Event
    ) -> None:
        self._downloads, self._cache, self._tally, self._stop = downloads, cache, tally, stop
        self._visits = Visits(downloads)
        self._under_way: dict[bytes, asyncio.Task[Page]] = {}
        self._began = time.time()

    def completed(self, items: Iterable[Item | Refusal], polls: bool) -> Iterator[Item | Refusal]:
        self._downloads.start(self._look_after())
        return Lanes(self._start, polls).completed(items)

    def _start(self, item: Item) -> Future[Item] | None:
        teaser = _as_teaser(item.article)
        return self._downloads.start(self._complete(item, teaser)) if teaser else None

    async def _look_after(self) -> None:
        """Keep what is remembered from growing, and give up the downloads when it is time to."""
        swept_at = time.monotonic()
        while not self._stop.is_set():
            await asyncio.sleep(STEP_SECONDS)
            if time.monotonic() > swept_at + _SECONDS_BETWEEN_SWEEPS:
                swept_at = time.monotonic()
                self._visits.forget_idle_sites()
                with suppress(ServiceError):  # The next page will report it.
                    self._cache.sweep()
        for task in self._under_way.values():
            task.cancel()

    async def _complete(self, item: Item, teaser: Text) -> Item:
        article, url = item.article, str(item.article.url)
        # What a trusted link has fetched may be private, so a public feed must not be given that.
        key = hash_of(whole_address_of(url).encode(), bytes(item.is_from_public))
        page = await self._page_for(item, key, hash_of(*map(str.encode, teaser)))
        result, text = text_for(teaser, page)
        example = f"{url_to_show(url)} ({page.detail})" if page.detail else url_to_show(url)
        self._tally.count(key, article.source or address_of(url).site, result, example)
        if result != "read":
            return _with_fields(item, text_from=FROM_SUMMARY)
        bylines = "\n".join(filter(None, (article.byline, page.byline))).splitlines()
        # A short link, or an aggregator's, only leads on to the article's own address.
        has_moved = len({address_of(each).page.partition("?")[0] for each in (url, page.url)}) > 1
        return _with_fields(
            item,
            text=text,
            text_from=FROM_PAGE,
            byline="\n".join(dict.fromkeys(bylines))[:LABEL_CHARACTERS],
            published=more_exact_of(page.published, article.published),
            url=page.url if has_moved else None,
        )

    async def _page_for(self, item: Item, key: bytes, teaser: bytes) -> Page:
        if key not in self._under_way:
            known = self._cache.get(key)
            if known and not self._is_outdated(known, item.article, teaser):
                return known.page
            if not self._stop.is_set():
                self._under_way[key] = asyncio.create_task(self._fetch(item, key, teaser, known))
                self._under_way[key].add_done_callback(lambda _: self._under_way.pop(key))
        if task := self._under_way.get(key):
            await asyncio.wait([task])
        return task.result() if task and not task.cancelled() else Page("failed", "the run ended")

    def _is_outdated(self, known: Visit, article: Article, teaser: bytes) -> bool:
        is_due = known.at < time.time() - _SECONDS_TO_NEXT_ATTEMPT
        if not known.is_final:
            return is_due or known.at < self._began
        issued = plausible_moment_of(article.updated or article.published)
        is_newer = bool(issued and issued.timestamp() > known.at)
        if is_newer and teaser not in known.teasers:
            return True
        # Some feeds give every item the time of the request, and a 404 may be a page that is late.
        may_differ = known.page.result == "failed" or (is_newer and bool(article.updated))
        return may_differ and is_due and known.teasers.count(teaser) < _MOST_ATTEMPTS

    async def _fetch(self, item: Item, key: bytes, teaser: bytes, known: Visit | None) -> Page:
        try:
            download = await self._visits.download(str(item.article.url), item.is_from_public)
        except InvalidArticleError as error:
            page, is_settled = _page_of(error), is_final(error)
        else:
            page, is_settled = read_page(download), True
        earlier = known.teasers[-_TEASERS_NOTED:] if known else []
        if known and known.page.result == "read" and page.result != "read" and teaser in earlier:
            page, is_settled = known.page, True  # The article has gone behind a wall since.
        visit = Visit(page, time.time(), is_settled, [*earlier, teaser])
        self._cache.put(key, str(item.article.url), visit)
        return page


def _as_teaser(article: Article) -> Text | None:
    """Give an article's text, if its page may have more of it."""
    url, is_whole = article.url or "", article.text_from == FROM_PAGE
    # A link to a home page, or to a post on a live blog, leads to other news too.
    if is_whole or not (is_url(url) and address_of(url).page) or names_a_part(url):
        return None
    if needs_no_text(article.status) or article.text == UNCHANGED_TEXT:
        return None
    with suppress(InvalidArticleError):  # It will be refused when it is fingerprinted.
        text = plain_text(article)
        longest = LONGEST_TEASER_WORDS if article.text_from == FROM_SUMMARY else SUMMARY_WORDS
        is_short = len(rough_words(text.body)) <= longest
        if (is_short or is_teaser(article, text.body)) and not is_removal_notice(text.body):
            return text
    return None


def _page_of(error: InvalidArticleError) -> Page:
    if isinstance(error, StatusError):
        is_locked = error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.PAYMENT_REQUIRED)
        return Page("paywall" if is_locked else "failed", f"HTTP {error.status}")
    return Page("forbidden" if isinstance(error, ForbiddenError) else "failed", error.detail)


def _with_fields(item: Item, **values: str | None) -> Item:
    """Change the article and its record alike, so that `--unique` and `publish` hand that on."""
    new = {name: v for name, v in values.items() if v and v != getattr(item.article, name)}
    if not new:
        return item
    article = replace(item.article, **new)
    is_an_object = isinstance(item.record, dict | bytes)
    return item._replace(
        article=article, record=item.record_with(new) if is_an_object else as_record(article)
    )


class _Waiting(NamedTuple):
    item: Item | Refusal
    completed: Future[Item] | None  # Only a teaser has this.
    places: int = 1
    key: tuple[bytes, int] | None = None


class Lanes:
    """`start` begins the work on an item, if it needs any.

    With `polls`, an item is passed over while the same one from an earlier poll still waits.
    """

    def __init__(self, start: Callable[[Item], Future[Item] | None], polls: bool) -> None:
        self._start, self._polls = start, polls
        self._lanes: dict[bytes, deque[_Waiting]] = defaultdict(deque)
        self._room = threading.Semaphore(_PLACES)
        self._keys_waiting: set[tuple[bytes, int] | None] = set()
        # This gets the name of a lane that may move on, with any item to add. An error is the end.
        self._news: queue.SimpleQueue[tuple[bytes, _Waiting | None] | Exception]
        self._news = queue.SimpleQueue()

    def completed(self, items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal]:
        threading.Thread(target=self._read, args=[items], daemon=True).start()
        end = None
        while self._lanes or end is None:
            if isinstance(news := self._news.get(), Exception):
                end = news
            else:
                yield from self._move_on(*news)
        if not isinstance(end, StopIteration):
            raise end

    def _read(self, items: Iterable[Item | Refusal]) -> None:
        try:
            for item in items:
                self._add(sent_at(item.place).stream, item)
            self._news.put(StopIteration())
        except Exception as error:
            self._news.put(error)

    def _add(self, lane: bytes, item: Item | Refusal) -> None:
        if isinstance(item, Refusal):
            self._room.acquire()
            self._news.put((lane, _Waiting(item, None)))
            return
        if key := (lane, content_key(item.article)) if self._polls else None:
            if key in self._keys_waiting:
                return
            self._keys_waiting.add(key)
        for _ in range(places := min(_PLACES, 1 + size_of(item) // _BYTES_PER_PLACE)):
            self._room.acquire()
        self._news.put((lane, _Waiting(item, completed := self._start(item), places, key)))
        if completed:
            completed.add_done_callback(lambda _: self._news.put((lane, None)))

    def _move_on(self, name: bytes, added: _Waiting | None) -> Iterator[Item | Refusal]:
        (lane := self._lanes[name]).extend(filter(None, [added]))
        while lane and (lane[0].completed is None or lane[0].completed.done()):
            item, completed, places, key = lane.popleft()
            self._keys_waiting.discard(key)
            self._room.release(places)
            yield completed.result() if completed else item
        if not lane:
            del self._lanes[name]
