"""Why an article is where it is or, as far as the store can know, why it is absent."""

from datetime import timedelta
from typing import Literal

import msgspec

from streamdedup.core.corrections.unblocking import blocks_on, source_hint
from streamdedup.core.index.kinds import DeadLetter, Erasure
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.logbook import find_dead_letter, logged_corrections
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story
from streamdedup.core.index.search import find_versions, not_found
from streamdedup.core.steps.blocks import source_key
from streamdedup.core.stored_pairs import Compared, Comparer
from streamdedup.model.errors import NotFoundError
from streamdedup.model.events import Original
from streamdedup.similarity.fingerprint.keys import address_key
from streamdedup.similarity.match.model import Model
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId, time_of

Reason = Literal["blocked", "forgotten", "dead-letter", "unknown"]


class Explanation(msgspec.Struct, omit_defaults=True, kw_only=True):
    id: str
    event_id: str
    source: str | None = None
    url: str | None = None
    published: str | None = None
    arrived: str
    story_id: str
    original: Original
    story_size: int
    is_lead: bool  # It is the copy that the story's state shows.
    lead: Original | None = None  # This is that copy, if it is another.
    reason: str
    dead_letter: str | None = None  # A later record with its name, or its own, was refused.
    match: Compared | None = None  # It joined its story by this article.
    closest: Compared | None = None  # If it joined no story, this is the closest in another.


def explain(store: Store, name: str, source: str | None, model: Model) -> list[Explanation]:
    """Explain each stored version of the article, oldest first.

    If there is none, this raises an AbsentError that says why.
    """
    records = Records(store)
    try:
        versions = find_versions(records, name, source)
    except NotFoundError:
        raise why_absent(records, name, source) from None
    explanations = [_explained(each, records, model) for each in versions]
    if (letter := find_dead_letter(records, name)) and letter.at > versions[-1].record_id:
        explanations[-1].dead_letter = in_words(letter)
    return explanations


def _explained(record: StoredArticle, records: Records, model: Model) -> Explanation:
    article, story = record.fingerprint, records.story_of(record)
    lead = lead_of(records, story)
    explanation = Explanation(
        id=article.id,
        event_id=article.event_id.hex(),
        source=article.source,
        url=article.url,
        published=article.published,
        arrived=record.arrived.isoformat(timespec="seconds"),
        story_id=story.id.hex(),
        original=records.original_of(record).name,
        story_size=story.size,
        is_lead=lead is record,
        lead=lead.name if lead and lead is not record else None,
        reason=reason_for_place(record, story),
    )
    if article.too_short or record.is_split_off:
        return explanation
    comparer = Comparer(record, records, model)
    if record.link:
        explanation.match = comparer.with_its_match()
    elif closest := comparer.closest_elsewhere():
        explanation.closest = comparer.beside(closest)
    return explanation


def reason_for_place(record: StoredArticle, story: Story) -> str:
    """Say in a few words how an article came to be in its story."""
    if record.fingerprint.is_kill:
        return "it withdraws the article with this id"
    if record.is_split_off:
        reason = "an editor split it off"
    elif record.link:
        reason = f"it matched {record.link.duplicate_of}"
    elif record.fingerprint.too_short:
        reason = "it has too little text to judge"
    else:
        reason = "it joined no story when it arrived"
    if record.story_id != story.id:
        reason += f"; its story {record.story_id.hex()} was merged into this one"
    return f"{reason}; it has been withdrawn" if record.is_withdrawn else reason


class AbsentError(NotFoundError):
    """The store has no such article. `reason` says why in a word, and the message at length."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def why_absent(records: Records, name: str, source: str | None) -> AbsentError:
    """Make the error for an id, address or event id that no stored article has.

    Blocks are known for good. Erasures and dead letters are known for a window.
    """
    header, letter = records.store.header, find_dead_letter(records, name)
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
    for made, entry in reversed(logged_corrections(records).items()):
        if isinstance(entry, Erasure) and any(
            key == sought and (source is None or own in (0, source_key(source)))
            for key, own in entry.names
        ):
            return made, entry
    return b"", None


def _minute(record_id: RecordId) -> str:
    return f"{time_of(record_id):%Y-%m-%d at %H:%M} UTC"
