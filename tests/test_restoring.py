"""Redis goes back in time or loses keys under running workers, which restore it or else stop."""

import json
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest
from confluent_kafka import Producer, TopicPartition

from streamdedup import Article, Settings
from streamdedup.core import corrections
from streamdedup.core.engine import Engine
from streamdedup.core.index import logbook
from streamdedup.core.index.walk import every_record
from streamdedup.model.errors import ServiceError, StreamdedupError
from streamdedup.monitoring.metrics import Metrics
from streamdedup.store.names import ARTICLES, CORRECTIONS, KEPT_RECORDS, STORIES
from streamdedup.store.redis import log_writer
from streamdedup.store.redis.layout import SHARDS
from streamdedup.wire.engine import WireEngine
from streamdedup.worker.health import Health, Outages
from streamdedup.worker.journal.keeper import Journal
from streamdedup.worker.journal.restoring import Restorer
from tests.reports import all_states, corrected, correction_log, page, teaser
from tests.rig import servers
from tests.rig.servers import wait_for
from tests.rig.workers import Rig
from tests.test_story_topic import COMPACTED, HASTY, read_until_current, send_keyed, store_of
from tests.texts import as_record, made_up, write_feed

pytestmark = pytest.mark.usefixtures("quick_segmenter")

RESTORED = "the store is restored"


@pytest.fixture
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture
def rig(brokers, redis):
    with Rig(brokers, redis.url) as rig:
        yield rig


def feed(rig, articles):
    """Send articles, and wait until the workers have done with them."""
    wanted = rig.committed() + len(articles := list(articles))
    send_keyed(rig, articles)
    wait_for(lambda: rig.committed() == wanted)


def forwarded(rig):
    return Counter(json.loads(record.value())["id"] for record in rig.read(rig.unique, bool))


def contents(store):
    store.now()
    records = every_record(store, ARTICLES, STORIES, KEPT_RECORDS, CORRECTIONS)
    return dict(records), set(store.header.blocks)


def leads(store):
    return {state["lead"]["id"] for state in all_states(store).values()}


def error_of(worker):
    assert worker.process.wait(60) == 1
    assert "Traceback" not in worker.log()
    return worker.log().splitlines()[-1]


@pytest.mark.parametrize(
    ("has_snapshot", "mode"),
    [(True, []), pytest.param(False, ["--exactly-once"], marks=pytest.mark.extended)],
    ids=["snapshot", "empty"],
)
def test_workers_restore_the_very_records_and_publish_nothing_again(
    brokers, redis, has_snapshot, mode
):
    pages = [page(f"site{n}", topic) for topic in range(40) for n in range(1 + topic % 3)]
    with Rig(brokers, redis.url, partitions=3) as rig:
        topic, store = rig.new_topic(), store_of(rig)
        options = ["--story-topic", topic, "--keep-records", "--kafka=max_poll_records=7", *mode]
        workers = [rig.start_worker(*options, *HASTY) for _ in range(2)]
        feed(rig, pages[:20])
        corrections.forget(store, ["site0-1"], block=True)
        if has_snapshot:
            redis.client.save()

        kill = Article(id="site0-21", source="site0", status="kill")
        feed(rig, [*map(teaser, pages[20:40]), *pages[20:], *map(corrected, pages[3::5]), kill])
        soon = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
        feed(rig, [pages[3], page("wire", 99, embargoed=soon)])
        wait_for(lambda: not any(getattr(r, "held_until", 0) for r in contents(store)[0].values()))
        corrections.forget(store, ["site0-2", "site0-32"], block=True, note="by order")
        corrections.forget(store, ["site0-33"])
        corrections.unblock(store, "site0-1")
        corrections.split(store, "site1-31")
        corrections.split(store, "site1-34")
        corrections.merge(store, ["site0-3", "site0-36"])
        corrections.undo(store, list(correction_log(store))[-2])
        feed(rig, [page("late", number) for number in (31, 32, 36)])
        published = read_until_current(rig, topic, store)
        before, handed_on = contents(store), forwarded(rig)
        events = len(rig.read(rig.output, bool))

        redis.go_back()
        wait_for(lambda: any(RESTORED in worker.log() for worker in workers))
        assert contents(store_of(rig)) == before
        assert sum(w.metric("errors_total", cause="lost-writes") for w in workers)

        feed(rig, later := [page("site0", 32), *(page("later", n) for n in range(22, 32))])
        assert forwarded(rig) == handed_on
        last = rig.read(rig.output, bool)[events:]
        assert len(last) == len(later)
        reasons = {(event := json.loads(r.value()))["id"]: event.get("reason") for r in last}
        assert reasons["site0-32"] == "blocked"
        since = read_until_current(rig, topic, store_of(rig))[len(published) :]
        assert not any(b'"site0-32"' in (record.value() or b"") for record in since)
        wait_for(lambda: all(worker.is_ready() for worker in workers))


