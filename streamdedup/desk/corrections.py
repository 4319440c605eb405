"""What the desk's buttons do, and the store's log of that, to show or as labels for `fit`.

The buttons name articles by their keys, which no two articles share.

A correction must not act on a story or a thread that the editor has not seen. So whatever the desk
shows comes with a *standing*, which the buttons send back. A standing changes if articles are
regrouped, by an editor or by a full text. It does not if a mere copy arrives, or else a busy story
could never be corrected.
"""

from functools import partial
from typing import Annotated, Literal

import msgspec

from streamdedup.core import corrections
from streamdedup.core.corrections.regrouping import merge_in, split_in
from streamdedup.core.corrections.undoing import is_undoable
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.logbook import logged_corrections, write_correction
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    Correction,
    Erasure,
    Merge,
    Rethreading,
    Split,
    StoredArticle,
    Story,
    Thread,
)
from streamdedup.core.index.states import is_event_id
from streamdedup.core.index.update import Update
from streamdedup.core.steps.blocks import source_key
from streamdedup.desk.articles import (
    briefs,
    milliseconds_at,
    name_for_labels,
    record_id_in,
    stored_under,
)
from streamdedup.desk.catalogue.reader import Reader
from streamdedup.desk.catalogue.selection import Filters
from streamdedup.model import limits
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import Notice
from streamdedup.pages.shown import Json
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.threads import editing
from streamdedup.threads.states import find_threads

Note = Annotated[str, msgspec.Meta(max_length=limits.NOTE_CHARACTERS)]

_Latest = tuple[RecordId, Correction | None]  # This is when a correction was made or undone.


class Press(msgspec.Struct, forbid_unknown_fields=True):
    """A press of a button.

    `keys` has the key of the article, and of any that it was compared with. For `undo`, it has the
    key of the correction. For `take-out`, it has the ids of a thread and of a story, and for `join`
    those of two threads. To regroup, `seen` must have the standing of each article or thread.
    """

    action: Literal["split", "merge", "block", "forget", "undo", "take-out", "join"]
    keys: Annotated[list[str], msgspec.Meta(min_length=1, max_length=2)]
    seen: list[str] = []
    note: Note = ""


def act(store: Store, press: Press) -> list[Notice]:
    if press.action in ("split", "merge"):
        return write_correction(store, partial(_regroup, press))
    if press.action in ("take-out", "join"):
        return write_correction(store, partial(_rethread, press))
    if press.action == "undo":
        if not editing.is_about_threads(store, made := record_id_in(press.keys[0])):
            return corrections.undo(store, made, press.note)
        editing.undo(store, made, press.note)
        return []
    names = [stored_under(Records(store), press.keys)[0].fingerprint.event_id.hex()]
    return corrections.forget(store, names, None, press.action == "block", press.note)[1]


def _regroup(press: Press, update: Update) -> list[Notice]:
    article, *others = articles = stored_under(update.records, press.keys)
    for each, seen in zip(articles, _standings(press, len(articles)), strict=True):
        _require_story_as_seen(update.records, each, seen)
    if press.action == "split":
        return split_in(update, [article], others[0].record_id if others else None, press.note)
    if not others:
        raise SettingsError("a merge takes two articles")
    return merge_in(update, articles, press.note)


def _rethread(press: Press, update: Update) -> list[Notice]:
    if len(press.keys) < 2 or not all(map(is_event_id, press.keys)):
        raise SettingsError(f"{press.action} takes two ids")
    first, second = map(bytes.fromhex, press.keys)
    threads = [first, second] if press.action == "join" else [first]
    for each, seen in zip(threads, _standings(press, len(threads)), strict=True):
        _require_thread_as_seen(update.records, each, seen)
    change = editing.join if press.action == "join" else editing.take_out
    change(update, first, second, press.note)
    return []


def _standings(press: Press, count: int) -> list[str]:
    if len(press.seen) != count:
        raise SettingsError("the page does not say what it has shown, so reload it")
    return press.seen


def log_entries(reader: Reader, most: int) -> Json:
    """Give the latest corrections, the newest first. An article that is gone is None."""
    records = Records(reader.store)
    logged = list(logged_corrections(records).items())[::-1]
    latest = dict(logged[:most])
    pairs = [done.pair for done in latest.values() if isinstance(done, Split | Merge | Rethreading)]
    brief = briefs(records, records.load(each for pair in pairs for each in pair))
    erasures = {made: done for made, done in latest.items() if isinstance(done, Erasure)}
    outlines = _outlines(reader, records, erasures) if erasures else {}
    rows = [
        _entry(made, done, brief)
        | {"isUndoable": is_undoable(done, reader.store.header), "outline": outlines.get(made)}
        for made, done in latest.items()
    ]
    return {"entries": rows, "total": len(logged)}


