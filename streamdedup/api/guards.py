"""Who may call, and how much they may send."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from streamdedup import limits
from streamdedup.api import is_loopback
from streamdedup.inputs.decoding import too_large

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def access_check(token: str | None) -> Any:
    async def has_token(given: _Bearer) -> None:
        expected = (token or "").encode()
        if given is None or not secrets.compare_digest(given.credentials.encode(), expected):
            raise HTTPException(
                401, "the bearer token is missing or wrong", {"WWW-Authenticate": "Bearer"}
            )

    return Depends(has_token if token else _is_local)


async def _is_local(request: Request) -> None:
    """Loopback alone would let in any web page that the user has open."""
    host = request.headers.get("host", "localhost")
    name = host.rpartition("]")[0].lstrip("[") or host.partition(":")[0]
    if not is_loopback(name) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        raise HTTPException(403, "without a token, only local programs may call")


async def limited_body(request: Request, is_stopping: Callable[[], bool]) -> bytes:
    """An upload that stalls holds up neither a connection nor the server's exit for long."""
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
    return bytes(body)
