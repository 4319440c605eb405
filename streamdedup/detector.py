"""The library's way in to the engine."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from streamdedup.article import Article, Position
from streamdedup.engine.engine import Engine
from streamdedup.errors import InvalidArticleError
from streamdedup.events import Event
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.index.states import read_states
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.values import as_json_value
from streamdedup.settings import Settings
from streamdedup.story_state import StoryState

ArticleLike = Article | Mapping[Any, Any]


class Detector:
    """Tells new stories from duplicates. Threads may share one; processes may share a store.

    Raises SettingsError for settings that the store refuses, InvalidArticleError for an article
    past the limits, and ServiceError when the store fails. A failed call is safe to repeat.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._engine = Engine(settings or Settings())
        self._lock = threading.Lock()
        self._processed = 0

    def process(self, article: ArticleLike) -> Event:
        """Judge an article and record it. A mapping is read as `scan` reads a record."""
        return self.process_batch([article])[0]

    def process_batch(self, articles: Iterable[ArticleLike]) -> list[Event]:
        """The events that `process` would give one by one, only faster.

        If one article is refused, none is recorded, and the error names its row.
        """
        with self._lock:
            prepared = self._prepare(list(articles))
            events = [outcome.event for outcome in self._engine.process_all(prepared)]
            self._processed += len(events)
            return events

    def check(self, article: ArticleLike) -> Event:
        """The event that `process` would give, with nothing recorded."""
        with self._lock:
            return self._engine.check(self._prepare([article]))[0].event

    def story(self, story_id: str) -> StoryState | None:
        """The story with this id as it stands now, or the story that it was merged into.

        It is None if there is no such story, or if it has expired or been withdrawn.
        """
        with self._lock:
            return next(iter(read_states(self._engine.store, [story_id])), None)

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _prepare(self, given: list[ArticleLike]) -> list[Prepared]:
        articles, prepared = [], []
        records: list[object] = []
        try:
            for number, each in enumerate(given, self._processed + 1):
                records.append(None if isinstance(each, Article) else as_json_value(each))
                articles.append(_as_article(each, records[-1], f"article:{number}"))
            for result, record in zip(self._engine.prepare(articles), records, strict=True):
                if isinstance(result, InvalidArticleError):
                    raise result
                result.record = record
                prepared.append(result)
        except InvalidArticleError as error:
            row = len(articles) if len(articles) < len(given) else len(prepared)
            detail = (
                f"row {row} (counting from 0): {error.detail}" if len(given) > 1 else error.detail
            )
            raise InvalidArticleError(error.cause, detail, error.field) from None
        return prepared


def _as_article(given: ArticleLike, record: object, position: str) -> Article:
    if isinstance(given, Article):
        return given if given.id or given.url else replace(given, id=Position(position))
    if isinstance(given, str):
        detail = 'expected an Article or a mapping; of a DataFrame, give df.to_dict("records")'
        raise InvalidArticleError("shape", detail)
    return Mapper().article(record, position)
