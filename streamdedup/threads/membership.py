"""Which thread a story is in, and the records that say so.

Most stories stay alone, and cost nothing: such a story is a thread with its own id, and has no
record. Any other names its thread, and has a *strand* in that thread's record.

A story that others were merged into is in the first thread that any of its parts names. Nothing is
moved for that, so undoing the merge also undoes its effect on threads.

A story is alive as long as any of its articles is. After that its strand still counts, but the
story is never shown, moved or joined, even if its record has not been deleted yet.
"""

from collections.abc import Collection

from msgspec.structs import replace

from streamdedup.core.index import change_log
from streamdedup.core.index.leads import lead_of, rank_of
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    ChangedStory,
    LogEntry,
    StoredArticle,
    Story,
    Strand,
    Thread,
    ThreadProgress,
)
from streamdedup.store.names import FOLLOWERS, RecordId, name_of_thread, record_id_at
from streamdedup.threads.recent import UNKNOWN_SOURCE, facts_of

PROGRESS = FOLLOWERS + record_id_at(1)


class Threads:
    """Reads threads through some records. Its methods take stories that are not merged away.

    Within an update it can change them too, and then `log_changes` must be called at the end.
    """

    def __init__(self, records: Records) -> None:
        self.records = records
        self._changed: dict[bytes, ChangedStory] = {}

    def load(self, stories: Collection[Story]) -> None:
        """Read these stories' threads in a single round trip, and not in one for each."""
        named = [part.thread for story in stories for part in self._placed_parts(story)]
        self.with_ids(named + [story.id for story in stories])

    def with_ids(self, ids: list[bytes]) -> list[Thread]:
        """Give what `with_id` gives for each, in a single round trip."""
        self.records.get_all(list(map(name_of_thread, ids)))
        return list(filter(None, map(self.with_id, ids)))

    def with_id(self, thread_id: bytes) -> Thread | None:
        """Give a thread if it has a record."""
        found: Thread | None = self.records.get(name_of_thread(thread_id))
        return found if found and found.id == thread_id else None

    def of(self, story: Story) -> Thread:
        """Give a story's thread. That of a lone story is made up, and changing it has no effect."""
        for _, thread in self._places(story):
            return thread
        strand = self._described(self._new_strand(story), story)
        return Thread(story.id, [strand], story.version, story.last_changed)

    def with_stories(self, stories: Collection[Story]) -> list[Thread]:
        """Give the threads of these stories, in order and each of them once."""
        self.load(stories)
        return list({thread.id: thread for thread in map(self.of, stories)}.values())

    def id_of(self, story: Story) -> bytes:
        return next((thread.id for _, thread in self._places(story)), story.id)

    def is_recorded(self, story: Story) -> bool:
        """Tell whether any record of threads concerns the story, or has its id."""
        return bool(self._places(story) or self.with_id(story.id))

    def leads_of(self, thread: Thread) -> list[tuple[Story, StoredArticle]]:
        """Give the thread's stories that can still be shown, each with its lead, the best first.

        The best has a preferred source, or else is the most typical and the most reprinted.
        """
        records = self.records
        ranked = sorted(thread.shown, key=lambda s: (s.rank, -s.support - len(s.sources)))
        records.load([], keys := [strand.story_key for strand in ranked])
        alive = (story for story in records.stories(keys) if is_alive(records, story))
        return [(story, lead) for story in alive if (lead := lead_of(records, story))]

    def move(self, story: Story, thread_id: bytes) -> Thread:
        """Put a story in the thread with this id, which gets a record if it has none."""
        places = self._places(story)
        if places and places[0][1].id == thread_id:
            return places[0][1]
        for part in self._placed_parts(story):
            self.take_off(part)
        thread = self.with_id(thread_id) or Thread(thread_id)
        # A story that expired, and was then sent again, has the id of an earlier strand.
        thread.strands = [each for each in thread.strands if each.story_id != story.id]
        thread.strands.append(self._new_strand(story))
        story.thread = thread_id
        self.records.save(story)
        self.records.put(name_of_thread(thread_id), thread)
        if not places:
            self.announce(ChangedStory(story.key, story.id))
        self.refresh(story)
        return thread

    def take_off(self, part: Story) -> None:
        """Undo the placing of a story, or of one that was merged into another."""
        self.drop_strand(part.thread, part.key)
        part.thread = b""
        self.records.save(part)

    def drop_strand(self, thread_id: bytes, key: RecordId) -> None:
        thread = self.with_id(thread_id)
        if thread and any(each.key == key for each in thread.strands):
            thread.strands = [each for each in thread.strands if each.key != key]
            self._note_change(thread, key, 1, record_id_at(self.records.times.next_tick))

    def refresh(self, story: Story) -> None:
        """Let threads show a story as it is now."""
        places = self._places(story)
        if not places and self.with_id(story.id):  # It is back, and its old thread lives on.
            self.move(story, story.id)
        for rank, (key, thread) in enumerate(places):
            for at, old in enumerate(thread.strands):
                if old.key != key:
                    continue
                new = replace(old, is_shown=False) if rank else self._described(old, story)
                if new != old:
                    thread.strands[at] = new
                    # So a version does not depend on how many changes are seen at a time.
                    rise = max(1, new.version - old.version)
                    self._note_change(thread, key, rise, story.last_changed)

    def announce(self, changed: ChangedStory) -> None:
        """Tell followers to look again at the thread that has a story's own id."""
        self._changed.setdefault(changed.id, changed)

    def log_changes(self) -> None:
        if not self._changed:
            return
        # The entry takes no time of its own, or a restore could not give later writes their times.
        before = change_log.end(records := self.records)
        change_log.append(records, LogEntry(before.at, [], [], [], list(self._changed.values())))
        if (progress := progress_of(records)) and progress.position == before:
            records.put(PROGRESS, replace(progress, position=change_log.end(records)))

    def _placed_parts(self, story: Story) -> list[Story]:
        parts = self.records.near_parts_of(story) if story.merged else [story]
        return [part for part in parts if part.thread]

    def _places(self, story: Story) -> list[tuple[RecordId, Thread]]:
        """Give the key of each part that was placed, with its thread."""
        parts = self._placed_parts(story)
        return [(part.key, thread) for part in parts if (thread := self.with_id(part.thread))]

    def _note_change(self, thread: Thread, key: RecordId, rise: int, time: RecordId) -> None:
        thread.version, thread.updated = thread.version + rise, max(thread.updated, time)
        self.records.put(name_of_thread(thread.id), thread)
        self._changed[thread.id] = ChangedStory(key, thread.id)

    def _new_strand(self, story: Story) -> Strand:
        for first in self.records.first_articles(story):
            source, hour, _ = facts_of(first, self.records.store.header.aliases)
            return Strand(story.key, source, hour)
        return Strand(story.key, UNKNOWN_SOURCE, 0)

    def _described(self, strand: Strand, story: Story) -> Strand:
        lead = lead_of(self.records, story)
        return replace(
            strand,
            story_key=story.key,
            story_id=story.id,
            version=story.version,
            articles=story.articles,
            sources=sorted(Members(self.records, story).sources_ever()),
            began=story.began,
            rank=rank_of(self.records.store.header, lead) if lead else 0,
            is_shown=lead is not None,
        )


def progress_of(records: Records) -> ThreadProgress | None:
    """Give how far threads have been made, or None if nobody has asked for them in this store."""
    progress: ThreadProgress | None = records.get(PROGRESS)
    return progress


def is_alive(records: Records, story: Story) -> bool:
    """Tell whether a story has neither expired nor been merged into another."""
    return not story.merged_into and Members(records, story).are_alive()
