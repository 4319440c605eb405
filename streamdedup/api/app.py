"""Routes. The work is done in service.py."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from streamdedup.api import schemas
from streamdedup.api.editing import Editing
from streamdedup.api.guards import access_check, limited_body
from streamdedup.api.problems import answer_errors_in_json
from streamdedup.api.service import Service
from streamdedup.engine.engine import Engine
from streamdedup.inputs.fields import Mapper


def create_app(
    engine: Engine, mapper: Mapper, token: str | None, is_stopping: Callable[[], bool]
) -> FastAPI:
    app = FastAPI(title="streamdedup", version=version("streamdedup"), redoc_url=None)
    service = Service(engine, mapper)
    editing = Editing(engine, service.store_turns)
    guarded = [access_check(token)]
    answer_errors_in_json(app, service.metrics)

    async def answer(work: Callable[[bytes], Awaitable[object]], request: Request) -> Response:
        return _json(await work(await limited_body(request, is_stopping)))

    @app.post("/articles", dependencies=guarded, openapi_extra=schemas.JUDGING)
    async def articles(request: Request) -> Response:
        """Judge and record an article, or an array. If one is refused, none is recorded."""
        return await answer(service.process, request)

    @app.post("/check", dependencies=guarded, openapi_extra=schemas.JUDGING)
    async def check(request: Request) -> Response:
        """The events that /articles would give, with nothing recorded."""
        return await answer(service.check, request)

    @app.post("/similar", dependencies=guarded, openapi_extra=schemas.GROUPING)
    async def similar(request: Request) -> Response:
        """Group the given articles into stories among themselves, without the store."""
        return await answer(service.similar, request)

    @app.get("/stories/{story_id}", dependencies=guarded, openapi_extra=schemas.READING)
    async def story(
        story_id: str,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        after: Annotated[
            str, Query(pattern="^([0-9a-f]{12})?$", description="A page's `next`.")
        ] = "",
    ) -> Response:
        """Who had a story first, and who reprinted it, oldest first."""
        return _json(await service.story(story_id, bytes.fromhex(after), limit))

    @app.get("/explain", dependencies=guarded, openapi_extra=schemas.EXPLAINING)
    async def explain(
        name: Annotated[str, Query(alias="id")], source: str | None = None
    ) -> Response:
        """An article's story, its match and the reason, for each of its versions."""
        return _json(await editing.explain(name, source))

    @app.post("/split", dependencies=guarded, openapi_extra=schemas.SPLITTING)
    async def split(request: Request) -> Response:
        """Give an article a story of its own, for good."""
        return await answer(editing.split, request)

    @app.post("/merge", dependencies=guarded, openapi_extra=schemas.MERGING)
    async def merge(request: Request) -> Response:
        """Join two stories under the older one's id."""
        return await answer(editing.merge, request)

    @app.post("/forget", dependencies=guarded, openapi_extra=schemas.FORGETTING)
    async def forget(request: Request) -> Response:
        """Take articles out of the store and, with `block`, keep them out."""
        return await answer(editing.forget, request)

    @app.get("/metrics", dependencies=guarded, response_class=Response)
    async def metrics() -> Response:
        """For Prometheus."""
        await service.measure_store()
        return Response(
            generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4
        )

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        """The server answers."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def ready() -> dict[str, str]:
        """The store takes writes."""
        await service.require_ready()
        return {"status": "ok"}

    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(schemas.COMPONENTS)
    return app


def _json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")
