"""An editor's corrections of threads. They are logged, undone and restored like any other."""

from streamdedup.core.index.logbook import (
    log_correction,
    logged_corrections,
    mark_as_undone,
    write_correction,
)
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Move, Rethreading, StoredArticle, Story
from streamdedup.core.index.states import find_stories
from streamdedup.core.index.update import Update
from streamdedup.model.errors import SettingsError
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId, record_id_at
from streamdedup.threads.membership import Threads
from streamdedup.threads.states import find_threads

_HAS_CHANGED = "that thread has changed since it was shown"


def take_out(update: Update, thread_id: bytes, story_id: bytes, note: str) -> None:
    """Give a story a thread of its own. Raises SettingsError unless it has company in this one."""
    leads = {story.id: lead for story, lead in _stories_in(update.records, thread_id)}
    if (own := leads.pop(story_id, None)) is None or not leads:
        raise SettingsError(_HAS_CHANGED)
    # Its own id will not do, because that may be the id of the thread that it leaves.
    move = Move(story_id, thread_id, hash_of(story_id, record_id_at(update.at)))
    pair = own.record_id, next(iter(leads.values())).record_id
    _make(update, Rethreading(note, None, pair, is_join=False, moves=[move]))


def join(update: Update, thread_id: bytes, other_id: bytes, note: str) -> None:
    """Join two threads under the id of the older. Raises SettingsError if either has ended."""
    if thread_id == other_id:
        raise SettingsError("a join takes two different threads")
    stories = {each: _stories_in(update.records, each) for each in (thread_id, other_id)}
    older, newer = sorted(stories, key=lambda own: min(story.key for story, _ in stories[own]))
    # Stories that are held back go along, or they would bring their old thread back later.
    strands = find_threads(update.records, [newer])[newer].strands
    moves = [Move(strand.story_id, newer, older) for strand in strands]
    pair = stories[newer][0][1].record_id, stories[older][0][1].record_id
    _make(update, Rethreading(note, None, pair, is_join=True, moves=moves))


def is_about_threads(store: Store, made: RecordId) -> bool:
    return isinstance(logged_corrections(Records(store)).get(made), Rethreading)


def undo(store: Store, made: RecordId, note: str = "") -> None:
    """Move the stories of a logged correction back. Raises SettingsError if that cannot be done."""
    write_correction(store, lambda update: _undo(update, made, note))


def repeat(update: Update, made: RecordId, done: Rethreading) -> None:
    """Make a correction again, or undo it again, after the store has lost that."""
    if done.undone:
        _undo(update, made, done.undone.note)
    else:
        _make(update, done)


def _make(update: Update, correction: Rethreading) -> None:
    threads, moves = Threads(update.records), correction.moves
    stories = find_stories(update.records, [move.story_id for move in moves] + [moves[0].joined])
    # A lone story's thread first gets a record, so that its versions go on from where they are.
    for story in stories.values():
        if threads.id_of(story) == story.id:
            threads.move(story, story.id)
    _move_all(threads, [(stories[m.story_id], m.joined) for m in moves if _stands(stories, m)])
    log_correction(update, correction)


def _undo(update: Update, made: RecordId, note: str) -> None:
    done, threads = logged_corrections(update.records).get(made), Threads(update.records)
    if not isinstance(done, Rethreading) or done.undone:
        raise SettingsError("that correction has been undone already, or has expired")
    stories = find_stories(update.records, [move.story_id for move in done.moves])
    moves = [move for move in done.moves if _stands(stories, move)]
    if not moves:
        raise SettingsError("its stories have expired, or been merged or erased")
    if any(threads.id_of(stories[move.story_id]) != move.joined for move in moves):
        raise SettingsError("a story has been moved to another thread since: undo that first")
    _move_all(threads, [(stories[move.story_id], move.left) for move in moves])
    mark_as_undone(update, made, done, note)


def _move_all(threads: Threads, moves: list[tuple[Story, bytes]]) -> None:
    for story, thread_id in moves:
        threads.move(story, thread_id).updated = record_id_at(threads.records.times.next_tick)
    threads.log_changes()


def _stands(stories: dict[bytes, Story], move: Move) -> bool:
    return move.story_id in stories and stories[move.story_id].id == move.story_id


def _stories_in(records: Records, thread_id: bytes) -> list[tuple[Story, StoredArticle]]:
    thread = find_threads(records, [thread_id]).get(thread_id)
    if not (thread and (stories := Threads(records).leads_of(thread))):
        raise SettingsError(_HAS_CHANGED)
    return stories
