"""Handing articles on: `run --unique-topic`, `scan --unique` and `scan --annotate`."""

import json

import pytest

from tests.rig.servers import wait_for
from tests.rig.workers import Rig
from tests.texts import EN, EXAMPLE_FEED, as_record, made_up, made_up_words, mixed_feed, write_feed

pytestmark = pytest.mark.usefixtures("quick_segmenter")

VERSIONS = [
    {"id": "teaser", "title": EN.title, "text": EN.story[0]},
    {"id": "full", "title": EN.title, "text": EN.body},
    {"id": "reprint", "title": EN.new_title, "text": EN.body},
    {"id": "reprint", "title": EN.new_title, "text": EN.body.replace(EN.figure, "57")},
]
KINDS = {"new": [0], "new,extended": [0, 1], "New, Revision": [0, 3], "extended,revision": [1, 3]}
COMPACTED = {"cleanup.policy": "compact"}
both_modes = pytest.mark.parametrize("mode", [[], ["--exactly-once"]], ids=["plain", "once"])


def as_lines(tmp_path, *lines):
    (path := tmp_path / "feed.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize("kinds", KINDS)
def test_forward_chooses_what_scan_lets_through(cli, tmp_path, kinds):
    feed = as_lines(tmp_path, *map(json.dumps, VERSIONS))
    lines = cli("scan", feed, feed, "--unique", "--forward", kinds).stdout.splitlines()
    assert list(map(json.loads, lines)) == [VERSIONS[n] for n in KINDS[kinds]]


def test_annotate_keeps_each_record_beside_its_event(cli, tmp_path):
    own = '{"title": "Ferries return to the northern route", "price": 1.10, "n": 1e400}'
    feed = as_lines(tmp_path, own, json.dumps(VERSIONS[0] | {"streamdedup": "stale"}), own)
    lines = cli("scan", feed, "--annotate").stdout.splitlines()
    assert [json.loads(line)["streamdedup"] for line in lines] == cli("scan", feed).events
    assert lines[0].startswith(own[:-1])
    assert json.loads(lines[1]).keys() == {"id", "title", "text", "streamdedup"}
    assert cli("scan", feed, "--annotate", "--unique").stdout.splitlines() == lines[:2]


def test_copies_counts_the_story_so_far(cli, tmp_path):
    feed = [made_up(1), made_up(2), made_up(1, 1), made_up(1, 2), made_up(1, 1), made_up(1, 3)]
    path, store = write_feed(tmp_path / "a.jsonl", feed), ("--store", tmp_path / "db")
    assert [event["copies"] for event in cli("scan", path, *store).events] == [1, 1, 2, 3, 2, 4]
    cli("forget", "1-0", *store)
    assert cli("scan", write_feed(path, [made_up(1, 4)]), *store).events[0]["copies"] == 4


@both_modes
def test_publish_then_run_forwards_the_records_of_scan_unique(rig, cli, tmp_path, mode):
    own_names = {"guid": "x", "Headline": EN.other_title, "body": EN.other[0], "desk": ["farm"]}
    feeds = [
        EXAMPLE_FEED,
        write_feed(tmp_path / "mixed.jsonl", mixed_feed(300)),
        as_lines(tmp_path, *map(json.dumps, [*VERSIONS, own_names])),
    ]
    forward = ("--forward", "new,extended,revision")
    expected = cli("scan", *feeds, "--unique", *forward).stdout_bytes.splitlines()
    cli("publish", *feeds, "--brokers", rig.brokers, "--input-topic", rig.input)
    rig.start_worker(*forward, *mode)
    records = rig.read(rig.unique, lambda records: len(records) >= len(expected))
    assert [record.value() for record in records] == expected


def test_publish_adds_what_a_worker_could_not_find_in_a_record(rig, cli, tmp_path):
    feed = as_lines(tmp_path, json.dumps({"payload": {"story": EN.body}}))
    kafka = ("--brokers", rig.brokers, "--input-topic", rig.input)
    cli("publish", feed, *kafka, "--field", "text=payload.story")
    [record] = rig.read(rig.input, bool)
    expected = {"payload": {"story": EN.body}, "id": f"{feed}:1", "text": EN.body}
    assert json.loads(record.value()) == expected


def test_a_record_is_forwarded_untouched_and_only_from_its_first_offset(rig):
    value = b"\0\0\0\0\7 " + json.dumps(as_record(made_up(1))).encode() + b"\n"
    headers = [("trace", b"\xff"), ("null", None), ("trace", b"")]
    record = {"key": b"k\xff", "value": value, "headers": headers}
    several = [as_record(made_up(1, 1)), as_record(made_up(2))]
    rig.send_raw(record, record, {"value": json.dumps(several)})
    rig.start_worker()
    event = rig.events(3)[0]
    first, part = rig.read(rig.unique, lambda records: len(records) >= 2)
    ours = [(f"streamdedup.{name}", event[name].encode()) for name in ("story_id", "event_id")]
    assert (first.key(), first.value(), first.headers()) == (b"k\xff", value, headers + ours)
    assert (part.key(), json.loads(part.value())) == (None, several[1])


@both_modes
def test_compacted_topics_get_keys_for_keyless_records(brokers, redis_server, mode):
    with Rig(brokers, redis_server.url, configs={"dead": COMPACTED, "unique": COMPACTED}) as rig:
        rig.send_raw({"value": b"bad"}, {"value": b"worse", "key": b"own"}, {"value": b"worst"})
        rig.send([made_up(1), made_up(2)])
        worker = rig.start_worker(*mode)
        wait_for(lambda: rig.committed() == 5)
        letters = {r.value(): r.key().decode() for r in rig.read(rig.dead, lambda r: len(r) > 2)}
        origin = f"{rig.input}:0:"
        assert letters == {b"bad": origin + "0", b"worse": "own", b"worst": origin + "2"}
        keys = [record.key().decode() for record in rig.read(rig.unique, lambda r: len(r) > 1)]
        stories = [event["story_id"] for event in rig.events(2)]
        # Without a transaction, what was sent beside a rejected message may be sent again.
        assert len(keys) == len(stories) == 2 or not mode
        assert list(dict.fromkeys(keys)) == list(dict.fromkeys(stories))
        assert worker.metric("dead_letters_total") == 3


@both_modes
def test_what_a_broker_finds_too_large_is_replaced_in_its_place(brokers, redis_server, mode):
    small = {"max.message.bytes": "2500"}
    with Rig(brokers, redis_server.url, configs={"out": small, "unique": small}) as rig:
        wordy = json.dumps(as_record(made_up(2)) | {"url": "".join(made_up_words("url", 500))})
        rig.send([made_up(1)])
        rig.send_raw({"value": wordy})
        rig.send([made_up(3)])
        rig.start_worker(*mode)
        wait_for(lambda: rig.committed() == 3)
        assert [(e["id"], e.get("url")) for e in rig.events(3)] == [
            (f"{n}-0", None) for n in (1, 2, 3)
        ]
        forwarded = rig.read(rig.unique, lambda records: len(records) > 1)
        assert [json.loads(record.value())["id"] for record in forwarded] == ["1-0", "3-0"]
        [letter] = rig.read(rig.dead, bool)
        assert letter.value().decode() == wordy
        assert rig.unique in dict(letter.headers())["streamdedup.detail"].decode()


def test_publish_says_which_ids_are_only_positions(rig, cli, tmp_path):
    for text in (EN.body, EN.body + " More soon."):
        feed = as_lines(tmp_path, json.dumps({"text": text}))
        cli("publish", feed, "--brokers", rig.brokers, "--input-topic", rig.input)
    rig.start_worker()
    assert [(e["id"], e.get("relation")) for e in rig.events(2)] == [
        (f"{feed}:1", relation) for relation in (None, "edited")
    ]