def test_a_new_worker_restores_a_correction_and_applies_newer_ones_to_what_comes_back(
    rig, redis, caplog, monkeypatch
):
    store = store_of(rig)
    with rig.worker("--story-topic", topic := rig.new_topic(), *HASTY):
        feed(rig, [page("wire", number) for number in range(3)])
        redis.client.save()
        feed(rig, [page("wire", 3), corrected(page("wire", 1))])
        monkeypatch.setattr(logbook, "_LONGEST_WAIT_SECONDS", 60)
        corrections.forget(store, ["wire-0"], block=True)
    redis.go_back()
    assert "no worker" not in caplog.text
    monkeypatch.setattr(logbook, "_LONGEST_WAIT_SECONDS", 0)
    corrections.forget(store := store_of(rig), ["wire-1"], block=True)
    corrections.forget(store, [page("wire", 3).url])  # The store lacks that just now.
    assert "no worker has copied it to Kafka yet" in caplog.text
    assert RESTORED in rig.start_worker("--story-topic", topic).log()
    assert leads(store) == {"wire-2"}
    assert len(store.header.blocks) == 2
    read_until_current(rig, topic, store)


def test_a_deleted_file_is_filled_again_from_records_with_many_articles(brokers, tmp_path):
    def on_disk():
        settings = Settings(store=rig.store, namespace=rig.name, segmenter="rjieba")
        with closing(Engine(settings)) as engine:
            return contents(engine.store)

    with Rig(brokers, tmp_path / "seen.db") as rig:
        groups = [[as_record(made_up(300 * n + m)) for m in range(300)] for n in range(3)]
        rig.send_raw(*({"value": json.dumps(each)} for each in (*groups[:2], "no", groups[2])))
        with rig.worker() as worker:
            wait_for(lambda: rig.committed() == 4)
            worker.stop()
        before = on_disk()
        for file in tmp_path.glob("seen.db*"):
            file.unlink()
        rig.start_worker()
        assert on_disk() == before
        assert len(before[0]) == 900


@pytest.mark.parametrize("cause", ["no longer has all articles", "came from a scan"])
def test_a_loss_that_kafka_cannot_make_good_stops_the_worker_until_it_is_accepted(
    rig, redis, cli, tmp_path, cause
):
    articles = [made_up(number) for number in range(4)]
    rig.send(articles[:3] if "all" in cause else articles[1:3])  # They make a single batch.
    worker = rig.start_worker(*HASTY)
    rig.events(2)
    if "scan" in cause:
        file = write_feed(tmp_path / "feed.jsonl", articles[:1])
        cli("scan", file, "--store", rig.store, "--namespace", rig.name)
    else:
        [deleted] = rig.admin.delete_records([TopicPartition(rig.input, 0, 1)]).values()
        deleted.result(30)
    corrections.forget(store_of(rig), [articles[1].id], block=True)
    rig.send(articles[3:])
    rig.read(rig.output, lambda records: b'"3-0"' in records[-1].value() if records else False)
    redis.go_back()
    assert cause in (error := error_of(worker))
    assert "--accept-loss" in error
    assert leads(store := store_of(rig)) == {"2-0", "3-0"}
    assert store.header.blocks

    with rig.worker("--accept-loss") as worker:
        wait_for(worker.is_ready)
        worker.stop()
    rig.start_worker()


