"""What the routes do that judge articles, correct verdicts, or report on the server's health."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec

import msgspec
from fastapi import HTTPException

from streamdedup.api.executor import SerialExecutor, T, run_in_pool, serialised
from streamdedup.api.schemas import (
    ArticleName,
    Corrected,
    ForgetRequest,
    Groups,
    Member,
    MergeRequest,
    SimilarRequest,
    Story,
)
from streamdedup.core import corrections
from streamdedup.core.engine import Engine, judged
from streamdedup.core.explain import Explanation, explain
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.states import read_story
from streamdedup.core.outcome import Outcome, in_final_stories
from streamdedup.crawl.cache import erase_blocked_pages, erase_pages
from streamdedup.desk.corrections import Press, act
from streamdedup.inputs.batching import ReadBatch, Results, articles_in, fingerprinted, matched_up
from streamdedup.inputs.envelopes import listed_in
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Refusal, at_most_a_request, decode_payload, items_in_payload
from streamdedup.model import limits
from streamdedup.model.batches import batches_of
from streamdedup.model.deliveries import Numbering
from streamdedup.model.errors import InvalidArticleError, ServiceError, StreamdedupError
from streamdedup.monitoring.metrics import Metrics
from streamdedup.similarity.fingerprint.fingerprint import Prepared, note_as_one_call
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.threads.states import news_in
from streamdedup.wire.engine import WireEngine

_ARTICLES_PER_CALL = 250
# A large request pauses between its calls, as a process that waits for SQLite looks this often.
_PAUSE_SECONDS = 0.1
_READY_WITHIN_SECONDS = 5
_SIZE_WITHIN_SECONDS = 0.5
# A nearly full store takes a probe but no article, so a failed write counts for this long.
_UNREADY_SECONDS = 5
_EDITING_THREADS = 4

P = ParamSpec("P")

log = logging.getLogger(__name__)


class RefusedArticleError(InvalidArticleError):
    """An article of a request is invalid. `index` is its position in the request, from 0."""

    def __init__(self, error: InvalidArticleError, index: int) -> None:
        super().__init__(error.cause, error.detail, error.field)
        self.index = index


class Service:
    """Serves requests from a single engine, whose store and fingerprinter each have a queue."""

    def __init__(self, engine: Engine, mapper: Mapper, page_cache: Path) -> None:
        self.engine, self.page_cache = engine, page_cache
        self._mapper = mapper
        self.store_executor, self._fingerprinting = SerialExecutor(), SerialExecutor()
        self._requests = Numbering()  # An article's place names its request by number.
        self._write_failed_at = -math.inf
        self.metrics = Metrics()
        self.metrics.watch(engine.store)

    async def process(self, body: bytes) -> object:
        payload = await _decoded(body)
        [number] = self._requests.take([hash(body)])
        with self.metrics.latency.time():
            articles = await self._prepare(payload, f"request:{number}")
            try:
                outcomes = await self._record(articles)
            except BaseException:
                self._requests.give_back([hash(body)], [number])
                raise
        return self._shaped_like(payload, outcomes)

    async def check(self, body: bytes) -> object:
        payload = await _decoded(body)
        [number] = self._requests.preview([hash(body)])
        articles = await self._prepare(payload, f"request:{number}")
        outcomes = await self.store_executor.run(self.engine.check, articles)
        return self._shaped_like(payload, outcomes)

    async def similar(self, body: bytes) -> Groups:
        request = await _request_as(SimilarRequest, body)
        articles = await self._prepare(request.articles, "articles")
        return await asyncio.to_thread(self._groups, articles, request.threshold)

    def take_in(self, batch: ReadBatch) -> list[Refusal]:
        """Judge and record what a feed has brought, and give the refusals. This blocks."""
        prepare = self.engine.fingerprinter.prepare
        prepared = self._fingerprinting.run_blocking(fingerprinted, prepare, batch)
        results = self.store_executor.run_blocking(lambda: list(judged(self.engine, prepared)))
        accepted = [each for each in results if not isinstance(each, Refusal)]
        erase_blocked_pages(self.page_cache, accepted)
        outcomes = [outcome for _, outcome in accepted]
        articles = (each[1] for each in prepared if not isinstance(each, Refusal))
        self.metrics.count(articles, outcomes, self.engine.store.header.aliases)
        refusals = [each for each in results if isinstance(each, Refusal)]
        for refusal in refusals:
            self.metrics.errors.labels(refusal.error.cause).inc()
        return refusals

    async def story(self, story_id: str, after: RecordId, limit: int) -> Story:
        page = await self.store_executor.run(read_story, self.engine.store, story_id, after, limit)
        if page is None:
            raise HTTPException(404, "there is no such story, or it has expired")
        following = page.more_after.hex() if page.more_after else None
        return Story(
            page.story.id.hex(),
            _member(page.original),
            list(map(_member, page.copies)),
            following,
            page.story.earliest,
            page.copy_count,
            page.source_count,
        )

    async def require_ready(self) -> None:
        """Raise ServiceError unless the store takes writes."""
        if time.monotonic() < self._write_failed_at + _UNREADY_SECONDS:
            raise ServiceError("not ready: a write has just failed")
        try:
            async with asyncio.timeout(_READY_WITHIN_SECONDS):
                await self.store_executor.run(self.engine.store.check_writable)
        except TimeoutError:
            raise ServiceError("not ready: the store does not answer") from None

    async def measure_store(self) -> None:
        """Bring the metrics that are read from the store up to date, if that answers in time."""
        with suppress(ServiceError, TimeoutError):  # The other metrics matter most in an outage.
            async with asyncio.timeout(_SIZE_WITHIN_SECONDS):
                await self.store_executor.run(self.metrics.measure, self.engine.store)
                self.metrics.show_news(await self.store_executor.run(news_in, self.engine.store))

    async def _record(self, articles: list[Prepared]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for batch in batches_of(articles, _ARTICLES_PER_CALL):
            await asyncio.sleep(_PAUSE_SECONDS if outcomes else 0)
            try:
                with self.metrics.timing("match"):
                    outcomes += await self.store_executor.run(self.engine.process, batch)
            except ServiceError:
                self._write_failed_at = time.monotonic()
                raise
            self._write_failed_at = -math.inf
            self.metrics.count(batch, outcomes[-len(batch) :], self.engine.store.header.aliases)
        return outcomes

    async def _prepare(self, payload: object, place: str) -> list[Prepared]:
        """Fingerprint a payload's articles. Raises RefusedArticleError if any is invalid."""
        reading = items_in_payload(payload, place, self._mapper)
        items = await asyncio.to_thread(at_most_a_request, reading)
        results: Results = []
        with self.metrics.timing("fingerprint"):
            for batch in batches_of(articles_in(items), _ARTICLES_PER_CALL):
                preparing = self.engine.fingerprinter.prepare(batch)
                await self._fingerprinting.run(results.extend, preparing)
        articles = []
        for index, entry in enumerate(matched_up(items, results)):
            if isinstance(entry, Refusal):
                raise RefusedArticleError(entry.error, index)
            articles.append(entry[1])
        note_as_one_call(articles)
        return articles

    def _groups(self, articles: list[Prepared], threshold: float | None) -> Groups:
        """Run the articles through a temporary store, and give the stories that have copies."""
        own = self.engine.settings
        ids_by_story = defaultdict(list)
        alone = replace(own, store=None, corrections_from=None)
        alone = replace(alone, reference=None, semantic=False, sentence_model=None)
        alone = replace(alone, threshold=threshold or own.threshold)
        with closing(WireEngine(alone, model=self.engine.model)) as engine:
            for event, story_id in in_final_stories(engine.process(articles)):
                if not event.redelivered:
                    ids_by_story[story_id].append(event.id)
        return Groups([ids for ids in ids_by_story.values() if len(ids) > 1])

    def _shaped_like(self, payload: object, outcomes: Iterable[Outcome]) -> object:
        """Give a list of events if the payload was a list, and otherwise its single event."""
        events = [
            o.event.to_dict() | {"changes": o.notices} if o.notices else o.event for o in outcomes
        ]
        return events[0] if listed_in(payload, self._mapper) is None else events


