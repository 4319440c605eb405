"""Why a store does not have an article, as far as it can know."""

from datetime import timedelta
from typing import Literal

from streamdedup.engine.corrections.unblocking import blocks_on, source_hint
from streamdedup.engine.features.blocks import source_key
from streamdedup.errors import NotFoundError
from streamdedup.index import dead_letters
from streamdedup.index.keys import address_key
from streamdedup.index.listed_records import CORRECTION_LOG
from streamdedup.index.logbook import DeadLetter, Erasure
from streamdedup.index.records import Records
from streamdedup.index.search import not_found
from streamdedup.store.names import RecordId, time_of

Reason = Literal["blocked", "forgotten", "dead-letter", "unknown"]


class AbsentError(NotFoundError):
    """The store has no such article. `reason` says why in a word, and the message at length."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def why_absent(records: Records, name: str, source: str | None) -> AbsentError:
    """Make the error for an id, address or event id that no stored article has.

    Blocks are known for good. Erasures and dead letters are known for a window.
    """
    header, letter = records.store.header, dead_letters.find(records, name)
    erased_at, erasure = _last_erasure(records, name, source)
    when = f" on {_minute(erased_at)}" if erasure else ""
    when += f", with the note: {erasure.note}" if erasure and erasure.note else ""
    reason: Reason
    if blocks_on(header, name, source):
        reason, words = "blocked", f"an editor blocked it{when}"
    elif letter and letter.at > erased_at:
        reason, words = "dead-letter", in_words(letter)
    elif erasure:
        reason, words = "forgotten", f"it was forgotten at an editor's request{when}"
    else:
        window = str(timedelta(seconds=header.window_seconds)).removesuffix(", 0:00:00")
        expired = "" if header.is_forever else f", or last did more than a window ({window}) ago"
        reason, words = "unknown", f"it never arrived{expired}{source_hint(header, name, source)}"
    return AbsentError(reason, f"{not_found(name)}: {words}")


def in_words(letter: DeadLetter) -> str:
    """Say when and why a record became a dead letter, and where it stood in Kafka."""
    return (
        f"its record at {letter.origin} became a dead letter on {_minute(letter.at)},"
        f" with the cause {letter.cause}: {letter.detail}"
    )


def _last_erasure(
    records: Records, name: str, source: str | None
) -> tuple[RecordId, Erasure | None]:
    """Give the time and the log entry of the last erasure under this name, if there is one."""
    sought = address_key(name)
    for made, entry in reversed(CORRECTION_LOG.live(records).items()):
        if isinstance(entry, Erasure) and any(
            key == sought and (source is None or own in (0, source_key(source)))
            for key, own in entry.names
        ):
            return made, entry
    return b"", None


def _minute(record_id: RecordId) -> str:
    return f"{time_of(record_id):%Y-%m-%d at %H:%M} UTC"
