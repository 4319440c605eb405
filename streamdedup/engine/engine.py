"""The one engine behind every command and the library."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from itertools import islice
from typing import TypeVar

import msgspec

from streamdedup.article import Article
from streamdedup.engine.batch import Batch, Entry, Outcome
from streamdedup.engine.matcher import Matcher
from streamdedup.engine.recipes import (
    check_agreement,
    live_recipes,
    new_header,
    warn_of_differences,
    window_seconds,
)
from streamdedup.engine.reference import Reference
from streamdedup.errors import InvalidArticleError, SettingsError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.fingerprint.fingerprinter import Fingerprinter
from streamdedup.fingerprint.recipe import recipe_for
from streamdedup.index.records import encode_record, sound_records
from streamdedup.match.model import load_model
from streamdedup.settings import Settings
from streamdedup.store import open_store
from streamdedup.store.base import Changes, RecordId
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import Header

T = TypeVar("T")

BATCH_SIZE = 500
_FAR_FUTURE = 2**48 - 2**32


log = logging.getLogger(__name__)


class Engine:
    """Joins the pure stages to a store. For one thread at a time."""

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self.settings = settings
        self.model = load_model(settings.model)
        # A worker publishes its own notices, and needs no outbox for them.
        self.posts_notices = bool(settings.store)
        recipe = recipe_for(settings)
        self._own = recipe.own
        self._agreed: Header | None = None
        self._fingerprinter: Fingerprinter | None = None
        with ExitStack() as opened:
            self.reference = (
                opened.enter_context(closing(Reference.open(settings)))
                if settings.reference
                else None
            )
            self.store = opened.enter_context(
                closing(open_store(settings, new_header(settings, recipe), clock))
            )
            self._follow_store(self.store.now())
            self._set_window()
            self._opened = opened.pop_all()

    @property
    def fingerprinter(self) -> Fingerprinter:
        """For the store's recipes as they were last seen."""
        assert self._fingerprinter is not None
        return self._fingerprinter

    def prepare(self, articles: Iterable[Article]) -> Iterator[Prepared | InvalidArticleError]:
        return self.fingerprinter.prepare(articles)

    def process(self, articles: list[Prepared]) -> list[Outcome]:
        """Judge and record, as one step that no other process comes between."""
        return self.store.update(self._decider(articles)) if articles else []

    def process_all(self, articles: Iterable[Prepared]) -> Iterator[Outcome]:
        """In batches, between which other processes get their turn."""
        for batch in batches_of(articles, BATCH_SIZE):
            yield from self.process(batch)

    def check(self, articles: list[Prepared]) -> list[Outcome]:
        """What `process` would give, with nothing written."""
        # Later than any writer can have reached, so that no new record id equals a stored one.
        now = self.store.now()
        return self._decider(articles)(Times(now, last=_FAR_FUTURE, trusted=now))[1]

    def void_tickets(self, record_ids: list[RecordId]) -> None:
        """Note that these articles were handed on, so that no later delivery of them is."""

        def decide(times: Times) -> tuple[Changes, None]:
            changes = Changes(times.next_tick)
            for _, record in sound_records(self.store, self.store.records(record_ids).items()):
                record.ticket = b""
                changes.records[record.record_id] = encode_record(record)
            return changes, None

        if record_ids:
            self.store.update(decide)

    def close(self) -> None:
        self._opened.close()

    def _decider(
        self, articles: list[Prepared]
    ) -> Callable[[Times], tuple[Changes | None, list[Outcome]]]:
        """A store may have a batch decided again, so all that need not be done twice is kept."""
        if self.reference:
            self.reference.add_pickups(articles, self.fingerprinter)
        matcher = Matcher(self.settings, self.model)
        entries: dict[Fingerprinter, list[Entry]] = {}

        def decide(times: Times) -> tuple[Changes | None, list[Outcome]]:
            self._follow_store(times.now)
            if self.fingerprinter not in entries:
                matcher.forget_all()
                current = map(self.fingerprinter.up_to_date, articles)
                entries[self.fingerprinter] = [
                    Entry.of(each, self.store.header) for each in current
                ]
            batch = Batch(self.store, matcher, entries[self.fingerprinter], times)
            return batch.process(self.posts_notices)

        return decide

    def _follow_store(self, now: int) -> None:
        header = self.store.header
        if header is self._agreed and len(self.fingerprinter.recipes) == 1:
            return
        if header is not self._agreed:
            check_agreement(header, self.settings, self._own)
            self._agreed = header
        recipes = live_recipes(header, self._own, now)
        if self._fingerprinter is None or recipes != self._fingerprinter.recipes:
            warn_of_differences(header, self._own)
            self._fingerprinter = Fingerprinter(*recipes)

    def _set_window(self) -> None:
        seconds, header = window_seconds(self.settings), self.store.header
        if seconds is None or seconds == header.window_seconds:
            return
        if header.is_reference:
            raise SettingsError("a reference store never expires: leave out the window")
        if seconds < header.window_seconds:
            before = "forever" if header.is_forever else timedelta(seconds=header.window_seconds)
            message = (
                "the store's window shrinks from %s to %s for all its users: older articles go"
            )
            log.warning(message, before, self.settings.window)

        def decide(times: Times) -> tuple[Changes, None]:
            changed = msgspec.structs.replace(self.store.header, window_seconds=seconds)
            return Changes(times.next_tick, header=changed), None

        self.store.update(decide)


def batches_of(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
