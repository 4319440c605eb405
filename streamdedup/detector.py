"""The library's way in to the engine."""

import secrets
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar, cast

from msgspec import structs

from streamdedup.core.index.states import read_states
from streamdedup.core.outcome import Outcome, ticket_for
from streamdedup.inputs.batching import fingerprinted
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.frames import frame_like, is_frame, rows_in
from streamdedup.inputs.items import Item, Refusal, item_from
from streamdedup.inputs.values import as_json_value
from streamdedup.model.article import Article, Position
from streamdedup.model.batches import batches_by_size
from streamdedup.model.deliveries import Numbering
from streamdedup.model.errors import InvalidArticleError, UnconfirmedWriteError
from streamdedup.model.events import Event, StoryState, ThreadState
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared, note_as_one_call
from streamdedup.threads.following import Threader
from streamdedup.threads.states import all_threads, threads_of_stories
from streamdedup.wire.engine import WireEngine

ArticleLike = Article | Mapping[Any, Any] | str
Frame = TypeVar("Frame")

# A call is a single write, of up to 5,000 rows. Other writers wait for that, and would give up on
# a much larger one. Nor does Redis take over 512 MB at once.
_LEAST_WEIGHT, _WEIGHT_OF_A_WRITE = 20_000, 100_000_000
_PLACE = Position("article")


class _Rows(NamedTuple):
    results: list[Prepared | InvalidArticleError]  # An error names its row if there are several.
    hashes: list[int]


class _LibraryMapper(Mapper):
    """Gives advice that a program can follow, as it has no command line."""

    def advice(self, field: str, path: str) -> str:
        return f"put it under the key {field!r}"

    def advice_on_a_list(self, path: str) -> str:
        return "give that list to process_batch"


