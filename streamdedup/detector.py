"""The library's way in to the engine."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from streamdedup.core.index.states import read_states
from streamdedup.inputs.batching import fingerprinted
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Item, Refusal, item_from
from streamdedup.inputs.values import as_json_value
from streamdedup.model.article import Article, Position
from streamdedup.model.errors import InvalidArticleError
from streamdedup.model.events import Event, StoryState
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.wire.engine import WireEngine

ArticleLike = Article | Mapping[Any, Any] | str


class _LibraryMapper(Mapper):
    """Gives advice that a program can follow, as it has no command line."""

    def advice(self, field: str, path: str) -> str:
        return f"put it under the key {field!r}"

    def advice_on_a_list(self, path: str) -> str:
        return "give that list to process_batch"


class Detector:
    """Tells new stories from duplicates. Threads may share one; processes may share a store.

    Raises SettingsError for settings that the store refuses, InvalidArticleError for an article
    past the limits, and ServiceError when the store fails. A failed call is safe to repeat.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._engine = WireEngine(settings or Settings())
        self._lock = threading.Lock()
        self._mapper = _LibraryMapper(warns=True)
        self._rows_taken = 0

    def process(self, article: ArticleLike) -> Event:
        """Judge an article and record it.

        A mapping is read as `scan` reads a record, and a string is the article's text.
        """
        return self.process_batch([article])[0]

    def process_batch(self, articles: Iterable[ArticleLike]) -> list[Event]:
        """Give the events that `process` would give one by one, only faster.

        If an article is refused, none is recorded, and the error names its row.
        """
        with self._lock:
            prepared = _all_or_error(self._prepare(articles))
            return self._recorded(prepared, len(prepared))

    def process_each(self, articles: Iterable[ArticleLike]) -> list[Event | InvalidArticleError]:
        """Do as `process_batch` does, but give an error in the place of each refused article."""
        with self._lock:
            results = self._prepare(articles)
            good = [each for each in results if isinstance(each, Prepared)]
            events = iter(self._recorded(good, len(results)))
            return [next(events) if isinstance(each, Prepared) else each for each in results]

    def check(self, article: ArticleLike) -> Event:
        """Give the event that `process` would give, and record nothing."""
        return self.check_batch([article])[0]

    def check_batch(self, articles: Iterable[ArticleLike]) -> list[Event]:
        """Give the events that `process_batch` would give, and record nothing."""
        with self._lock:
            prepared = _all_or_error(self._prepare(articles))
            return [outcome.event for outcome in self._engine.check(prepared)]

    def story(self, story_id: str) -> StoryState | None:
        """Give the story with this id as it stands now, or the story that it was merged into.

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

    def _recorded(self, prepared: list[Prepared], rows: int) -> list[Event]:
        events = [outcome.event for outcome in self._engine.process_all(prepared)]
        self._rows_taken += rows
        return events

    def _prepare(self, given: Iterable[ArticleLike]) -> list[Prepared | InvalidArticleError]:
        """Give each row's fingerprint, or an error that names the row if there are several."""
        rows = enumerate(_rows_of(given), self._rows_taken + 1)
        batch = [self._read(row, f"article:{number}") for number, row in rows]
        results: list[Prepared | InvalidArticleError] = []
        for row, entry in enumerate(fingerprinted(self._engine.prepare, batch)):
            if isinstance(entry, Refusal):
                error = entry.error
                where = f"row {row} (counting from 0): " if len(batch) > 1 else ""
                results.append(InvalidArticleError(error.cause, where + error.detail, error.field))
            else:
                results.append(entry[1])
        return results

    def _read(self, row: ArticleLike, position: str) -> Item | Refusal:
        if isinstance(row, Article):
            named = row if row.id or row.url else replace(row, id=Position(position))
            return Item(position, named, None)
        try:
            record = {"text": row} if isinstance(row, str) else as_json_value(row)
        except InvalidArticleError as error:
            return Refusal(position, error)
        return item_from(record, position, self._mapper)


def _rows_of(given: Iterable[ArticleLike]) -> Iterable[ArticleLike]:
    """Refuse the things whose letters, keys or column names would pass for a list of texts."""
    if hasattr(given, "columns"):
        raise InvalidArticleError("shape", 'of a DataFrame, give df.to_dict("records")')
    if isinstance(given, str | bytes | Mapping | Article):
        raise InvalidArticleError("shape", "expected a list of articles, and not a single one")
    return given


def _all_or_error(results: list[Prepared | InvalidArticleError]) -> list[Prepared]:
    for result in results:
        if isinstance(result, InvalidArticleError):
            raise result
    return [each for each in results if isinstance(each, Prepared)]
