"""`run` and `publish`, against a broker and Redis."""

import json
import os
import signal
import time

import pytest
from kafka import KafkaProducer

from streamdedup.model import limits
from tests.rig.servers import descendants, free_port, wait_for
from tests.rig.workers import Rig
from tests.samples import items_in_value
from tests.texts import EN, EXAMPLE_FEED, as_record, made_up, made_up_words, mixed_feed, write_feed

pytestmark = pytest.mark.usefixtures("quick_segmenter")


def test_publish_then_run_gives_the_events_of_scan(rig, cli, tmp_path, monkeypatch):
    monkeypatch.delenv("STREAMDEDUP_SEGMENTER")
    feeds = [EXAMPLE_FEED, write_feed(tmp_path / "feed.jsonl", mixed_feed(700))]
    expected = cli("scan", *feeds).events
    cli("publish", *feeds, "--brokers", rig.brokers, "--input-topic", rig.input)
    worker = rig.start_worker()
    records = rig.read(rig.output, lambda records: len(records) >= len(expected))
    assert [json.loads(record.value()) for record in records] == expected
    assert [record.key().decode() for record in records] == [e["story_id"] for e in expected]

    distinct = {event["event_id"]: event for event in expected}.values()
    duplicates = [event for event in distinct if event["type"] == "duplicate-of"]
    wait_for(lambda: worker.metric("articles_total") == len(distinct))
    assert worker.metric("articles_total", verdict="duplicate-of") == len(duplicates)
    assert worker.metric("duplicates_total", relation="edited", lang="ar") == 1
    assert worker.metric("source_articles_total", source="Coast Wire") == 4
    assert worker.metric("redeliveries_total") == len(expected) - len(distinct) > 0
    assert worker.metric("stage_duration_seconds_sum", stage="match") > 0
    assert (worker.stop(), rig.committed()) == (0, len(expected))


def test_a_backlog_gives_the_same_events_with_a_helper_and_its_death_loses_nothing(
    rig, cli, tmp_path
):
    feed = mixed_feed(900)
    expected = cli("scan", write_feed(tmp_path / "feed.jsonl", feed)).events
    rig.send(feed[:100])
    first = rig.start_worker("--jobs", "2")
    wait_for(lambda: rig.committed() == 100)
    [helper] = descendants(first.process.pid)
    first.process.send_signal(signal.SIGSTOP)  # so that the rest is a backlog
    rig.send(feed[100:])
    os.kill(helper, signal.SIGKILL)
    first.process.send_signal(signal.SIGCONT)
    assert first.process.wait(60) == 1
    assert "a fingerprinting process was killed" in first.log()
    rig.start_worker("--jobs", "2")
    wait_for(lambda: rig.committed() == len(feed))
    assert rig.events(len({event["event_id"] for event in expected})) == expected


def test_sigterm_drains_and_commits_so_nothing_is_repeated(rig):
    rig.send(map(made_up, range(4000)))
    first = rig.start_worker("--kafka", "max_poll_records=100")
    wait_for(lambda: first.metric("articles_total"))
    assert first.stop() == 0
    assert 0 < len(rig.events(1)) == rig.committed() < 4000
    rig.start_worker()
    assert len(rig.events(4000)) == 4000


BAD_VALUES = [
    (b"not json", "syntax"),
    (b'{"text": "caf\xe9 au lait"}', "encoding"),
    (b"42", "shape"),
    (b'{"text": {"a": 1}}', "shape"),
    (b'{"colour": "red", "\\ud800": 1}', "no-text"),
    (b"[" * 100_000, "too-deep"),
    (json.dumps({"html": "<div>" * 600}).encode(), "too-deep"),
    (b"\0\0\0\0\7\x0eHarbour\0", "avro-or-protobuf"),
    (b"\0\0\0\0{\0\n\7Harbour", "avro-or-protobuf"),
    (b"Obj\1\4avro.codec", "avro-or-protobuf"),
    (b"\0\0\0\0\7{oops", "syntax"),
    (b"", "syntax"),
    (None, "shape"),
]


