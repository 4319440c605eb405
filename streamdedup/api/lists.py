"""What the routes do that list or search a store. They read through its catalogue."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import HTTPException, Query
from fastapi.exceptions import RequestValidationError

from streamdedup.api.service import Service
from streamdedup.api.turns import T, Turns, in_a_thread, in_turns
from streamdedup.desk.catalogue.file import CatalogueError, usual_place
from streamdedup.desk.catalogue.filling import following
from streamdedup.desk.catalogue.queries import Filters, SourceCounts
from streamdedup.desk.catalogue.reader import Reader
from streamdedup.desk.views import Views
from streamdedup.model import limits
from streamdedup.model.events import StoryState
from streamdedup.model.settings import duration_from
from streamdedup.store import open_store

Since = Annotated[str | None, Query(description="Only so far back, such as 6h or 2d.")]
Typed = Annotated[str, Query(max_length=limits.LABEL_CHARACTERS)]

_AT_A_TIME = 8
# A program gets a whole list or an error. For a person, the desk shows what there is so far.
_LONGEST_WAIT_SECONDS = 30


class Lists:
    """Runs the calls that read the catalogue in their own threads, so they hold up no article."""

    def __init__(self, reader: Reader, views: Views) -> None:
        self.reader, self.views = reader, views
        self._threads, self._waiting_threads = (ThreadPoolExecutor(_AT_A_TIME) for _ in range(2))

    async def stories(self, filters: Filters, offset: int, limit: int) -> list[StoryState]:
        await self._require_current()
        return await self.run(
            lambda: list(chain(*self.reader.states(filters, offset, offset + limit)))
        )

    async def sources(self, filters: Filters) -> list[SourceCounts]:
        await self._require_current()
        return await self.run(lambda: self.reader.sources(filters))

    async def run(self, call: Callable[[], T], threads: ThreadPoolExecutor | None = None) -> T:
        """Give the result of a call that reads the catalogue."""
        try:
            return await in_a_thread(threads or self._threads, call)
        except CatalogueError as error:
            raise HTTPException(503, str(error)) from error

    async def _require_current(self) -> None:
        """Wait for the catalogue, and answer 503 if it lacks more than busy writers explain."""
        lacking, is_trailing = await self.run(
            lambda: self.reader.wait_until_current(_LONGEST_WAIT_SECONDS), self._waiting_threads
        )
        if lacking and not is_trailing:
            problem = f"the catalogue is still being filled, with up to {lacking:,} articles to go"
            raise HTTPException(503, problem, {"Retry-After": "10"})


@contextmanager
def lists_of(service: Service, catalogue: Path | None, log_format: str) -> Iterator[Lists]:
    """Give the lists of a server's store, whose catalogue is kept current meanwhile."""
    engine, settings = service.engine, service.engine.settings
    with ExitStack() as stack:
        if settings.store:  # With a connection of their own, readers wait for no writer's turn.
            store = in_turns(stack.enter_context(closing(open_store(settings, None))), Turns())
            path = catalogue or usual_place(settings)
        else:
            store = in_turns(engine.store, service.store_turns)
            folder = TemporaryDirectory(prefix="streamdedup-", ignore_cleanup_errors=True)
            path = catalogue or Path(stack.enter_context(folder), "catalogue")
        stack.enter_context(following(settings, store, path, log_format))
        reader = Reader(store, path, settings.namespace)
        yield Lists(reader, Views(reader, engine.fingerprinter.recipes[0], engine.model, settings))


def filters_from(
    since: str | None, source: str = "", search: str = "", relation: str = ""
) -> Filters:
    """Make filters from a request's parameters, or refuse the request."""
    try:
        return Filters(duration_from(since) if since else None, source, search, relation)
    except ValueError as error:
        raise RequestValidationError([{"msg": str(error), "loc": ["since"]}]) from error