class Editing:
    """Does what editors ask. That may read a whole store, so it runs beside the store's thread."""

    def __init__(self, engine: Engine, executor: SerialExecutor, page_cache: Path) -> None:
        self._store, self._model = serialised(engine.store, executor), engine.model
        self._page_cache = page_cache
        # They have threads of their own, or a few long ones could hold up the decoding of articles.
        self._threads = ThreadPoolExecutor(_EDITING_THREADS)

    async def explain(self, name: str, source: str | None) -> list[Explanation]:
        return await self._run(explain, name, source, self._model)

    async def split(self, body: bytes) -> Corrected:
        name = await _request_as(ArticleName, body)
        return Corrected(await self._run(corrections.split, name.id, name.source, name.note))

    async def merge(self, body: bytes) -> Corrected:
        request = await _request_as(MergeRequest, body)
        return Corrected(await self._run(corrections.merge, request.ids, request.note))

    async def forget(self, body: bytes) -> Corrected:
        request = await _request_as(ForgetRequest, body)
        counts, notices = await self._run(
            corrections.forget, request.ids, request.source, request.block, request.note
        )
        await self._erase_pages(request.ids)
        return Corrected(notices, [name for name, count in counts.items() if not count])

    async def unblock(self, body: bytes) -> Corrected:
        name = await _request_as(ArticleName, body)
        await self._run(corrections.unblock, name.id, name.source, name.note)
        return Corrected([])

    async def press(self, body: bytes) -> Corrected:
        """Do what a button of the desk asks for."""
        notices = await self._run(act, press := await _request_as(Press, body))
        if press.action in ("forget", "block"):
            await self._erase_pages([])
        return Corrected(notices)

    async def _erase_pages(self, names: list[str]) -> None:
        try:
            await self._run(partial(erase_pages, self._page_cache), names)
        except StreamdedupError as error:  # The erasure has been made, and must be reported so.
            log.error("an erased article's page may still be cached: %s", error)

    async def _run(
        self, work: Callable[Concatenate[Store, P], T], *arguments: P.args, **named: P.kwargs
    ) -> T:
        return await run_in_pool(self._threads, partial(work, self._store, *arguments, **named))


async def _decoded(body: bytes) -> object:
    return await asyncio.to_thread(decode_payload, body, limits.REQUEST_BYTES)


async def _request_as(kind: type[T], body: bytes) -> T:
    """Raises InvalidArticleError if the body does not fit the type."""
    payload = await _decoded(body)
    try:
        return msgspec.convert(payload, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        field = next((name for name in kind.__annotations__ if name in str(error)), None)
        raise InvalidArticleError("shape", str(error), field) from error


def _member(record: StoredArticle) -> Member:
    article, link = record.fingerprint, record.link
    member = Member(article.id, record.arrived, article.source, article.url, article.published)
    member.withdrawn = record.is_withdrawn
    if link:
        member.duplicate_of, member.relation = link.duplicate_of, link.relation
        member.similarity = link.similarity
    return member
