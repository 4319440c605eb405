"""Who may call, and how much they may send."""

import secrets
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


async def limited_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large(limits.REQUEST_BYTES)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise too_large(limits.REQUEST_BYTES)
    return bytes(body)
