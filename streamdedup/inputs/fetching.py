"""Downloads feeds and pages as a good client, so that no server is pressed or holds up another."""

import asyncio
import ipaddress
import re
import ssl
import threading
import time
import urllib.request
from collections import defaultdict
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache, partial
from http import HTTPStatus
from http.cookiejar import CookieJar
from importlib.metadata import version
from typing import Any, NamedTuple, Self, TypeVar

import httpx
from socksio import SOCKSError

from streamdedup.inputs.decoding import too_large
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError
from streamdedup.model.logins import url_to_show, without_secrets

_LONGEST_PAUSE_SECONDS = 86_400
_VALIDATORS = {"etag": "if-none-match", "last-modified": "if-modified-since"}
_CONNECT_SECONDS = 10
AGENT = "streamdedup"
# Only gzip is asked for. It is unzipped later, within the limits of any file.
_HEADERS = {"user-agent": f"{AGENT}/{version('streamdedup')}", "accept-encoding": "gzip"}
# Desktops write the first of these for SOCKS 5.
_PROXY_SCHEMES = {"socks": "socks5", "": "http"}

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


@dataclass
class Feed:
    """An address to poll. It may turn out to be a list of feeds, which may also be a file."""

    url: str
    depth: int = 0  # So many lists stand between it and the command line.
    is_listed: bool = False  # A list calls it a feed, so it is neither a page nor another list.
    must_be_public: bool = False  # A public server has named it.
    is_file: bool = False
    conditions: dict[str, str] = field(default_factory=dict)  # The last download gave these.
    failures: int = 0  # So many downloads in a row have failed.
    # A page has these. Its redirects are left to the caller, as each needs leave from robots.txt.
    cookies: CookieJar | None = None

    @property
    def name(self) -> str:
        return without_secrets(self.url) if self.is_file else url_to_show(self.url)

    @property
    def host(self) -> str:
        return re.split("[/?#]", self.url.partition("://")[2])[0].rpartition("@")[2].lower()


class Download(NamedTuple):
    content: bytes
    content_type: str
    url: str  # This is the address after any redirects.
    is_from_public: bool
    is_redirect: bool = False  # Then `url` has yet to be fetched.


class PrivateAddressError(InvalidArticleError):
    def __init__(self) -> None:
        problem = "a public server points at a private address, which is not fetched"
        super().__init__("unreadable", f"cannot fetch it: {problem}")


class StatusError(InvalidArticleError):
    """The server answered with an error, and asked for `rest_seconds` of rest if that is not 0."""

    def __init__(self, status: int, rest_seconds: float) -> None:
        detail = f"cannot fetch it: HTTP {status}"
        if status == HTTPStatus.GONE:
            detail += "; it is gone, and will not be asked for again"
        elif rest_seconds:
            detail += f"; the server asks for {rest_seconds:.0f} s of rest"
        super().__init__("unreadable", detail)
        self.status, self.rest_seconds = status, rest_seconds
        # Only these statuses speak of the whole server. Any other speaks of a single address.
        self.is_overload = status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_global


async def fetch(feed: Feed) -> Download | None:
    """Download a feed, or give None if it has not changed. Raises InvalidArticleError."""
    try:
        async with asyncio.timeout(limits.FEED_SECONDS):
            return await _follow_redirects(feed)
    except TimeoutError:
        raise _cannot_fetch(f"no whole answer within {limits.FEED_SECONDS} s") from None
    except (httpx.InvalidURL, ValueError):  # Their messages may repeat a password.
        raise _cannot_fetch("not a valid address") from None
    except (httpx.HTTPError, SOCKSError, OSError) as error:
        raise _cannot_fetch(str(error) or type(error).__name__) from None


