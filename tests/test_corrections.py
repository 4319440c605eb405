"""`explain`, `split`, `merge` and `forget --block`."""

import json
from dataclasses import replace

import pytest

from streamdedup import Article, Detector
from streamdedup.core.index.states import read_story
from streamdedup.store.sqlite import SqliteStore
from tests.rig.servers import wait_for
from tests.rig.workers import Rig
from tests.test_api import api_server, client_of
from tests.texts import EXAMPLE_FEED, as_record, flags_of, made_up, write_feed


def at_its_address(story, copy=0):
    return replace(made_up(story, copy), url=f"https://site{copy}.example/news/{story}")


def revised(article):
    return replace(article, text=f"{article.text} Updated at noon.")


@pytest.fixture
def detector(lasting_store):
    with Detector(lasting_store) as detector:
        detector.process_batch(at_its_address(story, copy) for story in "ab" for copy in range(3))
        yield detector


def story_of(detector, article):
    return detector.process(article).story_id


def test_explain_finds_an_article_without_reading_the_store(cli, tmp_path, monkeypatch):
    store = ("--store", tmp_path / "db")
    more = write_feed(tmp_path / "a.jsonl", [at_its_address("a", copy) for copy in range(30)])
    events = {event["id"]: event for event in cli("scan", EXAMPLE_FEED, more, *store).events}
    monkeypatch.delattr(SqliteStore, "all_names")
    found = json.loads(cli("explain", "post-7", *store, "--json").stdout)
    assert (found["story_id"], found["story_size"]) == (events["post-7"]["story_id"], 4)
    assert (found["match"]["id"], found["match"]["score"]) == (
        "wire-1",
        events["post-7"]["similarity"],
    )
    assert "of the shorter text is shared" in found["match"]["reasons_for"][0]
    assert "against   figures or names differ" in cli("explain", "wire-3", *store).stdout
    assert (
        "a-17, site17"
        in cli("explain", "http://m.site17.example/news/a?utm_source=x", *store).stdout
    )
    assert "no article" in cli("explain", "nobody", *store, status=1).stderr


@pytest.mark.parametrize("copy", [0, 1], ids=["the first", "a later one"])
def test_a_split_article_stays_apart_when_it_is_crawled_again_or_revised(
    cli, lasting_store, detector, copy
):
    article, old_story = at_its_address("a", copy), story_of(detector, at_its_address("a", 2))
    assert "has left story" in cli("split", article.id, *flags_of(lasting_store)).stdout
    forms = (article, revised(article), replace(article, id="crawled under another id"))
    [own_story] = {story_of(detector, form) for form in forms}
    assert own_story != old_story == story_of(detector, at_its_address("a", 2))
    assert story_of(detector, revised(at_its_address("a", 2))) == old_story
    assert "an editor split it off" in cli("explain", article.id, *flags_of(lasting_store)).stdout


def test_later_copies_of_merged_stories_land_in_the_older(cli, lasting_store, detector):
    published = detector.process(at_its_address("b", 1))
    older = story_of(detector, at_its_address("a"))
    merge = ("merge", published.story_id, "a-2", *flags_of(lasting_store))
    assert cli(*merge).stdout == f"story {published.story_id} is now part of {older}\n"
    assert cli(*merge).stdout == "they are one story already\n"
    later = detector.process_batch([made_up("b", 7), made_up("a", 7)])
    assert [(e.story_id, e.original.id, e.copies) for e in later] == [
        (older, "a-0", n) for n in (7, 8)
    ]
    assert detector.process(at_its_address("b", 1)) == published


def test_a_blocked_article_does_not_come_back_in_any_form(cli, lasting_store, detector):
    article, store = at_its_address("a", 1), flags_of(lasting_store)
    cli(
        "forget",
        f"{article.url}?utm_medium=mail",
        "b-1",
        "https://site9.example/news/c",
        "--block",
        *store,
    )
    forms = [
        article,
        revised(article),
        replace(article, id="x", url=None),
        replace(revised(article), id="y", source="z"),
        at_its_address("b", 1),
        at_its_address("c", 9),
    ]
    for event in detector.process_batch(forms):
        assert (event.type, event.reason, event.url, event.source) == (
            "duplicate-of",
            "blocked",
            None,
            None,
        )
    assert json.loads(cli("stats", *store, "--json").stdout)["articles"] == 4
    assert detector.process(made_up("a", 5)).copies == 3


