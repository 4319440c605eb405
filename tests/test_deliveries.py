"""Without dates or numbers, each way in tells a return to an earlier text from a redelivery."""

import json
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape

import pytest

from streamdedup import Detector, Settings
from tests.rig.web import Site
from tests.test_api import api_server, client_of
from tests.test_story_topic import COMPACTED, last_states
from tests.test_versions import THIRTY, THREE, undated
from tests.texts import as_record, made_up, write_feed

A, B = undated(THREE, THIRTY)


@pytest.fixture
def scan(cli, tmp_path):
    """Scans into the same store, and gives the texts that are forwarded."""

    def texts(*paths):
        options = "--unique", "--forward", "new,revision", "--store", tmp_path / "store.db"
        lines = cli("scan", *paths, *options).stdout.splitlines()
        return [json.loads(line)["text"] for line in lines]

    return texts


@pytest.mark.parametrize("history", [[A, B], [A, B, A], [A, A, B, A, B]])
def test_a_file_is_run_through_only_once(scan, tmp_path, monkeypatch, history):
    feed = write_feed(tmp_path / "feed.jsonl", history)
    assert scan(feed) == [each.text for each in history[history[0] is history[1] :]]
    monkeypatch.chdir(tmp_path)
    assert scan(feed, "feed.jsonl") == []
    assert scan(write_feed(feed, [*history, made_up(1)])) == [made_up(1).text]


def test_each_new_file_is_a_later_word_and_an_old_one_is_not(scan, tmp_path):
    files = [write_feed(tmp_path / f"{n}.jsonl", [each]) for n, each in enumerate([A, A, B, A])]
    assert [scan(file) for file in files[:3]] == [[A.text], [], [B.text]]
    assert scan(*files[:3]) == []
    assert scan(*files) == [A.text]
    assert scan(*files) == []


def test_a_feed_may_come_back_to_a_text_but_two_feeds_do_not_take_turns(scan):
    def feed_of(article):
        item = f"<item><guid>7</guid><description>{escape(article.text)}</description></item>"
        return f"<rss><channel><title>Wire</title>{item}</channel></rss>"

    with Site({"/other": feed_of(B)}) as site:
        for article in (A, B, A):
            site.pages["/feed"] = feed_of(article)
            assert len(scan(f"{site.url}/feed")) == 1
            assert scan(f"{site.url}/feed") == []
        assert len(scan(f"{site.url}/other")) == 1
        assert scan(f"{site.url}/feed", f"{site.url}/other") == []


def test_the_library_takes_each_call_for_the_last_word_unless_it_repeats_a_history():
    with Detector(Settings(keep_records=True)) as detector:
        events = detector.process_batch([A, B])
        assert all(event.redelivered for event in detector.process_batch([A, B]))
        assert detector.story(events[0].story_id).record == as_record(B)
        assert [detector.process(A).redelivered for _ in range(2)] == [False, True]
        assert detector.story(events[0].story_id).record == as_record(A)


@pytest.mark.slow
def test_the_api_does_as_the_library_does():
    with api_server() as server, client_of(server) as api:
        history, single = [as_record(A), as_record(B)], [as_record(A)]
        answers = [api.post("/articles", json=each).json() for each in (history, history, single)]
    assert answers[0] == answers[1]
    assert (answers[2][0]["relation"], answers[2][0]["copies"]) == ("revision", 3)


def test_a_worker_follows_a_return_and_ends_an_embargo_while_idle(rig, quick_segmenter):
    topic = rig.new_topic(config=COMPACTED)
    rig.start_worker("--forward", "new,revision", "--story-topic", topic, "--keep-records")
    held = as_record(made_up(1)) | {"embargoed": str(datetime.now(UTC) + timedelta(seconds=3))}
    rig.send([A, A, B, A, A])
    rig.send_raw({"value": json.dumps(held)})
    expected = [*map(as_record, (A, B, A)), held]
    assert [json.loads(r.value()) for r in rig.read(rig.unique, lambda r: len(r) > 3)] == expected
    states = last_states(rig.read(topic, lambda records: len(last_states(records)) == 2))
    assert [state["record"] for state in states.values()] in (expected[2:], expected[:1:-1])