async def _follow_redirects(feed: Feed) -> Download | None:
    url, must_be_public = httpx.URL(feed.url), feed.must_be_public
    # Some sites set a cookie and redirect. None is kept for the next poll.
    cookies = CookieJar() if feed.cookies is None else feed.cookies
    for _ in range(limits.FEED_REDIRECTS + 1):
        if url.scheme not in ("http", "https") or not url.host:
            raise _cannot_fetch("only http and https addresses are fetched")
        addresses = await _addresses_of(url.raw_host.decode())
        if must_be_public:
            _require_public(*addresses)
        watch = {"trace": partial(_check_peer, url.raw_host.decode(), {})} if must_be_public else {}
        must_be_public = must_be_public or not addresses or any(map(is_public, addresses))
        async with (
            _client_for(url, cookies) as client,
            client.stream("GET", url, headers=feed.conditions, extensions=watch) as reply,
        ):
            if reply.status_code == 304:
                return None
            if not reply.has_redirect_location:
                content_type = reply.headers.get("content-type", "")
                content = await _content_of(reply, feed)
                return Download(content, content_type, str(url), must_be_public)
            url = _with_login_of(url, url.join(reply.headers["location"]))
        if feed.cookies is not None:
            return Download(b"", "", str(url), must_be_public, is_redirect=True)
    raise too_many_redirects()


def too_many_redirects() -> InvalidArticleError:
    return _cannot_fetch(f"over {limits.FEED_REDIRECTS} redirects")


def _with_login_of(old: httpx.URL, new: httpx.URL) -> httpx.URL:
    """Keep the login on a redirect within an origin, or from HTTP to HTTPS on the usual ports."""
    is_as_safe = new.scheme == old.scheme or (new.scheme == "https" and new.port is None)
    is_same_site = is_as_safe and (new.host, new.port) == (old.host, old.port)
    return new.copy_with(userinfo=old.userinfo) if is_same_site and not new.userinfo else new


async def _addresses_of(host: str) -> list[str]:
    """Give a host's IP addresses, or none if only a proxy can look its name up."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None)
    except OSError:
        return []
    return [str(each[4][0]) for each in found]


async def _check_peer(host: str, seen: dict[str, Any], step: str, details: dict[str, Any]) -> None:
    """Check a new connection before anything is sent, as its name may lead elsewhere by now."""
    if step == "connection.connect_tcp.started":
        seen["is_direct"] = details["host"] == host
    elif step == "connection.connect_tcp.complete" and seen["is_direct"]:
        _require_public(details["return_value"].get_extra_info("server_addr")[0])


def _require_public(*addresses: str) -> None:
    if not all(map(is_public, addresses)):
        raise PrivateAddressError


async def _content_of(reply: httpx.Response, feed: Feed) -> bytes:
    if not reply.is_success:
        seconds = _retry_after(reply.headers.get("retry-after", ""))
        raise StatusError(reply.status_code, min(seconds, _LONGEST_PAUSE_SECONDS))
    content = bytearray()
    async for part in reply.aiter_raw():
        content += part
        if len(content) > limits.FEED_BYTES:
            raise too_large(limits.FEED_BYTES)
    feed.conditions = {
        ask: reply.headers[told]
        for told, ask in _VALIDATORS.items()
        if told in reply.headers and reply.headers[told].isascii()
    }
    return bytes(content)


def _retry_after(header: str) -> float:
    try:
        if header.isdigit():
            return float(header)
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0


def _client_for(url: httpx.URL, cookies: CookieJar) -> httpx.AsyncClient:
    """Give a client for a single request, with the proxy and certificates of the environment.

    httpx reads those variables too, but refuses to start on values that other programs take. Raises
    InvalidArticleError for an unusable setting.
    """
    return httpx.AsyncClient(
        headers=_HEADERS,
        cookies=cookies,
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        verify=_trusted_certificates() if url.scheme == "https" else False,
        proxy=_proxy_for(url),
        trust_env=False,
    )


@cache
def _trusted_certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise _cannot_fetch(f"SSL_CERT_FILE names no file of certificates: {error}") from None


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = urllib.request.getproxies()
    kind = url.scheme if proxies.get(url.scheme) else "all"
    # NO_PROXY may have an IPv6 address with or without its brackets.
    names = (url.netloc.decode(), url.host)
    if not proxies.get(kind) or any(map(urllib.request.proxy_bypass, names)):
        return None
    scheme, _, rest = proxies[kind].strip().rpartition("://")
    try:
        return httpx.Proxy(f"{_PROXY_SCHEMES.get(scheme, scheme)}://{rest}")
    except (ValueError, httpx.InvalidURL):  # Their messages may repeat a password.
        raise _cannot_fetch(f"{kind.upper()}_PROXY names no HTTP or SOCKS 5 proxy") from None


def _cannot_fetch(problem: str) -> InvalidArticleError:
    return InvalidArticleError("unreadable", f"cannot fetch it: {problem}")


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
