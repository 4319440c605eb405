"""Moving articles out of stories, and stories into each other, within one update."""

from msgspec.structs import replace

from streamdedup.events import Notice
from streamdedup.index import outbox
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record, StoryState, encode_record
from streamdedup.index.refiling import refiled_postings
from streamdedup.index.stories import earliest_with
from streamdedup.store.base import Changes, RecordId, Store, horizon_at
from streamdedup.store.clock import Times

# An article that leaves may have replaced other copies' postings, so this many are filed again.
_COPIES_REFILED = 200


class StoryEdit:
    def __init__(self, store: Store, times: Times) -> None:
        self.records = RecordCache(store, horizon_at(times.now, store.header))
        self.changes = Changes(times.next_tick)
        self._store, self._times = store, times
        self._filed: list[Record] = []
        self._removed: list[Record] = []
        self._notices: list[Notice] = []

    def take_out(self, leaving: list[Record]) -> None:
        """Delete these records. Each story lives on, with its id, under its next article."""
        gone = {record.record_id for record in leaving}
        stories = {heads[0].story: heads for heads in map(self.records.heads_of, leaving)}
        members = {story: self.records.members(heads) for story, heads in stories.items()}
        for record in leaving:
            self._write(record.record_id, None)
            self._write(record.last_seen, None)
            if record.link:
                self.changes.left.append((record.story, record.record_id))
        self._removed += leaving
        for story, heads in stories.items():
            kept = [record for record in members[story] if record.record_id not in gone]
            size = _size_of(heads, members[story]) - (len(members[story]) - len(kept))
            if successors := [new for head in heads if (new := self._successor(head, kept))]:
                self._unite(successors, kept, size)

    def erase_mentions_of(self, leaving: list[Record]) -> None:
        """Other copies may name one of these as their story's earliest article."""
        names = {(record.article.source, record.article.id) for record in leaving}
        stories = {heads[0].story: heads for heads in map(self.records.heads_of, leaving)}
        for heads in stories.values():
            for record in self.records.members(heads):
                if record.earliest and (record.earliest.source, record.earliest.id) in names:
                    record.earliest = None
                    self._write(record.record_id, record)
                    self._write(record.last_seen, record)

    def start_story(self, first: Record, *later: Record, story_id: bytes) -> None:
        """Store articles that were taken out as a story of their own."""
        head = replace(
            first,
            record_id=self.changes.new_record_id(),
            link=None,
            number=1,
            earliest=None,
            seen=None,
            story_text=None,
            state=StoryState(story_id=story_id),
        )
        members = [head]
        for number, record in enumerate(later, 2):
            link = record.link and replace(
                record.link,
                story=head.story,
                story_id=story_id,
                duplicate_of=first.article.id,
                match=head.record_id,
            )
            members.append(
                replace(
                    record,
                    record_id=self.changes.new_record_id(),
                    link=link,
                    number=number,
                    earliest=None,
                    seen=None,
                )
            )
            self._write(members[-1].record_id, members[-1])
            self.changes.joined.append((head.story, members[-1].record_id))
        self._unite([head], members, len(members))

    def merge(self, heads: list[Record], other_heads: list[Record]) -> None:
        """The first head's story takes in the rest."""
        ours, theirs = self.records.members(heads), self.records.members(other_heads)
        size = _size_of(heads, ours) + _size_of(other_heads, theirs)
        members = sorted(ours + theirs, key=lambda record: record.record_id)
        self._unite(heads + other_heads, members, size)

    def announce(self, notice: Notice) -> None:
        self._notices.append(notice)
        if self._store.header.format_version > 1:  # release 0.1.0 would trip over it
            outbox.post(self.changes, notice)

    def finish(self) -> tuple[Changes, list[Notice]]:
        self.changes.postings = refiled_postings(
            self._store, self._times, self.records, self._filed, self._removed
        )
        return self.changes, self._notices

    def _successor(self, head: Record, kept: list[Record]) -> Record | None:
        first = next((record for record in kept if record.story == head.story), None)
        if first is None:
            self._write(head.story, None)
            return None
        # The story's text may be that of an article which has left.
        return replace(first, story_text=None, state=StoryState(story_id=head.story_id))

    def _unite(self, heads: list[Record], members: list[Record], size: int) -> None:
        first, *others = heads
        merged = [other.story for other in others]
        first.state = StoryState(
            size, earliest_with(first, None, members), first.story_id, None, merged
        )
        for other in others:
            other.state = StoryState(story_id=other.story_id, merged_into=first.story)
        for head in heads:
            self._write(head.story, head)
        self._filed += members[:1] + members[1:][-_COPIES_REFILED:]

    def _write(self, record_id: RecordId, record: Record | None) -> None:
        self.changes.records[record_id] = encode_record(record) if record else b""
        if record:
            self.records.put(record_id, record)
        else:
            self.records.drop(record_id)


def _size_of(heads: list[Record], members: list[Record]) -> int:
    """The head's count has the copies that have expired, too."""
    return max(heads[0].state.size if heads[0].state else 0, len(members))
