"""The commands that talk to Kafka: `run` and `publish`."""

import re
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from streamdedup.cli import options as shared
from streamdedup.cli.config import command, setting
from streamdedup.cli.printing import tell
from streamdedup.cli.reading import Reading
from streamdedup.inputs.items import Refusal
from streamdedup.model.errors import SettingsError, needs_extra
from streamdedup.monitoring.logs import log_to_stderr

if TYPE_CHECKING:
    from streamdedup.worker.kafka_config import KafkaConfig
    from streamdedup.worker.registry import Registry

_broker_options = shared.together(
    setting("--brokers", required=True, metavar="HOST:PORT,…", help="Where Kafka is."),
    setting("--input-topic", default="articles"),
    setting("--kafka", multiple=True, metavar="NAME=VALUE", help="A kafka-python client setting."),
    shared.secret("--kafka-password", "The SASL password."),
    setting(
        "--kafka-token-file",
        type=shared.SECRET_FILE,
        help="A file that holds an OAUTHBEARER token.",
    ),
)


@command("streamdedup run --brokers 127.0.0.1:9092 --store redis://127.0.0.1:6379")
@_broker_options
@setting("--schema-registry", metavar="URL", help="Read Avro, Protobuf and JSON Schema. An extra.")
@shared.secret("--schema-registry-password", "That of the URL's user, or else a bearer token.")
@setting("--output-topic", default="stories")
@setting("--dead-letter-topic", default="articles.dead")
@setting("--unique-topic", help="Forward each new story's record, as it came, to this topic.")
@shared.forward_option
@setting("--changes-topic", help="Publish story-changed notices to this topic.")
@setting("--story-topic", help="Keep each story's state in this compacted topic, under its id.")
@setting("--thread-topic", help="Keep each thread's state in this compacted topic, under its id.")
@setting("--journal-topic", help="Workers restore the store from it. Default: INPUT.GROUP.journal.")
@setting("--accept-loss", is_flag=True, help="Go on with a store that cannot be restored in full.")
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
    from streamdedup.worker.messages import Topics
    from streamdedup.worker.startup import run_worker

    settings, mapper = shared.settings_from(options), shared.mapper_from(options)
    kafka = _kafka(options)
    if options["exactly_once"]:
        kafka.require_committed_reads()
    topics = Topics(
        options["input_topic"],
        options["output_topic"],
        options["dead_letter_topic"],
        options["journal_topic"] or _journal_topic_for(options["input_topic"], options["group"]),
        options["unique_topic"],
        options["changes_topic"],
        options["story_topic"],
        options["thread_topic"],
    )
    if not settings.store:
        raise SettingsError("run needs --store, or a restart would forget every story")
    log_to_stderr(options["log_format"])
    run_worker(
        settings,
        mapper,
        kafka,
        topics,
        registry=_registry(options),
        group=options["group"],
        forward=options["forward"],
        exactly_once=options["exactly_once"],
        accept_loss=options["accept_loss"],
        jobs=options["jobs"],
        metrics_address=(options["metrics_host"], options["metrics_port"]),
    )


@command("streamdedup publish feeds.opml --every 5m --brokers 127.0.0.1:9092")
@shared.paths_argument
@_broker_options
@shared.every_option
@shared.fetch_pages_options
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


def _journal_topic_for(input_topic: str, group: str) -> str:
    """A group's name may have characters that a topic's may not."""
    return re.sub(r"[^\w.-]", "_", f"{input_topic}.{group}.journal", flags=re.ASCII)


def _registry(options: shared.Options) -> "Registry | None":
    if not (url := options["schema_registry"]):
        return None
    with needs_extra("registry"):
        import grpc_tools  # noqa: F401 (it runs later, in a process of its own)

        from streamdedup.worker.registry import Registry
    return Registry(url, shared.secret_from(options, "schema_registry_password"))


def _kafka(options: shared.Options) -> "KafkaConfig":
    from streamdedup.worker.kafka_config import KafkaConfig

    password = shared.secret_from(options, "kafka_password")
    client_settings = shared.pairs_from(options, "kafka")
    return KafkaConfig(options["brokers"], client_settings, password, options["kafka_token_file"])
