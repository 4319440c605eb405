"""Which article a kill withdraws, when ids are not unique or the kill names no source."""

from dataclasses import replace

import pytest

from streamdedup import Article, Settings
from streamdedup.core import corrections
from tests.texts import made_up
from tests.timeline import Timeline, stored, waiting_notices

KILL = Article(id="1001", status="canceled")


def numbered_1001(story, **fields):
    return replace(made_up(story), id="1001", source=f"outlet {story}", **fields)


def is_withdrawn(timeline, article):
    return timeline.event(replace(article, text=f"{article.text} Later.")).reason == "withdrawn"


@pytest.mark.parametrize("kill_comes_first", [False, True])
def test_a_kill_without_a_source_takes_a_single_outlets_article(store, kill_comes_first):
    timeline, ours, theirs = Timeline(store), numbered_1001("a"), numbered_1001("b")
    timeline.events(*([KILL, ours] if kill_comes_first else [ours, KILL]))
    assert (timeline.event(theirs).type, is_withdrawn(timeline, ours)) == ("new-story", True)
    assert timeline.outcomes(KILL)[0].notices[0].copies == []
    assert not is_withdrawn(timeline, theirs)


def test_a_kill_that_could_mean_several_withdraws_none_and_says_so(caplog):
    timeline, articles = Timeline(Settings()), [numbered_1001(story) for story in "ab"]
    *_, kill = timeline.outcomes(*articles, made_up("a", 1), KILL)
    assert (kill.event.reason, kill.notices[0].copies) == ("withdrawn", [])
    assert "send the kill again with its source" in caplog.text
    assert not any(is_withdrawn(timeline, each) for each in [*articles, numbered_1001("c")])


@pytest.mark.parametrize("field", ["url", "title", "text"])
def test_what_a_kill_repeats_tells_which_article_it_means(field):
    timeline = Timeline(Settings())
    articles = [
        numbered_1001(story, url=f"https://{story}.example/x", title=f"The {story} report is out")
        for story in ("ferry", "library", "bridge")
    ]
    timeline.events(*articles, replace(KILL, **{field: getattr(articles[1], field)}))
    assert [is_withdrawn(timeline, article) for article in articles] == [False, True, False]


@pytest.mark.parametrize("meant", [0, 6, 11])
def test_a_kill_finds_its_own_article_among_many_with_its_id(store, meant):
    timeline, articles = Timeline(store), [numbered_1001(story) for story in range(12)]
    events = timeline.events(*articles, *(made_up(story, 1) for story in range(12)))
    [kill] = timeline.outcomes(replace(KILL, source=f"outlet {meant}"))
    assert kill.notices[0].story_id == events[meant].story_id
    assert [copy.id for copy in kill.notices[0].copies] == [f"{meant}-1"]
    assert [n for n, article in enumerate(articles) if is_withdrawn(timeline, article)] == [meant]


def test_a_kill_outlives_its_dispatch_among_many_with_its_id():
    timeline, ours = Timeline(Settings()), numbered_1001("ours")
    timeline.event(ours)
    timeline.event(KILL, day=6)
    timeline.events(*map(numbered_1001, range(12)))
    timeline.day = 12
    assert is_withdrawn(timeline, ours)


def test_a_kill_lists_only_the_pickups_of_its_own_agency(tmp_path):
    wire = Timeline(Settings(store=tmp_path / "wire.db", as_reference=True))
    wire.events(numbered_1001("a"), numbered_1001("b"))
    crawl = Timeline(Settings(reference=tmp_path / "wire.db"))
    crawl.events(made_up("a", 1), made_up("b", 1))
    [kill] = crawl.outcomes(replace(KILL, source="outlet b"))
    assert [copy.id for copy in kill.notices[0].copies] == ["b-1"]


def test_a_second_kill_does_not_list_the_story_that_the_article_was_split_from():
    timeline, kill = Timeline(Settings()), Article(id="a-1", source="site1", status="canceled")
    timeline.events(made_up("a"), made_up("a", 1), kill)
    corrections.split(timeline.store, "a-1")
    assert timeline.outcomes(replace(kill, text="Once more."))[0].notices[0].copies == []


@pytest.mark.parametrize("kill_comes_first", [False, True])
def test_a_kill_from_another_site_waits_for_its_own_article(kill_comes_first):
    timeline, kill = Timeline(Settings()), replace(KILL, url="https://api.wire.example/kills/7")
    ours, theirs = (numbered_1001(s, url=f"https://{s}.example/x") for s in ("wire", "times"))
    timeline.events(*([kill, theirs] if kill_comes_first else [theirs, kill]))
    assert [is_withdrawn(timeline, article) for article in (theirs, ours)] == [False, True]


def test_forget_takes_a_kill_that_named_no_source_with_its_article(tmp_path):
    timeline, url = Timeline(Settings(store=tmp_path / "db")), "https://wire.example/secret"
    timeline.events(numbered_1001("a", url=url), replace(KILL, url=url), numbered_1001("b"))
    timeline.forget("1001", "outlet a")
    assert url.encode() not in b"".join(stored(timeline.store).values())
    assert [notice.change for notice in waiting_notices(timeline.store)] == [
        "withdrawn",
        "forgotten",
    ]
