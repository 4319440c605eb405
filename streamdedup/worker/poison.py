"""The last defence: a record that kills or hangs the worker must not block its partition.

A worker that dies leaves nothing but its group's offsets, so the evidence goes there. The first
records that a worker gets from a partition are read in a trial, with a note of that on the
partition's offset. Whoever finds the note tries each record alone, and notes which. A trial touches
no server, so an outage or a kill at any other step counts against no record.
"""

import json
from collections.abc import Callable
from contextlib import suppress

import msgspec

from streamdedup.model.errors import InvalidArticleError
from streamdedup.worker.messages import ConsumerRecord, place_of
from streamdedup.worker.receiver import Receiver

Trial = Callable[[list[ConsumerRecord]], None]

# A record may crash a worker this often, on its own, before it becomes a dead letter.
_MOST_DEATHS = 2
_WHOLE_BATCH = -1

POISONOUS = InvalidArticleError(
    "kills-worker", "a worker died or hung on this record, again and again"
)


def poisonous_among(records: list[ConsumerRecord], receiver: Receiver, trial: Trial) -> set[str]:
    """Give the places of the records to leave unread. Repeat it after a ServiceError."""
    places = set()
    for partition in {record.partition for record in records} - receiver.membership.partitions_read:
        own = [record for record in records if record.partition == partition]
        deaths = _tried(own, receiver, trial)
        places |= {place_of(record) for record in own if record.offset in deaths}
    return places


def _tried(records: list[ConsumerRecord], receiver: Receiver, trial: Trial) -> dict[int, int]:
    """Try a partition's records. Gives, by offset, the deaths of those that are given up."""
    first, deaths = records[0], {}
    with suppress(msgspec.DecodeError):  # no note, or another program's
        deaths = msgspec.json.decode(receiver.note_at(first), type=dict[int, int])
    attempts = {each.offset: [each] for each in records} if deaths else {_WHOLE_BATCH: records}
    deaths.pop(_WHOLE_BATCH, None)
    for key, some in attempts.items():
        if deaths.get(key, 0) < _MOST_DEATHS:
            receiver.leave_note(first, json.dumps(deaths | {key: deaths.get(key, 0) + 1}))
            trial(some)
            deaths.pop(key, None)
    receiver.leave_note(first, json.dumps(deaths) if deaths else "")
    return deaths
