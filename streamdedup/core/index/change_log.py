"""The change log, from which any number of followers learn what writers have done.

Every write adds an entry that names the articles, stories and notices that it touched. A follower
reads their present state when it gets there, so a single look may stand for many changes. Entries
lie on numbered pages, which expire like any record. Only the newest page grows.

A follower that must outlast its process, such as a topic, has a named cursor on the newest page.
One that only reads the store, such as a catalogue, keeps its position itself.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Cursor, LogEntry, LogPage, LogPosition
from streamdedup.store.names import CHANGE_LOG, NOTICES, Name, record_id_at

HEAD = CHANGE_LOG + record_id_at(0)  # The newest page has this name, whatever its number.
START = LogPosition(1, 0, b"")
# The newest page is written again with each entry, so it is kept small.
_NAMES_PER_PAGE = 100
_FEWEST_PAGES_READ, _MOST_PAGES_READ = 8, 1000


class News(NamedTuple):
    entries: list[LogEntry]
    position: LogPosition  # The follower goes on from here.
    has_gap: bool  # Some entries have expired or are damaged, or this is another log than before.
    has_more: bool


def append(records: Records, entry: LogEntry) -> None:
    head = _head(records)
    head.entries.append(entry)
    if _size(head.entries) >= _NAMES_PER_PAGE:
        records.put(_name_of_page(head.number), replace(head, cursors={}))
        head = LogPage(head.number + 1, entry.at, [], head.cursors)
    records.put(HEAD, head)


def end(records: Records) -> LogPosition:
    """Give the position after the last entry. It is START if nothing was written for a window."""
    head = _head(records)
    return _position_on(head, len(head.entries))


def read(records: Records, since: LogPosition, most: float = math.inf) -> News:
    """Give the entries after a position, up to the page on which they name `most` records.

    In Redis, a write reaches the shards one by one, so an entry could seem to be missing. Call this
    within an update, or else after `end` on the same records and then `update.settle`.
    """
    head, entries, size = _head(records), list[LogEntry](), 0
    first = head if since.page >= head.number else records.get(_name_of_page(since.page))
    # A store that was made anew, or restored from a backup, has other entries at the same place.
    if has_gap := first is not None and _position_on(first, since.entries) != since:
        since = START
    for page in _full_pages(records, range(since.page, head.number)):
        if page is None:
            has_gap = True
            continue
        entries += (unread := _entries_after(since, page))
        if (size := size + _size(unread)) >= most:
            position = LogPosition(page.number + 1, 0, page.entries[-1].at)
            return News(entries, position, has_gap, has_more=True)
    return News(entries + _entries_after(since, head), end(records), has_gap, has_more=False)


def cursor(records: Records, name: str) -> Cursor | None:
    """Give the cursor with this name, unless it was never set or has expired with the whole log."""
    return _head(records).cursors.get(name)


def set_cursor(records: Records, name: str, new: Cursor) -> None:
    head = _head(records)
    if head.cursors.get(name) != new:
        head.cursors[name] = new
        records.put(HEAD, head)


def ask_for_full_passes(records: Records, only: str | None = None) -> None:
    """Tell every named follower, or only the one with this name, that all has changed."""
    for name, old in list(_head(records).cursors.items()):
        if only in (None, name):
            set_cursor(records, name, Cursor(old.position, needs_full_pass=True))


def notices_in(entries: list[LogEntry]) -> list[Name]:
    """Give the names of the entries' notices. Each is stored only until it is published."""
    return [NOTICES + record_id for entry in entries for record_id in entry.notices]


def story_cursor_name(topic: str) -> str:
    return f"stories {topic}"


def _head(records: Records) -> LogPage:
    return records.get(HEAD) or LogPage(START.page, START.at)


def _name_of_page(number: int) -> Name:
    return CHANGE_LOG + record_id_at(number)


def _full_pages(records: Records, numbers: range) -> Iterator[LogPage | None]:
    """Give these pages, and None where any are gone. It reads more and more at a time."""

    def is_past_the_gap(number: int) -> bool:
        up_to_it = range(number, number - _MOST_PAGES_READ, -1)
        return bool(records.store.records(list(map(_name_of_page, up_to_it))))

    count = _FEWEST_PAGES_READ
    while numbers:
        yield from (pages := records.get_all(list(map(_name_of_page, numbers[:count]))))
        numbers = numbers[count:]
        # Millions of pages may have expired. The oldest go first, so a search finds the last.
        if count == _MOST_PAGES_READ and not any(pages):
            numbers = numbers[bisect_left(numbers, True, key=is_past_the_gap) :]
        count = min(2 * count, _MOST_PAGES_READ)


def _position_on(page: LogPage, entries: int) -> LogPosition:
    before = page.entries[:entries]
    return LogPosition(page.number, len(before), before[-1].at if before else page.follows)


def _entries_after(position: LogPosition, page: LogPage) -> list[LogEntry]:
    return page.entries[position.entries :] if page.number == position.page else page.entries


def _size(entries: list[LogEntry]) -> int:
    return sum(len(e.articles) + len(e.stories) + len(e.notices) + len(e.threads) for e in entries)
