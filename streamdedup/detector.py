"""The library's way in to the engine."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from streamdedup.article import Article, Position
from streamdedup.engine.engine import Engine
from streamdedup.events import Event
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.settings import Settings


class Detector:
    """Tells new stories from duplicates. Threads may share one; processes may share a store.

    Raises SettingsError for settings that the store refuses, InvalidArticleError for an article
    past the limits, and ServiceError when the store fails. A failed call is safe to repeat.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._engine = Engine(settings or Settings())
        self._lock = threading.Lock()
        self._processed = 0

    def process(self, article: Article) -> Event:
        """Judge an article and record it."""
        return self.process_batch([article])[0]

    def process_batch(self, articles: Iterable[Article]) -> list[Event]:
        """The events that `process` would give one by one, only faster.

        If one article is refused, none is recorded.
        """
        with self._lock:
            prepared = self._prepare(articles)
            events = [outcome.event for outcome in self._engine.process_all(prepared)]
            self._processed += len(events)
            return events

    def check(self, article: Article) -> Event:
        """The event that `process` would give, with nothing recorded."""
        with self._lock:
            return self._engine.check(self._prepare([article]))[0].event

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _prepare(self, articles: Iterable[Article]) -> list[Prepared]:
        return self._engine.fingerprinter.prepare_all(
            article if article.id or article.url else replace(article, id=Position(f"article:{n}"))
            for n, article in enumerate(articles, self._processed + 1)
        )
