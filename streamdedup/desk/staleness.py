"""Keeps a correction from acting on a story or a thread that the editor has not seen.

Whatever the desk shows comes with a *standing*, which the buttons send back. A standing changes if
articles are regrouped, by an editor or by a full text. It does not if a mere copy arrives, or else
a busy story could never be corrected.
"""

from streamdedup.core.index.logbook import logged_corrections
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    Correction,
    Merge,
    Rethreading,
    Split,
    StoredArticle,
    Story,
    Thread,
)
from streamdedup.desk.articles import briefs
from streamdedup.model.errors import SettingsError
from streamdedup.store.names import RecordId
from streamdedup.threads.states import find_threads

_Latest = tuple[RecordId, Correction | None]  # This is when a correction was made or undone.


def standing_of(records: Records, article: StoredArticle) -> str:
    story = records.story_of(article)
    return f"{_grouping_of(story)} {_latest_on(records, [story])[0].hex()}"


def standing_of_thread(records: Records, thread: Thread) -> str:
    return _latest_on_thread(records, thread)[0].hex()


def require_story_as_seen(records: Records, article: StoredArticle, seen: str) -> None:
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


def require_thread_as_seen(records: Records, thread_id: bytes, seen: str) -> None:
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
