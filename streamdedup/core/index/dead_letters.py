"""Remembers for a window why records became dead letters, under the ids and addresses in them."""

from collections.abc import Iterable

from streamdedup.core.index.logbook import DeadLetter
from streamdedup.core.index.records import Records
from streamdedup.similarity.fingerprint.keys import address_key
from streamdedup.store.names import DEAD_LETTERS, RECORD_ID_BYTES, Name


def note(records: Records, names: Iterable[str], letter: DeadLetter) -> None:
    """Store a dead letter under each name, in place of any earlier one."""
    for name in names:
        records.put(_record_name(name), letter)


def find(records: Records, name: str) -> DeadLetter | None:
    """Give the last dead letter within the window that had this id or address."""
    letter: DeadLetter | None = records.get(_record_name(name))
    return letter if letter and letter.at >= records.horizon else None


def _record_name(name: str) -> Name:
    return DEAD_LETTERS + address_key(name).to_bytes(RECORD_ID_BYTES)
