"""What the routes for editors do."""

from collections.abc import Callable
from functools import partial

from fastapi import HTTPException

from streamdedup.api.schemas import ArticleName, Corrected, ForgetRequest, MergeRequest
from streamdedup.api.service import request_as
from streamdedup.api.turns import T, Turns
from streamdedup.engine.engine import Engine
from streamdedup.errors import NotFoundError, SettingsError
from streamdedup.index import corrections
from streamdedup.tools.explain import Explanation, explain


class Editing:
    def __init__(self, engine: Engine, turns: Turns) -> None:
        self._store, self._model, self._turns = engine.store, engine.model, turns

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
            return await self._turns.take(call)
        except NotFoundError as error:
            raise HTTPException(404, str(error)) from error
        except SettingsError as error:  # the name is ambiguous, or the store is of format 1
            raise HTTPException(409, str(error)) from error
