"""`run --story-topic` on Apache Kafka: the last record under each key is the story as it stands."""

import json
import signal
import sqlite3
import sys
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import ConfigResource

from streamdedup import Article, Settings
from streamdedup.core import corrections
from streamdedup.core.engine import Engine
from streamdedup.core.index import change_log, followers
from streamdedup.core.index.records import Records
from streamdedup.core.index.update import write
from streamdedup.core.index.walk import walk
from streamdedup.store import open_store
from streamdedup.store.names import ARTICLES
from tests.reports import all_states, corrected, page, teaser
from tests.rig.servers import Server, wait_for
from tests.rig.workers import Rig, Worker
from tests.test_crashes_and_outages import CRASHING
from tests.texts import ROOT, as_record, write_feed

pytestmark = pytest.mark.usefixtures("quick_segmenter")

COMPACTED = {"cleanup.policy": "compact"}
HASTY = ["--kafka=session_timeout_ms=1500", "--kafka=heartbeat_interval_ms=300"]


def store_of(rig):
    settings = Settings(store=rig.store, namespace=rig.name, segmenter="rjieba")
    return rig.enter_context(closing(Engine(settings))).store


def last_states(records):
    last = {record.key().decode(): record.value() for record in records}
    return {story_id: json.loads(value) for story_id, value in last.items() if value}


def read_until_current(rig, topic, store):
    return rig.read(topic, lambda records: last_states(records) == all_states(store))


def start_the_example(rig, topic, index):
    command = [sys.executable, ROOT / "examples/search_index.py", rig.brokers, topic, index]
    return rig.push(Server(lambda _: command).launch())


def indexed(index):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(index)) as database:
        rows = database.execute("SELECT story_id, state FROM stories")
        return {story_id: json.loads(state) for story_id, state in rows}


def leads_in(records):
    return {(s["lead"]["source"], s["lead"]["id"]) for s in last_states(records).values()}


def settings_of(rig, topic):
    [found] = rig.admin.describe_configs([ConfigResource("topic", topic)]).values()
    return {name: entry.value for name, entry in found.result(30).items()}


def send_keyed(rig, articles):
    """Each article's versions go to the same partition, as they do from `publish`."""
    for partition in range(rig.partitions):
        own = [a for a in articles if sum(a.id.encode()) % rig.partitions == partition]
        rig.send_raw(*({"value": json.dumps(as_record(a))} for a in own), partition=partition)


@pytest.mark.extended
@pytest.mark.parametrize("mode", [[], ["--exactly-once"]], ids=["plain", "once"])
def test_the_example_index_equals_the_store_after_kills_and_corrections(
    brokers, redis_server, cli, tmp_path, mode
):
    def die_while_publishing(step):
        program = [*CRASHING, "die", step, 1]
        return rig.enter_context(Worker(lambda own: rig.command(own.port, options, program)))

    pages = [page(f"site{n}", topic) for topic in range(30) for n in range(1 + topic % 3)]
    later = [corrected(each) for each in pages[::4]] + [teaser(p, title="New") for p in pages[::9]]
    later += [Article(id=f"site0-{topic}", source="site0", status="kill") for topic in (3, 4)]
    with Rig(brokers, redis_server.url, partitions=2) as rig:
        topic, index = rig.new_topic(partitions=3, config=COMPACTED), tmp_path / f"{rig.name}.db"
        options = ["--story-topic", topic, "--keep-records", *HASTY, *mode]
        options += ["--kafka=max_poll_records=10", "--kafka=transaction_timeout_ms=3000"]
        start_the_example(rig, topic, index)
        store, flags = store_of(rig), ("--store", rig.store, "--namespace", rig.name)

        send_keyed(rig, [*map(teaser, pages), *pages])
        for step in ("stories sent", "stories committed"):
            assert die_while_publishing(step).process.wait(60) == -signal.SIGKILL
        first, _ = rig.start_worker(*options), rig.start_worker(*options)
        send_keyed(rig, later)
        first.process.kill()
        rig.start_worker(*options)
        wait_for(lambda: rig.committed() == 2 * len(pages) + len(later))

        cli("split", "site1-1", *flags)
        cli("merge", "site0-6", "site0-9", *flags)
        cli("forget", "site0-12", "site0-2", *flags)
        cli("forget", "site0-15", "--block", *flags)
        cli("scan", write_feed(tmp_path / "feed.jsonl", [page("post", 99)]), *flags)
        states = all_states(store)
        wait_for(lambda: indexed(index) == states)

        leads = {state["lead"]["id"]: state for state in states.values()}
        # A split and the scan add a story each. A kill, a merge and two erasures end one each.
        assert len(states) == 30 + 2 - 4
        assert all(state["lead"]["words"] == 300 for state in states.values())
        assert {"site1-1", "site1-4", "post-99"} <= leads.keys()
        assert leads["site0-0"]["record"] == as_record(corrected(pages[0]))
        with closing(sqlite3.connect(index)) as database:
            word = page("post", 99).text.split()[200]
            found = database.execute("SELECT story_id FROM stories(?)", [word]).fetchall()
        assert found == [(leads["post-99"]["story_id"],)]


