"""Lists and searches a store through its catalogue, and has the routes of the desk.

All of these but `/` are for the desk's own script, and may change in any release.
"""

from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse

from streamdedup.api.executor import SerialExecutor, T, run_in_pool, serialised
from streamdedup.api.guards import Access
from streamdedup.api.schemas import as_json
from streamdedup.api.service import Service
from streamdedup.desk.catalogue.file import CatalogueError, usual_place
from streamdedup.desk.catalogue.filling import following
from streamdedup.desk.catalogue.reader import Reader
from streamdedup.desk.catalogue.selection import Filters, SortOrder, SourceCounts
from streamdedup.desk.corrections import log_entries, logged_labels
from streamdedup.desk.lists import list_of, overview_of
from streamdedup.desk.views import Views, desk_page
from streamdedup.model import limits
from streamdedup.model.events import By, State
from streamdedup.model.settings import duration_from
from streamdedup.store import open_store

Since = Annotated[str | None, Query(description="Only so far back, such as 6h or 2d.")]
Typed = Annotated[str, Query(max_length=limits.LABEL_CHARACTERS)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
_Key = Annotated[str, Query(max_length=100)]

_CALLS_AT_ONCE = 8
# A program gets a whole list or an error. For a person, the desk shows what there is so far.
_LONGEST_WAIT_SECONDS = 30
# The desk searches as one types, and a short word may be in every article.
_MOST_HITS = 100_000
_PAGE_HEADERS = {
    # Another site must not frame the desk and have someone click on its buttons.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Wanted:
    """The parameters of a request for states."""

    def __init__(
        self,
        since: Since = None,
        source: Typed = "",
        search: Typed = "",
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        offset: Offset = 0,
    ) -> None:
        self.filters, self.slice = filters_from(since, source, search), (offset, offset + limit)


class Lists:
    """Runs the calls that read the catalogue in pools of their own, so they hold up no article."""

    def __init__(self, reader: Reader, views: Views) -> None:
        self.reader, self.views = reader, views
        self._pool, self._waiting_pool = (ThreadPoolExecutor(_CALLS_AT_ONCE) for _ in range(2))

    async def states(self, by: By, wanted: Wanted) -> list[State]:
        await self.require_current(by)
        found = self.reader.states(by, wanted.filters, *wanted.slice)
        return await self.run(lambda: list(chain(*found)))

    async def sources(self, filters: Filters) -> list[SourceCounts]:
        await self.require_current("story")
        return await self.run(lambda: self.reader.sources(filters))

    async def run(self, call: Callable[[], T], pool: ThreadPoolExecutor | None = None) -> T:
        try:
            return await run_in_pool(pool or self._pool, call)
        except CatalogueError as error:
            raise HTTPException(503, str(error)) from error

    async def require_current(self, by: By) -> None:
        """Wait for the catalogue, and answer 503 if it lacks more than busy writers explain."""
        waiting = partial(self.reader.wait_for_threads, _LONGEST_WAIT_SECONDS)
        if by == "thread" and not await self.run(waiting, self._waiting_pool):
            raise HTTPException(503, "threads are still being made", {"Retry-After": "10"})
        lacking, is_trailing = await self.run(
            lambda: self.reader.wait_until_current(_LONGEST_WAIT_SECONDS), self._waiting_pool
        )
        if lacking and not is_trailing:
            problem = f"the catalogue is still being filled, with up to {lacking:,} articles to go"
            raise HTTPException(503, problem, {"Retry-After": "10"})


@contextmanager
def lists_of(service: Service, catalogue: Path | None, log_format: str) -> Iterator[Lists]:
    """Give the lists of a server's store, whose catalogue is kept current meanwhile."""
    engine, settings = service.engine, service.engine.settings
    with ExitStack() as stack:
        if settings.store:  # With a connection of their own, readers queue behind no writer.
            own = stack.enter_context(closing(open_store(settings, None)))
            store = serialised(own, SerialExecutor())
            path = catalogue or usual_place(settings)
        else:
            store = serialised(engine.store, service.store_executor)
            folder = TemporaryDirectory(prefix="streamdedup-", ignore_cleanup_errors=True)
            path = catalogue or Path(stack.enter_context(folder), "catalogue")
        stack.enter_context(following(settings, store, path, log_format))
        reader = Reader(store, path, settings.namespace)
        yield Lists(reader, Views(reader, engine.fingerprinter.recipes[0], engine.model, settings))


def filters_from(
    since: str | None, source: str = "", search: str = "", relation: str = ""
) -> Filters:
    try:
        return Filters(duration_from(since) if since else None, source, search, relation)
    except ValueError as error:
        raise RequestValidationError([{"msg": str(error), "loc": ["since"]}]) from error


def _filters(
    since: Since = None, source: Typed = "", search: Typed = "", relation: Typed = ""
) -> Filters:
    if not search.strip():
        return filters_from(since, source, "", relation)
    # Whoever searches wants the article, however long ago it came.
    return Filters(None, source, search, relation, _MOST_HITS)


_Filters = Annotated[Filters, Depends(_filters)]


def desk_routes(
    lists: Lists, access: Access, press: Callable[[Request], Awaitable[Response]]
) -> APIRouter:
    """Give the routes. `press` answers a request that a button has made."""
    routes, page = APIRouter(include_in_schema=False), desk_page()
    reader, views = lists.reader, lists.views
    get = partial(routes.get, dependencies=access.to_read)

    async def answer(view: Callable[..., object], *arguments: object) -> Response:
        response = as_json(await lists.run(partial(view, *arguments)))
        response.headers["Cache-Control"] = "no-store"  # An erasure must reach browsers too.
        return response

    @routes.get("/")
    async def desk() -> Response:
        return HTMLResponse(page, headers=_PAGE_HEADERS)

    @routes.get("/desk/status")
    async def status(may_write: Annotated[bool, Depends(access.may_write)]) -> Response:
        return await answer(views.status, may_write)

    @get("/desk/overview")
    async def overview(since: Since = None) -> Response:
        return await answer(overview_of, reader, filters_from(since))

    @get("/desk/threads")
    async def front_page(
        filters: _Filters, story: _Key = "", most: Annotated[int, Query(ge=1, le=1000)] = 30
    ) -> Response:
        return await answer(views.front_page, filters, story, most)

    @get("/desk/list")
    async def rows(
        filters: _Filters,
        order: SortOrder = "size",
        pairs: bool = False,
        start: Annotated[int, Query(ge=0)] = 0,
    ) -> Response:
        return await answer(list_of, reader, filters, order, start, pairs)

    @get("/desk/story")
    async def story(
        filters: _Filters,
        key: _Key,
        article: _Key = "",
        most: Annotated[int, Query(ge=1, le=5000)] = 200,
    ) -> Response:
        return await answer(views.story, key, article, filters, most)

    @get("/desk/pair")
    async def pair(a: _Key, b: _Key) -> Response:
        return await answer(views.pair, a, b)

    @get("/desk/ids")
    async def ids(keys: Typed) -> Response:
        return await answer(views.ids_under, keys.split())

    @get("/desk/log")
    async def corrections(most: Annotated[int, Query(ge=1, le=100_000)] = 100) -> Response:
        return await answer(log_entries, reader, most)

    @get("/desk/labels")
    async def labels() -> Response:
        return await answer(logged_labels, reader)

    @routes.post("/desk/press", dependencies=access.to_write)
    async def button(request: Request) -> Response:
        return await press(request)

    return routes
