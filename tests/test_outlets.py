"""Who else has a story, and which names of sources are the same outlet."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from prometheus_client import generate_latest

from streamdedup import Article, Detector, Settings, SettingsError
from streamdedup.core import corrections
from streamdedup.core.index import members
from streamdedup.monitoring.metrics import Metrics
from streamdedup.store import migrate
from tests import frozen
from tests.reports import account, all_states, corrected, follow_stories, page, publish_stories
from tests.test_stored_format import engine_on, outcomes, restored
from tests.texts import flags_of, write_feed
from tests.timeline import Timeline

NAMES = ["bbc.com", "WWW.BBC.com", "bbc.co.uk", "Post", "post"]
COPIES = [page(name, 1, id=str(n)) for n, name in enumerate(NAMES)]
BBC = [["BBC", "bbc.com", "bbc.co.uk"]]


def shown(store):
    [state] = all_states(store).values()
    return state["sources"], [other["source"] for other in state["also"]]


def test_also_has_the_current_copy_of_each_other_source(store):
    timeline = Timeline(replace(store, keep_records=True))
    post = page("post", 1)
    newer = corrected(post, title=f"{post.title} now")
    timeline.events(page("wire", 1), page("wire", 1, id="again"), post, newer, page(None, 1))
    [state] = all_states(timeline.store).values()
    assert state["also"] == [
        {"source": "post", "id": post.id, "url": newer.url, "title": newer.title}
    ]


def test_what_must_not_be_shown_leaves_also_and_the_topic_is_told(store):
    timeline = Timeline(store)
    follow_stories(timeline.store)
    held = page("held", 1, embargoed="2027-01-16T00:00:00Z")
    timeline.events(*(page(name, 1) for name in ("wire", "killed", "erased")), held)
    topic = {}

    def told():
        topic.update(publish_stories(timeline.store))
        assert topic == all_states(timeline.store)
        return shown(timeline.store)[1]

    assert told() == ["killed", "erased"]
    timeline.event(Article(id="killed-1", source="killed", status="killed"))
    assert told() == ["erased"]
    corrections.forget(timeline.store, ["erased-1"])
    assert told() == []
    timeline.event(page("wire", 1), day=2)
    assert told() == ["held"]


def test_a_late_source_is_found_behind_a_flood_and_the_list_ends_at_twenty():
    timeline = Timeline(Settings())
    timeline.events(*(page("mirror", 1, id=str(n)) for n in range(300)), page("late", 1))
    assert shown(timeline.store) == (2, ["late"])
    timeline.events(*(page(f"site{n}", 1) for n in range(30)))
    sources, also = shown(timeline.store)
    assert (sources, len(set(also)), len(also)) == (32, 20, 20)


def test_aliases_hold_for_stored_stories_and_for_every_user_of_the_store(cli, lasting_store):
    with Detector(lasting_store) as detector:
        story_id = detector.process_batch(COPIES)[0].story_id
        assert [o.source for o in detector.story(story_id).also] == ["bbc.co.uk", "Post"]

    def listed(command, *options):
        lines = cli(command, *flags_of(lasting_store), *options).stdout.splitlines()
        return list(map(json.loads, lines))

    assert [s["sources"] for s in listed("stories") + listed("threads")] == [3, 3]
    Detector(replace(lasting_store, source_aliases=BBC)).close()
    for state in listed("stories") + listed("threads"):
        assert (state["sources"], [other["source"] for other in state["also"]]) == (2, ["Post"])
    assert listed("sources") == [
        {"source": "Post", "articles": 2, "reprints": 2, "reprinted": 0},
        {"source": "BBC", "articles": 3, "reprints": 0, "reprinted": 1},
    ]
    assert [len(listed("stories", "--source", n)) for n in ("bbc", "www.POST", "x")] == [1, 1, 0]


def test_a_thread_lists_an_outlet_once():
    with Detector(Settings(source_aliases={"a": "b"})) as detector:
        detector.process_batch(account(name, n) for name in "acbd" for n in range(6))
        for thread in detector.threads():
            names = {thread.lead.source, *(other.source for other in thread.also)}
            assert not {"a", "b"} <= names and thread.sources == len(names)
        assert max(thread.sources for thread in detector.threads()) == 3


def test_preferred_and_exempt_sources_mean_their_outlets():
    with Detector(Settings(source_aliases=BBC, prefer_sources=["bbc"])) as detector:
        story_id = detector.process_batch([COPIES[3], COPIES[2]])[0].story_id
        assert detector.story(story_id).lead.source == "bbc.co.uk"
    with Detector(Settings(source_aliases=BBC, exempt_sources=["bbc.co.uk"])) as detector:
        assert detector.process_batch([COPIES[3], COPIES[1]])[1].type == "new-story"


def test_ids_stay_each_names_own():
    with Detector(Settings(source_aliases=BBC)) as detector:
        detector.process(first := page("bbc.com", 1, id="7"))
        detector.process(Article(id="7", source="bbc.co.uk", status="killed"))
        assert detector.story(detector.process(first).story_id)


def test_metrics_count_an_outlet_under_a_single_label():
    timeline, metrics = Timeline(Settings(source_aliases=BBC)), Metrics()
    articles = timeline.engine.fingerprinter.prepare_all(COPIES)
    metrics.count(articles, timeline.engine.process(articles), timeline.store.header.aliases)
    lines = generate_latest(metrics.registry).decode().splitlines()
    assert {line for line in lines if "source_duplicates_total{" in line and line[-3] != "0"} == {
        'streamdedup_source_duplicates_total{kind="repeat",source="BBC"} 2.0',
        'streamdedup_source_duplicates_total{kind="reprint",source="Post"} 2.0',
    }


def test_pickups_are_summed_and_licensed_by_outlet(pickups, saved):
    dispatch, licensees = page("wire", 1), saved("licensees.txt", "BBC\n")
    options = ("--by", "outlet", "--details", "--licensees", licensees)
    crawl = [replace(each, url=None) for each in COPIES]
    rows = pickups([dispatch], crawl, *options, "--source-aliases", "BBC=bbc.com=bbc.co.uk")
    assert {row["source"]: (row["uses"], row["unlicensed"]) for row in rows} == {
        "BBC": ("3", "0"),
        "Post": ("2", "2"),
    }


@pytest.mark.parametrize(
    "setting",
    [
        'source_aliases = [["bbc.com", "bbc.co.uk"]]',
        'source_aliases = ["bbc.com=bbc.co.uk"]',
        'source_aliases = "bbc.com = BBC, BBC = bbc.co.uk"',
        '[source_aliases]\nBBC = ["bbc.com", "bbc.co.uk"]',
        '[source_aliases]\n"bbc.com" = "BBC"\n"bbc.co.uk" = "BBC"',
    ],
)
def test_aliases_may_be_written_in_any_usual_way(cli, saved, tmp_path, setting):
    feed = write_feed(tmp_path / "feed.jsonl", COPIES)
    state = cli("scan", feed, "--stories", "--config", saved("own.toml", setting)).stdout
    assert json.loads(state)["sources"] == 2


@pytest.mark.parametrize("unclear", [["a", "b"], [["a"]], "a=b", {"bbc": {"com": "BBC"}}, [[1, 2]]])
def test_unclear_aliases_are_refused(unclear):
    with pytest.raises(SettingsError, match="source_aliases"):
        Settings(source_aliases=unclear)


def test_a_review_page_offers_an_outlet_once(cli, page, tmp_path):
    feed, report = write_feed(tmp_path / "feed.jsonl", COPIES), tmp_path / "review.html"
    cli("scan", feed, "--report", report, "--source-aliases", "BBC=bbc.com=bbc.co.uk")
    page.goto(report.as_uri())
    expect(page.locator("#source option")).to_have_text(["Any source", "BBC", "Post"])
    expect(page.get_by_text("2 sources").first).to_be_visible()


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_source_of_format_3_is_not_counted_again(tmp_path, is_migrated, monkeypatch):
    """That format hashed names as they were written. Its stored data has none with a capital."""
    stored = frozen.load("format-3-kinds")
    monkeypatch.setattr(members, "plain_source", str.upper)
    with engine_on(restored(stored, tmp_path / "old.db")) as engine:
        if is_migrated:
            migrate(engine.store)
        outcomes(engine, [replace(frozen.FLOOD[3], id="once more")] if is_migrated else [])
        counts = {key: state["sources"] for key, state in all_states(engine.store).items()}
    assert counts == {key: state["sources"] for key, state in stored["states"].items()}