@pytest.mark.extended
@pytest.mark.parametrize("cause", ["evicted keys", "a part of it has lost writes"])
def test_a_store_with_holes_stops_the_worker_and_is_filled_again_once_emptied(rig, redis, cause):
    worker, applied = rig.start_worker(*HASTY), f"{rig.name}:{{{SHARDS[5]}}}:applied"
    feed(rig, map(made_up, range(200)))
    if "evicted" in cause:
        redis.client.config_set("maxmemory-policy", "volatile-random")
        redis.client.config_set("maxmemory", redis.client.info()["used_memory"] - 200_000)
        wait_for(lambda: redis.client.info()["evicted_keys"])
        redis.client.config_set("maxmemory", 0)
    else:  # This is what a failover does to a single node of a cluster.
        redis.client.set(applied, 1)
    rig.send(made_up(number, 1) for number in range(200))
    assert cause in error_of(worker)
    assert cause in rig.run_worker().stderr

    redis.client.flushall()
    rig.start_worker()
    wait_for(lambda: rig.committed() == 400)
    assert forwarded(rig) == {made_up(number).id: 1 for number in range(200)}


def test_no_call_waits_for_a_full_redis_that_has_evicted_keys(redis):
    """Calls outside the journal, such as those that make threads, must stop the worker too."""
    (patience := threading.Timer(20, (stop := threading.Event()).set)).start()
    outages = Outages(Health(), Metrics(), stop)
    with closing(WireEngine(Settings(store=redis.url))) as engine:
        restorer = Restorer(engine, topic := Mock(), Mock(), outages, Mock(), False)
        Journal(engine, topic, restorer, outages)
        engine.process(engine.fingerprinter.prepare_all([made_up(1)]))
        restorer.require_no_holes()
        redis.client.config_set("maxmemory-policy", "volatile-random")
        redis.client.config_set("maxmemory", 1)
        with pytest.raises(StreamdedupError, match="evicted keys"):
            outages.keep_trying("store", engine.store.check_writable)
    patience.cancel()


@pytest.mark.extended
def test_a_worker_that_has_left_its_group_during_a_restore_forwards_its_batch_once(rig, redis):
    options = [*HASTY, "--kafka=max_poll_interval_ms=1600", "--kafka=max_poll_records=1"]
    worker = rig.start_worker(*options)
    feed(rig, map(made_up, range(800)))
    redis.kill()
    rig.send([made_up(800)])
    redis.start()
    wait_for(lambda: RESTORED in worker.log() and rig.committed() == 801)
    assert forwarded(rig) == {made_up(number).id: 1 for number in range(801)}


@pytest.mark.extended
def test_groups_that_share_a_journal_restore_each_others_articles_and_kills(
    brokers, rig, redis, cli, tmp_path
):
    def to_the_reference(article):
        file = write_feed(tmp_path / "wire.jsonl", [article])
        cli("scan", file, "--store", tmp_path / "wire.db", "--as-reference")

    to_the_reference(page("wire", 1))
    options = ["--namespace", rig.name, "--journal-topic", rig.journal, *HASTY]
    options += ["--reference", tmp_path / "wire.db"]
    with Rig(brokers, redis.url) as other, rig.worker(*options), other.worker(*options):
        feed(rig, [page("wire", 1), page("post", 2)])
        to_the_reference(Article(id="wire-1", source="wire", status="kill"))
        feed(other, [page("mail", 2), page("mail", 3)])
        feed(rig, [page("post", 3)])
    before = all_states(store_of(rig))
    assert {state["lead"]["id"] for state in before.values()} == {"post-2", "mail-3"}
    redis.go_back()
    rig.start_worker(*options)
    assert all_states(store_of(rig)) == before


@pytest.mark.extended
def test_a_snapshot_from_just_before_the_journal_began_is_enough(rig, redis, cli, tmp_path):
    file = write_feed(tmp_path / "feed.jsonl", [made_up(1)])
    cli("scan", file, "--store", rig.store, "--namespace", rig.name)
    redis.client.save()
    worker = rig.start_worker()
    feed(rig, [made_up(2)])
    redis.go_back()
    wait_for(lambda: RESTORED in worker.log())
    assert leads(store_of(rig)) == {"1-0", "2-0"}


