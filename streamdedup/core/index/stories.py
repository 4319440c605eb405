"""What is stored of a story. Fields are stored by position, so add new ones at the end."""

from typing import NamedTuple

import msgspec

from streamdedup.model.events import Earliest
from streamdedup.similarity.fingerprint.fingerprint import StoryText
from streamdedup.similarity.text.dates import DateSpan
from streamdedup.store.names import RECORD_ID_BYTES, RecordId


class Member(msgspec.Struct, array_like=True, gc=False):
    """An article in its story's list, with enough to count and search without reading it."""

    record_id: RecordId
    last_seen: RecordId
    name_hashes: tuple[int, ...]  # These are short hashes of its id and its address.


class PageSummary(msgspec.Struct, array_like=True, gc=False):
    """Describes a page of members, which is a record of its own."""

    key: RecordId  # This is the record id of its last member, and the page is stored under it.
    count: int
    seen_first: RecordId  # These two are the least and the greatest of its members' `last_seen`.
    seen_last: RecordId


class Story(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """The articles that are the same report. A story lives for as long as any of them does.

    A story that is merged into another gives up its copies and counts, but its record stays. Its
    id must keep answering, and new articles that resemble its copies are compared with its text.
    """

    key: RecordId  # The story is stored under this, which is the record id of when it began.
    id: bytes  # This is the `story_id` of its events.
    # Its first article stays stored past its window, as events name it. This is None only if
    # corrections have left nothing but the articles of stories that were merged into this one.
    first: RecordId | None
    size: int = 1  # This counts every article that has joined and not left, expired or not.
    version: int = 1  # This rises with every change that a user could see.

    # members.py keeps these three. They list and count every member but the first articles.
    newest_copies: list[Member] = []
    pages: list[PageSummary] = []
    sources: dict[int, RecordId] = {}  # For each source's hash, this is when it was last seen.

    text: StoryText | None = None  # None stands for the whole body of the first article.
    earliest: Earliest | None = None  # It is set only if that is not the first article.
    merged: list[RecordId] = []  # These are the keys of the stories that were merged into it.
    merged_into: RecordId | None = None
    has_older_list: bool = False  # Its copies are still listed as format 1 or 2 listed them.

    articles: int = 1  # This counts as `size` does, but all versions of an article only once.
    updated: RecordId = b""  # This is the time of its last change, if it has had any.
    # The lead stays stored past its window too. None stands for the first article: see leads.py.
    lead: RecordId | None = None
    was_merged_by_an_editor: bool = False  # So its articles stay together, whatever their texts.
    dates: DateSpan | None = None  # None stands for the date of the first article.

    @property
    def part_keys(self) -> list[RecordId]:
        """Its own key, and then those of the stories that were merged into it."""
        return [self.key, *self.merged]

    def is_whole(self) -> bool:
        """Tell whether the fields that were decoded can be used, as damage may leave them odd."""
        optional = (self.first, self.merged_into, self.lead, self.updated)
        keys = [self.key, *filter(None, optional), *self.merged]
        has_whole_codes = self.text is None or len(self.text.reference) % 2 == 0
        return has_whole_codes and all(len(key) == RECORD_ID_BYTES for key in keys)


class ChangedStory(NamedTuple):
    """Names a story in the queue of changed stories. See story_queue.py."""

    key: RecordId
    id: bytes
    was_emptied: bool = False  # This tells a story that was deleted from one that has expired.


class QueueEnds(NamedTuple):
    """The number of the oldest entry in that queue, and the number that the next entry will get."""

    start: int
    stop: int
