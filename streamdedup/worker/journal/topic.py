"""The journal's records in Kafka, which all lie in the first partition."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import msgspec

from streamdedup.core.index.schema import Began, Step
from streamdedup.store.header import FORMAT_VERSION, Header
from streamdedup.worker.health import Outages
from streamdedup.worker.messages import Message
from streamdedup.worker.reader import Reader
from streamdedup.worker.sender import Sender

_DAY_SECONDS = 86_400


def seconds_to_keep(header: Header) -> float:
    """The journal must reach back beyond the window, to a day on which the blocks were restated."""
    return max(header.window_seconds, 7 * _DAY_SECONDS) + 2 * _DAY_SECONDS


class JournalTopic:
    """A record's key starts with the format and the namespace, and others' are passed over.

    It ends in the step's tick, so that even compaction would lose nothing.
    """

    def __init__(self, sender: Sender, reader: Reader, namespace: str, outages: Outages) -> None:
        self.name, self._sender, self._reader, self._outages = reader.topic, sender, reader, outages
        self._key = f"{FORMAT_VERSION} {namespace} ".encode()

    def start(self) -> int:
        return self._reader.start_of(0)

    def end(self) -> int:
        return self._reader.end_of(0)

    def steps(self, start: int, end: int) -> Iterator[tuple[int, Step]]:
        """Give each step after its offset, in the order of their writes. A step may come twice."""
        for records in self._reader.read(0, start, end):
            for record in (each for each in records if (each.key or b"").startswith(self._key)):
                with suppress(msgspec.DecodeError):
                    yield record.offset, msgspec.msgpack.decode(record.value or b"", type=Step)

    def append(self, steps: Iterable[Step]) -> None:
        if pending := list(map(self._message, steps)):
            self._outages.keep_trying("broker", partial(self._sender.send, pending))

    def _message(self, step: Step) -> Message:
        """If a step is too large, the journal shows at least that it cannot be repeated."""
        bare = Step(
            step.at, step.now, None if isinstance(step.deed, Began | None) else "other articles"
        )
        instead = None if step == bare else lambda _: self._message(bare)
        key = b"%s%d" % (self._key, step.at)
        return Message(self.name, key, msgspec.msgpack.encode(step), [], instead, partition=0)
