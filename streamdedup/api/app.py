"""The public routes, and the answers to errors. The work is done in service.py and desk.py."""

import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from typing import Annotated

import msgspec
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from streamdedup.api import schemas
from streamdedup.api.desk import Lists, Since, Wanted, desk_routes, filters_from
from streamdedup.api.feed.route import feed_routes
from streamdedup.api.guards import Access, Tokens, limited_body
from streamdedup.api.schemas import Problem, as_json
from streamdedup.api.service import Editing, Service
from streamdedup.model.errors import InvalidArticleError, NotFoundError, StreamdedupError
from streamdedup.monitoring.metrics import Metrics

log = logging.getLogger(__name__)


def create_app(
    service: Service, lists: Lists, tokens: Tokens, is_stopping: Callable[[], bool]
) -> FastAPI:
    # This serves the scripts of /docs itself. A CDN's could read the token that the desk keeps.
    app: FastAPI = FastAPIOffline(
        title="streamdedup", version=version("streamdedup"), redoc_url=None
    )
    editing = Editing(service.engine, service.store_executor, service.page_cache)
    access = Access(tokens)
    to_read, to_write = access.to_read, access.to_write
    _answer_errors_in_json(app, service.metrics)

    async def answer(work: Callable[[bytes], Awaitable[object]], request: Request) -> Response:
        return as_json(await work(await limited_body(request, is_stopping)))

    @app.post("/articles", dependencies=to_write, openapi_extra=schemas.JUDGING)
    async def articles(request: Request) -> Response:
        """Judge and record an article, or an array of them. If any is refused, none is recorded."""
        return await answer(service.process, request)

    @app.post("/check", dependencies=to_read, openapi_extra=schemas.JUDGING)
    async def check(request: Request) -> Response:
        """Give the events that /articles would give, but record nothing."""
        return await answer(service.check, request)

    @app.post("/similar", dependencies=to_read, openapi_extra=schemas.GROUPING)
    async def similar(request: Request) -> Response:
        """Group the given articles into stories among themselves, without the store."""
        return await answer(service.similar, request)

    @app.get("/stories", dependencies=to_read, openapi_extra=schemas.LISTING_STORIES)
    async def stories(wanted: Annotated[Wanted, Depends()]) -> Response:
        """List the states of stories, those with most sources first."""
        return as_json(await lists.states("story", wanted))

    @app.get("/threads", dependencies=to_read, openapi_extra=schemas.LISTING_THREADS)
    async def threads(wanted: Annotated[Wanted, Depends()]) -> Response:
        """List each piece of news once, whoever wrote it, those with most sources first."""
        return as_json(await lists.states("thread", wanted))

    @app.get("/sources", dependencies=to_read, openapi_extra=schemas.LISTING_SOURCES)
    async def sources(since: Since = None) -> Response:
        """Count each source's articles, its reprints, and those that others reprinted."""
        return as_json(await lists.sources(filters_from(since)))

    @app.get("/stories/{story_id}", dependencies=to_read, openapi_extra=schemas.READING)
    async def story(
        story_id: str,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        after: Annotated[
            str, Query(pattern="^([0-9a-f]{12})?$", description="A page's `next`.")
        ] = "",
    ) -> Response:
        """Show who had a story first, and who reprinted it, oldest first."""
        return as_json(await service.story(story_id, bytes.fromhex(after), limit))

    @app.get("/explain", dependencies=to_read, openapi_extra=schemas.EXPLAINING)
    async def explain(
        name: Annotated[str, Query(alias="id")], source: str | None = None
    ) -> Response:
        """Show each version's story, its match and the reason. A 404 says why it is absent."""
        return as_json(await editing.explain(name, source))

    @app.post("/split", dependencies=to_write, openapi_extra=schemas.NAMING_AN_ARTICLE)
    async def split(request: Request) -> Response:
        """Give an article a story of its own, for good."""
        return await answer(editing.split, request)

    @app.post("/merge", dependencies=to_write, openapi_extra=schemas.MERGING)
    async def merge(request: Request) -> Response:
        """Join two stories under the older one's id."""
        return await answer(editing.merge, request)

    @app.post("/forget", dependencies=to_write, openapi_extra=schemas.FORGETTING)
    async def forget(request: Request) -> Response:
        """Take articles out of the store and, with `block`, keep them out."""
        return await answer(editing.forget, request)

    @app.post("/unblock", dependencies=to_write, openapi_extra=schemas.NAMING_AN_ARTICLE)
    async def unblock(request: Request) -> Response:
        """Lift a block, so that the article is judged when it next arrives."""
        return await answer(editing.unblock, request)

    @app.get("/metrics", dependencies=to_read, response_class=Response)
    async def metrics() -> Response:
        """Give the metrics for Prometheus."""
        await service.measure_store()
        return Response(
            generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4
        )

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        """Show that the server answers."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def ready() -> dict[str, str]:
        """Show that the store takes writes. If it does not, the status is 503."""
        await service.require_ready()
        return {"status": "ok"}

    app.include_router(feed_routes(lists, access))
    app.include_router(desk_routes(lists, access, partial(answer, editing.press)))
    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(schemas.COMPONENTS)
    return app


def _answer_errors_in_json(app: FastAPI, metrics: Metrics) -> None:
    @app.exception_handler(InvalidArticleError)
    def invalid_article(_: Request, error: InvalidArticleError) -> Response:
        metrics.errors.labels(error.cause).inc()
        status = {"too-large": 413, "syntax": 400, "encoding": 400}.get(error.cause, 422)
        return _refusal(status, Problem(error.detail, error.field, getattr(error, "index", None)))

    @app.exception_handler(RequestValidationError)
    def invalid_parameter(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _refusal(422, Problem(first["msg"], str(first["loc"][-1])))

    @app.exception_handler(NotFoundError)
    def not_found(_: Request, error: NotFoundError) -> Response:
        return _refusal(404, Problem(str(error), reason=getattr(error, "reason", None)))

    @app.exception_handler(StreamdedupError)
    def store_failed(_: Request, error: StreamdedupError) -> Response:
        metrics.errors.labels("store").inc()
        log.error("%s", error)
        return _refusal(503, Problem("the store is unavailable; the request is safe to repeat"))

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> Response:
        response = _refusal(error.status_code, Problem(error.detail))
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    def cut_short(*_: object) -> Response:
        return _refusal(400, Problem("the body was cut short"))


def _refusal(status: int, problem: Problem) -> Response:
    return Response(json.dumps(msgspec.to_builtins(problem)), status, media_type="application/json")
