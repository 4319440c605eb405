"""Corrections of an item whose address others have too, as on a live blog or a section page."""

from dataclasses import replace

import pytest

from streamdedup import Article, Settings
from streamdedup.engine import corrections
from tests.texts import made_up, made_up_words
from tests.timeline import Timeline

LIVE_BLOG = "https://blog.example/live/2027/the-big-storm-as-it-happens"
SECTION = "https://blog.example/world"


def item(number, url, article_id=None):
    title = " ".join(made_up_words(f"title {number}", 6))
    own_id = article_id or url
    return Article(id=own_id, source="Blog", url=url, title=title, text=made_up(number).text)


POSTS = {
    "live blog": lambda n: item(n, f"{LIVE_BLOG}#post-{n}", f"p{n}"),
    "live blog without ids": lambda n: item(n, f"{LIVE_BLOG}#post-{n}"),
    "live blog without fragments": lambda n: item(n, LIVE_BLOG, f"p{n}"),
    "live blog under one headline": lambda n: replace(
        item(n, f"{LIVE_BLOG}#post-{n}", f"p{n}"), title=f"Storm {n}"
    ),
    "section page": lambda n: item(n, SECTION, f"p{n}"),
    "section page without ids": lambda n: item(n, SECTION),
}
every_page = pytest.mark.parametrize("post", POSTS.values(), ids=POSTS)


def crawled_again(article):
    return replace(article, id="crawl-1", source="Crawler", text=f"{article.text} Updated at noon.")


@pytest.fixture
def timeline():
    return Timeline(Settings())


@every_page
def test_a_split_takes_the_item_again_but_no_other(timeline, post):
    wire, first = timeline.events(made_up(0, 1), post(0))
    [notice] = corrections.split(timeline.store, first.event_id)
    assert [event.type for event in timeline.events(*map(post, range(1, 5)))] == ["new-story"] * 4
    assert timeline.event(crawled_again(post(0))).story_id == notice.new_story_id != wire.story_id


@every_page
@pytest.mark.parametrize("matching", ["verified", "simhash"])
def test_a_block_keeps_the_item_out_but_no_other(post, matching):
    timeline = Timeline(Settings(matching=matching))
    timeline.forget(timeline.event(post(0)).event_id, block=True)
    assert {event.reason for event in timeline.events(*map(post, range(1, 50)))} == {None}
    assert {e.reason for e in timeline.events(post(0), crawled_again(post(0)))} == {"blocked"}


@pytest.mark.parametrize("page", ["live blog", "live blog without ids"])
def test_a_fragment_names_a_single_post(timeline, page):
    posts = list(map(POSTS[page], range(20)))
    timeline.events(*posts)
    assert timeline.forget(posts[3].url, block=True) == 1
    assert timeline.forget(f"{LIVE_BLOG}#post-77", block=True) == 0
    again = timeline.outcomes(*posts, POSTS[page](77), POSTS[page](78))
    assert [n for n, outcome in enumerate(again) if outcome.event.reason] == [3, 20]
    assert sum(outcome.redelivery for outcome in again) == 19


@pytest.mark.parametrize("tail", ["", "#comments", "#xtor=RSS-1"])
def test_an_address_of_its_own_is_blocked_whatever_stands_there_next(timeline, tail):
    url = "https://post.example/2027/ferries-return-to-the-north"
    timeline.event(item(0, url, "guid-1"))
    assert timeline.forget(url + tail, block=True) == 1
    rewritten = [item(1, url), replace(item(2, url, "other"), source="Crawler")]
    assert {event.reason for event in timeline.events(*rewritten)} == {"blocked"}


def test_a_revision_of_another_post_is_not_drawn_to_the_split_one(timeline):
    first, second = (replace(made_up(0, n), id=name, url=SECTION) for n, name in enumerate("ab"))
    story_id = timeline.events(first, second)[1].story_id
    assert corrections.split(timeline.store, "b")
    assert timeline.event(replace(first, text=f"{first.text} More soon.")).story_id == story_id
