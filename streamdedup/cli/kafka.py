"""`run` and `publish`."""

import logging
import signal
import sys
import threading
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

import click

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.reading import Reading, tell
from streamdedup.inputs.items import Refusal
from streamdedup.inputs.read_ahead import ReadAhead, usable_cores
from streamdedup.model.errors import SettingsError
from streamdedup.monitoring.logs import log_to_stderr
from streamdedup.store import migrate
from streamdedup.wire.engine import WireEngine

if TYPE_CHECKING:
    from streamdedup.worker.kafka_config import KafkaConfig

# Encoding is so slow that a poll of the usual size could outlast the group's patience.
_RECORDS_PER_POLL_WITH_ENCODING = 50
# A single helper fingerprints about as fast as the worker judges. Beyond that, add workers.
_MOST_JOBS_BY_DEFAULT = 2

log = logging.getLogger(__name__)

_broker_options = shared.together(
    setting("--brokers", required=True, metavar="HOST:PORT,…", help="Where Kafka is."),
    setting("--input-topic", default="articles"),
    setting("--kafka", multiple=True, metavar="NAME=VALUE", help="A kafka-python client setting."),
    shared.secret("--kafka-password", "The SASL password."),
    setting("--kafka-token-file", type=shared.FILE, help="A file that holds an OAUTHBEARER token."),
)


@command("streamdedup run --brokers 127.0.0.1:9092 --store redis://127.0.0.1:6379")
@_broker_options
@setting("--output-topic", default="stories")
@setting("--dead-letter-topic", default="articles.dead")
@setting("--unique-topic", help="Forward each new story's record, as it came, to this topic.")
@shared.forward_option
@setting("--changes-topic", help="Publish story-changed notices to this topic.")
@setting("--story-topic", help="Keep each story's state in this compacted topic, under its id.")
@setting("--exactly-once", is_flag=True, help="Write output and offsets in one transaction.")
@setting("--group", default="streamdedup", help="The consumer group.")
@setting("--metrics-host", default="127.0.0.1")
@setting("--metrics-port", type=shared.PORT, default=9464, help="/metrics, /healthz and /readyz.")
@setting("--jobs", type=click.IntRange(1, 256), help="Cores to use on a backlog. Default: up to 2.")
@shared.log_option
@shared.field_option
@shared.detector_options
def run(**options: Any) -> None:
    """Read articles from Kafka, and publish an event for each."""
    from streamdedup.monitoring.metrics import Metrics
    from streamdedup.worker.health import Health, Outages, serving
    from streamdedup.worker.intake import Intake
    from streamdedup.worker.loop import Worker
    from streamdedup.worker.messages import Topics
    from streamdedup.worker.receiver import Receiver
    from streamdedup.worker.relay import NoticeRelay, StoryRelay
    from streamdedup.worker.sender import Sender
    from streamdedup.worker.story_sender import StorySender
    from streamdedup.worker.transactions import TransactionalSender

    settings, mapper = shared.settings_from(options), shared.mapper_from(options)
    kafka = _kafka(options)
    if options["exactly_once"]:
        kafka.require_committed_reads()
    topics = Topics(
        options["input_topic"],
        options["output_topic"],
        options["dead_letter_topic"],
        options["unique_topic"],
        options["changes_topic"],
        options["story_topic"],
    )
    if topics.unique in (topics.events, topics.dead_letters):
        raise SettingsError("give --unique-topic a topic of its own")
    if topics.changes and topics.outputs().count(topics.changes) > 1:
        raise SettingsError("give --changes-topic a topic of its own")
    if topics.stories in topics.outputs():
        raise SettingsError(f"give --story-topic a topic of its own: {topics.stories} is in use")
    if topics.articles in (*topics.outputs(), topics.stories):
        raise SettingsError("the worker would read its own output: give the input its own topic")
    if not settings.store:
        raise SettingsError("run needs --store, or a restart would forget every story")
    log_to_stderr(options["log_format"])
    stop, health, metrics = threading.Event(), Health(), Metrics()
    kafka.before_waiting = health.beat
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as stack:
        helpers = (options["jobs"] or min(usable_cores(), _MOST_JOBS_BY_DEFAULT)) - 1
        more = helpers if helpers > 1 else 0  # A first helper that shares its work only waits.
        ahead = stack.enter_context(closing(ReadAhead(more))) if helpers else None
        host = options["metrics_host"]
        port = stack.enter_context(serving(host, options["metrics_port"], metrics.registry, health))
        engine = stack.enter_context(closing(WireEngine(settings)))
        metrics.watch(engine.store)
        engine.fingerprinter.segmenter.load()
        engine.sentence_models.on_progress = lambda _: health.beat()
        if settings.semantic or engine.store.header.sentence_model:
            kafka.prefer("max_poll_records", _RECORDS_PER_POLL_WITH_ENCODING)
        group = options["group"]
        receiver = stack.enter_context(closing(Receiver(kafka, topics.articles, group)))
        if options["exactly_once"]:
            sender: Sender = TransactionalSender(kafka, receiver, group, *topics.outputs())
        else:
            sender = Sender(kafka, *topics.outputs())
        stack.callback(sender.close)
        sender.require(topics.articles)

        def on_joined() -> None:
            health.is_started = True
            reading = f"reading {topics.articles} into {topics.events}"
            log.info("%s; metrics on %s:%d", reading, host, port)

        outages, forward = Outages(health, metrics, stop), options["forward"]
        intake = Intake(engine, mapper, ahead, metrics, health)
        worker = Worker(engine, intake, receiver, sender, topics, forward, metrics, outages)
        if topics.changes:
            engine.posts_notices = False
            notice_sender = stack.enter_context(closing(Sender(kafka, topics.changes)))
            worker.relays.append(NoticeRelay(engine.store, notice_sender, topics.changes, outages))
        story_relay = None
        if topics.stories:
            story_sender = stack.enter_context(closing(StorySender(kafka, topics.stories)))
            story_relay = StoryRelay(engine.store, story_sender, topics.stories, outages)
            worker.relays.append(story_relay)
        # There is no way back from this, so it waits until the worker is sure to start.
        migrate(engine.store, lambda: sys.exit() if stop.is_set() else health.beat())
        if story_relay:
            story_relay.announce()
        stack.enter_context(health.ending_a_hung_process())
        worker.run(stop, on_joined)
    log.info("stopped")


@command("streamdedup publish feeds.opml --every 5m --brokers 127.0.0.1:9092")
@shared.paths_argument
@_broker_options
@shared.every_option
@shared.workers_window_option
@shared.input_options
def publish(paths: tuple[str, ...], input_topic: str, **options: Any) -> None:
    """Send the articles in files, folders, feeds at URLs or - (stdin) to the input topic."""
    from streamdedup.worker.messages import article_message
    from streamdedup.worker.sender import Sender

    reading, sent = Reading(paths, options), 0
    with closing(Sender(_kafka(options), input_topic)) as sender:
        for batch in reading.batches():
            too_large: list[Refusal] = []
            pending = [
                article_message(item, input_topic, too_large.append)
                for item in reading.accepted(batch)
            ]
            sent += len(pending)
            sender.send(pending)
            sent -= len(too_large)
            reading.refuse(*too_large)
    tell(f"{sent:,} articles published to {input_topic}, {reading.refused:,} refused")
    reading.exit()


def _kafka(options: shared.Options) -> "KafkaConfig":
    from streamdedup.worker.kafka_config import KafkaConfig

    password = shared.secret_from(options, "kafka_password")
    client_settings = shared.pairs_from(options, "kafka")
    return KafkaConfig(options["brokers"], client_settings, password, options["kafka_token_file"])