def test_forget_by_event_id_leaves_no_version_and_no_mention(cli, lasting_store):
    dates = enumerate(["2026-02-01", "2026-01-01", "2026-03-01"])
    articles = [replace(made_up("a", n), published=date) for n, date in dates]
    with Detector(lasting_store) as detector:
        events = detector.process_batch([*articles, revised(articles[1])])
        assert events[2].earliest.id == "a-1"
        assert "in 2 versions" in cli("forget", events[1].event_id, *flags_of(lasting_store)).stdout
        assert detector.process(articles[2]).earliest is None


def test_a_kill_reaches_an_article_that_has_become_the_first(cli, lasting_store, detector):
    cli("forget", "a-0", *flags_of(lasting_store))
    story_id = story_of(detector, Article(id="a-1", status="canceled"))
    assert read_story(detector._engine.store, story_id, b"", 9).original.is_withdrawn


@pytest.mark.slow
def test_corrections_over_http(tmp_path, event_schema):
    with api_server("--store", tmp_path / "db") as server, client_of(server) as api:
        dated = (
            replace(made_up("a", 1), published="2026-01-01"),
            replace(made_up("a"), published="2025-01-01"),
        )
        events = api.post(
            "/articles", json=list(map(as_record, [*dated, made_up("a", 2), made_up("b")]))
        ).json()
        a, b = events[0]["story_id"], events[3]["story_id"]
        assert api.get("/explain", params={"id": "a-2"}).json()[0]["story_id"] == a
        [split] = api.post("/split", json={"id": "a-2"}).json()["changes"]
        [merged] = api.post("/merge", json={"ids": [a, "b-0"]}).json()["changes"]
        assert (split["story_id"], merged["story_id"], merged["new_story_id"]) == (a, b, a)
        story = api.get(f"/stories/{b}").json()
        assert story == api.get(f"/stories/{a}").json()
        assert (story["copy_count"], story["source_count"], story["earliest"]["id"]) == (
            2,
            2,
            "a-0",
        )

        kill = api.post("/articles", json={"id": "a-1", "status": "canceled"}).json()
        event_schema.validate(kill)
        assert [copy["id"] for copy in kill["changes"][0]["copies"]] == ["a-0", "b-0"]
        assert api.get(f"/stories/{a}").json()["original"]["withdrawn"]
        assert api.post("/forget", json={"ids": ["a-2", "x"]}).json()["not_found"] == ["x"]
        assert api.post("/split", json={"id": "a-2"}).status_code == 404
        assert api.post("/merge", json={"ids": [a]}).status_code == 422


def test_corrections_beside_two_workers_reach_the_topic_and_every_later_event(
    brokers, redis_server, cli
):
    with Rig(brokers, redis_server.url, partitions=2) as rig:
        changes, store = rig.new_topic(), ("--store", rig.store, "--namespace", rig.name)
        workers = [rig.start_worker("--changes-topic", changes) for _ in range(2)]
        first = [made_up(story, copy) for story in ("split", "a", "b", "block") for copy in (0, 1)]
        rig.send(first)
        before = {event["id"]: event["story_id"] for event in rig.events(len(first))}
        rig.send(made_up(story // 3, story % 3) for story in range(3000))  # to keep both writing
        cli("split", "split-1", *store)
        cli("merge", "a-0", "b-1", *store)
        cli("forget", "block-1", "--block", *store)
        later = [revised(article) for article in first] + [
            made_up(s, n) for s in "ab" for n in (2, 3)
        ]
        rig.send([*later, Article(id="a-0", status="canceled")])
        events = rig.events(len(first) + 3000 + len(later) + 1)
        notices = [
            json.loads(r.value()) for r in rig.read(changes, lambda records: len(records) >= 4)
        ]
        wait_for(lambda: all(worker.metric("articles_total") for worker in workers))

    notice = {each["change"]: each for each in notices}
    assert notice.keys() == {"split", "merged", "forgotten", "withdrawn"}
    after = {event["id"]: event for event in events}
    assert (
        after["split-1"]["story_id"]
        == notice["split"]["new_story_id"]
        != after["split-0"]["story_id"]
    )
    assert {after[f"{s}-{n}"]["story_id"] for s in "ab" for n in range(4)} == {
        notice["merged"]["new_story_id"]
    }
    assert {notice["merged"][key] for key in ("story_id", "new_story_id")} == {
        before["a-0"],
        before["b-0"],
    }
    assert (after["block-1"]["reason"], after["block-0"]["story_id"]) == (
        "blocked",
        before["block-0"],
    )
    assert len({e["story_id"] for e in events if e["id"][0].isdigit()}) == 1000
