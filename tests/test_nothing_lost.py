"""Interrupted scans, wrong clocks, changed windows, repeated positions and damaged records."""

import json
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from streamdedup import Article, Detector, Settings
from streamdedup.core.engine import Engine
from streamdedup.core.index.schema import decode, encode
from streamdedup.core.index.states import read_story
from streamdedup.core.index.walk import statistics
from streamdedup.store.base import Changes
from streamdedup.store.names import ARTICLES, STORIES, spelled_out
from tests.rig.servers import STREAMDEDUP
from tests.texts import EN, EXAMPLE_FEED, made_up, write_feed
from tests.timeline import DAY, Timeline, stored


def ids_in(output):
    return [json.loads(line)["id"] for line in output.splitlines(True) if line.endswith(b"\n")]


@pytest.mark.slow
@pytest.mark.parametrize("stories", [20, pytest.param(2500, marks=pytest.mark.extended)])
@pytest.mark.parametrize("interruption", ["full disk", "head", signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_scan_and_a_rerun_print_every_story(tmp_path, interruption, stories):
    articles = [made_up(n // 2) for n in range(2 * stories)]  # each one twice
    feed = write_feed(tmp_path / "feed.jsonl", articles)
    command = [*STREAMDEDUP, "scan", feed, "--unique", "--store", tmp_path / "db"]
    if interruption == "full disk":
        with Path("/dev/full").open("wb") as full:
            assert subprocess.run(command, stdout=full).returncode == 1
        first = b""
    else:
        with subprocess.Popen(command, stdout=subprocess.PIPE) as scan:
            first = b"".join(scan.stdout.readline() for _ in range(stories * 3 // 5))
            if interruption != "head":
                scan.send_signal(interruption)
                first += scan.stdout.read()
    second, third = (subprocess.run(command, capture_output=True, check=True).stdout for _ in "12")
    assert {*ids_in(first), *ids_in(second)} == {article.id for article in articles}
    assert (len(set(ids_in(second))), third) == (len(ids_in(second)), b"")


@pytest.mark.parametrize("days_off", [3, 8, 365, -8, -365])
def test_one_wrong_clock_does_no_lasting_harm(lasting_store, monkeypatch, caplog, days_off):
    settings, true_time = replace(lasting_store, capacity=1), time.time
    with Detector(settings) as right:
        first = right.process_batch(map(made_up, range(100)))
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: true_time() + days_off * DAY)
            with Detector(settings) as wrong:
                for batch in (range(50), range(100, 300)):
                    wrong.process_batch(made_up(story, 1) for story in batch)
        copies = right.process_batch(made_up(story, 2) for story in range(50, 100))
        assert [copy.story_id for copy in copies] == [event.story_id for event in first[50:]]
        assert right.process_batch(map(made_up, range(100))) == first
    assert "clock" in caplog.text


def test_expiry_goes_on_after_a_write_from_next_year(lasting_store):
    timeline = Timeline(lasting_store)
    timeline.event(made_up("before"))
    timeline.event(made_up("stray"), day=365)
    timeline.event(made_up("after"), day=1)
    assert timeline.event(made_up("after", 1), day=2).type == "duplicate-of"
    assert timeline.event(made_up("after", 2), day=10).type == "new-story"


def test_a_store_that_sat_idle_expires_and_is_swept(tmp_path):
    timeline = Timeline(Settings(store=tmp_path / "db"))
    timeline.outcomes(*map(made_up, range(20)), made_up(5, 1))
    assert timeline.event(made_up(0, 1), day=30).type == "new-story"
    timeline.event(made_up("later"), day=32)
    assert [len(stored(timeline.store, kind)) for kind in (ARTICLES, STORIES)] == [2, 0]


def test_a_window_in_capital_m_is_refused_and_a_shrinking_one_warned_of(cli, tmp_path):
    scan = ("scan", EXAMPLE_FEED, "--store", tmp_path / "db", "--window")
    assert "warning" not in cli(*scan, "30D").stderr
    assert "minutes or months" in cli(*scan, "1M", status=2).stderr
    assert "window shrinks from 30 days" in cli(*scan, "2h").stderr


@pytest.mark.slow
def test_widening_the_window_keeps_what_is_stored(lasting_store):
    with Detector(replace(lasting_store, window=timedelta(seconds=2))) as detector:
        first = detector.process_batch([made_up(1), made_up(1, 1)])[0]
    with closing(Engine(replace(lasting_store, window=timedelta(days=1)))) as engine:
        time.sleep(2.2)
        [outcome] = engine.process(engine.fingerprinter.prepare_all([made_up(1, 2)]))
        assert (outcome.event.story_id, outcome.event.copies) == (first.story_id, 3)
        assert len(read_story(engine.store, first.story_id, b"", 9).copies) == 2


@pytest.mark.parametrize("listed", [0, 1])
def test_an_item_that_stays_listed_stays_alive(store, listed):
    timeline = Timeline(store)
    first = timeline.outcomes(made_up(1), made_up(1, 1))[listed].event
    for timeline.day in range(3, 31, 3):
        [again] = timeline.outcomes(made_up(1, listed))
        assert (again.redelivery, again.event) == (True, first)
    assert timeline.stats()["articles"] == 1
    assert timeline.event(made_up(1, 2), day=36).story_id == first.story_id
    assert timeline.forget(first.id) == 1
    assert not any(
        first.event_id == decode(name, data).fingerprint.event_id.hex()
        for name, data in stored(timeline.store, ARTICLES).items()
    )


def test_a_position_is_no_identity(cli, tmp_path):
    store = ("--store", tmp_path / "db")

    def scan(text):
        line = json.dumps({"text": text}).encode()
        done = subprocess.run([*STREAMDEDUP, "scan", "-", *store], input=line, capture_output=True)
        return json.loads(done.stdout)

    first, copy, other = map(scan, [EN.body, EN.body + " More soon.", EN.other[0]])
    assert (first["id"], copy["id"], copy["relation"]) == ("stdin:1", "stdin:1", "edited")
    assert other["event_id"] in cli("forget", "stdin:1", *store, status=2).stderr
    cli("forget", other["event_id"], *store)
    assert json.loads(cli("stats", "--json", *store).stdout)["articles"] == 2


def test_the_librarys_positions_are_no_identity_either(lasting_store):
    for text, relation in [(EN.body, None), (EN.body + " More soon.", "edited")]:
        with Detector(lasting_store) as detector:
            event = detector.process(Article(text=text))
        assert (event.id, event.relation) == ("article:1", relation)


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1:6379",
        "localhost:6379/0",
        ":s3cret@127.0.0.1",
        "redis//:s3cret@127.0.0.1",
        "reddis://:s3cret@127.0.0.1",
        "re-dis://:s3cret@127.0.0.1",
        "store=redis://:s3cret@127.0.0.1",
        "127.0.0.1:6379,password=s3cret",
        "127.0.0.1:6379,password=s3cret/" + "x" * 300,
        "Host=127.0.0.1;Pwd=s3cret",
        "127.0.0.1:6379 s3cret",
        "s3cret@127.0.0.1",
    ],
)
def test_an_address_is_not_taken_for_a_file_or_shown(cli, tmp_path, monkeypatch, address):
    monkeypatch.chdir(tmp_path)
    for command in (("scan", EXAMPLE_FEED), ("stats",)):
        error = cli(*command, "--store", address, status=2).stderr
        assert ("redis://" in error, "s3cret" in error) == (True, False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("typed", [" {}", '"{}"', "'{}' "])
def test_spaces_and_quotes_around_a_url_do_not_matter(cli, redis_server, typed):
    cli("scan", EXAMPLE_FEED, "--store", typed.format(redis_server.url), "--namespace", "quoted")
    assert redis_server.client.keys("quoted:*")


def with_odd_body(data):
    record = decode(bytes(6), data)
    record.fingerprint.body += b"\0"
    return encode(record)


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda _: b"\x93\1\2\3", with_odd_body])
def test_a_damaged_record_is_named_counted_and_removable(cli, lasting_store, damage):
    store = ("--store", lasting_store.store, "--namespace", lasting_store.namespace)
    cli("scan", EXAMPLE_FEED, *store)
    with closing(Engine(lasting_store)) as engine:
        record_id, data = min(stored(engine.store, ARTICLES).items())
        damaged = {record_id: damage(data)}
        # A scan mends it, by storing the article again.
        for command in (("scan", EXAMPLE_FEED), ("stats",), ("forget", "wire-2")):
            engine.store.update(lambda times: (Changes(times.next_tick, records=damaged), None))
            assert statistics(engine.store)["damaged"] == 1
            assert (
                f"record {spelled_out(record_id).decode()} is damaged"
                in cli(*command, *store).stderr
            )
    assert cli("forget", "--damaged", *store).stdout == "removed 1 damaged records\n"
    assert json.loads(cli("stats", "--json", *store).stdout)["damaged"] == 0


@pytest.mark.parametrize("change", ['records" SET data', 'postings" SET list'])
@pytest.mark.parametrize("value", ["'some text'", "7", "x'ff0102'"])
def test_values_of_the_wrong_type_in_a_file_stop_nothing(cli, tmp_path, change, value):
    cli("scan", EXAMPLE_FEED, "--store", path := tmp_path / "db")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f'UPDATE "streamdedup:{change} = {value}')
    assert len(cli("scan", EXAMPLE_FEED, "--store", path).events) == 12
