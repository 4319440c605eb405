"""Where a store's catalogue lies, and which tables it has."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from streamdedup.model.errors import ServiceError, SettingsError
from streamdedup.model.logins import url_to_show
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.store.clock import TICKS_PER_SECOND
from streamdedup.store.sqlite_database import Database

_APPLICATION_ID = int.from_bytes(b"sdca")
# A catalogue with another number is emptied and filled again. Raise it if tables or terms change.
_LAYOUT = 6
_CACHE_KIB = 64 * 1024

SLOT_TICKS = 15 * 60 * TICKS_PER_SECOND

# A `ref` or `key` is a record id as a number, which is the tick at which the thing arrived.
_TABLES = {
    # The first three are the position in the change log. All before `swept` may be missing.
    "state": """(
        page INTEGER, entries INTEGER, at BLOB, swept INTEGER,
        settings BLOB, has_threads INTEGER,
        purge TEXT  -- This is 'due', 'begun' or NULL. See `rows.purge_a_little`.
    )""",
    # These articles and stories are still to be read from the store.
    "pending": "(ref INTEGER PRIMARY KEY)",
    "articles": """(
        ref INTEGER PRIMARY KEY,
        seen INTEGER,  -- It expires a window after this.
        story INTEGER,
        source TEXT,
        outlet TEXT,  -- This is the same for all of an outlet's names.
        name INTEGER,  -- This is the hash of its source and id.
        is_member INTEGER,
        is_counted INTEGER,  -- It is a member, and no later version.
        match INTEGER,  -- These three are NULL unless it is a duplicate.
        relation TEXT,
        score REAL,
        is_reprint INTEGER DEFAULT 0,
        is_reprinted INTEGER DEFAULT 0
    )""",
    "stories": """(
        key INTEGER PRIMARY KEY,
        sources INTEGER,
        articles INTEGER,
        updated INTEGER,
        seen INTEGER,
        has_lead INTEGER,
        thread BLOB,  -- These describe its thread. They are NULL until threads are asked for.
        thread_sources INTEGER,
        thread_articles INTEGER,
        thread_updated INTEGER,
        prominence REAL
    )""",
    # Triggers count each source's articles here, so that no list need go through all of them.
    "tallies": """(
        source TEXT,
        slot INTEGER,  -- This is their `ref`, divided by SLOT_TICKS.
        articles INTEGER,
        reprints INTEGER,
        reprinted INTEGER,
        PRIMARY KEY (source, slot)
    ) WITHOUT ROWID""",
    # FTS5 can delete an article only if it is given the terms again.
    "terms": "(ref INTEGER PRIMARY KEY, terms BLOB)",
}
_INDEXES = {
    "articles_by_age": "{articles} (seen)",
    "articles_by_story": "{articles} (story)",
    "members_by_arrival": "{articles} (ref) WHERE is_member",
    "copies_by_arrival": "{articles} (ref) WHERE score NOT NULL",
    "copies_by_score": "{articles} (score, relation, match, story) WHERE score NOT NULL",
    "stories_by_age": "{stories} (seen)",
    "stories_by_spread": "{stories} (sources, articles, updated, seen, has_lead)",
    "threads_by_spread": "{stories} (thread_sources, thread_articles, thread_updated)"
    " WHERE thread NOT NULL",
    "threads_by_prominence": "{stories} (prominence) WHERE thread NOT NULL",
}
_WORDS = "fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)"


class CatalogueError(ServiceError):
    """The catalogue's file cannot be used. The store itself is not affected."""


def usual_place(settings: Settings) -> Path:
    """Give a path beside a store that is a file, and else one in the user's cache folder."""
    address = str(settings.store)
    if Path(address).is_file():
        return Path(f"{address}.catalogue").resolve()
    name = hash_of(url_to_show(address).encode(errors="replace")).hex()
    return user_cache_path("streamdedup") / f"{name}.catalogue"


def open_catalogue(path: Path, namespace: str) -> Database:
    """Open the catalogue of a namespace, and make it if there is none."""
    try:
        _make_if_missing(path)
        database = Database(str(path), namespace, "catalogue")
        try:
            _set_up(database)
        except BaseException:
            database.close()
            raise
    except (OSError, ServiceError) as error:
        advice = _advice_on(error)
        raise CatalogueError(f"cannot open the catalogue ({error}): {advice}") from error
    return database


