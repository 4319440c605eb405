"""What the routes for editors do."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fastapi import HTTPException

from streamdedup.api.schemas import ArticleName, Corrected, ForgetRequest, MergeRequest
from streamdedup.api.service import request_as
from streamdedup.api.turns import T, Turns, in_turns
from streamdedup.engine import corrections
from streamdedup.engine.engine import Engine
from streamdedup.errors import NotFoundError, SettingsError
from streamdedup.tools.explain import Explanation, explain

_AT_A_TIME = 4


class Editing:
    """These calls may read a whole store, so they run beside the store's thread and not in it."""

    def __init__(self, engine: Engine, turns: Turns) -> None:
        self._store, self._model = in_turns(engine.store, turns), engine.model
        # They have threads of their own, or a few long ones could hold up the decoding of articles.
        self._threads = ThreadPoolExecutor(_AT_A_TIME)

    async def explain(self, name: str, source: str | None) -> list[Explanation]:
        return await self._do(partial(explain, self._store, name, source, self._model))

    async def split(self, body: bytes) -> Corrected:
        name = await request_as(ArticleName, body)
        return Corrected(
            await self._do(partial(corrections.split, self._store, name.id, name.source))
        )

    async def merge(self, body: bytes) -> Corrected:
        request = await request_as(MergeRequest, body)
        return Corrected(await self._do(partial(corrections.merge, self._store, request.ids)))

    async def forget(self, body: bytes) -> Corrected:
        request = await request_as(ForgetRequest, body)
        forget = partial(
            corrections.forget, self._store, request.ids, request.source, request.block
        )
        counts, notices = await self._do(forget)
        return Corrected(notices, [name for name, count in counts.items() if not count])

    async def _do(self, call: Callable[[], T]) -> T:
        try:
            return await asyncio.wrap_future(self._threads.submit(call))
        except NotFoundError as error:
            raise HTTPException(404, str(error)) from error
        except SettingsError as error:  # The name is ambiguous.
            raise HTTPException(409, str(error)) from error