def logged_labels(reader: Reader) -> list[Json]:
    """Give a label for each split and merge that stands, if both articles are stored."""
    records, rows = Records(reader.store), []
    logged = logged_corrections(records).items()
    standing = {made: d for made, d in logged if isinstance(d, Split | Merge) and not d.undone}
    records.load(each for done in standing.values() for each in done.pair)
    with reader.selecting(records, Filters()) as selection:
        for made, done in standing.items():
            if len(both := records.articles(sorted(done.pair, reverse=True))) == 2:
                named = [
                    {"key": a.record_id.hex(), "name": name_for_labels(a, selection)} for a in both
                ]
                label = "duplicate" if isinstance(done, Merge) else "distinct"
                time = milliseconds_at(made)
                rows.append({"pair": {"articles": named}, "label": label, "time": time})
    return rows


def _outlines(
    reader: Reader, records: Records, erasures: dict[RecordId, Erasure]
) -> dict[RecordId, Json]:
    """Describe erased articles by what is still stored of others, as their own names are gone.

    The log has only a hash of the source, so that is named if it has other articles.
    """
    with reader.selecting(records, Filters()) as selection:
        sources = {source_key(name): name for name in selection.source_names()}
    records.load([], [done.outline.story for done in erasures.values() if done.outline])
    outlines: dict[RecordId, Json] = {}
    for made, done in erasures.items():
        hashes = [*(source for _, source in done.names), *(block.source for block in done.blocks)]
        outlines[made] = {"source": next((sources[h] for h in hashes if h and h in sources), None)}
        if outline := done.outline:
            stories = records.load_stories([outline.story])
            leads = briefs(records, filter(None, (lead_of(records, story) for story in stories)))
            arrived, lead = milliseconds_at(outline.record_id), next(iter(leads.values()), None)
            outlines[made] |= {"arrived": arrived, "words": outline.words, "lead": lead}
    return outlines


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


def standing_of(records: Records, article: StoredArticle) -> str:
    story = records.story_of(article)
    return f"{_grouping_of(story)} {_latest_on(records, [story])[0].hex()}"


def standing_of_thread(records: Records, thread: Thread) -> str:
    return _latest_on_thread(records, thread)[0].hex()


def _require_story_as_seen(records: Records, article: StoredArticle, seen: str) -> None:
    """Raise SettingsError, and say what has changed, unless the article has that standing."""
    story, (grouping, _, seen_at) = records.story_of(article), seen.rpartition(" ")
    at, done = _latest_on(records, [story])
    # An earlier time is no news, as the latest correction may have left the log since.
    if done and at.hex() > seen_at:
        cause = _in_words(done)
    elif grouping != _grouping_of(story):
        cause = "a full text has regrouped its story"
    else:
        return
    others = [each for each in records.first_articles(story) if each is not article]
    others.sort(key=lambda each: each.story != article.story)
    brief = briefs(records, [article, *others[-1:]])
    label, *labels = (f"“{each['label']}”" for each in brief.values())
    company = "".join(f", with {each}" for each in labels)
    now = f"is in a story of {story.articles} articles{company}"
    raise SettingsError(f"{cause}. Now {label} {now if story.articles > 1 else 'stands alone'}")


def _require_thread_as_seen(records: Records, thread_id: bytes, seen: str) -> None:
    for thread in find_threads(records, [thread_id]).values():
        at, done = _latest_on_thread(records, thread)
        if done and at.hex() > seen:
            raise SettingsError(_in_words(done))


def _grouping_of(story: Story) -> str:
    return f"{story.key.hex()} {len(story.merged)}"


def _latest_on_thread(records: Records, thread: Thread) -> _Latest:
    stories = records.load_stories(strand.story_key or strand.key for strand in thread.strands)
    return _latest_on(records, stories, thread.id)


def _latest_on(records: Records, stories: list[Story], thread_id: bytes = b"") -> _Latest:
    part_keys = {key for story in stories for key in story.part_keys}
    by_time = {
        done.undone.at if done.undone else made: done
        for made, done in logged_corrections(records).items()
        if _concerns(part_keys, thread_id, done)
    }
    return (at := max(by_time, default=b"")), by_time.get(at)


def _concerns(part_keys: set[RecordId], thread_id: bytes, done: Correction) -> bool:
    if isinstance(done, Rethreading):
        return any(thread_id in (move.left, move.joined) for move in done.moves)
    if isinstance(done, Split):
        return not part_keys.isdisjoint([done.began, *(place.story for place in done.places)])
    return isinstance(done, Merge) and not part_keys.isdisjoint(done.ends or done.part_keys)


def _in_words(done: Correction) -> str:
    if isinstance(done, Rethreading):
        what = "a join with another thread" if done.is_join else "a move of a story out of a thread"
    else:
        what = "a split" if isinstance(done, Split) else "a merge"
    note = done.undone.note if done.undone else done.note
    noted = f", with the note “{note}”" if note else ""
    verb = "undone" if done.undone else "made"
    return f"since this was shown, an editor has {verb} {what}{noted}"
