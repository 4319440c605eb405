"""Reading the files on a command line, and telling the user what was refused."""

import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import NoReturn, TypeVar

from streamdedup.cli.options import Options, mapper_from
from streamdedup.cli.printing import tell
from streamdedup.core.engine import Engine, judged
from streamdedup.core.outcome import Outcome
from streamdedup.crawl.tally import Tally
from streamdedup.inputs.batching import (
    FingerprintedBatch,
    Prepare,
    ReadBatch,
    fingerprinted,
    in_batches,
    with_pauses,
)
from streamdedup.inputs.files import FileReader
from streamdedup.inputs.formats import is_list_of_feeds, is_url
from streamdedup.inputs.items import Item, Refusal
from streamdedup.inputs.read_ahead import CAN_FORK
from streamdedup.inputs.streams import STDIN
from streamdedup.model.batches import BATCH_SIZE
from streamdedup.model.errors import SettingsError
from streamdedup.model.settings import DEFAULT_WINDOW

T = TypeVar("T")

# Below this size, a second process takes about as long to start as it saves.
_BYTES_WORTH_A_PROCESS = 300_000


class Reading:
    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self._paths = paths
        self._reader = FileReader(mapper_from(options), options["ocr_languages"])
        self.skipped: set[Path] = set()
        self._every = options["every"].total_seconds() if options.get("every") else None
        # Polling reads an unchanged feed again before a store with this window forgets its items.
        self.window_seconds = (options.get("window") or DEFAULT_WINDOW).total_seconds()
        self.batch_size, self.refused = BATCH_SIZE, 0
        self._has_pipe = not all(is_url(p) or Path(p).is_file() or Path(p).is_dir() for p in paths)
        fetches_pages = paths and options.get("fetch_pages")
        self.pages = Tally(warns=bool(self._every)) if fetches_pages else None
        self._given_cache, self._store = options.get("page_cache"), options.get("store")
        if STDIN in paths and sys.stdin is None:
            raise SettingsError("- stands for standard input, which is closed")
        if self._every is not None and (self._every < 1 or self._has_pipe):
            raise SettingsError("--every takes a second or more, and cannot read a pipe again")

    @cached_property
    def _fetches(self) -> bool:
        has_feeds = (is_url(path) or is_list_of_feeds(path) for path in self._paths)
        return bool(self._every or self.pages) or any(has_feeds)

    @cached_property
    def _page_cache(self) -> Path:
        from streamdedup.crawl.cache import usual_place

        return self._given_cache or usual_place(self._store)

    def suits_another_process(self) -> bool:
        """Tell whether another process can do the reading, and the input may be worth that."""
        if self._fetches:
            return False
        if self._has_pipe:
            return CAN_FORK  # Only a forked process inherits the pipe.
        paths = list(map(Path, self._paths))
        size = sum(path.stat().st_size for path in paths)
        return size >= _BYTES_WORTH_A_PROCESS or any(path.is_dir() for path in paths)

    def batches(self, stop: threading.Event | None = None) -> Iterator[ReadBatch]:
        """An empty batch is a pause, or the end. Polling ends at `stop`, or else at a signal."""
        if self._fetches:
            stop = stop or (_set_by_a_signal() if self._every else threading.Event())
            return in_batches(with_pauses(self._fetched(stop)), self.batch_size)
        items = self._reader.read(self._paths, self.skipped.add)
        return in_batches(with_pauses(items) if self._has_pipe else items, self.batch_size)

    def fingerprinted(self, prepare: Prepare) -> Iterator[FingerprintedBatch]:
        return (fingerprinted(prepare, batch) for batch in self.batches())

    def accepted(self, entries: Iterable[T | Refusal]) -> Iterator[T]:
        for entry in entries:
            if isinstance(entry, Refusal):
                self.refuse(entry)
            else:
                yield entry

    def judged(
        self, engine: Engine, batch: FingerprintedBatch, ticket: bytes
    ) -> list[tuple[Item, Outcome]]:
        """Judge a batch, and give the items that were not refused."""
        accepted = list(self.accepted(judged(engine, batch, ticket)))
        if self.pages:
            from streamdedup.crawl.cache import erase_blocked_pages

            erase_blocked_pages(self._page_cache, accepted)
        return accepted

    def refuse(self, *refusals: Refusal) -> None:
        for refusal in refusals:
            self.refused += 1
            tell(str(refusal))

    def exit(self) -> NoReturn:
        for line in self.pages.summary() if self.pages else ():
            tell(line)
        if self.skipped:
            count, example = len(self.skipped), min(self.skipped)
            tell(f"skipped {count:,} files of unknown kinds, such as {example}")
        sys.exit(1 if self.refused and not self._every else 0)

    def _fetched(self, stop: threading.Event) -> Iterator[Item | Refusal]:
        # The imports are here so that a scan of files does not wait for an HTTP client to load.
        from streamdedup.inputs.fetching import Downloads
        from streamdedup.inputs.polling import Poller

        with ExitStack() as stack:
            if self.pages:
                from streamdedup.crawl.cache import PageCache
                from streamdedup.crawl.crawler import Crawler

                cache = stack.enter_context(closing(PageCache(self._page_cache)))
            downloads = stack.enter_context(Downloads())
            poller = Poller(self._reader, downloads, self._every, self.window_seconds, stop)
            items = poller.read(self._paths, self.skipped.add)
            if self.pages:
                crawler = Crawler(downloads, cache, self.pages, stop)
                items = crawler.completed(items, polls=bool(self._every))
            yield from items


def _set_by_a_signal() -> threading.Event:
    event = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: event.set())
    return event
