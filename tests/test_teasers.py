"""A full text that follows its teaser ends in the story that it would have joined by itself."""

import json
from dataclasses import replace

import pytest

from streamdedup import Article, Settings
from streamdedup.core import corrections
from streamdedup.core.index.states import read_states
from streamdedup.core.outcome import in_final_stories, is_due
from streamdedup.core.steps import teasers
from tests.reports import all_states, corrected, page, teaser
from tests.texts import made_up_words, write_feed
from tests.timeline import Timeline, waiting_notices

WIRE, POST, TIMES = (page(source, 1) for source in ("wire", "post", "times"))
OPENING = " ".join(WIRE.text.split()[:45])


def opening_like_the_wire(source, topic):
    """Another report that starts with the same paragraph as WIRE, and its teaser."""
    article = page(source, topic)
    short = replace(article, title=WIRE.title, text=OPENING)
    return short, replace(article, text=f"{OPENING} {article.text}")


def changes(outcomes):
    return [(n.change, n.story_id, n.new_story_id) for outcome in outcomes for n in outcome.notices]


@pytest.mark.parametrize("teaser_is_older", [False, True])
def test_a_full_text_merges_its_teasers_story_into_the_older_of_the_two(store, teaser_is_older):
    timeline = Timeline(store)
    before = [teaser(POST), WIRE] if teaser_is_older else [WIRE, teaser(POST)]
    older, newer, full, later = outcomes = timeline.outcomes(*before, POST, TIMES)
    assert changes(outcomes) == [("merged", newer.event.story_id, older.event.story_id)]
    assert (full.event.relation, full.event.duplicate_of) == ("revision", POST.id)
    assert full.event.story_id == later.event.story_id == older.event.story_id
    assert full.event.original.id == before[0].id
    [state] = all_states(timeline.store).values()
    assert (state["articles"], state["sources"], later.event.copies) == (3, 3, 4)
    again = timeline.outcomes(*before, POST, TIMES)
    assert [o.event for o in again] == [o.event for o in outcomes]
    assert (again[2].notices, is_due(again[2])) == (full.notices, False)
    assert waiting_notices(timeline.store) == [*full.notices] * bool(store.store)


def test_a_feed_and_a_crawler_may_give_the_same_page_different_ids():
    own = replace(POST, title=teaser(POST).title)
    outcomes = Timeline(Settings()).outcomes(replace(WIRE, title=None), teaser(POST, id="7"), own)
    assert len({story_id for _, story_id in in_final_stories(outcomes)}) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_many_teasers_of_the_same_report_all_grow_together(order):
    pages = [page(f"site{number}", 1) for number in range(40)]
    timeline = Timeline(Settings())
    outcomes = timeline.outcomes(*map(teaser, pages), *pages[::order])
    [state] = all_states(timeline.store).values()
    assert (state["articles"], state["sources"], state["lead"]["words"]) == (40, 40, 300)
    assert {story_id for _, story_id in in_final_stories(outcomes)} == {state["story_id"]}


@pytest.mark.parametrize(
    "feed",
    [
        [page("wire", 1, 150, start=150, title=None), replace(POST, text=OPENING), POST],
        [replace(POST, title="Budget", text=None), replace(POST, title="Budget")],
        [teaser(POST, published="2026-10-04"), replace(POST, published="2026-10-05T23:00:00Z")],
        [POST, teaser(POST)],
    ],
    ids=["beside a copy of its end", "too short to judge", "dated apart", "the teaser comes late"],
)
def test_an_article_is_a_new_story_only_once(feed):
    events = Timeline(Settings()).events(*feed)
    assert [event.type for event in events if event.id == POST.id] == ["new-story", "duplicate-of"]


def test_a_later_copy_may_lack_the_part_that_the_teaser_had():
    ending = page("times", 1, 200, start=100)
    events = Timeline(Settings()).events(replace(WIRE, text=OPENING), WIRE, ending)
    assert events[2].story_id == events[0].story_id


def test_stories_that_an_editor_has_split_do_not_grow_together():
    timeline = Timeline(Settings())
    timeline.events(replace(WIRE, text=OPENING), POST)
    corrections.split(timeline.store, POST.id)
    assert changes(timeline.outcomes(WIRE, teaser(TIMES))) == []
    assert len(changes(timeline.outcomes(TIMES))) == 1
    assert len(all_states(timeline.store)) == 2


def test_an_exempt_source_is_not_merged_away():
    timeline = Timeline(Settings(exempt_sources=["wire"]))
    assert changes(timeline.outcomes(teaser(POST), WIRE, POST)) == []


def test_no_merge_spreads_to_a_member_that_the_full_text_does_not_match():
    shared = {"title": teaser(POST).title, "text": teaser(POST).text}
    timeline = Timeline(Settings())
    outcomes = timeline.outcomes(WIRE, teaser(POST), page("times", 2, **shared), POST)
    assert outcomes[1].event.story_id == outcomes[2].event.story_id == outcomes[3].event.story_id
    assert changes(outcomes) == []


