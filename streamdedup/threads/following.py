"""Keeps a store's threads in step with its stories, by following the change log.

Any number of processes may do so at once. Each compares stories by itself, without holding up a
writer, and then makes a short write that leaves out whatever another has done meanwhile.

The store's `ThreadProgress` says up to which time stories have been placed. A process never gets
ahead of that, so if it finds that it is, the store has gone back in time, and it starts again. The
stories that are older than the log's position, as at the first use, are found by a *pass*.
"""

import logging
import math
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from streamdedup.core.index import change_log
from streamdedup.core.index.change_log import News
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    ChangedStory,
    LogEntry,
    LogPosition,
    StoredArticle,
    ThreadProgress,
)
from streamdedup.core.index.update import Update, write
from streamdedup.core.index.walk import walk
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import SettingsError, StreamdedupError
from streamdedup.model.events import NewsKind
from streamdedup.store.base import Store
from streamdedup.store.clock import tick_at
from streamdedup.store.header import Header
from streamdedup.store.names import ARTICLES, STORIES, RecordId, record_id_at, record_id_of
from streamdedup.threads.likeness import WEIGHTS, Weights, chances_of
from streamdedup.threads.membership import PROGRESS, Threads, is_alive, progress_of
from streamdedup.threads.placing import LEAST_CHANCE, Candidate, Neighbour, place_all
from streamdedup.threads.recent import MOST_STORIES, RecentStories

STORIES_PER_STEP = 500
# A process that starts reads the stories of this time again, as older ones hardly get company.
_RECALLED_TICKS = tick_at(3 * 86_400)
_CHANCE_WORTH_READING = 0.05
_REST_AFTER_FAILURE_SECONDS = 10

log = logging.getLogger(__name__)


class _Work(NamedTuple):
    """What has changed between two times, as it was read outside of any update."""

    start: RecordId
    end: RecordId
    position: LogPosition  # The log goes on from here.
    changed: list[ChangedStory]
    articles: list[StoredArticle]  # Those that have just arrived are among these.
    recorded: list[RecordId]  # The stories under these keys concern a thread's record.
    candidates: list[Candidate]


class Threader:
    """Makes a store's threads. Raises SettingsError if its fingerprints have no words."""

    _recent: RecentStories
    _reached: RecordId  # This process has followed the store up to this time.

    def __init__(self, store: Store, weights: Weights = WEIGHTS) -> None:
        require_threads(store.header)
        self._store, self._weights = store, weights
        self._steps: Iterator[bool] | None = None

    def catch_up(self, advance: Callable[[int], object] = lambda _: None) -> None:
        """Follow all that has changed by now. `advance` is told roughly of each step's size."""
        while self.step():
            advance(STORIES_PER_STEP)

    def step(self) -> bool:
        """Do a little of what is due, and tell whether more is waiting."""
        if is_current(Records(self._store)):
            return False
        # After a failure, the stories in memory may be ahead of the store, so all starts again.
        steps, self._steps = self._steps or self._follow(), None
        for has_more in steps:
            self._steps = steps
            return has_more
        return True

    def _follow(self) -> Iterator[bool]:
        """Yield after each step whether more is waiting. It ends if it has to start again."""
        stored = write(self._store, begin)
        self._recent, self._reached = RecentStories(), stored.placed_up_to
        position = stored.position
        # A story that has no record has its article's record id as its key.
        names = chain.from_iterable(walk(self._store, ARTICLES, STORIES))
        keys = sorted(set(map(record_id_of, names)))
        placed = bisect_right(keys, self._reached)
        yield from self._recall(keys[:placed])
        for some in batches_of(keys[placed : bisect_right(keys, position.at)], STORIES_PER_STEP):
            records = Records(self._store)
            if not self._advance(records, [_entry_for(records, some)], position, some[-1]):
                return
            yield True
        while news := write(self._store, partial(_read_on, position)):
            position = news.position
            if not self._advance(Records(self._store), news.entries, position, position.at):
                return
            yield news.has_more

    def _recall(self, keys: list[RecordId]) -> Iterator[bool]:
        """Read the latest of the stories that were placed before this process began."""
        oldest = bisect_left(keys, record_id_at(int.from_bytes(self._reached) - _RECALLED_TICKS))
        for some in batches_of(keys[oldest:][-MOST_STORIES:], STORIES_PER_STEP):
            if firsts := first_articles(Records(self._store), some):
                self._recent.add(firsts, self._store.header.aliases)
            yield True

    def _advance(
        self, records: Records, entries: list[LogEntry], position: LogPosition, end: RecordId
    ) -> bool:
        """Make threads follow these entries. Gives false if the store has gone back in time."""
        start, self._reached = self._reached, end
        changed = [story for entry in entries for story in entry.stories]
        keys = sorted({story.key for story in changed})
        articles = records.load({each for entry in entries for each in entry.articles}, keys)
        (threads := Threads(records)).load(records.load_stories(keys))
        stories = records.stories(keys)
        recorded = [
            s.key for s in stories if s.thread or threads.is_recorded(records.after_merges(s))
        ]
        candidates: list[Candidate] = []
        firsts = first_articles(records, keys[bisect_right(keys, start) :])
        for some in batches_of(firsts, STORIES_PER_STEP):
            candidates += self._candidates_among(some)
        work = _Work(start, end, position, changed, articles, recorded, candidates)
        return write(self._store, partial(_apply, work))

    def _candidates_among(self, firsts: list[StoredArticle]) -> Iterator[Candidate]:
        neighbourhoods = self._recent.at(self._recent.add(firsts, self._store.header.aliases))
        chances = chances_of(neighbourhoods, self._weights)
        for row in (chances.max(axis=1) > LEAST_CHANCE).nonzero()[0].tolist():
            others = map(record_id_at, neighbourhoods["record_id"][row, 1:].tolist())
            ranked = sorted(map(Neighbour, chances[row].tolist(), others), reverse=True)
            yield Candidate(firsts[row], [n for n in ranked if n.chance > _CHANCE_WORTH_READING])


