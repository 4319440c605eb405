"""Topics and workers for one test. Tests read and write with a second client, librdkafka."""

import json
import secrets
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack
from urllib.error import HTTPError

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from prometheus_client.parser import text_string_to_metric_families

from tests.rig.servers import STREAMDEDUP, Server, wait_for
from tests.texts import as_record


class Worker(Server):
    def __exit__(self, *_):
        # pytest shows this if the test fails.
        print(f"{self.log()[-6000:]}exit status: {self.process.poll()}", file=sys.stderr)
        super().__exit__()

    def get(self, path):
        try:
            with urllib.request.urlopen(f"http://{self.address}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, ""

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"streamdedup_{name}" and labels.items() <= sample.labels.items()
        )


class Rig(ExitStack):
    """`configs` has topic settings by kind: {"dead": {"cleanup.policy": "compact"}}."""

    def __init__(self, brokers, store, partitions=1, topics=None, replicas=1, configs=None):
        super().__init__()
        self.brokers, self.store, self.name = brokers, store, secrets.token_hex(4)
        kinds = ("in", "out", "dead", "unique")
        topics = topics or [f"{self.name}-{kind}" for kind in kinds]
        self.input, self.output, self.dead, self.unique = topics
        self.journal = f"{self.input}.{self.name}.journal"
        self.partitions = partitions
        self.config = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(self.config)
        wanted = [
            NewTopic(name, partitions if kind == "in" else 1, replicas, config=own)
            for kind, name in zip(kinds, topics, strict=True)
            for own in [(configs or {}).get(kind, {})]
        ]
        for created in self.admin.create_topics(wanted).values():
            created.result(60)
        wait_for(lambda: set(topics) <= self.admin.list_topics(timeout=30).topics.keys())

    def new_topic(self, partitions=1, config=None):
        name = f"{self.name}-{secrets.token_hex(2)}"
        wanted = NewTopic(name, partitions, 1, config=config or {})
        self.admin.create_topics([wanted])[name].result(60)
        return name

    def command(self, port, options, program=STREAMDEDUP):
        return [
            *(*program, "run", "--brokers", self.brokers, "--store", self.store),
            *("--input-topic", self.input, "--output-topic", self.output),
            *("--dead-letter-topic", self.dead, "--group", self.name, "--namespace", self.name),
            *("--unique-topic", self.unique, "--metrics-port", port, *options),
        ]

    def worker(self, *options):
        """Not yet started."""
        return Worker(lambda worker: self.command(worker.port, options))

    def run_worker(self, *options, program=STREAMDEDUP):
        """For a worker that ends by itself."""
        command = list(map(str, self.command(0, options, program)))
        return subprocess.run(command, capture_output=True, text=True, timeout=90)

    def start_worker(self, *options):
        worker = self.enter_context(self.worker(*options))
        wait_for(worker.is_ready)
        return worker

    def send_raw(self, *records, partition=None):
        """Without a partition, the records are dealt out in turn."""
        producer = Producer(self.config | {"message.max.bytes": 20_000_000})
        for number, record in enumerate(records):
            chosen = number % self.partitions if partition is None else partition
            producer.produce(self.input, partition=chosen, **record)
        assert producer.flush(30) == 0

    def send(self, articles):
        self.send_raw(*({"value": json.dumps(as_record(article))} for article in articles))

    def consumer(self, topic):
        consumer = Consumer(
            self.config | {"group.id": secrets.token_hex(4), "fetch.wait.max.ms": 100}
        )
        partitions = self.admin.list_topics(topic, timeout=30).topics[topic].partitions or [0]
        consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in partitions])
        return consumer

    def read(self, topic, is_enough, seconds=90):
        """All of a topic, once it holds enough."""
        consumer, records, deadline = self.consumer(topic), [], time.monotonic() + seconds
        try:
            while (more := consumer.consume(1000, 0.3)) or not is_enough(records):
                assert time.monotonic() < deadline, f"{topic} has only {len(records)} records"
                records += [record for record in more if not record.error()]
        finally:
            consumer.close()
        return records

    def events(self, distinct):
        def is_enough(records):
            return len({json.loads(record.value())["event_id"] for record in records}) >= distinct

        return [json.loads(record.value()) for record in self.read(self.output, is_enough)]

    def committed(self):
        own = {"group.id": self.name, "isolation.level": "read_uncommitted"}
        consumer = Consumer(self.config | own)
        offsets = consumer.committed(
            [TopicPartition(self.input, n) for n in range(self.partitions)], 10
        )
        consumer.close()
        return sum(max(0, partition.offset) for partition in offsets)
