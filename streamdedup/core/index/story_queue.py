"""The queue of changed stories, from which a worker feeds the story topic.

Every update that changes stories adds an entry, whichever process makes it. An entry only names the
stories, and their states are read when they are published. That lets a single record stand for many
changes. Entries are numbered, and a further record says which numbers are in use. Adding an entry
therefore costs the same however long the queue is.
"""

from typing import NamedTuple

from streamdedup.core.index.records import Records
from streamdedup.core.index.stories import ChangedStory, QueueEnds
from streamdedup.store.names import QUEUE_ENDS, QUEUE_ENTRIES, RECORD_ID_BYTES, Name

_ENDS = QUEUE_ENDS + bytes(RECORD_ID_BYTES)
_ENTRIES_AT_A_TIME = 1000
_STORIES_AT_A_TIME = 500


class Waiting(NamedTuple):
    """The front of the queue."""

    stories: list[ChangedStory]  # They are in the order of their changes, and may repeat.
    numbers: range  # These are the entries that name them.
    has_more: bool


def add(records: Records, stories: list[ChangedStory]) -> None:
    """Add an entry for these stories to the end of the queue."""
    ends = _ends(records)
    records.put(_entry(ends.stop), stories)
    records.put(_ENDS, QueueEnds(ends.start, ends.stop + 1))


def waiting(records: Records) -> Waiting:
    """Give the oldest entries, about as many as can be published at once."""
    start, stop = _ends(records)
    numbers = range(start, min(stop, start + _ENTRIES_AT_A_TIME))
    stories: list[ChangedStory] = []
    keys: set[bytes] = set()
    taken = 0
    for entry in records.get_all(list(map(_entry, numbers))):
        if len(keys) >= _STORIES_AT_A_TIME:
            break
        stories += entry or []  # An entry expires if no worker runs for a whole window.
        keys.update(story.key for story in entry or [])
        taken += 1
    return Waiting(stories, numbers[:taken], start + taken < stop)


def remove(records: Records, numbers: range) -> None:
    """Delete entries that have been published. Another worker may have deleted some already."""
    start, stop = _ends(records)
    if numbers.start <= start < numbers.stop <= stop:
        for number in range(start, numbers.stop):
            records.put(_entry(number), None)
        records.put(_ENDS, QueueEnds(numbers.stop, stop))


def _ends(records: Records) -> QueueEnds:
    return records.get(_ENDS) or QueueEnds(0, 0)


def _entry(number: int) -> Name:
    return QUEUE_ENTRIES + number.to_bytes(RECORD_ID_BYTES)
