"""Which thread a story is in, and the records that say so.

Most stories stay alone, and cost nothing: such a story is a thread with its own id, and has no
record. Any other has a *place*, which names a thread, and a *strand* in that thread's record.

A story that others were merged into is in the first thread that any of its parts was placed in.
Nothing is moved for that, so undoing the merge also undoes its effect on threads.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from streamdedup.core.index import change_log
from streamdedup.core.index.leads import lead_of, rank_of
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    NEAR_PARTS,
    ChangedStory,
    LogEntry,
    StoredArticle,
    Story,
    Strand,
    Thread,
    ThreadProgress,
)
from streamdedup.store.names import (
    FOLLOWERS,
    RECORD_ID_BYTES,
    THREAD_PLACES,
    THREADS,
    Name,
    RecordId,
    record_id_at,
)
from streamdedup.threads.recent import UNKNOWN_SOURCE, facts_of

PROGRESS = FOLLOWERS + record_id_at(1)


class Threads:
    """Reads threads through some records. Within an update it changes them too: end with `save`.

    Its methods take stories that are not merged into others.
    """

    def __init__(self, records: Records) -> None:
        self.records = records
        self._to_save: dict[bytes, Thread] = {}
        self._changed: dict[bytes, ChangedStory] = {}

    def load(self, stories: Collection[Story]) -> None:
        """Read these stories' places and threads in a few round trips, and not in some for each."""
        self.load_under([key for story in stories for key in _keys_of(story)])
        self.with_ids([story.id for story in stories])

    def load_under(self, keys: Iterable[RecordId]) -> None:
        places = self.records.get_all([THREAD_PLACES + key for key in keys])
        self.with_ids(list(set(filter(None, places))))

    def under(self, key: RecordId) -> Thread | None:
        """Give the thread in which a story was placed while it had this key."""
        thread_id = self.records.get(THREAD_PLACES + key)
        return self.with_id(thread_id) if thread_id else None

    def with_ids(self, ids: list[bytes]) -> list[Thread]:
        """Give what `with_id` gives for each, in a single round trip."""
        self.records.get_all(list(map(_name_of, ids)))
        return list(filter(None, map(self.with_id, ids)))

    def with_id(self, thread_id: bytes) -> Thread | None:
        """Give a thread if it has a record, and has not expired."""
        found: Thread | None = self.records.get(_name_of(thread_id))
        is_alive = found and found.id == thread_id and found.seen >= self.records.horizon
        return found if is_alive else None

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
        ranked = sorted(thread.shown, key=lambda each: -each.support - len(each.sources))
        self.records.load([], keys := [strand.story_key for strand in ranked])
        standing = (story for story in self.records.stories(keys) if not story.merged_into)
        led = [(story, lead) for story in standing if (lead := lead_of(self.records, story))]
        return sorted(led, key=lambda each: rank_of(self.records.store.header, each[1]))

    def move(self, story: Story, thread_id: bytes) -> Thread:
        """Put a story in the thread with this id, which gets a record if it has none."""
        places = self._places(story)
        if places and places[0][1].id == thread_id:
            return places[0][1]
        for key, _ in places:
            self.drop(key)
        thread = self.with_id(thread_id) or Thread(thread_id)
        # A story that expired, and was then sent again, has the id of an earlier strand.
        thread.strands = [each for each in thread.strands if each.story_id != story.id]
        thread.strands.append(self._new_strand(story))
        self._keep(story.key, thread)
        if not places:
            self.announce(ChangedStory(story.key, story.id))
        self.refresh(story)
        return thread

    def drop(self, key: RecordId) -> None:
        """Take the story that was placed under this key out of its thread, if it has one."""
        if thread := self.under(key):
            thread.strands = [each for each in thread.strands if each.key != key]
            self._keep(key, thread)
            self._note_change(thread, key, 1, record_id_at(self.records.times.next_tick))
            self.records.put(THREAD_PLACES + key, None)

    def refresh(self, story: Story) -> None:
        """Let threads show a story as it is now, and live for another window."""
        places = self._places(story)
        if not places and self.with_id(story.id):  # It is back, and its old thread lives on.
            self.move(story, story.id)
        for rank, (key, thread) in enumerate(places):
            self._keep(key, thread)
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

    def save(self) -> None:
        """Log the threads that have changed, and let each thread's lead live as long as that."""
        records, saved = self.records, self._to_save.values()
        records.load([], [strand.story_key for thread in saved for strand in thread.shown])
        for thread in saved:
            for story, _ in self.leads_of(thread)[:1]:
                records.keep_alive(story)
        if not self._changed:
            return
        # The entry takes no time of its own, or a restore could not give later writes their times.
        before = change_log.end(records)
        change_log.append(records, LogEntry(before.at, [], [], [], list(self._changed.values())))
        if (progress := records.get(PROGRESS)) and progress.position == before:
            records.put(PROGRESS, replace(progress, position=change_log.end(records)))

    def _places(self, story: Story) -> list[tuple[RecordId, Thread]]:
        return [(key, thread) for key in _keys_of(story) if (thread := self.under(key))]

    def _keep(self, key: RecordId, thread: Thread) -> None:
        thread.seen = record_id_at(self.records.times.now)
        self._to_save[thread.id] = thread
        self.records.put(_name_of(thread.id), thread)
        self.records.put(THREAD_PLACES + key, thread.id)

    def _note_change(self, thread: Thread, key: RecordId, rise: int, time: RecordId) -> None:
        thread.version, thread.updated = thread.version + rise, max(thread.updated, time)
        self._changed[thread.id] = ChangedStory(key, thread.id)

    def _new_strand(self, story: Story) -> Strand:
        for source, hour, _ in map(facts_of, self.records.first_articles(story)):
            return Strand(story.key, source, hour)
        return Strand(story.key, UNKNOWN_SOURCE, 0)

    def _described(self, strand: Strand, story: Story) -> Strand:
        return replace(
            strand,
            story_key=story.key,
            story_id=story.id,
            version=story.version,
            articles=story.articles,
            sources=sorted(Members(self.records, story).sources_ever()),
            began=story.began,
            is_shown=lead_of(self.records, story) is not None,
        )


def progress_of(records: Records) -> ThreadProgress | None:
    """Give how far threads have been made, or None if nobody has asked for them in this store."""
    progress: ThreadProgress | None = records.get(PROGRESS)
    return progress


def stories_under(records: Records, keys: Iterable[RecordId]) -> list[Story]:
    """Read the stories under these keys, or those that they were merged into, each of them once."""
    records.load([], keys := list(keys))
    return list({s.key: s for s in map(records.after_merges, records.stories(keys))}.values())


def _keys_of(story: Story) -> list[RecordId]:
    return [story.key, *story.merged[:NEAR_PARTS]]


def _name_of(thread_id: bytes) -> Name:
    return THREADS + thread_id[:RECORD_ID_BYTES]
