"""The journal's records in Kafka, which all lie in the first partition."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial

import msgspec
from kafka.errors import KafkaError, TopicAlreadyExistsError

from streamdedup.core.index.schema import Began, Step
from streamdedup.model.errors import StreamdedupError
from streamdedup.store.header import FORMAT_VERSION, Header
from streamdedup.worker.health import Outages
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.messages import Message, Topics
from streamdedup.worker.reader import Reader
from streamdedup.worker.sender import Sender

_DAY_SECONDS = 86_400

log = logging.getLogger(__name__)


def seconds_to_keep(header: Header) -> float:
    """The journal must reach back beyond the window, to a day on which the blocks were restated."""
    return max(header.window_seconds, 7 * _DAY_SECONDS) + 2 * _DAY_SECONDS


def open_journal(kafka: KafkaConfig, topics: Topics, header: Header) -> Sender:
    """Give a sender for the journal, after making the topic if that is needed and allowed."""
    kept_ms = -1 if header.is_forever else round(seconds_to_keep(header) * 1000)
    settings = {"cleanup.policy": "delete", "retention.ms": str(kept_ms)}
    topic, others, refusal = topics.journal, [topics.articles, topics.events], ""
    with closing(kafka.admin()) as admin:
        with kafka.errors(f"Read on the topic {topics.articles}"):
            found = admin.describe_topics([*others, topic])
        replicas = {t["name"]: len(p["replica_nodes"]) for t in found for p in t["partitions"]}
        # Every batch waits for the journal, so that must outlast a broker if the other topics do.
        wanted = max(replicas.get(name, 1) for name in others)
        if replicas.get(topic, wanted) < wanted:
            log.warning("give %s %d replicas, or a single broker can stop all work", topic, wanted)
        try:
            shape = {"num_partitions": 1, "replication_factor": wanted if wanted > 1 else -1}
            admin.create_topics({topic: shape | {"configs": settings}})
        except TopicAlreadyExistsError:
            pass
        except KafkaError as error:  # It may exist all the same.
            refusal = f". Making it failed with {type(error).__name__}"
    try:
        return Sender(kafka, topic)
    except StreamdedupError as error:
        advice = "Workers keep their journal there, unless --journal-topic names another topic"
        raise type(error)(f"{error}{refusal}. {advice}") from error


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