def test_bad_records_go_whole_to_the_dead_letter_topic_and_the_rest_goes_on(rig):
    bad = [
        {"key": b"k\xff", "value": value, "headers": [("trace", b"7")]} for value, _ in BAD_VALUES
    ]
    odd = {"value": b'{"title": "Half an emoji \\ud83d ends this headline", "published": [1]}'}
    rig.send_raw(*bad, {"value": None, "headers": [("null", None)]}, odd)
    worker = rig.start_worker()
    assert [event["id"] for event in rig.events(1)] == [f"{rig.input}:0:{len(bad) + 1}"]
    letters = rig.read(rig.dead, lambda records: len(records) > len(bad))
    for offset, (letter, (value, cause)) in enumerate(zip(letters[:-1], BAD_VALUES, strict=True)):
        headers = dict(letter.headers())
        assert (letter.key(), letter.value(), headers["trace"]) == (b"k\xff", value, b"7")
        assert headers["streamdedup.cause"] == cause.encode()
        assert headers["streamdedup.origin"] == f"{rig.input}:0:{offset}".encode()
    assert worker.metric("dead_letters_total") == len(letters)
    assert worker.metric("errors_total", cause="too-deep") == 2


def test_explain_gives_a_dead_letters_cause_by_id_or_url(rig, cli):
    causes = {
        "wrong-1": ("shape", b'{"guid": "wrong-1", "title": {"a": 1}}'),
        "https://a.example/b-2": (
            "syntax",
            b'{"link": "https:\\/\\/www.a.example/b-2", "text": "cut',
        ),
        "urn:3": ("syntax", b'<newsItem guid="urn:3"><headline>cut'),
        "4": ("no-text", b'[{"id": "good", "title": "A good article"}, {"id": 4}]'),
    }
    keyed = {"key": b"keyed-5", "value": b"\xff"}
    rig.send_raw(*({"value": value} for _, value in causes.values()), keyed)
    rig.start_worker()
    rig.read(rig.dead, lambda records: len(records) == 5)
    store = ("--store", rig.store, "--namespace", rig.name)
    for offset, (name, (cause, _)) in enumerate(causes.items()):
        answer = cli("explain", name, *store, status=1).stderr
        assert (
            f"{rig.input}:0:{offset} became a dead letter" in answer and f"cause {cause}" in answer
        )
    assert "dead letter" in cli("explain", "keyed-5", *store, status=1).stderr
    assert "dead letter" not in cli("explain", "good", *store).stdout


def test_a_header_name_that_is_not_utf_8_does_not_stall_the_worker(rig):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    producer = KafkaProducer(bootstrap_servers=rig.brokers)
    for value in (b"caf\xe9", b'{"id": "good", "title": "A good article"}'):
        producer.send(rig.input, value, headers=[(Latin1("café"), b"1")]).get(30)
    producer.close()
    rig.start_worker()
    assert [event["id"] for event in rig.events(1)] == ["good"]
    [letter] = rig.read(rig.dead, bool)
    assert (letter.value(), letter.headers()[0]) == (b"caf\xe9", ("????", b"1"))


def test_payloads_are_mapped_as_in_files(rig):
    response = {
        "articles": [{"source": {"name": "Post"}, "url": "u", "payload": {"body": EN.body}}]
    }
    rig.send_raw(
        {"value": json.dumps({"GUID": 7, "payload": {"body": EN.body}})},
        {"value": json.dumps(response)},
    )
    rig.start_worker("--field", "text=payload.body")
    first, second = rig.events(2)
    assert (first["id"], second["id"], second["source"], second["duplicate_of"]) == (
        "7",
        "u",
        "Post",
        "7",
    )


