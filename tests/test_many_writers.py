"""One story, one `new-story`: across processes, lost replies, pauses and a failover."""

import json
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest
from redis.exceptions import ConnectionError as RedisConnectionError

from streamdedup import Detector, ServiceError, Settings, SettingsError
from streamdedup.core.corrections import forget
from streamdedup.core.engine import Engine
from streamdedup.core.index.update import write
from streamdedup.similarity.match import choice
from streamdedup.store.redis import connection
from tests.rig import servers
from tests.texts import as_record, made_up, mixed_feed


@pytest.mark.slow
def test_four_processes_make_each_of_500_stories_once(lasting_store):
    command = [
        *servers.STREAMDEDUP,
        "scan",
        "-",
        "--store",
        lasting_store.store,
        "--namespace",
        lasting_store.namespace,
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    scans, events = [subprocess.Popen(command, **pipes) for _ in range(4)], []
    for start in range(0, 500, 25):  # in step, so that each round is a race
        for copy, scan in enumerate(scans):
            scan.stdin.writelines(
                json.dumps(as_record(made_up(n, copy))) + "\n" for n in range(start, start + 25)
            )
        for scan in scans:
            scan.stdin.flush()
        events += [json.loads(scan.stdout.readline()) for scan in scans for _ in range(25)]
    assert [(scan.communicate()[0], scan.returncode) for scan in scans] == [("", 0)] * 4
    assert Counter(event["type"] for event in events) == {"new-story": 500, "duplicate-of": 1500}
    assert len({(event["id"].split("-")[0], event["story_id"]) for event in events}) == 500


def test_one_index_is_spread_over_the_whole_cluster(cluster):
    with Detector(
        Settings(store=f"redis+cluster://{cluster[0].address}", namespace="spread")
    ) as detector:
        detector.process_batch(map(made_up, range(200)))
    keys = [len(node.client.keys("spread:*")) for node in cluster]
    assert min(keys) > 0.2 * sum(keys)


@pytest.fixture
def round_trips(monkeypatch):
    """Counts pipelines. The one numbered `fail_at` runs its first `sent` commands, then fails."""

    class Trips:
        count, fail_at, sent = 0, None, None

    def stream(client, commands):
        Trips.count += 1
        if Trips.count != Trips.fail_at:
            return real(client, commands)
        real(client, list(commands)[: Trips.sent])
        raise RedisConnectionError("the reply was lost")

    real = connection._stream
    monkeypatch.setattr(connection, "_stream", stream)
    return Trips


@pytest.mark.parametrize("size", [1, 20, 500])
def test_a_batch_takes_at_most_eight_round_trips(redis_server, round_trips, size):
    feed = mixed_feed(200 + size)
    with Detector(Settings(store=redis_server.url, namespace=f"trips{size}")) as detector:
        detector.process_batch(feed[:200])
        round_trips.count = 0
        detector.process_batch(feed[200:])
    assert 4 <= round_trips.count <= 8


def test_forgetting_many_articles_takes_few_round_trips(redis_server, round_trips):
    settings = Settings(store=redis_server.url, namespace="forget-many")
    with Detector(settings) as detector:
        detector.process_batch(made_up(story, copy) for story in range(100) for copy in (0, 1))
        round_trips.count = 0
        forget(detector._engine.store, [f"{story}-0" for story in range(100)], block=True)
    assert round_trips.count < 30


@pytest.mark.parametrize("trip", range(1, 8))
@pytest.mark.parametrize("sent", [0, 5, None], ids=["none sent", "some sent", "all sent"])
def test_a_batch_cut_off_at_any_step_can_be_repeated_by_another(
    redis_server, round_trips, trip, sent
):
    feed = mixed_feed(200)
    with Detector() as reference:
        expected = reference.process_batch(feed)
    settings = Settings(store=redis_server.url, namespace=f"cut{trip}-{sent}".lower())
    with Detector(settings) as first, Detector(settings) as second:
        events = first.process_batch(feed[:60])
        round_trips.count, round_trips.fail_at, round_trips.sent = 0, trip, sent
        with pytest.raises(ServiceError):
            first._engine.process(first._engine.fingerprinter.prepare_all(feed[60:120]))
        redis_server.client.delete(f"{settings.namespace}:{{3}}:lease")  # as if it had run out
        assert events + second.process_batch(feed[60:]) == expected


def decided_around(engine, articles, meanwhile):
    """Calls `meanwhile` with the number of each decision, before that is committed."""
    judge, decisions = engine._judging(engine.fingerprinter.prepare_all(articles)), []

    def interrupted(update):
        decisions.append(judge(update))
        meanwhile(len(decisions))
        return decisions[-1]

    return [outcome.event for outcome in write(engine.store, interrupted)], len(decisions)


@pytest.mark.slow
def test_a_writer_decides_again_after_another_and_after_sleeping_past_its_turn(redis_server):
    def meanwhile(decision):
        if decision < 3:  # the second time, it waits out the lease
            assert other.process(made_up(decision, 1)).type == "new-story"

    settings = Settings(store=redis_server.url, namespace="sleeper")
    with closing(Engine(settings)) as sleeper, Detector(settings) as other:
        events, decisions = decided_around(sleeper, map(made_up, (1, 2, 3)), meanwhile)
    assert (decisions, [event.duplicate_of for event in events]) == (3, ["1-1", "2-1", None])


@pytest.mark.parametrize("is_log_dropped", [False, True])
def test_deciding_again_gives_the_serial_events_and_verifies_little_twice(
    redis_server, monkeypatch, is_log_dropped
):
    def meanwhile(decision):
        calls.append(verify.call_count)
        if decision == 1:
            other.process_batch(feed[200:210])
            verify.reset_mock()
            if is_log_dropped:
                redis_server.client.delete(f"{settings.namespace}:{{3}}:log")

    feed, calls = mixed_feed(400), []
    with Detector() as reference:
        expected = reference.process_batch(feed)
    settings = Settings(store=redis_server.url, namespace=f"again{is_log_dropped:d}")
    with closing(Engine(settings)) as engine, Detector(settings) as other:
        other.process_batch(feed[:200])
        monkeypatch.setattr(choice, "verify", verify := Mock(wraps=choice.verify))
        assert decided_around(engine, feed[210:], meanwhile) == (expected[210:], 2)
    assert calls[1] < calls[0] / 4


@pytest.mark.parametrize("error", [KeyboardInterrupt, ServiceError])
def test_a_writer_that_fails_gives_up_the_lease(redis_server, error):
    def meanwhile(decision):
        if decision == 1:
            other.process(made_up(2))
        else:
            assert redis_server.client.exists(lease)
            raise error

    settings = Settings(store=redis_server.url, namespace=f"failing-{error.__name__.lower()}")
    lease = f"{settings.namespace}:{{3}}:lease"
    with closing(Engine(settings)) as engine, Detector(settings) as other, pytest.raises(error):
        decided_around(engine, [made_up(1)], meanwhile)
    assert not redis_server.client.exists(lease)


def test_a_mistake_in_making_a_command_is_no_outage(redis_server):
    redis = connection.Connection(redis_server.url, None)
    with closing(redis), pytest.raises(AttributeError):
        redis.send(("GET", key.hex()) for key in (b"a", None))


def test_a_burst_of_one_story_from_many_writers_does_not_livelock(lasting_store):
    def burst(writer):
        with closing(Engine(lasting_store)) as engine:
            batches = (
                [made_up("burst", 100 * writer + 5 * n + k) for k in range(5)] for n in range(20)
            )
            return [decided_around(engine, batch, lambda _: None) for batch in batches]

    Detector(lasting_store).close()
    with ThreadPoolExecutor(6) as threads:
        results = [result for own in threads.map(burst, range(6)) for result in own]
    assert max(decisions for _, decisions in results) <= 2
    assert sorted(event.copies for events, _ in results for event in events) == list(range(1, 601))


@pytest.mark.extended
def test_a_sentinel_url_works_through_a_failover():
    def attempt():
        try:
            return detector.process(made_up(1, 1))
        except ServiceError:
            return None

    with (
        servers.redis_behind_sentinel() as (url, master, replica),
        Detector(Settings(store=url)) as detector,
    ):
        detector.process(made_up(1))
        servers.wait_for(lambda: replica.client.dbsize() == master.client.dbsize())
        master.kill()
        assert servers.wait_for(attempt).duplicate_of == "1-0"


def test_a_store_that_was_emptied_and_remade_with_other_settings_is_refused():
    with servers.Redis() as redis, Detector(settings := Settings(store=redis.url)) as detector:
        redis.client.flushall()
        assert detector.process(made_up(1)).type == "new-story"
        redis.client.flushall()
        Detector(replace(settings, matching="simhash")).close()
        with pytest.raises(SettingsError, match="matching"):
            detector.process(made_up(2))
