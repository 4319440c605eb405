"""One story, one `new-story`: across processes, lost replies, pauses and a failover."""

import json
import subprocess
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from redis.client import Pipeline
from redis.exceptions import ConnectionError as RedisConnectionError

from streamdedup import Detector, ServiceError, Settings, SettingsError
from streamdedup.engine.batch import Batch
from streamdedup.engine.engine import Engine
from tests.rig import servers
from tests.texts import as_record, made_up, mixed_feed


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

    def execute(pipeline, **options):
        Trips.count += 1
        if Trips.count != Trips.fail_at:
            return real(pipeline, **options)
        pipeline.command_stack = pipeline.command_stack[: Trips.sent]
        real(pipeline, **options)
        raise RedisConnectionError("the reply was lost")

    real = Pipeline.execute
    monkeypatch.setattr(Pipeline, "execute", execute)
    return Trips


@pytest.mark.parametrize("size", [1, 20, 500])
def test_a_batch_takes_at_most_seven_round_trips(redis_server, round_trips, size):
    feed = mixed_feed(200 + size)
    with Detector(Settings(store=redis_server.url, namespace=f"trips{size}")) as detector:
        detector.process_batch(feed[:200])
        round_trips.count = 0
        detector.process_batch(feed[200:])
    assert 4 <= round_trips.count <= 7


@pytest.mark.parametrize("trip", range(1, 7))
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
            first.process_batch(feed[60:120])
        redis_server.client.delete(f"{settings.namespace}:{{3}}:lease")  # as if it had run out
        assert events + second.process_batch(feed[60:]) == expected


def test_a_writer_that_slept_past_its_lease_decides_again(redis_server):
    settings = Settings(store=redis_server.url, namespace="sleeper")
    with closing(Engine(settings)) as sleeper, Detector(settings) as other:
        articles, attempts = sleeper.fingerprinter.prepare_all([made_up(1)]), []

        def decide(times):
            attempts.append(Batch(sleeper.store, settings, articles, times).process())
            if len(attempts) == 1:
                assert other.process(made_up(1, 1)).type == "new-story"  # waits out the lease
            return attempts[-1]

        [outcome] = sleeper.store.update(decide)
    assert (len(attempts), outcome.event.duplicate_of) == (2, "1-1")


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
