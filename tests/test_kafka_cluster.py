"""Three brokers under load: nothing is lost, and no article waits over 30 seconds."""

import json
import ssl
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from kafka.net.sasl.oauth import AbstractTokenProvider

from streamdedup.model.errors import ServiceError
from streamdedup.worker.kafka_config import KafkaConfig
from tests.rig.kafka import PASSWORD, Cluster, token_for
from tests.rig.servers import wait_for
from tests.rig.workers import Rig
from tests.texts import ROOT, as_record, made_up

pytestmark = pytest.mark.extended

LONGEST_STALL_SECONDS = 30


@pytest.fixture(scope="module")
def kafka():
    with Cluster() as kafka:
        yield kafka


@pytest.fixture
def rig(kafka, redis_server):
    with Rig(kafka.address, redis_server.url, partitions=6, replicas=3) as rig:
        yield rig


@contextmanager
def under_load(rig, exactly_once=False):
    """Sends 50 articles a second, two of each story, and then checks all that came of them."""
    sent, arrived, stop = {}, {}, threading.Event()

    def send():
        errors = []
        report = {"on_delivery": lambda error, _: error and errors.append(error)}
        producer = Producer(rig.config | report | {"enable.idempotence": True})
        while not stop.wait(0.04):
            story = len(sent) // 2
            for article in (made_up(story), made_up(story, 1)):
                sent[article.id] = time.monotonic()
                producer.produce(rig.input, json.dumps(as_record(article)), article.id)
        assert (producer.flush(60), errors) == (0, [])

    def receive():
        consumer = rig.consumer(rig.output)
        while not is_over.is_set():
            for record in consumer.consume(1000, 0.2):
                if not record.error():
                    arrived.setdefault(json.loads(record.value())["id"], time.monotonic())
        consumer.close()

    is_over, threads = threading.Event(), ThreadPoolExecutor(2)
    sender, receiver = threads.submit(send), threads.submit(receive)
    try:
        wait_for(lambda: len(arrived) > 50)
        yield
        time.sleep(1)
        stop.set()
        sender.result()
        # The test's own producer may have written a record twice while a broker was away.
        written = len(rig.read(rig.input, lambda records: len(records) >= len(sent)))
        wait_for(lambda: (len(arrived), _committed_if_known(rig)) == (len(sent), written))
    except TimeoutError as error:
        # Events that are committed but have not arrived are held up by a broker or by this test.
        committed = _committed_if_known(rig)
        error.add_note(f"{len(sent)} sent, {committed} committed, {len(arrived)} arrived")
        raise
    finally:
        stop.set()
        is_over.set()
        threads.shutdown()
        sender.result()  # a failure of the test's own clients must not pass for the worker's
        receiver.result()
    stall = max(arrived[name] - sent[name] for name in sent)
    print(f"{len(sent)} articles; the longest wait was {stall:.1f} s")
    assert stall < LONGEST_STALL_SECONDS
    events = Counter(json.dumps(event) for event in rig.events(len(sent)))
    firsts = {event["id"] for event in map(json.loads, events) if event["type"] == "new-story"}
    assert (len(events), len(firsts)) == (len(sent), len(sent) // 2)
    records = rig.read(rig.unique, lambda records: len(records) >= len(firsts))
    assert {json.loads(record.value())["id"] for record in records} == firsts
    if exactly_once:
        assert (events.total(), len(records)) == (written, len(firsts))


def restart_each_broker_and_move_the_leaders_back(kafka, **_):
    for broker in kafka.brokers:
        broker.stop()
        broker.start()
        kafka.wait_until_in_sync()
        kafka.elect_preferred_leaders()


def kill_the_coordinator(kafka, rig, **_):
    [group] = kafka.admin.describe_consumer_groups([rig.name]).values()
    broker = kafka.brokers[group.result(30).coordinator.id]
    broker.kill()
    committed = wait_for(lambda: _committed_if_known(rig))
    wait_for(lambda: (_committed_if_known(rig) or 0) > committed + 300)
    broker.start()
    kafka.wait_until_in_sync()
    kafka.elect_preferred_leaders()


def _committed_if_known(rig):
    try:
        return rig.committed()
    except KafkaException:
        return None


def add_a_worker_and_kill_the_first(rig, worker, mode, **_):
    added = rig.start_worker(*mode)
    wait_for(lambda: added.metric("articles_total") > 50)
    worker.kill()


@pytest.mark.parametrize("mode", [[], ["--exactly-once"]], ids=["plain", "once"])
@pytest.mark.parametrize(
    "trouble",
    [
        restart_each_broker_and_move_the_leaders_back,
        kill_the_coordinator,
        add_a_worker_and_kill_the_first,
    ],
)
def test_the_worker_rides_out(kafka, rig, trouble, mode):
    worker = rig.start_worker(*mode)
    with under_load(rig, exactly_once=bool(mode)):
        trouble(kafka=kafka, rig=rig, worker=worker, mode=mode)


def test_a_leaderless_partition_holds_up_no_other(kafka, redis_server):
    def leaders(topic):
        return [p.leader for (name, _), p in sorted(kafka.partitions().items()) if name == topic]

    with Rig(kafka.address, redis_server.url, partitions=3, replicas=3) as rig:
        lone = Rig(kafka.address, redis_server.url, partitions=3)
        rig.input = lone.input  # one replica each, so a stopped broker leaves one without a leader
        worker = rig.start_worker()
        rig.send(map(made_up, range(3)))
        wait_for(lambda: rig.committed() == 3)
        broker = kafka.brokers[leaders(rig.input)[2]]
        broker.stop()
        wait_for(lambda: leaders(rig.input)[2] == -1)
        for number in range(3, 11):
            rig.send([made_up(number)])  # to the first partition
            wait_for(lambda n=number: worker.metric("articles_total") > n, LONGEST_STALL_SECONDS)
            time.sleep(1)
        broker.start()
        kafka.wait_until_in_sync()
        rig.send(map(made_up, range(11, 14)))
        wait_for(lambda: worker.metric("articles_total") == 14, LONGEST_STALL_SECONDS)


def test_work_goes_on_without_the_broker_that_leads_the_journal(kafka, rig):
    rig.start_worker()
    journal = wait_for(lambda: kafka.partitions().get((rig.journal, 0)))
    assert len(journal.replicas) == 3
    with under_load(rig):
        kafka.brokers[journal.leader].stop()
    kafka.brokers[journal.leader].start()
    kafka.wait_until_in_sync()


def allow(kafka, rig, without=None, story_topic=None):
    """The ACLs that docs/operations.md lists."""
    needed = {
        "input": (ResourceType.TOPIC, rig.input, AclOperation.READ),
        "group": (ResourceType.GROUP, rig.name, AclOperation.READ),
        "output": (ResourceType.TOPIC, rig.output, AclOperation.WRITE),
        "dead": (ResourceType.TOPIC, rig.dead, AclOperation.WRITE),
        "unique": (ResourceType.TOPIC, rig.unique, AclOperation.WRITE),
        "journal": (ResourceType.TOPIC, rig.journal, AclOperation.WRITE),
        "making the journal": (ResourceType.TOPIC, rig.journal, AclOperation.CREATE),
        "reading the journal": (ResourceType.TOPIC, rig.journal, AclOperation.READ),
        "transaction": (ResourceType.TRANSACTIONAL_ID, f"{rig.name}-", AclOperation.WRITE),
    }
    if story_topic:
        for operation in (AclOperation.READ, AclOperation.WRITE, AclOperation.DESCRIBE_CONFIGS):
            needed[operation] = (ResourceType.TOPIC, story_topic, operation)
        own_id = f"streamdedup-{story_topic}"
        needed["states"] = (ResourceType.TRANSACTIONAL_ID, own_id, AclOperation.WRITE)
    if without in ("input", "unique"):  # it may see these, so only using them fails
        needed["seeing"] = (*needed[without][:2], AclOperation.DESCRIBE)
    patterns = {ResourceType.TRANSACTIONAL_ID: ResourcePatternType.PREFIXED}
    literal, allowed = ResourcePatternType.LITERAL, AclPermissionType.ALLOW
    acls = [
        AclBinding(kind, name, patterns.get(kind, literal), "User:dedup", "*", operation, allowed)
        for what, (kind, name, operation) in needed.items()
        if what != without
    ]
    for created in kafka.admin.create_acls(acls).values():
        created.result(30)


def login_options(kafka, mechanism):
    return {
        "security_protocol": "SASL_SSL",
        "sasl_mechanism": mechanism,
        "sasl_plain_username": "dedup",
        "ssl_cafile": str(kafka.ca_file),
    }


def login(kafka, mechanism):
    settings = login_options(kafka, mechanism)
    pairs = (part for name, value in settings.items() for part in ("--kafka", f"{name}={value}"))
    return ["--brokers", kafka.secure_address, *pairs]


def scram(kafka, password=PASSWORD):
    return [*login(kafka, "SCRAM-SHA-512"), "--kafka-password", password]


class Provider(AbstractTokenProvider):
    def token(self):
        return token_for("dedup")


def test_scram_over_tls(kafka, rig):
    allow(kafka, rig)
    worker = rig.start_worker(*scram(kafka), "--exactly-once")
    with under_load(rig, exactly_once=True):
        pass
    assert PASSWORD not in worker.log()


def test_a_token_from_a_named_provider(kafka, rig, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    allow(kafka, rig)
    provider = f"sasl_oauth_token_provider={__name__}:Provider"
    rig.start_worker(*login(kafka, "OAUTHBEARER"), "--kafka", provider)
    with under_load(rig):
        pass


def test_a_token_file_is_read_again_when_the_token_expires(kafka, rig, tmp_path):
    allow(kafka, rig)
    (file := tmp_path / "token").write_text(first := token_for("dedup", seconds=25))
    expiry = time.monotonic() + 25
    worker = rig.start_worker(*login(kafka, "OAUTHBEARER"), "--kafka-token-file", file)
    with under_load(rig):
        file.write_text(token_for("dedup") + "\n")
        time.sleep(max(0, expiry + 2 - time.monotonic()))
    assert first not in worker.log()


def last_line_of(result):
    """Of a worker that failed, and said nothing else but that it had started."""
    [line] = [line for line in result.stderr.splitlines() if " info " not in line]
    assert result.returncode == 1
    return line


@pytest.mark.parametrize(
    "missing", ["input", "group", "output", "unique", "transaction", "reading the journal"]
)
def test_a_missing_acl_is_named_in_one_line(kafka, rig, missing):
    allow(kafka, rig, without=missing)
    rig.send([made_up(1)])
    mode = ["--exactly-once"] * (missing == "transaction")
    line = last_line_of(rig.run_worker(*scram(kafka), *mode))
    name = {"group": f"group {rig.name}", "transaction": f"transactional id {rig.name}-"}
    assert "not authorised" in line
    assert (name.get(missing) or getattr(rig, missing.split()[-1])) in line
    assert rig.committed() == 0


def test_a_journal_that_cannot_be_made_is_named_in_one_line(kafka, rig):
    allow(kafka, rig, without="making the journal")
    line = last_line_of(rig.run_worker(*scram(kafka), "--kafka", "max_block_ms=2000"))
    assert f"{rig.journal} does not exist. Making it failed with TopicAuthorization" in line


def test_a_story_topic_whose_settings_cannot_be_changed_gets_a_warning(kafka, rig):
    topic = rig.new_topic(config={"cleanup.policy": "compact"})
    allow(kafka, rig, story_topic=topic)
    log = rig.start_worker(*scram(kafka), "--story-topic", topic).log()
    assert f"cannot set max.compaction.lag.ms=86400000 on the topic {topic}" in log


@pytest.mark.parametrize("flag", ["--input-topic", "--unique-topic"])
def test_a_missing_topic_is_named_in_one_line(rig, flag):
    result = rig.run_worker(flag, "absent", "--kafka", "max_block_ms=2000")
    assert last_line_of(result).endswith("the topic absent does not exist")


def test_a_wrong_password_is_named_in_one_line(kafka, rig):
    line = last_line_of(rig.run_worker(*scram(kafka, "wrong-s3cret")))
    assert ("Authentication" in line, "s3cret" in line) == (True, False), line


def test_a_refusal_is_named_though_the_broker_hangs_up_before_it_is_read(kafka, monkeypatch):
    def late(socket, size, read=ssl.SSLSocket.recv):
        time.sleep(0.2)
        return read(socket, size)

    monkeypatch.setattr(ssl.SSLSocket, "recv", late)
    options = login_options(kafka, "SCRAM-SHA-512")
    with pytest.raises(ServiceError, match="Authentication"):
        KafkaConfig(kafka.secure_address, options, "wrong").producer()
