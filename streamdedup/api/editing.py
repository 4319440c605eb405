"""What the routes for editors do."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from streamdedup.api.schemas import ArticleName, Corrected, ForgetRequest, MergeRequest
from streamdedup.api.service import request_as
from streamdedup.api.turns import T, Turns, in_a_thread, in_turns
from streamdedup.core import corrections
from streamdedup.core.engine import Engine
from streamdedup.core.explain import Explanation, explain
from streamdedup.desk.corrections import Press, act

_AT_A_TIME = 4


class Editing:
    """Does what editors ask. That may read a whole store, so it runs beside the store's thread."""

    def __init__(self, engine: Engine, turns: Turns) -> None:
        self._store, self._model = in_turns(engine.store, turns), engine.model
        # They have threads of their own, or a few long ones could hold up the decoding of articles.
        self._threads = ThreadPoolExecutor(_AT_A_TIME)

    async def explain(self, name: str, source: str | None) -> list[Explanation]:
        return await self._do(partial(explain, self._store, name, source, self._model))

    async def split(self, body: bytes) -> Corrected:
        name = await request_as(ArticleName, body)
        return Corrected(
            await self._do(partial(corrections.split, self._store, name.id, name.source, name.note))
        )

    async def merge(self, body: bytes) -> Corrected:
        request = await request_as(MergeRequest, body)
        return Corrected(
            await self._do(partial(corrections.merge, self._store, request.ids, request.note))
        )

    async def forget(self, body: bytes) -> Corrected:
        request = await request_as(ForgetRequest, body)
        forget = partial(
            corrections.forget,
            self._store,
            request.ids,
            request.source,
            request.block,
            request.note,
        )
        counts, notices = await self._do(forget)
        return Corrected(notices, [name for name, count in counts.items() if not count])

    async def unblock(self, body: bytes) -> Corrected:
        name = await request_as(ArticleName, body)
        await self._do(partial(corrections.unblock, self._store, name.id, name.source, name.note))
        return Corrected([])

    async def press(self, body: bytes) -> Corrected:
        """Do what a button of the desk asks for."""
        return Corrected(await self._do(partial(act, self._store, await request_as(Press, body))))

    async def _do(self, call: Callable[[], T]) -> T:
        return await in_a_thread(self._threads, call)
