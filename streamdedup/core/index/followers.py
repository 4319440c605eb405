"""What a store keeps for the Kafka topics that follow it: journals and story topics.

A *journal* lets workers restore a store that has gone back in time. Each write describes itself as
a step, which waits in the journal's `Progress` until a worker has published it. So a write and its
step are kept together, or lost together. worker/journal does the rest.

These records never expire, as a worker may be away for longer than the window.
"""

from msgspec.structs import replace

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import (
    OTHER_LANE,
    Followers,
    HashedName,
    Progress,
    Step,
    TopicErasures,
)
from streamdedup.similarity.fingerprint.fingerprint import key_of
from streamdedup.store.header import Header, decode_header
from streamdedup.store.names import FOLLOWERS, Name, record_id_at

LIST = FOLLOWERS + record_id_at(0)


def name_for(topic: str, namespace: str = "") -> Name:
    return FOLLOWERS + record_id_at(key_of(f"{topic} {namespace}"))


def progress_of(records: Records, journal: Name) -> Progress:
    """Give a journal's progress, to be changed in place. From now on, writes leave steps there."""
    if journal not in (listed := _listed(records)).journals:
        records.put(LIST, replace(listed, journals=[*listed.journals, journal]))
    records.put(journal, progress := records.get(journal) or Progress())
    return progress


def other_journals(records: Records, own: Name, retired_before: int) -> int:
    """Count the store's other journals, and drop those that no worker has kept since this tick."""
    listed = _listed(records)
    for name in set(listed.journals) - {own}:
        if 0 < (records.get(name) or Progress()).restated_at < retired_before:
            listed.journals.remove(name)
            records.put(name, None)
            records.put(LIST, listed)
    return len(set(listed.journals) - {own})


def note_step(records: Records, step: Step, journals: list[Name] | None) -> None:
    """Leave a step for these journals, or else for all."""
    for journal in _listed(records).journals if journals is None else journals:
        waiting = progress_of(records, journal).waiting
        # Without a worker, a long scan would otherwise leave a step for each of its batches.
        is_repeat = step.deed == "other articles" and waiting and waiting[-1].deed == step.deed
        if step.settings or not is_repeat:
            waiting.append(step)


def is_waiting_for_a_journal(records: Records, at: int) -> bool:
    """Tell whether the store has journals, and none of them the correction made at this tick."""
    journals = _listed(records).journals
    found = filter(None, records.get_all(journals))
    return bool(journals) and all(each.done.get(OTHER_LANE, 0) < at for each in found)


def with_header_change(step: Step, old: Header, new: Header) -> Step:
    """Add to a step how it has changed the settings and the blocks."""
    before, after = set(old.blocks), set(new.blocks)
    return replace(
        step,
        settings=settings_in(new) if settings_in(new) != settings_in(old) else b"",
        blocks_added=[block for block in new.blocks if block not in before],
        blocks_lifted=[block for block in old.blocks if block not in after],
    )


def settings_in(header: Header) -> bytes:
    """Give the part of a header that a step restores. The capacity belongs to where data lies."""
    own = replace(header, blocks=(), verdict_settings=None, capacity=0, earlier_capacities=())
    return own.to_json()


def with_settings(header: Header, settings: bytes) -> Header:
    """Give the header with what `settings_in` gave of another."""
    kept = ("blocks", "verdict_settings", "capacity", "earlier_capacities")
    return replace(decode_header(settings), **{name: getattr(header, name) for name in kept})


def erasures_for(records: Records, topic: str) -> list[HashedName]:
    """Give what is to be erased from a story topic. From now on, erasures are left for it."""
    name, listed = name_for(topic), _listed(records)
    if name not in listed.story_topics:
        records.put(LIST, replace(listed, story_topics=[*listed.story_topics, name]))
    return (records.get(name) or TopicErasures()).names


def end_erasures(records: Records, topic: str, done: list[HashedName]) -> None:
    names = erasures_for(records, topic)
    if names[: len(done)] == done:  # Otherwise another worker has ended them.
        records.put(name_for(topic), TopicErasures(names[len(done) :]))


def feeds_a_story_topic(records: Records) -> bool:
    return bool(_listed(records).story_topics)


def erase_from_story_topics(records: Records, names: list[HashedName]) -> None:
    for topic in _listed(records).story_topics:
        earlier = (records.get(topic) or TopicErasures()).names
        records.put(topic, TopicErasures(earlier + names))


def _listed(records: Records) -> Followers:
    return records.get(LIST) or Followers()
