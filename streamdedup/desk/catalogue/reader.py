"""Reads a store through its catalogue. The commands, the routes and the desk all start here."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import LogPosition, Story
from streamdedup.core.index.states import find_story, states_of
from streamdedup.core.index.update import write
from streamdedup.desk.catalogue.file import SLOT_TICKS, open_catalogue
from streamdedup.desk.catalogue.filling import backlog, noted_position
from streamdedup.desk.catalogue.terms import TermMaker, term_of_name, term_of_source
from streamdedup.model.article import without_lone_surrogates
from streamdedup.model.batches import batches_of
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import By, State
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND, tick_at
from streamdedup.store.names import RecordId, record_id_at
from streamdedup.store.sqlite_database import Database
from streamdedup.threads.following import begin, require_threads
from streamdedup.threads.membership import progress_of
from streamdedup.threads.states import find_threads, states_of_threads

_STATES_AT_A_TIME = 200
_LOOK_EVERY_SECONDS = 0.03
# While writers go on, any answer is soon out of date, so it is not worth a longer wait than this.
_WAIT_AMID_WRITES_SECONDS = 0.3
_STUCK_AFTER_SECONDS = 10

SortOrder = Literal["size", "newest", "oldest", "lowest", "highest"]

_STORY_ORDERS = {"newest": "key DESC", "oldest": "key"}
_MOST_SOURCES_FIRST = "sources DESC, articles DESC, updated DESC"
_THREADS_WITH_MOST_SOURCES_FIRST = "thread_sources DESC, thread_articles DESC, thread_updated DESC"
_PAIR_ORDERS = {"oldest": "ref", "lowest": "score", "highest": "score DESC"}
# With more hits than this, it is quicker to go through the stories in order and test each.
_FEW_HITS = 30_000
_SAMPLE_FOR_WORDS = 10_000


@dataclass(frozen=True)
class Filters:
    """What to list. An article is a hit if it is of the source and has the words or the name."""

    since: timedelta | None = None  # None stands for the store's whole window.
    source: str = ""
    search: str = ""
    relation: str = ""  # This concerns only pairs.
    most_hits: int | None = None  # Of more hits than this, only the latest count.


class SourceCounts(msgspec.Struct):
    """A source's articles, those that copy another source, and those that others have copied."""

    source: str
    articles: int
    reprints: int
    reprinted: int


class Lag(NamedTuple):
    """About how many articles a catalogue has still to read."""

    lacking: int
    is_trailing: bool  # It has been current, and is only behind writers that go on.


