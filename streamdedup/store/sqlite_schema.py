"""The tables of a namespace in SQLite, and how those of an older format become them."""

from streamdedup.store.header import FORMAT_VERSION, Header
from streamdedup.store.names import KINDS
from streamdedup.store.sqlite_database import Database

# Every release finds a namespace's header in `state`, which is how an older one learns that the
# store is too new. But release 0.1.0 checks the version only when it starts. It asks for `tick`
# before each write, and a bad JSON path is the only error whose text a view can choose.
_STATE_VIEW = (
    "CREATE VIEW {state} AS SELECT header, json_extract('[]', 'the store has format version"
    f" {FORMAT_VERSION}, which this release cannot write: upgrade streamdedup') AS tick"
    " FROM {header}"
)


def create_tables(database: Database, header: Header) -> None:
    """Make the tables of a new namespace."""
    database.run("CREATE TABLE {progress} AS SELECT NULL AS began, 0 AS tick, 0 AS swept")
    _create_the_rest(database, header)


def migrate_tables(database: Database, header: Header) -> None:
    """Add the tables that formats 1 and 2 lack. No row of an article is touched."""
    database.run("CREATE TABLE {progress} AS SELECT began, tick, swept FROM {state}")
    database.run("DROP TABLE {state}")
    _create_the_rest(database, header)


def _create_the_rest(database: Database, header: Header) -> None:
    # The header can be large, so it has a table that other writes leave alone. Its number rises
    # with each change, which lets a process check for news without reading it.
    database.run("CREATE TABLE {header} (number INTEGER PRIMARY KEY, header BLOB NOT NULL)")
    database.run("INSERT INTO {header} VALUES (1, ?)", header.to_json())
    database.run(_STATE_VIEW)
    for name in KINDS.values():
        table, by_age = f"{{{name}}}", f"{{{name}_by_age}}"
        columns = "(ref INTEGER PRIMARY KEY, written INTEGER, data BLOB)"
        database.run(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
        database.run(f"CREATE INDEX IF NOT EXISTS {by_age} ON {table} (written)")
