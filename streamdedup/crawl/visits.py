"""Downloads pages as their sites ask in robots.txt, which RFC 9309 describes."""

import asyncio
import time
from collections import defaultdict
from contextlib import AsyncExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.cookiejar import CookieJar
from typing import NamedTuple

import httpx
from protego import Protego

from streamdedup.inputs.fetching import (
    AGENT,
    MOST_PER_HOST,
    Download,
    Downloads,
    Feed,
    PrivateAddressError,
    StatusError,
    too_many_redirects,
)
from streamdedup.inputs.streams import opened
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

_RULES_SECONDS, _RULES_BYTES = 86_400, 512 * 1024
# If a site asks for a longer pause than this, its pages are not waited for.
_LONGEST_PAUSE_SECONDS = 120
# A site is left alone for a while if its rules cannot be had, or so many requests fail in a row.
# Otherwise each of its pages would take as long as the time limit.
_LEFT_ALONE_SECONDS, _MOST_FAILURES = 600, 5


class ForbiddenError(InvalidArticleError):
    def __init__(self, detail: str) -> None:
        super().__init__("unreadable", detail)


class _Rules(NamedTuple):
    parsed: Protego | None  # It is None if the server did not answer, which forbids everything.
    good_until: float
    failure: str = ""


@dataclass
class _Site:
    # Pages wait here and not among the downloads, where they would keep the site's feeds waiting.
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MOST_PER_HOST))
    alone: asyncio.Lock = field(default_factory=asyncio.Lock)
    rules: dict[str, _Rules] = field(default_factory=dict)  # HTTP and HTTPS each have their own.
    last_request: float = field(default_factory=time.monotonic)  # This is when it ended.
    failures: int = 0


class Visits:
    """It must be used in the event loop of its `downloads`."""

    def __init__(self, downloads: Downloads) -> None:
        self._downloads = downloads
        self._sites: dict[str, _Site] = defaultdict(_Site)

    async def download(self, url: str, must_be_public: bool) -> Download:
        """Follow a link to its page. Raises InvalidArticleError, which may be a ForbiddenError."""
        cookies = CookieJar()
        for _ in range(limits.FEED_REDIRECTS + 1):
            # The rules must see the path as it is sent, without `..`.
            with suppress(httpx.InvalidURL, ValueError):  # The download will report that.
                url = str(httpx.URL(url))
            download = await self._visit(Feed(url, must_be_public=must_be_public, cookies=cookies))
            if not download.is_redirect:
                return download
            url, must_be_public = download.url, download.is_from_public
        raise too_many_redirects()

    def forget_idle_sites(self) -> None:
        for host, site in list(self._sites.items()):
            if site.last_request < time.monotonic() - _RULES_SECONDS and not site.alone.locked():
                del self._sites[host]

    async def _visit(self, page: Feed) -> Download:
        site = self._sites[page.host]
        async with site.places:
            delay = await self._delay_for(page, site)
            async with site.alone if delay else nullcontext():
                try:
                    return await self._request(page, site, delay)
                except StatusError as error:
                    if not 0 < error.rest_seconds <= _LONGEST_PAUSE_SECONDS:
                        raise
                    return await self._request(page, site, delay)

    async def _delay_for(self, page: Feed, site: _Site) -> float:
        """Give the pause that must come before a page, or raise if it may not be fetched."""
        scheme = page.url.partition(":")[0].lower()
        async with site.alone:
            if scheme not in site.rules or site.rules[scheme].good_until < time.monotonic():
                address = f"{scheme}://{page.host}/robots.txt"
                robots = Feed(address, must_be_public=page.must_be_public)
                site.rules[scheme] = await self._read_rules(robots, site)
        rules, _, failure = site.rules[scheme]
        if rules is None:
            raise InvalidArticleError("unreadable", f"robots.txt: {failure}")
        if not rules.can_fetch(page.url, AGENT):
            raise ForbiddenError("robots.txt forbids it")
        if (delay := rules.crawl_delay(AGENT) or 0) > _LONGEST_PAUSE_SECONDS:
            raise ForbiddenError(f"robots.txt asks for {delay:,.0f} s between pages")
        return delay

    async def _read_rules(self, robots: Feed, site: _Site) -> _Rules:
        try:
            download = await self._request(robots, site, delay=0)
            with opened(download.content) as (stream, _):
                text = stream.read(_RULES_BYTES).decode("utf-8-sig", errors="replace")
        except PrivateAddressError:  # That depends on who gave the link, so it is not noted.
            raise
        except InvalidArticleError as error:
            if not is_final(error):
                return _Rules(None, time.monotonic() + _LEFT_ALONE_SECONDS, error.detail)
            text = ""
        return _Rules(Protego.parse(text), time.monotonic() + _RULES_SECONDS)

    async def _request(self, page: Feed, site: _Site, delay: float) -> Download:
        idle = time.monotonic() - site.last_request
        if site.failures >= _MOST_FAILURES and idle < _LEFT_ALONE_SECONDS:
            raise InvalidArticleError("unreadable", "not fetched, as its server keeps failing")
        if (pause := max(delay - idle, self._downloads.rest_left(page))) <= _LONGEST_PAUSE_SECONDS:
            await asyncio.sleep(pause)
        page.failures = site.failures
        try:
            async with AsyncExitStack() as held:
                if (download := await self._downloads.fetch(page, held)) is None:
                    raise StatusError(HTTPStatus.NOT_MODIFIED, 0)
        except InvalidArticleError as error:
            site.failures = site.failures + 1 if _is_the_servers_fault(error) else 0
            raise
        finally:
            site.last_request = time.monotonic()
        site.failures = 0
        return download


def is_final(error: InvalidArticleError) -> bool:
    """Tell whether asking again would only give the same answer."""
    if isinstance(error, StatusError):
        may_pass = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
        return error.status < HTTPStatus.INTERNAL_SERVER_ERROR and error.status not in may_pass
    return error.cause != "unreadable"


def _is_the_servers_fault(error: InvalidArticleError) -> bool:
    """Tell whether a failure says that the next page will fail too."""
    if isinstance(error, StatusError):
        return error.is_overload
    return not (is_final(error) or isinstance(error, PrivateAddressError))