def test_a_worker_that_wakes_up_cannot_publish_a_state_that_it_read_before(rig):
    topic, store = rig.new_topic(), store_of(rig)
    options, wire = ["--story-topic", topic, "--keep-records", *HASTY], page("wire", 1)
    rig.send([wire])
    program = [*CRASHING, "freeze", "stories read", 1]
    frozen = rig.enter_context(Worker(lambda own: rig.command(own.port, options, program)))
    wait_for(lambda: "frozen" in frozen.log())
    with rig.worker(*options) as other:
        rig.send([corrected(wire)])
        wait_for(lambda: rig.committed() == 2)
        read_until_current(rig, topic, store)
        other.process.terminate()
        other.process.wait(30)
    frozen.process.send_signal(signal.SIGCONT)
    rig.send([page("wire", 2)])
    wait_for(lambda: rig.committed() == 3)
    states = last_states(read_until_current(rig, topic, store))
    assert [state["version"] for state in states.values()] == [2, 1]
    assert "waiting for it" not in frozen.log()


def test_a_flood_of_copies_gives_few_records(rig):
    topic, store = rig.new_topic(), store_of(rig)
    rig.send(page(f"site{number}", 1) for number in range(500))
    rig.start_worker("--story-topic", topic, "--keep-records", "--kafka=max_poll_records=5")
    wait_for(lambda: rig.committed() == 500)
    records = read_until_current(rig, topic, store)
    assert json.loads(records[-1].value())["sources"] == 500
    assert len(records) < 50


def test_a_new_topic_gets_the_stories_that_the_store_had_before(rig, cli, tmp_path):
    feed = write_feed(tmp_path / "feed.jsonl", [page("wire", topic, 20) for topic in range(1200)])
    cli("scan", feed, "--store", rig.store, "--namespace", rig.name)
    store = store_of(rig)
    for topic in (rig.new_topic(), rig.new_topic()):
        with rig.worker("--story-topic", topic):
            assert len(last_states(rig.read(topic, lambda r: len(r) >= 1200))) == 1200
            name = change_log.story_cursor_name(topic)
            wait_for(lambda name=name: not change_log.cursor(Records(store), name).needs_full_pass)


@pytest.mark.extended
def test_a_topic_that_comes_back_gets_what_it_has_missed(rig):
    first, second, store = rig.new_topic(), rig.new_topic(), store_of(rig)
    for topic, number in ((first, 1), (second, 2)):
        rig.send([page("wire", number)])
        with rig.worker("--story-topic", topic):
            wait_for(lambda number=number: rig.committed() == number)
            read_until_current(rig, topic, store)
    corrections.forget(store, ["wire-1"])
    with rig.worker("--story-topic", first):
        states = last_states(read_until_current(rig, first, store))
    assert [state["lead"]["id"] for state in states.values()] == ["wire-2"]


def test_a_topic_whose_cursor_was_lost_still_gets_its_tombstones(rig):
    """A worker that starts while an emptied store is being restored finds no cursor."""

    def lose_the_cursors(update):
        update.records.get(change_log.HEAD).cursors.clear()
        update.records.put(change_log.HEAD, update.records.get(change_log.HEAD))

    topic, store = rig.new_topic(), store_of(rig)
    rig.send([page("wire", 1), page("wire", 2)])
    with rig.worker("--story-topic", topic) as worker:
        rig.read(topic, lambda records: len(last_states(records)) == 2)
        worker.stop()
    corrections.merge(store, ["wire-1", "wire-2"])
    write(store, lose_the_cursors)
    with rig.worker("--story-topic", topic):
        assert len(last_states(read_until_current(rig, topic, store))) == 1


