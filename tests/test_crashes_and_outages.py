import random
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest

from streamdedup import Detector
from tests import servers
from tests.kafka_rig import Rig
from tests.servers import wait_for
from tests.texts import made_up, mixed_feed

CRASHING = [sys.executable, Path(__file__).with_name("crashing_worker.py")]


def test_sigkill_at_any_step_loses_nothing_and_changes_no_event(redis_server):
    feed = mixed_feed(600)
    with Detector() as reference:
        expected = {event.to_json() for event in reference.process_batch(feed)}
    # A batch takes about eight steps, so these fall all over a worker's first two.
    kill_points = random.Random(0).sample(range(1, 17), 16)
    with servers.Broker() as broker, Rig(broker.address, redis_server.url) as rig:
        rig.send(feed)
        for point in kill_points:
            options = ("--kafka", "max_poll_records=20", "--segmenter", "rjieba")
            assert (
                rig.run_worker(*options, program=[*CRASHING, point]).returncode == -signal.SIGKILL
            )
            # This broker does not evict a dead consumer, and Redis would take seconds to.
            broker.stop()
            broker.start()
            redis_server.client.delete(f"{rig.name}:{{3}}:lease")
        rig.start_worker("--segmenter", "rjieba")
        wait_for(lambda: rig.committed() == len(feed))
        published = [record.value() for record in rig.read(rig.output, bool)]
    assert set(published) == expected
    assert len(published) > len(feed)


@pytest.mark.parametrize("outage", ["redis restarts", "redis is full", "the broker restarts"])
def test_the_worker_waits_out_an_outage_and_logs_it_once(outage):
    with (
        servers.Redis("--appendonly", "yes") as redis,
        servers.Broker() as broker,
        Rig(broker.address, redis.url) as rig,
    ):
        begin, end = {
            "redis restarts": (redis.stop, redis.start),
            "redis is full": [lambda n=n: redis.client.config_set("maxmemory", n) for n in (1, 0)],
            "the broker restarts": (broker.stop, broker.start),
        }[outage]
        service = "broker" if "broker" in outage else "store"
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
        assert worker.log().count("waiting for it") == 1, worker.log()


def test_the_broker_going_down_mid_stream_loses_nothing(redis_server):
    with servers.Broker() as broker, Rig(broker.address, redis_server.url) as rig:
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


def test_an_eviction_policy_is_warned_about(brokers):
    with (
        servers.Redis("--maxmemory-policy", "allkeys-lru") as redis,
        Rig(brokers, redis.url) as rig,
    ):
        assert "maxmemory-policy allkeys-lru" in rig.start_worker().log()
