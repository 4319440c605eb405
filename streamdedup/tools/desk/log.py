"""The store's log of corrections, for the desk to show and as labels for `fit`."""

from streamdedup.catalogue.queries import Filters
from streamdedup.catalogue.reader import Reader
from streamdedup.engine.corrections.undoing import is_undoable
from streamdedup.index.listed_records import CORRECTION_LOG
from streamdedup.index.logbook import Correction, Erasure, Merge, Split
from streamdedup.index.records import Records
from streamdedup.store.names import RecordId
from streamdedup.tools.desk.articles import briefs, milliseconds_at, name_for_labels
from streamdedup.tools.report.shown import Json


def entries(reader: Reader, most: int) -> Json:
    """Give the latest corrections, the newest first. An article that is gone is None."""
    records = Records(reader.store)
    logged = list(CORRECTION_LOG.live(records).items())[::-1]
    pairs = [done.pair for _, done in logged[:most] if isinstance(done, Split | Merge)]
    brief = briefs(records, records.load(each for pair in pairs for each in pair))
    rows = [
        _entry(made, done, brief) | {"isUndoable": is_undoable(done, reader.store.header)}
        for made, done in logged[:most]
    ]
    return {"entries": rows, "total": len(logged)}


def labels(reader: Reader) -> list[tuple[str, str, str]]:
    """Give a row of labels for each split and merge that stands, if both articles are stored."""
    records, rows = Records(reader.store), []
    logged = CORRECTION_LOG.live(records).values()
    standing = [done for done in logged if isinstance(done, Split | Merge) and not done.undone]
    records.load(each for done in standing for each in done.pair)
    with reader.selecting(records, Filters()) as selection:
        for done in standing:
            if len(both := records.articles(sorted(done.pair))) == 2:
                a, b = (name_for_labels(article, selection) for article in both)
                rows.append((a, b, "duplicate" if isinstance(done, Merge) else "distinct"))
    return rows


def _entry(made: RecordId, done: Correction, brief: dict[RecordId, Json]) -> Json:
    entry: Json = {"key": made.hex(), "time": milliseconds_at(made), "note": done.note}
    entry["action"] = type(done).__name__.lower()
    if isinstance(done, Erasure):
        entry |= {"action": "block" if done.blocks else "forget", "count": done.count}
    elif isinstance(done, Split | Merge):
        entry["articles"] = list(map(brief.get, done.pair))
    if done.undone:
        entry["undone"] = {"time": milliseconds_at(done.undone.at), "note": done.undone.note}
    return entry