class Detector:
    """Tells new stories from duplicates. Threads may share one; processes may share a store.

    Raises SettingsError for settings that the store refuses, InvalidArticleError for an article
    past the limits, and ServiceError when the store fails. A failed call is safe to repeat:
    this detector then gives the events that it would have given, with the same `redelivered`.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._engine = WireEngine(settings or Settings())
        self._lock = threading.Lock()
        self._mapper = _LibraryMapper(warns=True)
        # These two make each row's ticket: see core/outcome.py.
        self._name, self._numbering = secrets.token_hex(8), Numbering()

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
            rows = self._prepare(articles)
            return self._record(rows, _all_or_error(rows.results))

    def process_each(self, articles: Iterable[ArticleLike]) -> list[Event | InvalidArticleError]:
        """Do as `process_batch` does, but give an error in the place of each refused article."""
        with self._lock:
            rows = self._prepare(articles)
            good = [each for each in rows.results if isinstance(each, Prepared)]
            events = iter(self._record(rows, good))
            return [next(events) if isinstance(each, Prepared) else each for each in rows.results]

    def process_frame(self, frame: Frame) -> Frame:
        """Do as `process_each` does for the rows of a pandas, Polars or Arrow frame.

        Gives a frame with the same rows, and a column for each field of the event. The column
        `redelivered` follows, and then `error`, which says why a row was refused.
        """
        rows = [
            each.to_dict() | {"redelivered": each.redelivered}
            if isinstance(each, Event)
            else {"error": str(each)}
            for each in self.process_each(rows_in(frame))
        ]
        names = (*Event.__struct_fields__, "redelivered", "error")
        return cast(Frame, frame_like(frame, {n: [row.get(n) for row in rows] for n in names}))

    def check(self, article: ArticleLike) -> Event:
        """Give the event that `process` would give, and record nothing."""
        return self.check_batch([article])[0]

    def check_batch(self, articles: Iterable[ArticleLike]) -> list[Event]:
        """Give the events that `process_batch` would give, and record nothing."""
        with self._lock:
            prepared = _all_or_error(self._prepare(articles).results)
            return list(map(_event_of, self._engine.check(prepared)))

    def story(self, story_id: str) -> StoryState | None:
        """Give the story with this id as it stands now, or the story that it was merged into.

        It is None if there is no such story, or if it has expired or been withdrawn.
        """
        with self._lock:
            return next(iter(read_states(self._engine.store, [story_id])), None)

    def threads(self) -> list[ThreadState]:
        """Give every thread in the store, those with most sources first.

        This and `thread_of` first put the stories that are new into threads, which is a write.
        """
        with self._lock:
            self._threader.catch_up()
            return all_threads(self._engine.store)

    def thread_of(self, story_id: str) -> ThreadState | None:
        """Give the thread that a story is in now. It is None if there is no such story to show."""
        with self._lock:
            self._threader.catch_up()
            return next(iter(threads_of_stories(self._engine.store, [story_id])), None)

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _threader(self) -> Threader:
        return Threader(self._engine.store)

    def _record(self, rows: _Rows, articles: list[Prepared]) -> list[Event]:
        numbers = self._numbering.take(rows.hashes)
        events: list[Event] = []
        try:
            for batch in batches_by_size(articles, _weight_of, _WEIGHT_OF_A_WRITE):
                try:
                    outcomes = self._engine.process(batch)
                # Find out at once, as another process could not tell the rows from repeated ones.
                except UnconfirmedWriteError:
                    outcomes = self._engine.process(batch)
                events += map(_event_of, outcomes)
        except BaseException:
            self._numbering.give_back(rows.hashes, numbers)
            raise
        return events

    def _prepare(self, given: Iterable[ArticleLike]) -> _Rows:
        batch = list(map(self._read, _rows_of(given)))
        hashes = [hash(each.article) if isinstance(each, Item) else 0 for each in batch]
        numbers = self._numbering.preview(hashes)
        batch = list(map(_numbered, batch, numbers))
        results: list[Prepared | InvalidArticleError] = []
        for row, entry in enumerate(fingerprinted(self._engine.prepare, batch)):
            if isinstance(entry, Refusal):
                error = entry.error
                where = f"row {row} (counting from 0): " if len(batch) > 1 else ""
                results.append(InvalidArticleError(error.cause, where + error.detail, error.field))
            else:
                entry[1].ticket = ticket_for(f"{self._name}:{numbers[row]}")
                results.append(entry[1])
        note_as_one_call([each for each in results if isinstance(each, Prepared)])
        return _Rows(results, hashes)

    def _read(self, row: ArticleLike) -> Item | Refusal:
        if isinstance(row, Article):
            return Item(_PLACE, row if row.id or row.url else replace(row, id=_PLACE), None)
        try:
            record = {"text": row} if isinstance(row, str) else as_json_value(row)
        except InvalidArticleError as error:
            return Refusal(_PLACE, error)
        return item_from(record, _PLACE, self._mapper)


def _event_of(outcome: Outcome) -> Event:
    """Give the event, without the mark of a redelivery if only a failed call has had this row."""
    return structs.replace(outcome.event) if outcome.same_ticket else outcome.event


def _numbered(row: Item | Refusal, number: int) -> Item | Refusal:
    if isinstance(row, Item) and isinstance(row.article.id, Position):
        return row._replace(article=replace(row.article, id=Position(f"{_PLACE}:{number}")))
    return row


def _weight_of(prepared: Prepared) -> int:
    """Weigh a row by its characters, as a store may keep them."""
    article = prepared.article
    return max(_LEAST_WEIGHT, len(article.text or "") + len(article.html or ""))


def _rows_of(given: Iterable[ArticleLike]) -> Iterable[ArticleLike]:
    """Refuse the things whose letters or keys would pass for a list of texts."""
    if is_frame(given):
        return rows_in(given)
    if isinstance(given, str | bytes | Mapping | Article):
        raise InvalidArticleError("shape", "expected a list of articles, and not a single one")
    return given


def _all_or_error(results: list[Prepared | InvalidArticleError]) -> list[Prepared]:
    for result in results:
        if isinstance(result, InvalidArticleError):
            raise result
    return [each for each in results if isinstance(each, Prepared)]