def test_what_is_too_large_to_send_is_cut_down(rig):
    noise = "".join(made_up_words("noise", 500))
    wordy = as_record(made_up(1)) | {"url": noise}
    records = [json.dumps(wordy), noise, json.dumps(as_record(made_up(2)) | {"id": noise})]
    rig.send_raw(*({"value": value} for value in records))
    rig.send([made_up(3)])
    rig.start_worker("--kafka", "max_request_size=2000", "--unique-topic", "")
    assert [(event["id"], event.get("url")) for event in rig.events(2)] == [
        ("1-0", None),
        ("3-0", None),
    ]
    letters = [dict(r.headers()) for r in rig.read(rig.dead, lambda records: len(records) >= 2)]
    causes = [(letter["streamdedup.cause"], letter["streamdedup.truncated"]) for letter in letters]
    assert causes == [(b"syntax", b"true"), (b"too-large", b"true")]
    wait_for(lambda: rig.committed() == 4)


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_batch_that_unzips_past_the_limit_is_one_dead_letter(rig, codec):
    def send_as_one_batch(*values):
        room = 2 * limits.KAFKA_BATCH_BYTES
        sizes = {"batch_size": room, "max_request_size": room, "linger_ms": 10_000}
        producer = KafkaProducer(bootstrap_servers=rig.brokers, compression_type=codec, **sizes)
        futures = [producer.send(rig.input, value) for value in values]
        producer.close()
        assert all(future.succeeded() for future in futures)

    first, last = (json.dumps(as_record(made_up(story))).encode() for story in (1, 2))
    send_as_one_batch(first)
    send_as_one_batch(*[b" " * (limits.KAFKA_BATCH_BYTES // 2)] * 2)
    send_as_one_batch(last)
    rig.start_worker()
    assert [event["id"] for event in rig.events(2)] == ["1-0", "2-0"]
    wait_for(lambda: rig.committed() == 4)
    [letter] = [dict(record.headers()) for record in rig.read(rig.dead, len)]
    assert letter["streamdedup.cause"] == b"too-large"
    assert letter["streamdedup.detail"].startswith(b"offsets 1 to 2 unzip to over")


def test_publish_reports_an_article_that_is_too_large(rig, cli, tmp_path):
    feed = tmp_path / "feed.jsonl"
    feed.write_text(
        "\n".join(json.dumps({"text": text}) for text in ("a b c", "x" * 5000, "d e f"))
    )
    options = (
        "--brokers",
        rig.brokers,
        "--input-topic",
        rig.input,
        "--kafka",
        "max_request_size=2000",
    )
    result = cli("publish", feed, *options, status=1)
    assert f"{feed}:2: too large for the broker" in result.stderr
    assert len(rig.read(rig.input, lambda records: len(records) >= 2)) == 2


@pytest.mark.extended
def test_workers_that_come_and_go_make_each_story_once(brokers, redis_server):
    def send(stories):
        rig.send(made_up(story, copy) for story in stories for copy in range(4))

    with Rig(brokers, redis_server.url, partitions=4) as rig:
        first = rig.start_worker()
        second = rig.enter_context(rig.worker())
        stories = 0
        while not second.metric("articles_total"):  # all through the rebalance
            assert stories < 10_000
            send(range(stories, stories := stories + 50))
            time.sleep(0.2)
        assert first.stop() == 0
        send(range(stories, stories := stories + 50))
        events = {json.dumps(event) for event in rig.events(4 * stories)}
    assert (len(events), sum('"new-story"' in event for event in events)) == (4 * stories, stories)


@pytest.mark.parametrize("wrong", ["--brokers", "--store"])
def test_a_wrong_address_fails_at_start_with_one_line(rig, wrong):
    address = f"127.0.0.1:{free_port()}"
    value = address if wrong == "--brokers" else f"redis://user:s3cret@{address}"
    result = rig.run_worker(
        wrong, value, "--kafka", "bootstrap_timeout_ms=500", "--kafka-password", "s3cret"
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert address in result.stderr
    assert "s3cret" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-be"])
def test_json_in_a_wide_encoding_is_not_taken_for_a_schema_prefix(encoding):
    [item] = items_in_value('{"title": "Ferries"}'.encode(encoding))
    assert item.article.title == "Ferries"


@pytest.mark.extended
def test_lag_is_reported_while_the_worker_catches_up(rig):
    rig.send(map(made_up, range(3000)))
    worker = rig.start_worker("--kafka", "max_poll_records=10")
    wait_for(lambda: worker.metric("consumer_lag_records") > 1000)
    wait_for(lambda: worker.metric("consumer_lag_records") == 0, seconds=300)  # 300 batches


def test_a_poll_is_bounded_by_bytes(rig):
    value = json.dumps({"text": "a b c", "unused": "x" * 900_000})
    rig.send_raw(*[{"value": value}] * 30)
    worker = rig.start_worker("--kafka", "max_partition_fetch_bytes=50000000")
    wait_for(lambda: rig.committed() == 30)
    assert worker.metric("stage_duration_seconds_count", stage="decode") >= 10
