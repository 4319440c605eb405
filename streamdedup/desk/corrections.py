"""What the desk's buttons do, and the store's log of that, to show or as labels for `fit`.

The buttons name articles by their keys, which no two articles share.
"""

from typing import Annotated, Literal

import msgspec

from streamdedup.core import corrections
from streamdedup.core.corrections.undoing import is_undoable
from streamdedup.core.index.logbook import logged_corrections
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Correction, Erasure, Merge, Rethreading, Split
from streamdedup.core.index.states import is_event_id
from streamdedup.desk.articles import (
    briefs,
    milliseconds_at,
    name_for_labels,
    record_id_in,
    stored_under,
)
from streamdedup.desk.catalogue.reader import Filters, Reader
from streamdedup.model import limits
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import Notice
from streamdedup.pages.shown import Json
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.threads import editing

Note = Annotated[str, msgspec.Meta(max_length=limits.NOTE_CHARACTERS)]


class Press(msgspec.Struct, forbid_unknown_fields=True):
    """A press of a button.

    `keys` has the key of the article, and of any that it was compared with. For `undo`, it has the
    key of the correction. For `take-out`, it has the ids of a thread and of a story, and for `join`
    those of two threads.
    """

    action: Literal["split", "merge", "block", "forget", "undo", "take-out", "join"]
    keys: Annotated[list[str], msgspec.Meta(min_length=1, max_length=2)]
    note: Note = ""


def act(store: Store, press: Press) -> list[Notice]:
    if press.action in ("take-out", "join"):
        if len(press.keys) < 2 or not all(map(is_event_id, press.keys)):
            raise SettingsError(f"{press.action} takes two ids")
        change = editing.join if press.action == "join" else editing.take_out
        change(store, bytes.fromhex(press.keys[0]), bytes.fromhex(press.keys[1]), press.note)
        return []
    if press.action == "undo":
        if not editing.is_about_threads(store, made := record_id_in(press.keys[0])):
            return corrections.undo(store, made, press.note)
        editing.undo(store, made, press.note)
        return []
    article, *others = stored_under(Records(store), press.keys)
    if press.action == "split":
        unlike = others[0].record_id if others else None
        return corrections.split_off(store, [article], unlike, press.note)
    if press.action == "merge":
        if not others:
            raise SettingsError("a merge takes two articles")
        return corrections.merge_pair(store, [article, *others], press.note)
    names = [article.fingerprint.event_id.hex()]
    return corrections.forget(store, names, None, press.action == "block", press.note)[1]


def log_entries(reader: Reader, most: int) -> Json:
    """Give the latest corrections, the newest first. An article that is gone is None."""
    records = Records(reader.store)
    logged = list(logged_corrections(records).items())[::-1]
    pairs = [
        done.pair for _, done in logged[:most] if isinstance(done, Split | Merge | Rethreading)
    ]
    brief = briefs(records, records.load(each for pair in pairs for each in pair))
    rows = [
        _entry(made, done, brief) | {"isUndoable": is_undoable(done, reader.store.header)}
        for made, done in logged[:most]
    ]
    return {"entries": rows, "total": len(logged)}


def logged_labels(reader: Reader) -> list[tuple[str, str, str]]:
    """Give a row of labels for each split and merge that stands, if both articles are stored."""
    records, rows = Records(reader.store), []
    logged = logged_corrections(records).values()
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
    elif isinstance(done, Split | Merge | Rethreading):
        entry["articles"] = list(map(brief.get, done.pair))
    if isinstance(done, Rethreading):
        entry["action"] = "join" if done.is_join else "take-out"
    if done.undone:
        entry["undone"] = {"time": milliseconds_at(done.undone.at), "note": done.undone.note}
    return entry
