"""The queries that the catalogue answers: which articles, stories and threads, and how many."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import msgspec

from streamdedup.core.index.records import Records
from streamdedup.core.index.states import find_story
from streamdedup.desk.catalogue.file import SLOT_TICKS
from streamdedup.desk.catalogue.terms import Search, TermMaker, term_of_name, term_of_source
from streamdedup.model.article import without_lone_surrogates
from streamdedup.model.events import By
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.clock import tick_at
from streamdedup.store.names import RecordId, record_id_at
from streamdedup.store.sqlite_database import Database
from streamdedup.threads.membership import progress_of

SortOrder = Literal["size", "newest", "oldest", "lowest", "highest"]

_STORY_ORDERS = {"newest": "key DESC", "oldest": "key"}
_MOST_SOURCES_FIRST = "sources DESC, articles DESC, updated DESC"
_THREADS_WITH_MOST_SOURCES_FIRST = "thread_sources DESC, thread_articles DESC, thread_updated DESC"
_PAIR_ORDERS = {"oldest": "ref", "lowest": "score", "highest": "score DESC"}
_HITS = "(SELECT ref FROM hits)"
# With more hits than this, it is quicker to go through the stories in order and test each.
_FEW_HITS = 30_000
_SAMPLE_FOR_WORDS = 10_000
# A hit with a lower rank is better. One that has the search as its name has 0, and one that has it
# as its headline has 1. These two lead in any order.
_NAMED, _FIRST_LOOSE_RANK, _LAST_RANK = 0, 2, 9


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
        self._typed = without_lone_surrogates(filters.search.strip())
        self.search = Search(self._typed)
        self._hit_count = self._gather_hits()
        self.has_only_latest_hits = bool(filters.most_hits) and self._hit_count == filters.most_hits

    def stories(self, order: SortOrder = "size", most: int = -1) -> list[RecordId]:
        """Give the keys of the stories that have a hit, and have changed within the period."""
        ordering = _STORY_ORDERS.get(order, _MOST_SOURCES_FIRST)
        return list(map(record_id_at, self._of_stories("key", ["has_lead"], ordering, most)))

    def stories_found(self, order: SortOrder, most: int) -> list[RecordId]:
        """Give the keys of the stories that a search finds, even if withdrawn, the best first.

        From now on, `best_hit` goes by the same ranks.
        """
        self._rank_hits()
        last = _FIRST_LOOSE_RANK if order in _STORY_ORDERS else _LAST_RANK
        query = f"""
            SELECT key FROM (
                SELECT story, min(rank) AS best FROM hits CROSS JOIN {{articles}} USING (ref)
                WHERE seen >= ?1 GROUP BY story
            ) CROSS JOIN {{stories}} ON key = story WHERE seen >= ?1
            ORDER BY min(best, ?2), {_STORY_ORDERS.get(order, _MOST_SOURCES_FIRST)} LIMIT ?3
        """
        return self._record_ids(query, self._horizon, last, most)

    def named(self, most: int) -> list[RecordId]:
        """Give the articles with the search as their name, the latest first, whatever the rest."""
        query = "SELECT rowid FROM {words} WHERE {words} MATCH ? ORDER BY rowid DESC LIMIT ?"
        return self._record_ids(query, self._by_name, most)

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
            conditions.append(f"(+ref IN {_HITS} OR +match IN {_HITS})")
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

    def best_hit(self, story: RecordId) -> RecordId | None:
        """Give the story's hit with the best rank, and of several such the latest."""
        query = """
            SELECT ref FROM {articles} CROSS JOIN hits USING (ref) WHERE story = ?
            ORDER BY rank, ref DESC LIMIT 1
        """
        return next(iter(self._record_ids(query, int.from_bytes(story))), None)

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

    def source_names(self) -> list[str]:
        return [name for (name,) in self._db.run("SELECT DISTINCT source FROM {tallies}")]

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

    def is_empty(self) -> bool:
        """Tell whether the whole window has no article, whatever the filters."""
        query = "SELECT EXISTS (SELECT 1 FROM {articles} WHERE seen >= ?)"
        return not self._db.number(query, self._horizon)

    def count_named(self, name: str) -> int:
        """Count the articles that have this id, address or event id, whatever the filters."""
        query = "SELECT count(*) FROM {words} WHERE {words} MATCH ?"
        return self._db.number(query, term_of_name(name))

    def shares_with(self, words: list[str]) -> list[float]:
        """Give the share of the latest articles that has each word, whatever the filters."""
        total, first = self._sample
        query = "SELECT count(*) FROM {words} WHERE {words} MATCH ? AND rowid >= ?"
        sought = (Search(f'"{word}"').query(self._maker) or "none" for word in words)
        counts = (self._db.number(query, each, first) for each in sought)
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
                f"EXISTS (SELECT 1 FROM {{articles}} WHERE story = key AND +ref IN {_HITS})"
            )
        query = (
            f"SELECT {column} FROM {{stories}} WHERE {' AND '.join(conditions)}"
            f" {grouping} ORDER BY {ordering} LIMIT ?3"
        )
        changed_since = 0 if self._filters.since is None else self._start
        return [value for (value,) in self._db.run(query, self._horizon, changed_since, most)]

    def _gather_hits(self) -> int | None:
        """Fill the temporary table `hits` and count it, or give None if nothing is sought."""
        if not (self._typed or self._filters.source):
            return None
        self._db.run("CREATE TEMP TABLE hits (ref INTEGER PRIMARY KEY, rank INTEGER)")
        sought = f"{self._by_name} OR ({self._by_words})" if self._by_words else self._by_name
        return self._add_hits(sought if self._typed else "", _LAST_RANK)

    def _rank_hits(self) -> None:
        """This also adds the better hits that were left out for not being among the latest."""
        closer = self.search.closer_queries(self._maker) if self._by_words else []
        for rank, query in reversed(list(enumerate([self._by_name, *closer], _NAMED))):
            self._add_hits(query, rank)

    def _add_hits(self, sought: str, rank: int) -> int:
        source, most = self._filters.source, self._filters.most_hits
        names = self._records.store.header.aliases.names_of(source) if source else []
        wanted = filter(None, [sought, " OR ".join(map(term_of_source, names))])
        adding = "REPLACE INTO hits SELECT rowid, ? FROM {words} WHERE {words} MATCH ?"
        adding += f" ORDER BY rowid DESC LIMIT {most}" if most else ""
        return self._db.run(adding, rank, " AND ".join(f"({each})" for each in wanted)).rowcount

    @cached_property
    def _by_name(self) -> str:
        """The query for the search as an id, address or event id. A story's id means its first."""
        story = find_story(self._records, self._typed)
        firsts = self._records.first_articles(story) if story else []
        names = {self._typed, *(first.fingerprint.event_id.hex() for first in firsts[:1])}
        return " OR ".join(map(term_of_name, names))

    @cached_property
    def _by_words(self) -> str:
        """The query for the search as words. It is empty if the search is surely a name."""
        # A single word or number may be both an id and a word of other articles.
        is_a_name = address_of(self._typed).page or (
            self.search.is_several_tokens and self.named(1)
        )
        return "" if is_a_name else self.search.query(self._maker)

    def _record_ids(self, query: str, *values: object) -> list[RecordId]:
        return [record_id_at(ref) for (ref,) in self._db.run(query, *values)]
