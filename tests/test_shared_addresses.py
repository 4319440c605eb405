"""Corrections of an item whose address others have too, as on a live blog or a section page."""

from dataclasses import replace

import pytest

from streamdedup import Article, Settings
from streamdedup.core import corrections
from tests.texts import made_up, made_up_words
from tests.timeline import Timeline, waiting_notices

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


@pytest.mark.parametrize(("page", "stored"), [("live blog", 1), ("live blog without fragments", 3)])
def test_a_block_spares_other_posts_under_the_same_headline(timeline, page, stored):
    posts = [replace(POSTS[page](n), title="The big storm, as it happens") for n in range(9)]
    timeline.events(*posts[:stored])
    timeline.forget("p0", block=True)
    assert [event.reason for event in timeline.events(*posts)] == ["blocked", *[None] * 8]


def test_blocking_an_item_by_its_shared_address_twice_does_no_more_than_once(timeline):
    post = POSTS["section page"]
    timeline.event(post(0))
    assert [timeline.forget(SECTION, block=True) for _ in range(2)] == [1, 0]
    assert [event.reason for event in timeline.events(post(0), post(1))] == ["blocked", None]


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("path", ["?p=123", "node/987", "news/mayor-arrested"])
def test_an_address_that_the_editor_gives_is_blocked_however_it_looks(timeline, path, is_stored):
    url = f"https://post.example/{path}"
    timeline.events(*[item(0, f"{url}#main")] * is_stored)
    assert timeline.forget(f"{url}#comments", block=True) == is_stored
    assert timeline.event(item(1, url)).reason == "blocked"


@pytest.mark.parametrize("article_id", ["guid-1", None])
def test_an_articles_own_versions_do_not_make_its_address_shared(timeline, article_id):
    url = "https://post.example/2027/ferries-return-to-the-north"
    versions = timeline.events(item(0, url, article_id), item(1, url, article_id))
    assert [event.type for event in versions] == ["new-story"] * 2
    timeline.forget(article_id or url, block=True)
    assert timeline.event(replace(item(2, url, "x"), source="Crawler")).reason == "blocked"


def test_a_split_article_whose_id_is_its_address_does_not_go_back(timeline):
    words, url = made_up_words("wire", 400), "https://post.example/news/ferries"
    first, revised = (Article(url=url, text=" ".join(part)) for part in (words[:200], words[200:]))
    timeline.events(Article(id="wire", text=" ".join(words)), first)
    [notice] = corrections.split(timeline.store, url)
    assert timeline.event(revised).story_id == notice.new_story_id


def test_forgetting_an_unknown_post_leaves_the_notices_of_others(tmp_path):
    timeline = Timeline(Settings(store=tmp_path / "db"))
    post = POSTS["live blog"](1)
    timeline.events(made_up(1, 1), post, Article(id="1-1", status="canceled"))
    assert timeline.forget(f"{LIVE_BLOG}#post-77") == 0
    assert [copy.url for copy in waiting_notices(timeline.store)[0].copies] == [post.url]