class Reader:
    """Answers questions from a store and its catalogue, which it never fills.

    Several threads may use it, if they may use its store.
    """

    def __init__(self, store: Store, path: Path, namespace: str) -> None:
        self.store = store
        self._path, self._namespace = path, namespace
        self._own = threading.local()
        self._has_been_current = False
        self._last_position: LogPosition | None = None
        self._moved_at = 0.0

    @contextmanager
    def selecting(self, records: Records, filters: Filters) -> Iterator["Selection"]:
        if not hasattr(self._own, "maker"):
            self._own.maker = TermMaker()
        with closing(open_catalogue(self._path, self._namespace)) as database, database.errors():
            yield Selection(database, records, self._own.maker, filters)

    def states(
        self, by: By, filters: Filters, start: int, stop: int | None
    ) -> Iterator[Sequence[State]]:
        """Give a slice of the states, those with most sources first, a few at a time."""
        most = -1 if stop is None else stop
        with self.selecting(Records(self.store), filters) as selection:
            keys = selection.stories(most=most) if by == "story" else selection.threads(most)
        for some in batches_of(keys[start:], _STATES_AT_A_TIME):
            yield _states_under(Records(self.store), by, some)

    def newest(
        self, by: By, filters: Filters, start: int, stop: int | None
    ) -> Iterator[tuple[Sequence[State], dict[str, str]]]:
        """Give a slice of the states, the last to begin first, and some ids to list them under.

        A story that passes a filter may be merged into one that did not. That must not look new, so
        under a filter a state is listed under the story id in the event of its first hit.
        """
        most = -1 if stop is None else stop
        with self.selecting(Records(self.store), filters) as selection:
            is_story = by == "story"
            keys = selection.stories("newest", most) if is_story else selection.newest_threads(most)
            first_hits = selection.first_hits(by)
        for some in batches_of(keys[start:], _STATES_AT_A_TIME):
            records = Records(self.store)
            records.load(first_hits[key] for key in some if key in first_hits)
            other_ids = {
                (records.story_of(hit).id if is_story else key).hex(): hit.story_id.hex()
                for key in some
                for hit in records.articles(filter(None, [first_hits.get(key)]))
            }
            yield _states_under(records, by, some), other_ids

    def sources(self, filters: Filters) -> list[SourceCounts]:
        with self.selecting(Records(self.store), filters) as selection:
            return selection.sources()

    def wait_until_current(self, seconds: float) -> Lag:
        """Wait for the catalogue to show all that is stored now, and say what it still lacks."""
        began, records = time.monotonic(), Records(self.store)
        newest = change_log.end(records)
        # Record ids run ahead of the clock if many articles come at once, but not by a second.
        asked_at = records.times.now + TICKS_PER_SECOND
        with closing(open_catalogue(self._path, self._namespace)) as database:
            while lacking := backlog(database, newest, asked_at):
                waited = time.monotonic() - began
                if waited > _WAIT_AMID_WRITES_SECONDS and self._is_trailing(database, newest):
                    return Lag(lacking, is_trailing=True)
                if waited > seconds:
                    return Lag(lacking, is_trailing=False)
                time.sleep(_LOOK_EVERY_SECONDS)
        self._has_been_current = True
        return Lag(0, is_trailing=False)

    def wait_for_threads(self, seconds: float) -> bool:
        """Ask for threads, and tell whether all that is stored now has been placed in time.

        Raises SettingsError if the store cannot have any.
        """
        require_threads(self.store.header)
        if not self.store.header.is_current:
            raise SettingsError("threads are kept in the store, so it needs `streamdedup upgrade`")
        deadline, records = time.monotonic() + seconds, Records(self.store)
        newest = change_log.end(records).at
        progress = progress_of(records) or write(self.store, begin)
        while progress.placed_up_to < newest:
            if time.monotonic() > deadline:
                return False
            time.sleep(_LOOK_EVERY_SECONDS)
            progress = progress_of(Records(self.store)) or progress
        return True

    def _is_trailing(self, database: Database, newest: LogPosition) -> bool:
        """Tell whether writers have gone on from there, and the catalogue is following them."""
        if (position := noted_position(database)) != self._last_position:
            self._last_position, self._moved_at = position, time.monotonic()
        is_moving = time.monotonic() < self._moved_at + _STUCK_AFTER_SECONDS
        has_news = change_log.end(Records(self.store)) != newest
        return self._has_been_current and is_moving and has_news


