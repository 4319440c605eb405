"""The routes of the desk. All but `/` are for its own script, and may change in any release."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from streamdedup.api.guards import Access, as_json
from streamdedup.api.lists import Lists, Since, Typed, filters_from
from streamdedup.desk.catalogue.queries import Filters, Order
from streamdedup.desk.corrections import log_entries, logged_labels
from streamdedup.desk.lists import list_of_pairs, list_of_stories, overview_of
from streamdedup.desk.page import desk_page

_Key = Annotated[str, Query(max_length=100)]
# The desk searches as one types, and a short word may be in every article.
_MOST_HITS = 100_000
_PAGE_HEADERS = {
    # Another site must not frame the desk and have someone click on its buttons.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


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

    @get("/desk/list")
    async def rows(
        filters: _Filters,
        order: Order = "size",
        pairs: bool = False,
        start: Annotated[int, Query(ge=0)] = 0,
    ) -> Response:
        view = list_of_pairs if pairs else list_of_stories
        return await answer(view, reader, filters, order, start)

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
