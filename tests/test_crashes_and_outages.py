import json
import math
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from confluent_kafka.admin import NewPartitions
from kafka.coordinator.assignors.range import RangePartitionAssignor

from streamdedup import Detector
from streamdedup.worker.client_patches import close_at_once
from streamdedup.worker.kafka_config import KafkaConfig
from streamdedup.worker.receiver import Receiver
from tests.rig import servers
from tests.rig.kafka import Broker
from tests.rig.proxy import Proxy
from tests.rig.servers import free_port, wait_for
from tests.rig.workers import Rig, Worker
from tests.texts import as_record, made_up, mixed_feed

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_segmenter")]

CRASHING = [sys.executable, "-P", Path(servers.__file__).with_name("crashing_worker.py")]


@pytest.mark.extended
@pytest.mark.parametrize("mode", [[], ["--exactly-once"]], ids=["plain", "once"])
def test_sigkill_at_any_step_loses_nothing_and_changes_no_event(brokers, redis_server, mode):
    feed = mixed_feed(300)
    with Detector() as reference:
        expected = [event.to_json() for event in reference.process_batch(feed)]
    firsts = {json.loads(event)["id"] for event in expected if b'"new-story"' in event}
    # The broker need not wait long for each dead worker and its transaction.
    hasty = ["session_timeout_ms=1500", "heartbeat_interval_ms=300", "transaction_timeout_ms=2000"]
    options = [f"--kafka={setting}" for setting in (*hasty, "max_poll_records=20")]
    options += ["--segmenter=rjieba", *mode]
    with Rig(brokers, redis_server.url) as rig:
        values = [(json.dumps(as_record(a)), f"bad {n}") for n, a in enumerate(feed)]
        rig.send_raw(*({"value": value} for pair in values for value in pair))
        in_kafka = ["journal", "publish", *(["offsets", "transaction"] if mode else ["commit"])]
        for point in [*(("redis", n) for n in range(1, 9)), *((step, 1) for step in in_kafka)]:
            killed = rig.run_worker(*options, program=[*CRASHING, "die", *point])
            assert killed.returncode == -signal.SIGKILL, killed.stderr
            redis_server.client.delete(f"{rig.name}:{{3}}:lease")  # as if it had run out
        rig.start_worker(*options)
        wait_for(lambda: rig.committed() == 2 * len(feed))
        events, forwarded, letters = (
            [record.value() for record in rig.read(topic, lambda r, least=least: len(r) >= least)]
            for topic, least in [(rig.output, 300), (rig.unique, len(firsts)), (rig.dead, 300)]
        )
    assert set(events) == set(expected)
    assert {json.loads(record)["id"] for record in forwarded} == firsts
    assert set(letters) == {bad.encode() for _, bad in values}
    if mode:
        assert (events, len(forwarded), len(letters)) == (expected, len(firsts), len(feed))
    else:
        assert len(events) > len(feed)


@pytest.mark.parametrize("step", ["poll", "publish"])
def test_a_worker_that_lost_its_place_in_mid_batch_publishes_nothing_twice(rig, step):
    hasty = ["session_timeout_ms=1500", "heartbeat_interval_ms=300", "max_poll_records=20"]
    options = [*(f"--kafka={setting}" for setting in hasty), "--exactly-once"]
    # So that it is the group, and no time-out, that stops the frozen worker's transaction.
    options.append("--kafka=transaction_timeout_ms=120000")
    feed = [made_up(number) for number in range(61)]
    rig.send(feed[:60])
    program = [*CRASHING, "freeze", step, 1]
    frozen = rig.enter_context(Worker(lambda own: rig.command(own.port, options, program)))
    wait_for(lambda: "frozen" in frozen.log())
    with rig.worker(*options) as other:
        wait_for(lambda: rig.committed() == 60)
        other.process.terminate()
        other.process.wait(30)
    frozen.process.send_signal(signal.SIGCONT)
    rig.send(feed[60:])
    wait_for(lambda: rig.committed() == 61)
    assert [event["id"] for event in rig.events(61)] == [article.id for article in feed]


@pytest.mark.parametrize("outage", ["redis restarts", "redis is full", "the broker restarts"])
def test_the_worker_waits_out_an_outage_and_logs_it_once(brokers, outage):
    service = "broker" if "broker" in outage else "store"
    with (
        servers.Redis("--appendonly", "yes") as redis,
        Broker() if service == "broker" else nullcontext() as broker,
        Rig(broker.address if broker else brokers, redis.url) as rig,
    ):
        begin, end = {
            "redis restarts": (redis.stop, redis.start),
            "redis is full": [lambda n=n: redis.client.config_set("maxmemory", n) for n in (1, 0)],
            "the broker restarts": broker and (broker.stop, broker.start),
        }[outage]
        worker = rig.start_worker()
        rig.send(map(made_up, range(50)))
        wait_for(lambda: rig.committed() == 50)

        begin()
        copies = [made_up(story, 1) for story in range(50)]
        if service == "store":
            rig.send(copies)
        wait_for(lambda: worker.metric("errors_total", cause=service) >= 2)
        assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
        end()
        if service == "broker":
            rig.send(copies)

        # A restarted broker may rebalance, and a batch be published twice.
        events = {(event["event_id"], event["type"]) for event in rig.events(100)}
        assert Counter(kind for _, kind in events) == {"new-story": 50, "duplicate-of": 50}
        wait_for(lambda: worker.is_ready() and rig.committed() == 100)
        assert worker.metric("dead_letters_total") == 0
        # A broker that answers again may not yet have a coordinator for the group.
        assert worker.log().count("waiting for it") <= 1 + (service == "broker"), worker.log()


