"""The journal's records in Kafka, which all lie in the first partition."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

import msgspec

from streamdedup.core.index.schema import Step
from streamdedup.store.header import FORMAT_VERSION
from streamdedup.worker.health import Outages
from streamdedup.worker.reader import Reader
from streamdedup.worker.sender import Message, Sender


class JournalTopic:
    """A record's key names the format and the namespace. Those of others are passed over."""

    def __init__(self, sender: Sender, reader: Reader, namespace: str, outages: Outages) -> None:
        self.name, self._sender, self._reader, self._outages = reader.topic, sender, reader, outages
        self._key = f"{FORMAT_VERSION} {namespace}".encode()

    def start(self) -> int:
        return self._reader.start_of(0)

    def end(self) -> int:
        return self._reader.end_of(0)

    def steps(self, start: int, end: int) -> Iterator[tuple[int, Step]]:
        """Give each step after its offset, in the order of their writes. A step may come twice."""
        for records in self._reader.read(0, start, end):
            for record in (each for each in records if each.key == self._key):
                with suppress(msgspec.DecodeError):
                    yield record.offset, msgspec.msgpack.decode(record.value or b"", type=Step)

    def append(self, steps: Iterable[Step]) -> None:
        if pending := list(map(self._message, steps)):
            self._outages.keep_trying("broker", partial(self._sender.send, pending))

    def _message(self, step: Step) -> Message:
        """If a step is too large, the journal shows at least that it cannot be repeated."""
        bare = Step(step.at, step.now, "other articles" if step.deed else None)
        instead = None if step == bare else lambda _: self._message(bare)
        return Message(self.name, self._key, msgspec.msgpack.encode(step), [], instead, partition=0)
