"""Writes what the store now says of some articles and stories into the catalogue's tables."""

import math
from collections.abc import Collection

from streamdedup.core.index import kept_records
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.members import Members, count_outlets
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story, Thread
from streamdedup.desk.catalogue.terms import TermMaker, packed, unpacked
from streamdedup.similarity.fingerprint.keys import identity_key
from streamdedup.store.names import record_id_at, time_of
from streamdedup.store.sqlite_database import Database, as_json
from streamdedup.threads.membership import Threads, progress_of

_ref = int.from_bytes
# On the front page, a thread needs twice the sources to stand level with one that is so much newer.
_HOURS_TO_HALVE = 24
_PAGES_PER_PURGE_STEP = 500


def refresh(database: Database, records: Records, maker: TermMaker, refs: list[int]) -> None:
    """Bring up to date the articles and the stories that have these record ids as numbers."""
    record_ids = list(map(record_id_at, refs))
    found = {_ref(each.record_id): each for each in records.load(record_ids, record_ids)}
    named = records.stories(record_ids)
    stories = {
        s.key: s for s in [*map(records.after_merges, named), *records.stories_of(found.values())]
    }
    if remove_articles(database, set(refs).difference(found)):
        database.run("UPDATE {state} SET purge = 'due'")
    # These may have got their texts only now.
    since = records.store.header.keeps_records_since
    remove_articles(database, [ref for ref, each in found.items() if ref < since and each.renewed])
    _add_terms(database, records, maker, found)
    database.run_many(
        "REPLACE INTO {articles}"
        " (ref, seen, story, source, outlet, name, is_member, is_counted, match, relation, score)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [_article_row(records, article) for _, article in sorted(found.items())],
    )
    database.run_many(
        "UPDATE {articles} SET story = ? WHERE story = ?",
        [(_ref(records.after_merges(s).key), _ref(s.key)) for s in named if s.merged_into],
    )
    gone = set(refs).difference(map(_ref, stories))
    database.run_many("DELETE FROM {stories} WHERE key = ?", [(key,) for key in gone])
    _write_stories(database, records, list(stories.values()), found.values())


def remove_articles(database: Database, refs: Collection[int]) -> bool:
    """Delete articles, with their terms, and tell whether the catalogue had any of them."""
    is_listed, listed = "ref IN (SELECT value FROM json_each(?))", as_json(list(refs))
    terms = database.run(f"SELECT ref, terms FROM {{terms}} WHERE {is_listed} ORDER BY ref", listed)
    rows = [(ref, unpacked(own)) for ref, own in terms]
    database.run_many("INSERT INTO {words} ({words}, rowid, terms) VALUES ('delete', ?, ?)", rows)
    for table in ("{terms}", "{articles}"):
        database.run(f"DELETE FROM {table} WHERE {is_listed}", listed)
    return bool(rows)