@pytest.mark.extended
def test_the_broker_going_down_mid_stream_loses_nothing(redis_server):
    with Broker() as broker, Rig(broker.address, redis_server.url) as rig:
        rig.send(map(made_up, range(5000)))
        worker = rig.start_worker(
            "--kafka", "delivery_timeout_ms=3000", "--kafka", "request_timeout_ms=2000"
        )
        wait_for(lambda: worker.metric("articles_total"))
        broker.stop()
        wait_for(lambda: worker.metric("errors_total", cause="broker"))
        broker.start()
        assert {event["type"] for event in rig.events(5000)} == {"new-story"}
        wait_for(lambda: rig.committed() == 5000)


@pytest.mark.extended
def test_a_commit_is_sent_again_when_its_coordinator_is_back():
    with Broker() as broker, Rig(broker.address, store=None) as rig:
        producer = KafkaConfig(broker.address, {"transaction_timeout_ms": "300000"}).producer("own")
        rig.callback(close_at_once, producer)
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(rig.output, b"kept").get(30)
        broker.stop()
        threading.Thread(target=producer.commit_transaction, daemon=True).start()
        broker.start()
        assert [record.value() for record in rig.read(rig.output, bool)] == [b"kept"]


def test_a_rebalance_over_new_partitions_ends_though_it_outlasts_a_poll(rig, monkeypatch):
    def slowly(_, *arguments, assign=RangePartitionAssignor.assign):
        time.sleep(1)
        return assign(*arguments)

    config = KafkaConfig(rig.brokers, {"metadata_max_age_ms": "200"})
    with closing(Receiver(config, rig.input, rig.name)) as receiver:
        rig.send([made_up(1)])
        wait_for(receiver.poll)
        monkeypatch.setattr(RangePartitionAssignor, "assign", slowly)
        rig.admin.create_partitions([NewPartitions(rig.input, 2)])[rig.input].result(60)
        rig.partitions = 2
        wait_for(lambda: len(rig.admin.list_topics(timeout=30).topics[rig.input].partitions) == 2)
        rig.send([made_up(2), made_up(3)])
        wait_for(lambda: any(record.partition == 1 for record in receiver.poll()))


def test_an_eviction_policy_is_warned_about(brokers):
    with (
        servers.Redis("--maxmemory-policy", "allkeys-lru") as redis,
        Rig(brokers, redis.url) as rig,
    ):
        assert "maxmemory-policy allkeys-lru" in rig.start_worker().log()


@pytest.mark.extended
def test_a_worker_that_cannot_join_its_group_says_so(redis_server):
    # The topic for offsets cannot be made, so the group never gets a coordinator.
    with (
        Broker({"offsets.topic.replication.factor": 3}) as broker,
        Rig(broker.address, redis_server.url) as rig,
        rig.worker() as worker,
    ):
        rig.send([made_up(1)])
        wait_for(lambda: f"no coordinator answers for the group {rig.name}" in worker.log())
        assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
        assert math.isnan(worker.metric("consumer_lag_records"))
        broker.stop()
        broker.settings["offsets.topic.replication.factor"] = 1
        broker.start()
        wait_for(lambda: worker.is_ready() and worker.metric("articles_total") == 1)
        assert worker.metric("consumer_lag_records") == 0
        assert worker.log().partition("the broker is back")[0].count("waiting for it") == 1


@pytest.mark.extended
@pytest.mark.parametrize("mode", [[], ["--exactly-once"]], ids=["plain", "once"])
def test_the_worker_follows_a_broker_to_another_address(redis_server, mode):
    with (
        Broker() as broker,
        Proxy(broker.port) as bootstrap,
        Rig(bootstrap.address, redis_server.url) as rig,
    ):
        worker = rig.start_worker(*mode)
        rig.send(map(made_up, range(3000)))
        wait_for(lambda: worker.metric("articles_total"))
        broker.stop()
        bootstrap.target = broker.port = free_port()
        listeners = broker.settings["listeners"]
        broker.settings["listeners"] = listeners.replace(broker.address, f"127.0.0.1:{broker.port}")
        broker.start()
        rig.send(map(made_up, range(3000, 3010)))
        events = rig.events(3010)
        assert len(events) == 3010 or not mode
        wait_for(lambda: worker.is_ready() and rig.committed() == 3010)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("poisons", "mode"), [(["dies", "dies"], ["--exactly-once"]), (["hangs"], [])], ids=str
)
def test_a_record_that_kills_the_worker_becomes_a_dead_letter(rig, poisons, mode):
    options = ["--kafka=session_timeout_ms=1500", "--kafka=heartbeat_interval_ms=300", *mode]
    fragile = [*CRASHING[:2], CRASHING[2].with_name("fragile_worker.py")]
    rig.send([made_up(1), *(replace(made_up(2), id=name) for name in poisons), made_up(3)])
    with Worker(lambda worker: rig.command(worker.port, options, fragile)) as worker:
        for _ in range(1 + 2 * len(poisons)):  # once in its batch, and twice alone
            assert worker.process.wait(60)
            worker.launch()
        wait_for(lambda: rig.committed() == 2 + len(poisons))
    assert [event["id"] for event in rig.events(2)] == ["1-0", "3-0"]
    letters = rig.read(rig.dead, lambda records: len(records) == len(poisons))
    assert {dict(each.headers())["streamdedup.cause"] for each in letters} == {b"kills-worker"}
