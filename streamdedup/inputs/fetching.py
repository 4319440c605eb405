"""Downloading one feed, as a good client."""

import asyncio
import ipaddress
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import partial
from importlib.metadata import version
from typing import Any

import httpx

from streamdedup import limits
from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.decoding import too_large
from streamdedup.inputs.formats import url_to_show

_CONNECT_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 86_400
_VALIDATORS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


@dataclass
class Feed:
    url: str
    is_listed: bool = False  # in an OPML file, and so expected to be a feed
    must_be_public: bool = False  # a public server has named it
    conditions: dict[str, str] = field(default_factory=dict)  # from the last download

    @property
    def name(self) -> str:
        return url_to_show(self.url)


class AskedToWaitError(InvalidArticleError):
    def __init__(self, status: int, seconds: float) -> None:
        super().__init__(
            "unreadable", f"HTTP {status}; the server asks for {seconds:.0f} s of rest"
        )
        self.seconds = seconds


def new_client() -> httpx.AsyncClient:
    # Only gzip, which is unzipped later, within the limits of any file.
    headers = {"user-agent": f"streamdedup/{version('streamdedup')}", "accept-encoding": "gzip"}
    # A connection that is kept would escape the check of its address.
    no_pool = httpx.Limits(max_keepalive_connections=0)
    return httpx.AsyncClient(
        headers=headers, timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS), limits=no_pool
    )


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_global


async def fetch(client: httpx.AsyncClient, feed: Feed) -> tuple[bytes, bool] | None:
    """The content, and whether a public server gave it. None if it has not changed."""
    try:
        async with asyncio.timeout(limits.FEED_SECONDS):
            return await _follow_redirects(client, feed)
    except TimeoutError:
        raise _failure(f"no whole answer within {limits.FEED_SECONDS} s") from None
    except (httpx.InvalidURL, ValueError):  # their messages may repeat a password
        raise _failure("not a valid address") from None
    except (httpx.HTTPError, OSError) as error:
        raise _failure(str(error) or type(error).__name__) from None


async def _follow_redirects(client: httpx.AsyncClient, feed: Feed) -> tuple[bytes, bool] | None:
    url, must_be_public = httpx.URL(feed.url), feed.must_be_public
    for _ in range(limits.FEED_REDIRECTS + 1):
        if url.scheme not in ("http", "https") or not url.host:
            raise _failure("only http and https addresses are fetched")
        addresses = await _addresses_of(url.raw_host.decode())
        if must_be_public:
            _require_public(*addresses)
        watch = {"trace": partial(_check_peer, url.raw_host.decode(), {})} if must_be_public else {}
        must_be_public = must_be_public or not addresses or any(map(is_public, addresses))
        async with client.stream("GET", url, headers=feed.conditions, extensions=watch) as reply:
            if reply.status_code == 304:
                return None
            if not reply.has_redirect_location:
                return await _content_of(reply, feed), must_be_public
            url = url.join(reply.headers["location"])
    raise _failure(f"over {limits.FEED_REDIRECTS} redirects")


async def _addresses_of(host: str) -> list[str]:
    """Empty where only a proxy can look the name up."""
    try:
        return [
            str(each[4][0]) for each in await asyncio.get_running_loop().getaddrinfo(host, None)
        ]
    except OSError:
        return []


async def _check_peer(host: str, seen: dict[str, Any], step: str, details: dict[str, Any]) -> None:
    """The name may lead elsewhere by now, so the connection is checked before anything is sent."""
    if step == "connection.connect_tcp.started":
        seen["is_direct"] = details["host"] == host
    elif step == "connection.connect_tcp.complete" and seen["is_direct"]:
        _require_public(details["return_value"].get_extra_info("server_addr")[0])


def _require_public(*addresses: str) -> None:
    if not all(map(is_public, addresses)):
        raise _failure("a public server points at a private address, which is not fetched")


async def _content_of(reply: httpx.Response, feed: Feed) -> bytes:
    if not reply.is_success:
        if seconds := _retry_after(reply.headers.get("retry-after", "")):
            raise AskedToWaitError(reply.status_code, min(seconds, _LONGEST_PAUSE_SECONDS))
        raise _failure(f"HTTP {reply.status_code}")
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
        return (
            float(header)
            if header.isdigit()
            else max(0, parsedate_to_datetime(header).timestamp() - time.time())
        )
    except ValueError:
        return 0


def _failure(problem: str) -> InvalidArticleError:
    return InvalidArticleError("unreadable", f"cannot fetch it: {problem}")