def test_a_full_text_is_no_bridge_between_two_reports():
    """It has most of each, but they have too little of each other."""
    start, end = page("wire", 1, 200), page("times", 1, 200, start=160, title=None)
    whole = page("post", 1, 300, start=30)
    short = replace(whole, text=" ".join(whole.text.split()[:45]))
    outcomes = Timeline(Settings()).outcomes(start, end, short, whole)
    assert outcomes[0].event.story_id == outcomes[2].event.story_id
    assert "merged" not in [change for change, *_ in changes(outcomes)]
    assert len({story_id for _, story_id in in_final_stories(outcomes)}) == 2


def test_caps_bound_the_work_of_regrouping(monkeypatch):
    monkeypatch.setattr(teasers, "_MOST_PARTS", 2)
    monkeypatch.setattr(teasers, "_LARGEST_STORY_TO_LEAVE", 1)
    feed = [WIRE, teaser(POST), POST, teaser(TIMES), TIMES]
    assert len(changes(Timeline(Settings()).outcomes(*feed))) == 1
    assert changes(Timeline(Settings()).outcomes(WIRE, *opening_like_the_wire("post", 2))) == []


@pytest.mark.parametrize("has_a_story", [False, True])
def test_a_full_text_leaves_the_story_that_its_teaser_joined_by_mistake(store, has_a_story):
    timeline = Timeline(store)
    short, full = opening_like_the_wire("post", 2)
    feed = [WIRE, *[page("times", 2)] * has_a_story, short, full]
    first, *_, joined, left = outcomes = timeline.outcomes(*feed)
    assert joined.event.story_id == first.event.story_id != left.event.story_id
    assert changes(outcomes) == [("split", first.event.story_id, left.event.story_id)]
    assert left.event.type == ("duplicate-of" if has_a_story else "new-story")
    states = read_states(timeline.store, [first.event.story_id, left.event.story_id])
    assert [state.articles for state in states] == [1, 1 + has_a_story]
    assert timeline.events(*feed) == [outcome.event for outcome in outcomes]
    assert timeline.event(corrected(full)).story_id == left.event.story_id
    assert in_final_stories(outcomes)[-2][1] == left.event.story_id
    assert timeline.forget(full.id) == 3


def test_an_article_that_leaves_the_story_it_began_is_no_new_story_again(cli, tmp_path):
    timeline = Timeline(Settings())
    short, full = opening_like_the_wire("post", 2)
    began, _, left = events = timeline.events(short, WIRE, full)
    assert timeline.events(short, WIRE, full) == events
    feed = write_feed(tmp_path / "feed.jsonl", [short, WIRE, full])
    assert json.loads(cli("scan", feed, "--unique").stdout.splitlines()[-1])["text"] == full.text
    assert (left.relation, left.original.id) == ("revision", full.id)
    states = read_states(timeline.store, [began.story_id, left.story_id])
    assert [(state.lead.id, state.articles) for state in states] == [(WIRE.id, 1), (full.id, 1)]


def test_a_full_text_does_not_leave_a_story_that_an_editor_has_merged():
    timeline = Timeline(Settings())
    other = page("post", 2)
    events = timeline.events(teaser(TIMES), WIRE, teaser(other))
    corrections.merge(timeline.store, [event.story_id for event in events[1:]])
    assert timeline.event(TIMES).story_id == events[0].story_id
    assert timeline.event(other).story_id == events[0].story_id


def test_a_kill_withdraws_a_teaser_and_its_page_in_a_merged_story():
    timeline = Timeline(Settings())
    story_id = timeline.events(teaser(POST), WIRE, POST)[0].story_id
    timeline.event(Article(id=POST.id, source="post", status="kill"))
    assert read_states(timeline.store, [story_id])[0].lead.id == WIRE.id


def test_the_next_edition_of_a_page_is_no_full_text_of_the_last_ones_teaser():
    address = "https://post.example/daily-briefing"
    labels = {"id": address, "url": address, "source": "post", "title": "The daily briefing"}
    monday = Article(**labels, text=" ".join(made_up_words(1, 30)), published="2026-10-05")
    timeline = Timeline(Settings(threshold=1))
    timeline.event(monday)
    assert timeline.event(replace(monday, text=WIRE.text, published="2026-10-06")).relation is None
    same_day = replace(monday, text=page("wire", 2).text)
    assert Timeline(Settings(threshold=1)).events(monday, same_day)[1].relation == "revision"


def test_scan_reports_a_merge_in_every_output(cli, tmp_path):
    feed = write_feed(tmp_path / "feed.jsonl", [WIRE, teaser(POST), POST])
    notices, report = tmp_path / "changes.jsonl", tmp_path / "review.html"
    printed = cli("scan", feed, "--stories", "--changes", notices, "--report", report).stdout
    notice = json.loads(notices.read_text())
    assert (notice["change"], notice["new_story_id"]) == ("merged", json.loads(printed)["story_id"])
    (labels := tmp_path / "labels.csv").write_text(f"a,b,label\n{WIRE.id},{POST.id},duplicate\n")
    assert "recall 1.000" in cli("evaluate", feed, "--labels", labels).stdout
