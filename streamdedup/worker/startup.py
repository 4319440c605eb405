"""Puts a worker together, and runs it until it is told to stop."""

import logging
import signal
import threading
from collections.abc import Collection
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from kafka.admin import ConfigResource

from streamdedup.core.store_settings import apply_to_store
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.read_ahead import ReadAhead, usable_cores
from streamdedup.model.errors import SettingsError
from streamdedup.model.events import Kind
from streamdedup.model.settings import Settings
from streamdedup.monitoring.metrics import Metrics
from streamdedup.store import migrate
from streamdedup.wire.engine import WireEngine
from streamdedup.worker.health import Gauges, Health, Outages, serving
from streamdedup.worker.intake import Intake
from streamdedup.worker.journal.keeper import Journal
from streamdedup.worker.journal.restoring import PastArticles, Restorer
from streamdedup.worker.journal.topic import JournalTopic, open_journal
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.loop import Worker
from streamdedup.worker.messages import Topics
from streamdedup.worker.reader import Reader
from streamdedup.worker.receiver import Receiver
from streamdedup.worker.relay import NoticeRelay, StoryRelay, ThreadRelay
from streamdedup.worker.sender import Sender, StorySender, TransactionalSender

if TYPE_CHECKING:
    from streamdedup.worker.registry import Registry

# Encoding is so slow that a poll of the usual size could outlast the group's patience.
_RECORDS_PER_POLL_WITH_ENCODING = 50
# A single helper fingerprints about as fast as the worker judges. Beyond that, add workers.
_MOST_JOBS_BY_DEFAULT = 2

_DAY_MS = 86_400_000
# Each of these is set on a story or thread topic that has no value of its own for it.
_ERASURE_SETTINGS = {
    "max.compaction.lag.ms": (_DAY_MS, "an erased text may stay under its tombstone for ever"),
    "delete.retention.ms": (365 * _DAY_MS, "a consumer that is away for a day misses tombstones"),
}

log = logging.getLogger(__name__)


def run_worker(
    settings: Settings,
    mapper: Mapper,
    kafka: KafkaConfig,
    topics: Topics,
    *,
    registry: "Registry | None",
    group: str,
    forward: Collection[Kind],
    exactly_once: bool,
    accept_loss: bool,
    jobs: int | None,
    metrics_address: tuple[str, int],
) -> None:
    stop, health, metrics = threading.Event(), Health(), Metrics()
    kafka.before_waiting = health.beat
    # The helper inherits these, so a signal to the whole process group does not kill it.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as stack:
        helpers = (jobs or min(usable_cores(), _MOST_JOBS_BY_DEFAULT)) - 1
        more = helpers if helpers > 1 else 0  # A first helper that shares its work only waits.
        ahead = stack.enter_context(closing(ReadAhead(more))) if helpers else None
        port = stack.enter_context(serving(*metrics_address, metrics.registry, health))
        engine = stack.enter_context(closing(WireEngine(settings)))
        metrics.watch(engine.store)
        engine.fingerprinter.segmenter.load()
        engine.sentence_models.on_progress = lambda _: health.beat()
        if settings.semantic or engine.store.header.sentence_model:
            kafka.prefer("max_poll_records", _RECORDS_PER_POLL_WITH_ENCODING)
        receiver = stack.enter_context(closing(Receiver(kafka, topics.articles, group)))
        if exactly_once:
            sender: Sender = TransactionalSender(kafka, receiver, group, *topics.outputs())
        else:
            sender = Sender(kafka, *topics.outputs())
        stack.callback(sender.close)
        sender.require(topics.articles)

        def on_joined() -> None:
            health.is_started = True
            reading = f"reading {topics.articles} into {topics.events}"
            log.info("%s; metrics on %s:%d", reading, metrics_address[0], port)

        outages = Outages(health, metrics, stop)
        intake = Intake(engine, mapper, registry, ahead, metrics, outages)

        def reader_of(topic: str) -> Reader:
            return stack.enter_context(closing(Reader(kafka, topic, outages)))

        journal_sender = open_journal(kafka, topics, engine.store.header)
        stack.callback(journal_sender.close)
        (journal_reader := reader_of(topics.journal)).require_access()
        steps = JournalTopic(journal_sender, journal_reader, settings.namespace, outages)
        past = PastArticles(intake, reader_of)
        restorer = Restorer(engine, steps, past, outages, topics, accept_loss)
        journal = Journal(engine, steps, restorer, outages)
        gauges = stack.enter_context(closing(Gauges(metrics, settings, kafka, group)))
        worker = Worker(
            engine, journal, intake, receiver, sender, topics, forward, metrics, gauges, outages
        )
        if topics.changes:
            engine.posts_notices = False
            notice_sender = stack.enter_context(closing(Sender(kafka, topics.changes)))
            relay = NoticeRelay(engine.store, notice_sender, topics.changes, journal, outages)
            worker.relays.append(relay)
        state_relays: dict[StoryRelay, bool] = {}
        for topic in topics.of_states():
            state_sender = stack.enter_context(closing(StorySender(kafka, topic)))
            (states := reader_of(topic)).require_access()
            is_empty = not any(map(states.end_of, states.partitions()))
            _check_topic_of_states(kafka, topic, is_empty)
            kind = StoryRelay if topic == topics.stories else ThreadRelay
            state_relays[kind(engine.store, state_sender, states, journal, outages)] = is_empty
        worker.relays += state_relays
        # There is no way back from this, so it waits until the worker is sure to start.
        migrate(engine.store, outages.exit_if_stopped)
        for state_relay, is_empty in state_relays.items():
            state_relay.announce(is_empty)
        journal.catch_up()
        apply_to_store(engine.store, settings)  # A restore may have brought back older ones.
        journal.do_chores()
        stack.enter_context(health.ending_a_hung_process())
        worker.run(stop, on_joined)
    log.info("stopped")


def _check_topic_of_states(kafka: KafkaConfig, topic: str, is_empty: bool) -> None:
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