def empty(database: Database) -> None:
    """Make all of the namespace's tables anew. Call it within a transaction."""
    for table in ("words", *_TABLES):
        database.run(f"DROP TABLE IF EXISTS {{{table}}}")
    for table, columns in _TABLES.items():
        database.run(f"CREATE TABLE {{{table}}} {columns}")
    for index, definition in _INDEXES.items():
        database.run(f"CREATE INDEX {{{index}}} ON {definition}")
    _create_triggers(database)
    database.run(f"CREATE VIRTUAL TABLE {{words}} USING {_WORDS}")
    # With a higher number, FTS5 can report that it has nothing to merge while a purge is half done.
    database.run("INSERT INTO {words} ({words}, rank) VALUES ('usermerge', 2)")
    database.run("INSERT INTO {state} DEFAULT VALUES")
    database.run(f"CREATE TABLE IF NOT EXISTS {{layout}} AS SELECT {_LAYOUT} AS number")
    database.run(f"UPDATE {{layout}} SET number = {_LAYOUT}")


def _advice_on(error: Exception) -> str:
    code = getattr(error.__cause__, "sqlite_errorcode", 0) % 256  # The rest are details.
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return "delete it if it is damaged, or name another file with --catalogue"
    if code == sqlite3.SQLITE_ERROR:  # A statement was not understood.
        own = f"this Python has SQLite {sqlite3.sqlite_version}"
        return f"it needs SQLite 3.34 or later, built with FTS5 and JSON, and {own}"
    return "give --catalogue a file that can be written"


def _create_triggers(database: Database) -> None:
    """Have every change of an article's row change the tally that it counts in."""
    come, go = _tallying("new", "+"), _tallying("old", "-")
    changed = "UPDATE OF is_reprint, is_reprinted"
    for event, statements in (("INSERT", come), ("DELETE", go), (changed, come + go)):
        name = f"tally_{event[:6].lower()}"
        database.run(
            f"CREATE TRIGGER {{{name}}} AFTER {event} ON {{articles}} BEGIN {statements} END"
        )


def _tallying(row: str, sign: str) -> str:
    """Give the statements that add a trigger's `new` row to its tally, or subtract its `old`."""
    place = f"{row}.source, {row}.ref / {SLOT_TICKS}"
    return f"""
        INSERT INTO {{tallies}}
        SELECT {place}, {sign}1, {sign}{row}.is_reprint, {sign}{row}.is_reprinted
        WHERE {row}.is_counted AND {row}.source NOT NULL
        ON CONFLICT (source, slot) DO UPDATE SET
            articles = articles + excluded.articles,
            reprints = reprints + excluded.reprints,
            reprinted = reprinted + excluded.reprinted;
        DELETE FROM {{tallies}} WHERE (source, slot) = ({place}) AND articles = 0;
    """


def _make_if_missing(path: Path) -> None:
    """Make an empty file that only those may read who may read the store."""
    path.parent.mkdir(parents=True, exist_ok=True)
    store = path.with_suffix("")
    with suppress(FileExistsError):
        path.touch(store.stat().st_mode & 0o666 if store.is_file() else 0o600, exist_ok=False)


def _set_up(database: Database) -> None:
    def is_usable() -> bool:
        return database.has("layout") and database.number("SELECT number FROM {layout}") == _LAYOUT

    with database.errors():
        if database.number("PRAGMA application_id") != _APPLICATION_ID:
            with database.transaction():
                is_ours = database.number("PRAGMA application_id") == _APPLICATION_ID
                if not is_ours and database.number("SELECT count(*) FROM sqlite_schema"):
                    raise SettingsError(f"{database.path} is no catalogue: name another file")
                database.run(f"PRAGMA application_id = {_APPLICATION_ID}")
        # With a write-ahead log, searches go on while the catalogue is being filled.
        for setting in ("journal_mode = WAL", "synchronous = NORMAL", "temp_store = MEMORY"):
            database.run(f"PRAGMA {setting}")
        database.run("PRAGMA recursive_triggers = ON")  # Otherwise a REPLACE counts twice.
        database.run(f"PRAGMA cache_size = -{_CACHE_KIB}")
        if not is_usable():
            with database.transaction():
                if not is_usable():
                    empty(database)
