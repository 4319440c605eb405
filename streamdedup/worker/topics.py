"""Makes the journal's topic, and sees to it that a topic of states keeps what it must, no more."""

import logging
from contextlib import closing
from typing import Any

from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAlreadyExistsError

from streamdedup.model.errors import SettingsError, StreamdedupError
from streamdedup.store.header import Header
from streamdedup.worker.journal.topic import seconds_to_keep
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.messages import Topics
from streamdedup.worker.sender import Sender

_DAY_MS = 86_400_000
# Each of these is set on a story or thread topic that has no value of its own for it.
_ERASURE_SETTINGS = {
    "max.compaction.lag.ms": (_DAY_MS, "an erased text may stay under its tombstone for ever"),
    "delete.retention.ms": (365 * _DAY_MS, "a consumer that is away for a day misses tombstones"),
}

log = logging.getLogger(__name__)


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


def check_topic_of_states(kafka: KafkaConfig, topic: str, is_empty: bool) -> None:
    """Raise SettingsError unless the topic is compacted, or is so new that it can be made so."""
    with closing(kafka.admin()) as admin, kafka.errors(f"DescribeConfigs on the topic {topic}"):
        found = admin.describe_configs([ConfigResource("topic", topic)], config_filter="all")
        if not (settings := found["topic"][topic]):
            problem = f"this user is not authorised, and needs DescribeConfigs on the topic {topic}"
            raise SettingsError(str(kafka.failure(problem)))
        own = {n for n, each in settings.items() if each["config_source"] == "DYNAMIC_TOPIC_CONFIG"}
        if (policy := settings["cleanup.policy"]["value"]) != "compact":
            # With records in it, it may be another program's topic, which compaction would ruin.
            is_new = is_empty and "cleanup.policy" not in own
            if not (is_new and _set(admin, topic, "cleanup.policy", "compact")):
                raise SettingsError(
                    f"the topic {topic} has cleanup.policy={policy}, and so would lose its states."
                    f" Run: kafka-configs.sh --bootstrap-server BROKER --alter --topic {topic}"
                    " --add-config cleanup.policy=compact"
                )
        for name, (value, harm) in _ERASURE_SETTINGS.items():
            if name not in own and not _set(admin, topic, name, str(value)):
                log.warning(
                    "cannot set %s=%d on the topic %s: do so, or %s", name, value, topic, harm
                )


def _set(admin: Any, topic: str, name: str, value: str) -> bool:
    change = ConfigResource("topic", topic, {name: value})
    if is_set := admin.alter_configs([change], raise_on_unknown=False)["topic"][topic] == "OK":
        log.info("set %s=%s on the topic %s", name, value, topic)
    return bool(is_set)
