"""Who may call, and how much they may send."""

import asyncio
import secrets
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException

from streamdedup.api import is_loopback
from streamdedup.inputs.decoding import in_charset_of, too_large
from streamdedup.model import limits

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Tokens(NamedTuple):
    """The secrets that let a caller do anything, or only read.

    Without either, only programs on this machine may call.
    """

    full: str | None = None
    read_only: str | None = None


class Access:
    """Gives routes their guards. No browser sends a bearer token for another site's page."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self.to_read = [Depends(self.may_write)]
        self.to_write = [Depends(self._require_writing)]
        self.to_subscribe = [Depends(self._require_subscriber)]

    async def may_write(self, request: Request, given: _Bearer) -> bool:
        """Tell whether the caller may change the store. One who may not even read is refused."""
        return self._admit(request, _token_in(given), "bearer token", "Bearer")

    async def _require_writing(self, request: Request, given: _Bearer) -> None:
        if not await self.may_write(request, given):
            raise HTTPException(403, "this token may only read")

    async def _require_subscriber(self, request: Request, given: _Bearer) -> None:
        """Feed readers can send only a Basic login, whose password is then the token.

        A browser repeats such a login by itself, for any site's page. So no other route takes it.
        """
        sent = _token_in(given)
        scheme, _, login = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                sent = b64decode(login).partition(b":")[2]
        self._admit(request, sent, "password, which is a token,", 'Basic realm="streamdedup"')

    def _admit(self, request: Request, sent: bytes, what: str, challenge: str) -> bool:
        if not any(self._tokens):
            _require_local(request)
            return True
        is_full, is_read_only = (
            bool(token) and secrets.compare_digest(sent, (token or "").encode())
            for token in self._tokens
        )
        if not (is_full or is_read_only):
            headers = {"WWW-Authenticate": challenge}
            raise HTTPException(401, f"the {what} is missing or wrong", headers)
        return is_full


def _token_in(given: HTTPAuthorizationCredentials | None) -> bytes:
    return (given.credentials if given else "").encode("latin-1")


def _require_local(request: Request) -> None:
    """Refuse a request that names another host, or that another site's page has made.

    Listening on loopback is not enough, as any web page that the user has open can call there.
    """
    host = request.headers.get("host", "localhost")
    name = host.rpartition("]")[0].lstrip("[") or host.partition(":")[0]
    if not is_loopback(name) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        raise HTTPException(403, "without a token, only local programs may call")


async def limited_body(request: Request, is_stopping: Callable[[], bool]) -> bytes:
    """Give a request's body, or refuse the request if that is too large or too slow to come.

    An upload that stalls must hold up neither a connection nor the server's exit for long.
    """
    reading = asyncio.create_task(_body(request))
    for _ in range(limits.UPLOAD_SECONDS):
        await asyncio.wait([reading], timeout=1)
        if reading.done():
            return reading.result()
        if is_stopping():
            break
    reading.cancel()
    raise HTTPException(408, "the upload did not finish in time", {"Connection": "close"})


async def _body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large(limits.REQUEST_BYTES)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise too_large(limits.REQUEST_BYTES)
    return in_charset_of(request.headers.get("content-type", ""), bytes(body))