@pytest.mark.extended
def test_an_erasure_of_an_expired_story_outlasts_an_empty_redis(rig, redis):
    topic, state = rig.new_topic(config=COMPACTED), json.dumps({"lead": {"id": "old"}})
    (producer := Producer(rig.config)).produce(topic, state, "a" * 24)
    producer.flush(30)
    rig.start_worker("--story-topic", topic)
    corrections.forget(store_of(rig), ["old"])
    redis.go_back()
    rig.read(topic, lambda records: records and records[-1].value() is None)


def test_an_idle_store_with_a_short_window_has_lost_nothing(rig):
    worker = rig.start_worker("--window", "1s")
    feed(rig, [made_up(1)])
    store = store_of(rig)
    wait_for(lambda: not contents(store)[0])
    feed(rig, [made_up(2)])
    assert "gone back" not in worker.log()


@pytest.mark.extended
def test_a_journal_that_was_deleted_begins_anew_with_the_blocks(rig, redis):
    with rig.worker() as worker:
        feed(rig, [page("wire", 1)])
        corrections.forget(store_of(rig), ["wire-1"], block=True)
        feed(rig, [page("wire", 2)])
        worker.stop()
    rig.admin.delete_topics([rig.journal])[rig.journal].result(30)
    wait_for(lambda: rig.journal not in rig.admin.list_topics(timeout=30).topics)
    with rig.worker() as worker:
        feed(rig, [page("wire", 3)])
        worker.stop()
    redis.go_back()
    assert "before the journal began" in rig.run_worker().stderr
    rig.start_worker("--accept-loss")
    feed(rig, [replace(page("wire", 1), title="Again")])
    assert rig.events(4)[-1]["reason"] == "blocked"


def test_a_writer_that_outlives_its_commit_leaves_the_older_store_whole(redis):
    with closing(Engine(Settings(store=redis.url, segmenter="rjieba"))) as engine:
        shards, apply = engine.store._shards, engine.store._shards.apply

        def after_a_restart(*arguments, **named):
            shards.apply = apply
            redis.go_back()
            return apply(*arguments, **named)

        redis.client.save()
        engine.process(engine.fingerprinter.prepare_all([made_up(1)]))
        shards.apply = after_a_restart
        with pytest.raises(ServiceError, match="lost the last writes"):
            engine.process(engine.fingerprinter.prepare_all([made_up(2)]))
        assert (engine.store.loss(), contents(engine.store)[0]) == (None, {})


@pytest.mark.parametrize("meanwhile", ["another commits", "nothing", "it has applied its own"])
def test_a_writer_that_sleeps_through_a_restart_leaves_no_holes(redis, monkeypatch, meanwhile):
    """What it knew of the log is lost, so it must neither apply that nor call it applied."""

    def process(engine, number):
        return engine.process(engine.fingerprinter.prepare_all([made_up(number)]))

    def commit_without_applying(number):
        with monkeypatch.context() as patch:
            patch.setattr(other.store._log_writer, "_apply", lambda *_: None)
            process(other, number)

    def restart(*_):
        redis.go_back()
        if meanwhile == "another commits":
            commit_without_applying(9)
        return None, None

    settings = Settings(store=redis.url)
    with closing(Engine(settings)) as sleeper, closing(Engine(settings)) as other:
        process(other, 0)
        if meanwhile == "it has applied its own":
            commit_without_applying(1)
            redis.client.save()
            process(sleeper, 2)
            last = int(redis.client.hget(sleeper.store._state.keys.state, "tick"))
            restart()
            sleeper.store._log_writer._run(log_writer._SETTLE, last)
        else:
            redis.client.save()
            if meanwhile == "another commits":
                process(other, 1)
            commit_without_applying(2)
            with pytest.raises(ServiceError, match="lost the last writes"):
                sleeper.store.update(restart)
        process(other, 3)
        assert other.store.loss() is None
        assert not process(other, 2)[0].redelivery
