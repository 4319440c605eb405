"""The journal, from which a reader learns which articles and stories have changed.

Every update adds the record ids that it touched. They lie on numbered pages, and only the newest
page grows. Pages expire like any record, so the journal needs no reader, and may have any number.
"""

from collections.abc import Iterator, Set
from typing import NamedTuple

from streamdedup.core.index.logbook import JournalPage
from streamdedup.core.index.records import Records
from streamdedup.model.batches import batches_of
from streamdedup.store.names import JOURNAL, RECORD_ID_BYTES, Name, RecordId

NEWEST_PAGE = JOURNAL + bytes(RECORD_ID_BYTES)
# The newest page is written again at each update, so it is kept small.
_FULL_PAGE_BYTES = 200 * RECORD_ID_BYTES
_PAGES_AT_A_TIME = 200


class News(NamedTuple):
    """What the journal has gained since a reader last looked."""

    record_ids: list[RecordId] | None  # It is None if the journal no longer reaches back so far.
    position: JournalPage | None  # The reader passes this as `since` the next time.


def add(records: Records, record_ids: Set[RecordId]) -> None:
    """Note that the articles with these record ids, or the stories with these keys, changed."""
    page = records.get(NEWEST_PAGE) or JournalPage(1, b"")
    if len(page.record_ids) >= _FULL_PAGE_BYTES:
        records.put(_name_of_page(page.number), page)
        page = JournalPage(page.number + 1, b"")
    added = b"".join(sorted(record_ids))
    records.put(NEWEST_PAGE, JournalPage(page.number, page.record_ids + added))


def position(records: Records) -> JournalPage | None:
    """Give the journal's newest page, or None if nothing was written within the window."""
    page: JournalPage | None = records.get(NEWEST_PAGE)
    return page


def news(records: Records, since: JournalPage | None) -> News:
    """Give the record ids that were added after a position. The store already shows the changes."""
    newest = position(records)
    if newest and newest == since:
        return News([], newest)
    # In Redis, a commit reaches the shards one by one. An update that writes nothing finishes that.
    records.store.update(lambda _: (None, None))
    if since is None or newest is None or newest.number < since.number:
        return News(None, newest)
    pages = [*_full_pages(records, range(since.number, newest.number)), newest]
    written = b"".join(page.record_ids for page in pages if page)
    # A store that was made anew, or restored from a backup, has other ids at the same position.
    if not (all(pages) and written.startswith(since.record_ids)):
        return News(None, newest)
    starts = range(len(since.record_ids), len(written), RECORD_ID_BYTES)
    return News([written[at : at + RECORD_ID_BYTES] for at in starts], newest)


def _full_pages(records: Records, numbers: range) -> Iterator[JournalPage | None]:
    """Give these pages in order, and None for each that has expired or is damaged."""
    for some in batches_of(numbers, _PAGES_AT_A_TIME):
        yield from records.get_all(list(map(_name_of_page, some)))


def _name_of_page(number: int) -> Name:
    return JOURNAL + number.to_bytes(RECORD_ID_BYTES)