def test_a_state_that_is_too_large_for_the_topic_goes_without_its_record(rig):
    topic = rig.new_topic(config={"max.message.bytes": "6000"})
    rig.send([page("wire", 1), page("wire", 2, 3000), replace(page("wire", 3), url=None)])
    worker = rig.start_worker("--story-topic", topic, "--keep-records")
    states = last_states(rig.read(topic, lambda records: len(records) >= 3)).values()
    assert {s["lead"]["id"]: "record" in s for s in states} == {
        "wire-1": True,
        "wire-2": False,
        "wire-3": True,
    }
    assert "too large" in worker.log()


@pytest.mark.extended
def test_an_erasure_reaches_stories_that_have_expired_from_the_store(rig, cli, tmp_path):
    topic, flags = rig.new_topic(partitions=2), ("--store", rig.store, "--namespace", rig.name)
    options = ["--story-topic", topic, "--keep-records", "--window", "4s", *HASTY]
    shared = [page(source, n, id=name) for n, (source, name) in enumerate(["a7", "b7", "a8", "b8"])]
    articles = [*shared, *(page("wire", number) for number in (10, 11, 12, 13))]
    with rig.worker(*options):
        rig.send(articles)
        rig.read(topic, lambda records: len(leads_in(records)) == len(articles))
        store = rig.enter_context(
            closing(open_store(Settings(store=rig.store, namespace=rig.name), None))
        )
        wait_for(lambda: not any(walk(store, ARTICLES)))

    said = cli("forget", "wire-10", f"{articles[5].url}?utm_source=mail", "7", *flags).stdout
    assert said.count("the workers will erase it from the story topic") == 3
    cli("forget", "8", "--source", "b", *flags)
    cli("scan", write_feed(tmp_path / "feed.jsonl", [corrected(articles[6])]), *flags)
    cli("forget", "wire-12", *flags)
    worker = rig.start_worker(*options)
    left = {("a", "7"), ("b", "7"), ("a", "8"), ("wire", "wire-13")}
    rig.read(topic, lambda records: leads_in(records) == left)
    wait_for(lambda: not write(store, lambda u: followers.erasures_for(u.records, topic)))
    assert "'7' is not erased from the story topic, as several sources" in worker.log()


def test_the_example_index_drops_a_story_whose_tombstone_it_has_missed(rig, tmp_path):
    topic, index = rig.new_topic(), tmp_path / "index.db"
    producer, state = Producer(rig.config), json.dumps({"lead": {}, "sources": 1})
    for story_id in ("a" * 24, "b" * 24):
        producer.produce(topic, state, story_id)
    producer.flush(30)
    example = start_the_example(rig, topic, index)
    wait_for(lambda: len(indexed(index) or ()) == 2)
    example.kill()
    # This is what is left of a story once its tombstone has been dropped.
    [deleted] = rig.admin.delete_records([TopicPartition(topic, 0, 1)]).values()
    deleted.result(30)
    example.launch()
    wait_for(lambda: list(indexed(index)) == ["b" * 24])


def test_a_new_story_topic_gets_the_settings_that_it_does_not_have_itself(rig):
    topic = rig.new_topic(config={"delete.retention.ms": "5000"})
    rig.start_worker("--story-topic", topic)
    wanted = {"cleanup.policy": "compact", "max.compaction.lag.ms": "86400000"}
    assert (wanted | {"delete.retention.ms": "5000"}).items() <= settings_of(rig, topic).items()


@pytest.mark.parametrize("policy", [None, "compact,delete"])
def test_a_story_topic_that_would_lose_its_states_is_refused(rig, policy):
    topic = rig.new_topic(config=policy and {"cleanup.policy": policy})
    if not policy:  # It may be another program's.
        (producer := Producer(rig.config)).produce(topic, "value", "key")
        producer.flush(30)
    ended = rig.run_worker("--story-topic", topic)
    assert ended.returncode == 2
    assert f"--topic {topic} --add-config cleanup.policy=compact" in ended.stderr
    assert settings_of(rig, topic)["cleanup.policy"] == (policy or "delete")


@pytest.mark.parametrize("topic", ["stories", "articles"])
def test_the_story_topic_must_be_a_topic_of_its_own(cli, topic):
    command = ("run", "--brokers", "127.0.0.1:1", "--store", "unused.db", "--story-topic", topic)
    assert "own" in cli(*command, status=2).stderr
