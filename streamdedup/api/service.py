"""What the routes do that judge articles, read a story, or report on the server's health."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import count

import msgspec
from fastapi import HTTPException

from streamdedup.api.guards import RefusedArticleError
from streamdedup.api.schemas import Groups, Member, SimilarRequest, Story
from streamdedup.api.turns import T, Turns
from streamdedup.core.engine import Engine
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.states import read_story
from streamdedup.core.outcome import Outcome, in_final_stories
from streamdedup.inputs.batching import Results, articles_in, matched_up
from streamdedup.inputs.envelopes import listed_in
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Refusal, at_most_a_request, decode_payload, items_in_payload
from streamdedup.model import limits
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import InvalidArticleError, ServiceError
from streamdedup.monitoring.metrics import Metrics
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.store.names import RecordId
from streamdedup.wire.engine import WireEngine

_ARTICLES_PER_TURN = 250
# A large request pauses between its turns, as a process that waits for SQLite looks this often.
_PAUSE_SECONDS = 0.1
_READY_WITHIN_SECONDS = 5
_SIZE_WITHIN_SECONDS = 0.5
# A nearly full store takes a probe but no article, so a failed write counts for this long.
_UNREADY_SECONDS = 5


class Service:
    """Serves requests from a single engine, at whose store and fingerprinter they take turns."""

    def __init__(self, engine: Engine, mapper: Mapper) -> None:
        self.engine = engine
        self._mapper = mapper
        self.store_turns, self._fingerprinting_turns = Turns(), Turns()
        # An article's place names its request by number. A failed request's number goes to the
        # next, which is likely the same request again.
        self._request_numbers, self._spare_numbers = count(2), [1]
        self._write_failed_at = -math.inf
        self.metrics = Metrics()
        self.metrics.watch(engine.store)

    async def process(self, body: bytes) -> object:
        """Judge and store the articles in a request's body, and give their events."""
        payload = await _decoded(body)
        number = self._spare_numbers.pop()
        self._spare_numbers = self._spare_numbers or [next(self._request_numbers)]
        try:
            with self.metrics.latency.time():
                outcomes = await self._record(await self._prepare(payload, f"request:{number}"))
        except BaseException:
            self._spare_numbers.append(number)
            raise
        return self._shaped_like(payload, outcomes)

    async def check(self, body: bytes) -> object:
        """Give what `process` would give, but store nothing."""
        payload = await _decoded(body)
        articles = await self._prepare(payload, f"request:{self._spare_numbers[-1]}")
        outcomes = await self.store_turns.take(partial(self.engine.check, articles))
        return self._shaped_like(payload, outcomes)

    async def similar(self, body: bytes) -> Groups:
        request = await request_as(SimilarRequest, body)
        articles = await self._prepare(request.articles, "articles")
        return await asyncio.to_thread(self._groups, articles, request.threshold)

    async def story(self, story_id: str, after: RecordId, limit: int) -> Story:
        read = partial(read_story, self.engine.store, story_id, after, limit)
        if (page := await self.store_turns.take(read)) is None:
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
                await self.store_turns.take(self.engine.store.check_writable)
        except TimeoutError:
            raise ServiceError("not ready: the store does not answer") from None

    async def measure_store(self) -> None:
        """Bring the metric of the store's size up to date, if the store answers in time."""
        with suppress(ServiceError, TimeoutError):  # The other metrics matter most in an outage.
            async with asyncio.timeout(_SIZE_WITHIN_SECONDS):
                self.metrics.store_size.set(
                    await self.store_turns.take(self.engine.store.size_bytes)
                )

    async def _record(self, articles: list[Prepared]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for batch in batches_of(articles, _ARTICLES_PER_TURN):
            await asyncio.sleep(_PAUSE_SECONDS if outcomes else 0)
            try:
                with self.metrics.timing("match"):
                    outcomes += await self.store_turns.take(partial(self.engine.process, batch))
            except ServiceError:
                self._write_failed_at = time.monotonic()
                raise
            self._write_failed_at = -math.inf
            self.metrics.count(outcomes[-len(batch) :])
        return outcomes

    async def _prepare(self, payload: object, place: str) -> list[Prepared]:
        """Fingerprint a payload's articles. Raises RefusedArticleError if any is invalid."""
        reading = items_in_payload(payload, place, self._mapper)
        items = await asyncio.to_thread(at_most_a_request, reading)
        results: Results = []
        with self.metrics.timing("fingerprint"):
            for batch in batches_of(articles_in(items), _ARTICLES_PER_TURN):
                preparing = self.engine.fingerprinter.prepare(batch)
                await self._fingerprinting_turns.take(partial(results.extend, preparing))
        articles = []
        for index, entry in enumerate(matched_up(items, results)):
            if isinstance(entry, Refusal):
                raise RefusedArticleError(entry.error, index)
            articles.append(entry[1])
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


async def _decoded(body: bytes) -> object:
    return await asyncio.to_thread(decode_payload, body, limits.REQUEST_BYTES)


async def request_as(kind: type[T], body: bytes) -> T:
    """Decode a request's body as this type. Raises InvalidArticleError if it does not fit."""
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
