"""What the routes do, one request at a time."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

import msgspec
from fastapi import HTTPException

from streamdedup import limits
from streamdedup.api.problems import RefusedArticleError
from streamdedup.api.schemas import Groups, Member, SimilarRequest, Story
from streamdedup.batch import Outcome
from streamdedup.detector import Engine
from streamdedup.errors import InvalidArticleError, ServiceError
from streamdedup.events import Event
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.inputs.decoding import decode_json
from streamdedup.inputs.items import Refusal, items_in_payload
from streamdedup.inputs.payloads import Mapper
from streamdedup.metrics import Metrics
from streamdedup.pipeline import articles_in, matched_up
from streamdedup.store.base import Ref
from streamdedup.store.browse import arrival_of, read_story
from streamdedup.store.records import Record


class Service:
    def __init__(self, engine: Engine, mapper: Mapper) -> None:
        self._engine = engine
        self._mapper = mapper
        self._lock = threading.Lock()
        self._requests_recorded = 0
        self.metrics = Metrics()

    def process(self, body: bytes) -> Event | list[Event]:
        payload = decode_json(body, limits.REQUEST_BYTES)
        with self._lock, self.metrics.latency.time():
            articles = self._prepare(payload, f"request:{self._requests_recorded + 1}")
            with self.metrics.timing("match"):
                outcomes = self._engine.process(articles)
            self._requests_recorded += 1
            self.metrics.count(outcomes)
        return self._shaped_like(payload, outcomes)

    def check(self, body: bytes) -> Event | list[Event]:
        payload = decode_json(body, limits.REQUEST_BYTES)
        with self._lock:
            articles = self._prepare(payload, f"request:{self._requests_recorded + 1}")
            return self._shaped_like(payload, self._engine.check(articles))

    def similar(self, body: bytes) -> Groups:
        request = _similar_request(decode_json(body, limits.REQUEST_BYTES))
        with self._lock:
            articles = self._prepare(request.articles, "articles")
        own = self._engine.settings
        settings = replace(own, store=None, threshold=request.threshold or own.threshold)
        ids_by_story = defaultdict(list)
        with closing(Engine(settings)) as engine:
            for outcome in engine.process(articles):
                if not outcome.redelivery:
                    ids_by_story[outcome.event.story_id].append(outcome.event.id)
        return Groups([ids for ids in ids_by_story.values() if len(ids) > 1])

    def story(self, story_id: str, after: Ref, limit: int) -> Story:
        with self._lock:
            page = read_story(self._engine.store, story_id, after, limit, self._engine.now())
        if page is None:
            raise HTTPException(404, "there is no such story, or it has expired")
        following = page.more_after.hex() if page.more_after else None
        return Story(story_id, _member(page.head), list(map(_member, page.copies)), following)

    def store_size(self) -> int:
        with self._lock:
            return self._engine.store.size_bytes()

    def measure_store(self) -> None:
        with suppress(ServiceError):  # the other metrics matter most in an outage
            self.metrics.store_size.set(self.store_size())

    def _prepare(self, payload: object, place: str) -> list[Prepared]:
        most = limits.REQUEST_ARTICLES
        items = list(islice(items_in_payload(payload, place, self._mapper), most + 1))
        if len(items) > most:
            raise InvalidArticleError("too-large", f"a request takes up to {most:,} articles")
        with self.metrics.timing("fingerprint"):
            results = list(self._engine.fingerprinter.prepare(articles_in(items)))
        articles = []
        for index, entry in enumerate(matched_up(items, results)):
            if isinstance(entry, Refusal):
                raise RefusedArticleError(entry.error, index)
            articles.append(entry[1])
        return articles

    def _shaped_like(self, payload: object, outcomes: Iterable[Outcome]) -> Event | list[Event]:
        events = [outcome.event for outcome in outcomes]
        return events[0] if self._mapper.split(payload) is None else events


def _similar_request(payload: object) -> SimilarRequest:
    try:
        return msgspec.convert(payload, SimilarRequest)
    except (msgspec.ValidationError, UnicodeError) as error:
        field = next((f for f in SimilarRequest.__struct_fields__ if f in str(error)), None)
        raise InvalidArticleError("shape", str(error), field) from error


def _member(record: Record) -> Member:
    article, link = record.article, record.link
    member = Member(article.id, arrival_of(record), article.source, article.url, article.published)
    if link:
        member.duplicate_of, member.relation = link.duplicate_of, link.relation
        member.similarity = link.similarity
    return member
