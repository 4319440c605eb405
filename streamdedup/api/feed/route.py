"""Serves /feed.atom, and answers conditional requests."""

import time
from email.utils import formatdate
from functools import partial
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from streamdedup.api.desk import Lists, Offset, Since, Typed, filters_from
from streamdedup.api.feed import atom
from streamdedup.api.guards import Access
from streamdedup.desk.catalogue.reader import Reader
from streamdedup.desk.catalogue.selection import Filters
from streamdedup.model import limits
from streamdedup.model.events import By
from streamdedup.similarity.fingerprint.fingerprint import hash_of

# A reader may come only once an hour, and must find all that has begun since.
_ENTRIES = 1000
# Miniflux refuses a feed of over 15 MB.
_MOST_BYTES = 10 * limits.MEGABYTE
_ADDRESSES_REMEMBERED = 1000


def feed_routes(lists: Lists, access: Access) -> APIRouter:
    routes, dates = APIRouter(dependencies=access.to_subscribe), _Dates()

    @routes.head("/feed.atom", include_in_schema=False)
    @routes.get("/feed.atom", response_class=Response)
    async def feed(
        request: Request,
        by: By = "story",
        since: Since = None,
        source: Typed = "",
        search: Typed = "",
        limit: Annotated[int, Query(ge=1, le=_ENTRIES)] = _ENTRIES,
        offset: Offset = 0,
    ) -> Response:
        """Give an Atom entry for each story or thread, the newest first."""
        filters, address = filters_from(since, source, search), str(request.url)
        await lists.require_current(by)
        wanted = by, filters, offset, offset + limit
        body = await lists.run(partial(_document, lists.reader, address, *wanted))
        tag = f'"{hash_of(body).hex()}"'
        modified = dates.last_modified(address, tag)
        headers = {"ETag": tag, "Last-Modified": modified, "Cache-Control": "private, no-cache"}
        if tags := request.headers.get("if-none-match"):
            is_unchanged = tag in tags or tags == "*"
        else:
            is_unchanged = request.headers.get("if-modified-since") == modified
        if is_unchanged:
            return Response(status_code=304, headers=headers)
        return Response(body, headers=headers, media_type="application/atom+xml; charset=utf-8")

    return routes


def _document(
    reader: Reader, address: str, by: By, filters: Filters, start: int, stop: int
) -> bytes:
    """The same states always give the same bytes."""
    entries, size, updated = [], 0, "1970-01-01T00:00:00Z"
    for states, other_ids in reader.newest(by, filters, start, stop):
        updated = max(chain([updated], (state.updated for state in states)))
        for entry in atom.entries(reader.store, by, states, other_ids):
            if (size := size + len(entry)) <= _MOST_BYTES:
                entries.append(entry)
        if size > _MOST_BYTES:
            break
    return b"\n".join([atom.start(by, updated, address), *entries, atom.END])


class _Dates:
    """Gives each version of a feed a date of its own, even if two come within a second.

    The newest entry's date would not do, as a feed also changes by losing an entry.
    """

    def __init__(self) -> None:
        self._latest: dict[str, tuple[str, int]] = {}

    def last_modified(self, address: str, tag: str) -> str:
        old_tag, second = self._latest.pop(address, ("", 0))
        if tag != old_tag:
            second = max(int(time.time()), second + 1)
        self._latest[address] = tag, second
        if len(self._latest) > _ADDRESSES_REMEMBERED:
            del self._latest[next(iter(self._latest))]
        return formatdate(second, usegmt=True)
