"""What a store remembers for a window of editors' corrections, and of records that were refused."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence

from streamdedup.core.index import followers
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    Corrected,
    Correction,
    DeadLetter,
    HashedName,
    StoredArticle,
    Undoing,
)
from streamdedup.core.index.update import T, Update, write
from streamdedup.similarity.fingerprint.keys import address_key
from streamdedup.store.base import Store
from streamdedup.store.names import (
    CORRECTION_LIST,
    CORRECTIONS,
    DEAD_LETTERS,
    Name,
    RecordId,
    record_id_at,
)

# This record lists the corrections. It is rewritten at each of them, as they are rare.
_LIST = CORRECTION_LIST + record_id_at(0)
_LONGEST_WAIT_SECONDS = 3

log = logging.getLogger(__name__)


def write_correction(store: Store, change: Callable[[Update], T]) -> T:
    """Do as `write` does, and wait a little until a worker has put the correction in its journal.

    Only from then on does it outlast a Redis that goes back in time.
    """

    def noted(update: Update) -> tuple[T, int | None]:
        result = change(update)
        return result, update.at if isinstance(update.deed, Corrected) else None

    result, at = write(store, noted)
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while at and followers.is_waiting_for_a_journal(Records(store), at):
        if time.monotonic() > deadline:
            log.warning("the correction is made, but no worker has copied it to Kafka yet")
            break
        time.sleep(0.05)
    return result


def log_correction(
    update: Update,
    correction: Correction,
    articles: Iterable[StoredArticle] = (),
    erased: Sequence[HashedName] = (),
) -> None:
    """Log an update's only correction, under the update's time, and describe it to the journals."""
    event_ids = {each.record_id: each.fingerprint.event_id for each in articles}
    update.deed = Corrected(record_id_at(update.at), correction, event_ids, list(erased))
    _save(update.records, update.deed.made, correction)


def logged_corrections(records: Records) -> dict[RecordId, Correction]:
    """Give the corrections that were made within the window and can be read, oldest first."""
    times = [made for made in records.get(_LIST) or () if made >= records.horizon]
    found = records.get_all([CORRECTIONS + made for made in times])
    return {made: each for made, each in zip(times, found, strict=True) if each}


def mark_as_undone(update: Update, made: RecordId, done: Correction, note: str) -> None:
    done.undone = Undoing(update.new_record_id(), note)
    update.deed = Corrected(made, done)
    _save(update.records, made, done)


def _save(records: Records, made: RecordId, correction: Correction) -> None:
    records.put(CORRECTIONS + made, correction)
    listed = {made, *(records.get(_LIST) or ())}
    expired = {each for each in listed if each < records.trusted_horizon}
    for each in expired:
        records.put(CORRECTIONS + each, None)
    records.put(_LIST, sorted(listed - expired) or None)


def save_dead_letter(records: Records, names: Iterable[str], letter: DeadLetter) -> None:
    """Store a dead letter under each id or address, in place of any earlier one."""
    for name in names:
        records.put(_name_of_letter(name), letter)


def find_dead_letter(records: Records, name: str) -> DeadLetter | None:
    """Give the last dead letter within the window that had this id or address."""
    letter: DeadLetter | None = records.get(_name_of_letter(name))
    return letter if letter and letter.at >= records.horizon else None


def _name_of_letter(name: str) -> Name:
    return DEAD_LETTERS + record_id_at(address_key(name))