class Selection:
    """The part of a catalogue that passes some filters. It answers with record ids and numbers.

    A connection can serve only a single selection, as the hits lie in a temporary table.
    """

    def __init__(
        self, database: Database, records: Records, maker: TermMaker, filters: Filters
    ) -> None:
        self._db, self._records, self._filters, self._maker = database, records, filters, maker
        self._horizon = int.from_bytes(records.horizon)
        self._start = self._horizon
        if filters.since is not None:
            ago = tick_at(filters.since.total_seconds())
            self._start = max(self._horizon, records.times.now - ago)
        self._hit_count = self._gather_hits()
        self.has_only_latest_hits = bool(filters.most_hits) and self._hit_count == filters.most_hits

    def stories(
        self, order: SortOrder = "size", most: int = -1, with_withdrawn: bool = False
    ) -> list[RecordId]:
        """Give the keys of the stories that have a hit, and have changed within the period."""
        ordering = _STORY_ORDERS.get(order, _MOST_SOURCES_FIRST)
        conditions = [] if with_withdrawn else ["has_lead"]
        return list(map(record_id_at, self._of_stories("key", conditions, ordering, most)))

    def threads(self, most: int = -1, as_front_page: bool = False) -> list[bytes]:
        """Give the ids of the threads of the stories that `stories` would give."""
        ordering = "prominence DESC" if as_front_page else _THREADS_WITH_MOST_SOURCES_FIRST
        return self._of_stories("DISTINCT thread", ["has_lead", "thread NOT NULL"], ordering, most)

    def newest_threads(self, most: int) -> list[bytes]:
        """Do as `threads` does, by their beginnings. A story that awaits its thread is left out."""
        progress = progress_of(self._records)
        placed = f"key <= {int.from_bytes(progress.placed_up_to if progress else b'')}"
        conditions = ["has_lead", "thread NOT NULL", placed]
        return self._of_stories("thread", conditions, "min(key) DESC", most, "GROUP BY thread")

    def first_hits(self, by: By) -> dict[bytes, RecordId]:
        """Give the first hit of each story by its key, or of each thread by its id."""
        if self._hit_count is None:
            return {}
        rows = self._db.run(
            f"SELECT {'key' if by == 'story' else 'thread'}, min(ref) FROM hits"
            " CROSS JOIN {articles} USING (ref) CROSS JOIN {stories} ON key = story"
            " WHERE is_member GROUP BY 1"
        )
        return {record_id_at(k) if by == "story" else k: record_id_at(ref) for k, ref in rows}

    def pairs(
        self, order: SortOrder, most: int, story: RecordId | None = None
    ) -> list[tuple[RecordId, RecordId]]:
        """Give duplicates that are hits or matched one, each with the key of its story.

        They are those that arrived within the period or, if a story is given, all of that story's.
        """
        conditions = ["score NOT NULL", "?1 IN ('', relation)"]
        if self._hit_count is not None:
            conditions.append("(+ref IN hits OR +match IN hits)")
        is_by_score = order in ("lowest", "highest")
        if story:
            conditions += ["story = ?2", f"+seen >= {self._horizon}"]
        else:
            conditions.append("+ref >= ?2" if is_by_score else "ref >= ?2")
        query = (
            f"SELECT ref, story FROM {{articles}} WHERE {' AND '.join(conditions)}"
            f" ORDER BY {_PAIR_ORDERS.get(order, 'ref DESC')} LIMIT ?3"
        )
        within = int.from_bytes(story) if story else self._start
        found = self._db.run(query, self._filters.relation, within, most)
        return [(record_id_at(ref), record_id_at(key)) for ref, key in found]

    def newest_hit(self, story: RecordId) -> RecordId | None:
        """Give the story's latest article that is a hit, or None if nothing was searched for."""
        if self._hit_count is None:
            return None
        query = "SELECT ref FROM {articles} WHERE story = ? AND +ref IN hits ORDER BY ref DESC"
        return next(iter(self._record_ids(f"{query} LIMIT 1", int.from_bytes(story))), None)

    def sources(self) -> list[SourceCounts]:
        """Count each outlet's articles within the period. Those with most reprints come first."""
        # Whole slots of time have tallies. Only the articles before the first of those are counted.
        slot = self._start // SLOT_TICKS + 1
        query = """
            SELECT source, sum(articles), sum(reprints), sum(reprinted) FROM (
                SELECT source, sum(articles) AS articles, sum(reprints) AS reprints,
                    sum(reprinted) AS reprinted
                FROM {tallies} WHERE slot >= ?1 GROUP BY source
                UNION ALL
                SELECT source, 1, is_reprint, is_reprinted FROM {articles}
                WHERE ref >= ?2 AND ref < ?3 AND is_counted AND source NOT NULL
            ) GROUP BY source ORDER BY 2 DESC, 1
        """
        rows = self._db.run(query, slot, self._start, slot * SLOT_TICKS).fetchall()
        labels = self._records.store.header.aliases.labels_for(row[0] for row in rows)
        by_outlet = defaultdict(list)
        for source, *figures in rows:
            by_outlet[labels[source]].append(figures)
        counts = (
            SourceCounts(name, *map(sum, zip(*own, strict=True))) for name, own in by_outlet.items()
        )
        return sorted(counts, key=lambda each: (-each.reprints, -each.articles, each.source))

    def periods(self, count: int) -> list[tuple[int, ...]]:
        """Cut the period into equal parts, from its first article on.

        Each part has the tick at which it starts, and its numbers of articles and of duplicates.
        """
        first = self._db.number("SELECT min(ref) FROM {articles} WHERE ref >= ?", self._start)
        end = max(self._records.times.now, self._db.number("SELECT max(ref) FROM {articles}")) + 1
        query = """SELECT (
            SELECT count(*) FROM {articles} INDEXED BY {members_by_arrival}
            WHERE is_member AND ref >= ?1 AND ref < ?2
        ), (
            SELECT count(*) FROM {articles} INDEXED BY {copies_by_arrival}
            WHERE score NOT NULL AND ref >= ?1 AND ref < ?2
        )"""
        bounds = [first + (end - first) * n // count for n in range(count + 1)] if first else []
        return [(part[0], *self._db.run(query, *part).fetchone()) for part in pairwise(bounds)]

    def count_named(self, name: str) -> int:
        """Count the articles that have this id, address or event id, whatever the filters."""
        query = "SELECT count(*) FROM {words} WHERE {words} MATCH ?"
        return self._db.number(query, term_of_name(name))

    def shares_with(self, words: list[str]) -> list[float]:
        """Give the share of the latest articles that has each word, whatever the filters."""
        total, first = self._sample
        query = "SELECT count(*) FROM {words} WHERE {words} MATCH ? AND rowid >= ?"
        counts = (
            self._db.number(query, self._maker.of_words(word) or "none", first) for word in words
        )
        return [(count + 1) / (total + 2) for count in counts]

    @cached_property
    def _sample(self) -> tuple[int, int | None]:
        """The number of the latest articles, and the first of them."""
        latest = f"SELECT ref FROM {{articles}} ORDER BY ref DESC LIMIT {_SAMPLE_FOR_WORDS}"
        total, first = self._db.run(f"SELECT count(*), min(ref) FROM ({latest})").fetchone()
        return total, first

    def _of_stories(
        self, column: str, wanted: list[str], ordering: str, most: int, grouping: str = ""
    ) -> list[Any]:
        # A + before a column keeps SQLite from choosing the index on that column.
        conditions = ["+seen >= ?1", "updated >= ?2", *wanted]
        if self._hit_count is not None and self._hit_count <= _FEW_HITS:
            of_hits = "SELECT story FROM hits CROSS JOIN {articles} USING (ref) WHERE seen >= ?1"
            conditions.append(f"key IN ({of_hits})")
        elif self._hit_count is not None:
            conditions.append(
                "EXISTS (SELECT 1 FROM {articles} WHERE story = key AND +ref IN hits)"
            )
        query = (
            f"SELECT {column} FROM {{stories}} WHERE {' AND '.join(conditions)}"
            f" {grouping} ORDER BY {ordering} LIMIT ?3"
        )
        changed_since = 0 if self._filters.since is None else self._start
        return [value for (value,) in self._db.run(query, self._horizon, changed_since, most)]

    def _gather_hits(self) -> int | None:
        """Fill the temporary table `hits` and count it, or give None if nothing is sought."""
        search, source = without_lone_surrogates(self._filters.search.strip()), self._filters.source
        names = self._records.store.header.aliases.names_of(source)
        wanted = [f"({' OR '.join(map(term_of_source, names))})"] if source else []
        if search:
            wanted.append(f"({self._expression_for(search)})")
        if not wanted:
            return None
        self._db.run("CREATE TEMP TABLE hits (ref INTEGER PRIMARY KEY)")
        matching = "INSERT INTO hits SELECT rowid FROM {words} WHERE {words} MATCH ?"
        if most := self._filters.most_hits:
            matching += f" ORDER BY rowid DESC LIMIT {most}"
        return self._db.run(matching, " AND ".join(wanted)).rowcount

    def _expression_for(self, search: str) -> str:
        """Give the FTS5 query for what a person has typed, which is words or a name."""
        story = find_story(self._records, search)
        for first in self._records.first_articles(story) if story else ():
            return term_of_name(first.fingerprint.event_id.hex())
        by_name, words = term_of_name(search), self._maker.of_words(search)
        # A single word or number may be both an id and a word of other articles.
        is_a_name = address_of(search).page or (" " in words and self.count_named(search))
        return by_name if is_a_name or not words else f"{by_name} OR ({words})"

    def _record_ids(self, query: str, *values: object) -> list[RecordId]:
        return [record_id_at(ref) for (ref,) in self._db.run(query, *values)]


def _states_under(records: Records, by: By, keys: list[bytes]) -> Sequence[State]:
    if by == "story":
        return states_of(records, standing_stories(records, keys))
    return states_of_threads(records, find_threads(records, keys).values())


def standing_stories(records: Records, keys: list[RecordId]) -> list[Story]:
    """Read the stories under these keys, but not those that have been merged away or emptied."""
    records.load([], keys)
    return [story for story in records.stories(keys) if not story.merged_into]
