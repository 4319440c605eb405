"""A store of an older format, which is read as if it had today's, and migrated when it is written.

Readers and the migration use the same conversion, so both give the same records. A migration is a
series of ordinary updates between a `lock` and a `finish`. If it is killed, the next writer begins
again, and passes over the records that are converted already.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial

from streamdedup.core.index.change_log import HEAD
from streamdedup.core.index.postings import STORIES_PER_KEY, Postings
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.walk import walk
from streamdedup.migrations.backends import OldFile, OldRedis
from streamdedup.migrations.conversion import Conversion, Replacement
from streamdedup.migrations.headers import OldHeader
from streamdedup.model.batches import batches_of
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.keys import identity_keys, name_keys
from streamdedup.store import is_server
from streamdedup.store.base import Changes, T
from streamdedup.store.clock import Clock, Times
from streamdedup.store.header import FORMAT_VERSION, Header
from streamdedup.store.names import (
    ARTICLES,
    CHANGE_LOG,
    MEMBER_PAGES,
    NOTICES,
    RENEWALS,
    STORIES,
    USES,
    Name,
    kind_of,
    record_id_of,
)

# Each step writes postings all over their table, so a few large steps are faster than many small.
_RECORDS_PER_STEP = 5000
_SECONDS_BETWEEN_REPORTS = 5

log = logging.getLogger(__name__)


class OutdatedStore:
    """Implements `Store`. Once any process has migrated the store, it only passes calls on."""

    def __init__(self, settings: Settings, new_header: Header | None, clock: Clock | None) -> None:
        self._old = (OldRedis if is_server(settings) else OldFile)(settings, new_header, clock)
        self.troubles = self._old.troubles
        self._shown = self._old.header, self._plain_header()
        self._converted_at: int | None = None
        self._convert_anew()

    @property
    def header(self) -> Header:
        if self._shown[0] is not self._old.header:  # Callers notice a new header by its identity.
            self._shown = self._old.header, self._plain_header()
        return self._shown[1]

    def now(self) -> int:
        now, header = self._old.now(), self._old.header
        is_open_to_old_writers = isinstance(header, OldHeader) and not header.migrating_from
        tick = self._old.last_tick() if is_open_to_old_writers else None
        if tick != self._converted_at:
            self._converted_at = tick
            self._convert_anew()
        return now

    def update(self, decide: Callable[[Times], tuple[Changes | None, T]]) -> T:
        """An update that changes nothing, as for a mistyped name, is no reason to migrate."""
        now = 0 if self.header.is_current else self.now()
        if not self.header.is_current:
            changes, result = decide(Times(now, self._old.last_tick(), trusted=now))
            if changes is None:
                return result
            self.migrate(lambda: None)
        return self._old.update(decide)

    def postings(self, keys: Collection[int]) -> dict[int, bytes]:
        return self._old.postings(keys)

    def records(self, names: Collection[Name]) -> dict[Name, bytes]:
        if self.header.is_current:
            return self._old.records(names)
        # Older formats kept these kinds among the articles, or within them.
        kinds = (STORIES, RENEWALS, NOTICES, USES)
        places = (record_id_of(name) for name in names if kind_of(name) in kinds)
        found = self._converted({*names, *places})
        if any(kind_of(name) == CHANGE_LOG for name in names):
            found |= self._conversion.change_log
        return {n: data for n in names if (data := self._side_products.get(n) or found.get(n))}

    def all_names(self) -> Iterator[list[Name]]:
        if self.header.is_current:
            yield from self._old.all_names()
            return
        given = set(self._conversion.change_log)
        yield list(given)
        for names in self._old.all_names():
            found = [n for n, data in self._converted(names).items() if data and n not in given]
            given.update(found)
            yield found

    def size_bytes(self) -> int:
        return self._old.size_bytes()

    def fullness(self) -> float:
        return self._old.fullness()

    def check_writable(self) -> None:
        self._old.check_writable()

    def loss(self) -> str | None:
        return self._old.loss()

    def accept_loss(self) -> None:
        self._old.accept_loss()

    def close(self) -> None:
        self._old.close()

    def migrate(self, on_progress: Callable[[], None]) -> None:
        """Convert the whole store. `on_progress` is called after every step."""
        formats = f"the store from format {self.header.format_version} to format {FORMAT_VERSION}"
        reported_at = time.monotonic()

        def report(progress: str) -> None:
            nonlocal reported_at
            on_progress()
            if time.monotonic() >= reported_at + _SECONDS_BETWEEN_REPORTS:
                log.warning("migrating %s: %s", formats, progress)
                reported_at = time.monotonic()

        self._old.lock()
        if self.header.is_current:  # Another process has done it since this one last looked.
            return
        self._convert_anew(lambda count: report(f"{count:,} articles surveyed"))
        self._old.update(partial(self._write, Replacement(self._conversion.change_log, [])))
        names: list[Name] = []
        for some in walk(self._old, ARTICLES, STORIES):
            names += some
            report(f"{len(names):,} records found")
        for done, some in enumerate(batches_of(names, _RECORDS_PER_STEP)):
            if self.header.is_current:  # Another process has finished first.
                break
            replacement = self._conversion.replacement(self._old.records(some))
            if replacement.records:
                self._old.update(partial(self._write, replacement))
            report(f"{done * _RECORDS_PER_STEP:,} of {len(names):,} records converted")
        self._old.finish()
        self._convert_anew()
        log.warning("migrated %s; older releases can no longer use it", formats)

    def _write(self, new: Replacement, times: Times) -> tuple[Changes | None, None]:
        """Until the end only migrations write, and all write the same. So `new` is not outdated."""
        has_log = HEAD in new.records and self._old.records([HEAD])  # Another was quicker.
        if self.header.is_current or has_log or not new.records:
            return None, None
        postings = Postings(self._conversion.as_of_last_write(self._old))
        _file_by_names(postings, new.unfiled)
        # The store's time stays where it was, or an archive could not be continued.
        return Changes((times.last or times.now) + 1, postings.lists_to_write(), new.records), None

    def _convert_anew(self, on_surveyed: Callable[[int], None] = lambda _: None) -> None:
        """Drop all that was worked out from the store, as it may have been written since."""
        self._conversion = Conversion(self._old, self, on_surveyed)
        self._side_products: dict[Name, bytes] = {}  # No older record lies under their names.

    def _plain_header(self) -> Header:
        old = self._old.header
        return old.plain(old.format_version) if isinstance(old, OldHeader) else old

    def _converted(self, names: Collection[Name]) -> dict[Name, bytes]:
        stored = self._old.records(names)
        new = self._conversion.replacement(stored).records
        for name in new.keys() - stored.keys():
            if kind_of(name) in (ARTICLES, MEMBER_PAGES):
                self._side_products[name] = new[name]
        return stored | new


def _file_by_names(postings: Postings, articles: list[StoredArticle]) -> None:
    """File articles under their source and id, and their address, where a place is free."""
    wanted: list[tuple[int, StoredArticle]] = []
    for article in articles:
        if article.is_member:
            own = article.fingerprint
            keys = identity_keys(own) + (name_keys(own) if own.recipe == 0 else [])
            wanted += [(key, article) for key in keys]
    postings.read(key for key, _ in wanted)
    for key, article in wanted:
        by_story = dict(zip(postings.marks_under([key]), postings.under([key]), strict=True))
        has_room = article.story in by_story or len(by_story) < STORIES_PER_KEY
        if has_room and by_story.get(article.story, b"") < article.last_seen:
            postings.post(key, article.last_seen + article.story)
    postings.restore_order()