def purge_a_little(database: Database) -> bool:
    """Go on with ridding the file of removed articles' terms, and tell whether more is to be done.

    FTS5 only marks terms as deleted, and drops them when it merges its whole index into one piece.
    That takes many small transactions here, so that new articles can be indexed in between.
    """
    with database.transaction():
        if not (stage := database.run("SELECT purge FROM {state}").fetchone()[0]):
            return False
        changes = database.number("SELECT total_changes()")
        # A negative number starts a merge of everything, and a positive one continues it.
        pages = -_PAGES_PER_PURGE_STEP if stage == "due" else _PAGES_PER_PURGE_STEP
        database.run("INSERT INTO {words} ({words}, rank) VALUES ('merge', ?)", pages)
        has_worked = database.number("SELECT total_changes()") > changes + 1
        database.run("UPDATE {state} SET purge = ?", "begun" if has_worked else None)
    if not has_worked:
        with database.errors():  # The write-ahead log still has old pages.
            database.run("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    return has_worked


def _add_terms(
    database: Database, records: Records, maker: TermMaker, found: dict[int, StoredArticle]
) -> None:
    """Index the articles that are new to the catalogue."""
    query = "SELECT ref FROM json_each(?) CROSS JOIN {terms} ON ref = value"
    # FTS5 is much slower if rows come out of order.
    refs = sorted(found.keys() - {ref for (ref,) in database.run(query, as_json(list(found)))})
    kept = kept_records.read(records, [found[ref].record_id for ref in refs])
    terms = maker.of_articles(zip((found[ref] for ref in refs), kept, strict=True))
    rows = list(zip(refs, terms, strict=True))
    database.run_many("INSERT INTO {terms} VALUES (?, ?)", [(r, packed(t)) for r, t in rows])
    database.run_many("INSERT INTO {words} (rowid, terms) VALUES (?, ?)", rows)


def _article_row(records: Records, article: StoredArticle) -> tuple[object, ...]:
    own, link = article.fingerprint, article.link if article.is_member else None
    return (
        _ref(article.record_id),
        _ref(article.last_seen),
        _ref(records.story_of(article).key),
        own.source,
        records.store.header.aliases.outlet_of(own.source),
        identity_key(own.source, own.id),
        article.is_member,
        article.is_member and not article.receipt.is_later_version,
        *((_ref(link.match), link.relation, link.similarity) if link else (None, None, None)),
    )


def _write_stories(
    database: Database, records: Records, stories: list[Story], met: Collection[StoredArticle]
) -> None:
    """Write the stories' rows, and what follows from them for their articles.

    `met` are the articles that were just read, which show how recently their stories were seen.
    """
    updated = {story.key: story.last_changed for story in stories}
    seen = dict(updated)
    for article in met:
        own = records.story_of(article).key
        updated[own] = max(updated[own], article.record_id)  # A story may not have noted it.
        seen[own] = max(seen[own], article.last_seen)
    threads = Threads(records)
    found = threads.with_stories(stories) if progress_of(records) else []
    of_threads = {thread.id: _thread_columns(records, thread) for thread in found}
    rows, origins, long_lived = [], [], []
    for story in stories:
        key, sources = _ref(story.key), Members(records, story).count_sources_ever()
        lead, firsts = lead_of(records, story), records.first_articles(story)
        times = _ref(updated[story.key]), _ref(seen[story.key])
        in_thread = of_threads[threads.id_of(story)] if found else (None,) * 5
        rows.append((key, sources, story.articles, *times, lead is not None, *in_thread))
        if origin := story.earliest or next((first.name for first in firsts), None):
            outlet = records.store.header.aliases.outlet_of(origin.source)
            origins.append((key, outlet, identity_key(origin.source, origin.id), sources > 1))
        long_lived += [(key, _ref(each.record_id)) for each in filter(None, (lead, *firsts))]
    database.run_many(
        "INSERT INTO {stories} VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)"
        " ON CONFLICT (key) DO UPDATE SET sources = ?2, articles = ?3, has_lead = ?6, thread = ?7,"
        " thread_sources = ?8, thread_articles = ?9, thread_updated = ?10, prominence = ?11,"
        " updated = max(updated, ?4), seen = max(seen, ?5)",
        rows,
    )
    # Each origin is a story's key, the outlet and the name of the article that had it first, and
    # whether other sources have it too.
    flags = "(source NOT NULL AND outlet != ?2, name = ?3 AND ?4)"
    database.run_many(
        f"UPDATE {{articles}} SET (is_reprint, is_reprinted) = {flags}"
        f" WHERE story = ?1 AND (is_reprint, is_reprinted) != {flags}",
        origins,
    )
    # The store keeps a story's first articles and its lead for as long as the story.
    of_story = "(SELECT seen FROM {stories} WHERE key = ?1)"
    database.run_many(
        f"UPDATE {{articles}} SET seen = {of_story} WHERE ref = ?2 AND seen < {of_story}",
        long_lived,
    )


def _thread_columns(records: Records, thread: Thread) -> tuple[bytes, int, int, int, float]:
    sources, strands = count_outlets(records, thread.sources), thread.shown
    # A date in the future must not hold a thread at the top.
    hours = (min(each.hour, time_of(each.key).timestamp() / 3600) for each in strands)
    # Where sources are few or unnamed, the number of stories shows what matters.
    weight = 1 + sources + len(strands) / 2
    prominence = math.log2(weight) + max(hours, default=0) / _HOURS_TO_HALVE
    return thread.id, sources, sum(s.articles for s in strands), _ref(thread.updated), prominence