def steps_when_wanted(store: Store) -> Iterator[bool]:
    """Do a step for each item that is taken, if anyone has asked for the store's threads.

    An item tells whether more is waiting. A failure, as on a read-only store, is logged and
    waited out, so that the caller's other work goes on.
    """
    threader, failed_at = None, -math.inf
    while True:
        has_more = False
        if time.monotonic() > failed_at + _REST_AFTER_FAILURE_SECONDS:
            try:
                if threader is None and store.header.is_current and progress_of(Records(store)):
                    threader = Threader(store)
                has_more = threader is not None and threader.step()
            except StreamdedupError as error:
                log.error("threads are not being kept current: %s", error)
                failed_at = time.monotonic()
        yield has_more


def can_have_threads(header: Header) -> bool:
    return header.recipes[0].own.matching == "verified"


def require_threads(header: Header) -> None:
    if not can_have_threads(header):
        raise SettingsError("threads need articles' words, which --matching simhash does not keep")


def begin(update: Update) -> ThreadProgress:
    """Note that the store's threads are wanted, and give how far they have been made."""
    if (progress := progress_of(update.records)) is None:
        update.records.put(PROGRESS, progress := ThreadProgress(change_log.end(update.records)))
    return progress


def is_current(records: Records) -> bool:
    progress, end = progress_of(records), change_log.end(records)
    return progress is not None and progress.position == end and progress.placed_up_to >= end.at


def first_articles(records: Records, keys: list[RecordId]) -> list[StoredArticle]:
    """Read the articles that stand for the stories under these keys, if they have any news."""
    records.load([], keys)
    standing = (story for story in records.stories(keys) if is_alive(records, story))
    firsts = records.articles(story.first for story in standing if story.first)
    usable = (each for each in firsts if each.is_member and not each.fingerprint.too_short)
    return [each for each in usable if not each.fingerprint.is_removal_notice]


def _entry_for(records: Records, keys: list[RecordId]) -> LogEntry:
    """Describe stored stories as the log would if they were new."""
    records.load([], keys)
    stories = [s for s in records.stories(keys) if is_alive(records, records.after_merges(s))]
    articles = [story.key for story in stories]
    articles += [each for s in stories if s.size > 1 for each in Members(records, s).copy_ids()]
    return LogEntry(keys[-1], articles, [ChangedStory(s.key, s.id) for s in stories], [])


def _read_on(position: LogPosition, update: Update) -> News | None:
    """Give the next entries. If some are gone, give None, and ask for a pass if nobody had them."""
    news = change_log.read(update.records, position, 2 * STORIES_PER_STEP)
    if news.has_gap and (stored := begin(update)).position == position:
        stored.position = change_log.end(update.records)
        update.records.put(PROGRESS, stored)
    return None if news.has_gap else news


def _apply(work: _Work, update: Update) -> bool:
    records, progress = update.records, progress_of(update.records)
    if progress is None or (done := progress.placed_up_to) < work.start:
        return False
    if done > max(work.start, work.end):  # Another process has done all of this.
        return True
    if progress.position.at > max(done, work.position.at):  # Another has asked for a later pass.
        return False
    threads = Threads(records)
    _follow_changes(threads, work)
    joined = place_all(threads, [each for each in work.candidates if each.first.story > done])
    arrived = [each for each in work.articles if each.record_id > done and each.is_member]
    counts = Counter(progress.counts) + Counter(_kind_of_news(each, joined) for each in arrived)
    if (new := ThreadProgress(work.position, work.end, dict(counts))) != progress:
        records.put(PROGRESS, new)
    threads.log_changes()
    return True


def _follow_changes(threads: Threads, work: _Work) -> None:
    records = threads.records
    threads.load(stories := records.load_stories(work.recorded))
    for changed in work.changed:
        if changed.thread:
            threads.drop_strand(changed.thread, changed.key)
        if not any(story.thread for story in records.stories([changed.key])):
            threads.announce(changed)
    for part in records.stories(work.recorded):
        if part.thread and part not in records.near_parts_of(records.after_merges(part)):
            threads.take_off(part)  # It is a far part, which its story would not look at again.
    for story in stories:
        threads.refresh(story)


def _kind_of_news(article: StoredArticle, joined: set[RecordId]) -> NewsKind:
    if article.link:
        return "duplicate"
    return "another-report" if article.record_id in joined else "new"
