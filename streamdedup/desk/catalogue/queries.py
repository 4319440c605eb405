"""Asks a catalogue for stories, pairs and counts. The answers are record ids and numbers."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec

from streamdedup.core.index.records import Records
from streamdedup.core.index.states import find_story
from streamdedup.desk.catalogue.file import SLOT_TICKS
from streamdedup.desk.catalogue.terms import TermMaker, spelled, term_of_key, term_of_source
from streamdedup.model.article import without_lone_surrogates
from streamdedup.similarity.fingerprint.keys import address_key
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.clock import tick_at
from streamdedup.store.names import RecordId, record_id_at
from streamdedup.store.sqlite_database import Database

Order = Literal["size", "newest", "oldest", "lowest", "highest"]

_STORY_ORDERS = {"newest": "key DESC", "oldest": "key"}
_MOST_SOURCES_FIRST = "sources DESC, articles DESC, updated DESC"
_PAIR_ORDERS = {"oldest": "ref", "lowest": "score", "highest": "score DESC"}
# With more hits than this, it is quicker to go through the stories in order and test each.
_FEW_HITS = 30_000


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


class Period(NamedTuple):
    """How many articles, and how many duplicates, arrived from a tick on."""

    start: int
    articles: int
    duplicates: int


class Selection:
    """The part of a catalogue that passes some filters.

    A connection can serve only a single selection, as the hits lie in a temporary table.
    """

    def __init__(
        self, database: Database, records: Records, maker: TermMaker, filters: Filters
    ) -> None:
        self._db, self._records, self._filters = database, records, filters
        self._horizon = int.from_bytes(records.horizon)
        self._start = self._horizon
        if filters.since is not None:
            ago = tick_at(filters.since.total_seconds())
            self._start = max(self._horizon, records.times.now - ago)
        self._hit_count = self._gather_hits(maker)
        self.has_only_latest_hits = bool(filters.most_hits) and self._hit_count == filters.most_hits

    def stories(
        self, order: Order = "size", most: int = -1, with_withdrawn: bool = False
    ) -> list[RecordId]:
        """Give the keys of the stories that have a hit, and have changed within the period."""
        # A + before a column keeps SQLite from choosing the index on that column.
        conditions = ["+seen >= ?1", "updated >= ?2", *["has_lead"] * (not with_withdrawn)]
        if self._hit_count is not None and self._hit_count <= _FEW_HITS:
            of_hits = "SELECT story FROM hits CROSS JOIN {articles} USING (ref) WHERE seen >= ?1"
            conditions.append(f"key IN ({of_hits})")
        elif self._hit_count is not None:
            conditions.append(
                "EXISTS (SELECT 1 FROM {articles} WHERE story = key AND +ref IN hits)"
            )
        query = (
            f"SELECT key FROM {{stories}} WHERE {' AND '.join(conditions)}"
            f" ORDER BY {_STORY_ORDERS.get(order, _MOST_SOURCES_FIRST)} LIMIT ?3"
        )
        changed_since = 0 if self._filters.since is None else self._start
        return self._record_ids(query, self._horizon, changed_since, most)

    def pairs(
        self, order: Order, most: int, story: RecordId | None = None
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
        """Count each source's articles within the period. Those with most reprints come first."""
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
            ) GROUP BY source ORDER BY 3 DESC, 2 DESC, 1
        """
        rows = self._db.run(query, slot, self._start, slot * SLOT_TICKS)
        return [SourceCounts(*row) for row in rows]

    def periods(self, count: int) -> list[Period]:
        """Count articles and duplicates in equal parts of the period, from its first article on."""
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
        return [
            Period(start, *self._db.run(query, start, stop).fetchone())
            for start, stop in pairwise(bounds)
        ]

    def count_named(self, name: str) -> int:
        """Count the articles that have this id, address or event id, whatever the filters."""
        query = "SELECT count(*) FROM {words} WHERE {words} MATCH ?"
        return self._db.number(query, _term_of_name(name))

    def _gather_hits(self, maker: TermMaker) -> int | None:
        """Fill the temporary table `hits` and count it, or give None if nothing is sought."""
        search, source = without_lone_surrogates(self._filters.search.strip()), self._filters.source
        wanted = [spelled(term_of_source(source))] if source else []
        if search:
            wanted.append(f"({self._expression_for(search, maker)})")
        if not wanted:
            return None
        self._db.run("CREATE TEMP TABLE hits (ref INTEGER PRIMARY KEY)")
        matching = "INSERT INTO hits SELECT rowid FROM {words} WHERE {words} MATCH ?"
        if most := self._filters.most_hits:
            matching += f" ORDER BY rowid DESC LIMIT {most}"
        return self._db.run(matching, " AND ".join(wanted)).rowcount

    def _expression_for(self, search: str, maker: TermMaker) -> str:
        """Give the FTS5 query for what a person has typed, which is words or a name."""
        story = find_story(self._records, search)
        for first in self._records.first_articles(story) if story else ():
            return _term_of_name(first.fingerprint.event_id.hex())
        by_name, words = _term_of_name(search), spelled(maker.of_words(search))
        # A single word or number may be both an id and a word of other articles.
        is_a_name = address_of(search).page or (" " in words and self.count_named(search))
        return by_name if is_a_name or not words else f"{by_name} OR ({words})"

    def _record_ids(self, query: str, *values: object) -> list[RecordId]:
        return [record_id_at(ref) for (ref,) in self._db.run(query, *values)]


def _term_of_name(name: str) -> str:
    return spelled(term_of_key(address_key(name)))
