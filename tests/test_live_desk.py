"""The desk on a Redis that a worker writes to, with colleagues who correct it meanwhile.

The tests share the worker and the server, so each has topics of its own.
"""

import json
from contextlib import ExitStack
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests import reports
from tests.browsing import PHONE, find, label_rows, press, settled
from tests.rig.servers import wait_for
from tests.rig.workers import Rig
from tests.test_api import api_server, client_of
from tests.texts import made_up_words

pytestmark = pytest.mark.slow


class Newsroom(ExitStack):
    def __init__(self, rig):
        super().__init__()
        self.rig = rig
        rig.start_worker("--keep-records", "--segmenter", "rjieba", "--jobs", 1)
        flags = ("--store", rig.store, "--namespace", rig.name, "--segmenter", "rjieba")
        server = self.enter_context(api_server(*flags))
        self.url, self.api = f"http://{server.address}/", self.enter_context(client_of(server))

    def send(self, *articles):
        """Have the worker judge these, and wait until a search finds them."""
        self.rig.send(articles)
        wait_for(lambda: self.api.get("/stories", params={"search": articles[-1].id}).json())

    def correct(self, route, **body):
        self.api.post(f"/{route}", json=body).raise_for_status()

    def company_of(self, name):
        [state] = self.api.get("/stories", params={"search": name}).json()
        story = self.api.get(f"/stories/{state['story_id']}").json()
        return sorted(each["id"] for each in [story["original"], *story["copies"]])


@pytest.fixture(scope="module")
def room(brokers, redis_server):
    with Rig(brokers, redis_server.url) as rig, Newsroom(rig) as room:
        yield room


@pytest.fixture
def desk(page, room):
    page.goto(room.url)
    expect(page.locator("#totals")).not_to_be_empty()
    settled(page)
    yield page
    page.goto("about:blank")


def copy(source, topic, **fields):
    """Copies on a topic differ in a word."""
    return reports.corrected(reports.page(source, topic), source, **fields)


def open_pair(desk, room, *names):
    settled(desk)
    keys = []
    for name in names:
        [row] = room.api.get("/desk/list", params={"search": name}).json()["rows"]
        keys.append(row["article"]["key"])
    desk.goto(f"{room.url}#a={keys[0]}&b={keys[1]}")
    expect(desk.locator("#sides article").first).to_contain_text(names[0])
    settled(desk)


def test_a_stale_split_is_refused_with_the_colleagues_merge_but_a_new_copy_is_no_bar(desk, room):
    room.send(copy("a", 10), copy("b", 10), copy("a", 11))
    find(desk, "b-10")
    room.correct("split", id="b-10")
    room.correct("merge", ids=["b-10", "a-11"], note="same fire")
    said = press(desk, "#story .split")
    assert "Nothing was changed" in said and "a merge, with the note “same fire”" in said
    assert copy("a", 11).title in said and room.company_of("b-10") == ["a-11", "b-10"]
    expect(desk.locator("#members")).to_contain_text(copy("a", 11).title)

    room.send(copy("c", 11))
    assert press(desk, "#story .split").startswith("Split off.")
    assert room.company_of("b-10") == ["b-10"]


def test_a_stale_merge_joins_no_story_that_was_not_seen(desk, room):
    room.send(copy("a", 20), copy("a", 21), copy("a", 22))
    open_pair(desk, room, "a-21", "a-20")
    room.correct("merge", ids=["a-21", "a-22"])
    assert copy("a", 22).title in press(desk, "#remedy .merge")
    assert room.company_of("a-20") == ["a-20"]
    desk.click("#remedy .merge")
    expect(desk.locator("#confirm-subject")).to_contain_text("Its story has 2 articles")
    desk.keyboard.press("Escape")
    assert press(desk, "#remedy .merge").startswith("Merged")

    desk.click("#show-log")
    press(desk, "#logged li:nth-child(2) .undo")
    assert (room.company_of("a-20"), room.company_of("a-22")) == (["a-20", "a-21"], ["a-22"])


def test_a_stale_join_of_threads_is_refused(desk, room):
    room.send(*(copy("weaver", topic) for topic in (30, 31, 32)))
    desk.select_option("#source", "weaver")
    expect(desk.locator(".thread")).to_have_count(3)
    desk.locator(".thread .join").first.click()
    threads = room.api.get("/desk/threads", params={"source": "weaver"}).json()["threads"]
    join = {"action": "join", "keys": [each["id"] for each in threads[:2]]}
    assert room.api.post("/desk/press", json=join).status_code == 409
    room.correct("desk/press", **join, seen=["", ""])
    assert "Nothing was changed" in press(desk, ".thread:nth-of-type(3) .join")
    expect(desk.locator(".thread")).to_have_count(2)

    room.send(copy("stranger", 33))
    desk.locator(".thread .join").first.click()
    room.correct("merge", ids=["weaver-30", "stranger-33"])
    assert "has made a merge" in press(desk, ".thread:nth-of-type(2) .join")


def test_an_identical_copy_leaves_with_its_article_and_the_pair_says_why_it_is_apart(desk, room):
    wrong = copy("b", 40)
    room.send(copy("a", 40), wrong, reports.reprint(wrong, "mirror"))
    find(desk, "b-40")
    assert press(desk, "#story .split").startswith("Split off, with 1 copy.")
    assert room.company_of("b-40") == ["b-40", "mirror-b-40"]
    open_pair(desk, room, "mirror-b-40", "a-40")
    expect(desk.locator("#ruling")).to_contain_text("On their own they score 0.9")
    expect(desk.locator("#why-apart")).to_contain_text("an editor split mirror-b-40 off")


def test_blocks_are_told_apart_in_dialog_and_log_and_lifting_one_brings_nothing_back(desk, room):
    room.send(*(copy(source, topic) for topic in (50, 51) for source in ("post", "herald")))
    for name in ("post-50", "herald-50"):
        find(desk, name)
        desk.click("#story .block")
        expect(desk.locator("#confirm-subject")).to_contain_text(
            f"{name.partition('-')[0]}.example"
        )
        expect(desk.locator("#note")).to_have_value(f"from {name.partition('-')[0]}")
        desk.keyboard.press("Escape")
        press(desk, "#story .block")
    for number in (1, 2):
        room.correct("forget", ids=[f"https://unseen.example/{number}"], block=True)
    desk.reload()
    rows = desk.locator("#logged li")
    expect(rows.nth(2)).to_contain_text("an article from herald with 300 words")
    expect(rows.nth(3)).to_contain_text("an article from post with 300 words")
    if len(set(rows.locator(".label").all_inner_texts()[:2])) == 1:  # They came within a minute.
        expect(rows.first).to_contain_text("To lift it, search for its id or URL")
    assert "until it is sent again" in press(desk, "#logged li:nth-child(4) .undo")
    expect(rows.nth(3)).to_contain_text("lifted")
    reasons = [room.api.get(f"/explain?id={s}-50").json()["reason"] for s in ("post", "herald")]
    assert reasons == ["forgotten", "blocked"]


def test_marks_are_not_typed_by_accident_outlast_another_address_and_the_latest_holds(desk, room):
    room.send(copy("sunny", 60), copy("nynews", 60))
    expect(desk.locator("#source option", has_text="nynews")).to_have_count(1)
    open_pair(desk, room, "nynews-60", "sunny-60")
    desk.focus("#source")
    desk.keyboard.type("nyn")
    expect(desk.locator("#source")).to_have_value("nynews")
    expect(desk.locator("#show-marks")).to_have_text("Marked (0)")

    def label():
        return [row.split(",")[2] for row in label_rows(desk) if "nynews-60" in row]

    open_pair(desk, room, "nynews-60", "sunny-60")
    desk.click("#right")
    open_pair(desk, room, "nynews-60", "sunny-60")
    assert press(desk, "#sides .split").startswith("Split off")
    assert label() == ["distinct"]
    desk.click("#wrong")
    settled(desk)
    assert label() == ["duplicate"]

    desk.evaluate("""() => {
        const [name] = Object.keys(localStorage);
        localStorage.setItem(`${name}, spelled otherwise`, localStorage.getItem(name));
        const foreign = localStorage.getItem(name).replaceAll("-60", "-of-another-store");
        localStorage.setItem(`${name}, but another one`, foreign);
        localStorage.removeItem(name);
    }""")
    desk.reload()
    expect(desk.locator("#show-marks")).to_have_text("Marked (1)")
    assert label() == ["duplicate"] and desk.evaluate("localStorage.length") == 2


def test_a_correction_is_reported_by_its_own_answer(desk, room):
    room.send(copy("a", 70), copy("b", 70), copy("c", 70, title="Another headline on the same"))
    find(desk, "b-70")
    desk.route("**/desk/story?*", lambda route: route.abort())
    assert press(desk, "#story .split").startswith("Split off")
    expect(desk.locator("#condition")).to_contain_text("Not current")
    desk.unroute("**/desk/story?*")
    find(desk, "c-70")
    desk.route("**/desk/press?*", lambda route: (route.fetch(), route.abort()))
    assert press(desk, "#story .forget").startswith("It is not known whether that was done")


def test_search_finds_beginnings_ranks_the_headline_and_no_filter_hides_an_id(desk, room):
    headline = "Quillon ferry carries 40 000 cyclists"
    quoting = [copy(source, 81) for source in "ab"]
    quoting = [replace(each, text=f"{each.text} {headline} and more") for each in quoting]
    room.send(copy("gazette", 80, title=headline), *quoting)
    start = desk.url
    find(desk, headline, found="2 stories")
    expect(desk.locator("#story h4")).to_have_text(headline)
    expect(desk.locator("#story h4 mark")).to_have_count(5)
    find(desk, "Quill", found="2 stories")
    expect(desk.locator("#list mark")).to_have_text(["Quillon"])
    find(desk, "Quillon fe", found="2 stories")
    expect(desk.locator("#about-search")).to_contain_text("“fe” is left out")
    find(desk, "Quillx", found="0 stories")
    expect(desk.locator("#about-search")).not_to_contain_text("never arrived")

    desk.select_option("#source", "gazette")
    desk.select_option("#relation", "excerpt")
    find(desk, "b-81", found="1 story by name, whatever the filters")
    expect(desk.locator("#story article")).to_contain_text("b-81")
    find(desk, "Quillon", found="0 stories, 0 copies")
    desk.get_by_text("Search without them").click()
    expect(desk.locator("#found")).to_have_text("2 stories")

    desk.goto(start)
    desk.reload()
    expect(desk.locator("#threads")).to_be_visible()
    desk.locator("#search").press_sequentially("Quill", delay=350)
    expect(desk.locator("#story h4")).to_have_text(headline)
    settled(desk)
    desk.go_back()
    expect(desk.locator("#search")).to_have_value("")
    expect(desk.locator("#threads")).to_be_visible()


def test_a_click_during_a_refresh_leaves_no_stale_list(desk, room):
    room.send(copy("courier", 90))
    desk.goto(f"{room.url}#source=courier&page=overview")
    expect(desk.locator("#found")).to_have_text("1 story")
    held = []
    desk.route("**/desk/list?*", lambda route: held.append(route), times=1)
    room.send(copy("courier", 91))
    wait_for(lambda: desk.wait_for_timeout(50) or held)
    desk.click("#show-log")
    expect(desk.locator("#log")).to_be_visible()
    held[0].continue_()
    expect(desk.locator("#found")).to_have_text("2 stories")


def test_on_a_phone_west_of_utc_a_tapped_copy_is_in_sight_with_its_own_day(browser, room):
    dates = ["2026-03-02", *["2026-03-03T00:00:00Z"] * 19]
    room.send(*(copy(f"s{n}", 100, published=date) for n, date in enumerate(dates)))
    with browser.new_page(timezone_id="America/Los_Angeles", viewport=PHONE) as phone:
        phone.goto(f"{room.url}#search=s0-100")
        phone.locator("#members .link").nth(3).click()
        expect(phone.locator("#story article")).to_contain_text("s3-100")
        expect(phone.locator("#story .text")).to_be_in_viewport()
        expect(phone.locator("#story article")).to_contain_text("3 Mar 2026")
        expect(phone.locator(".strip text")).to_have_text(["2 Mar 2026", "3 Mar 2026"])
        phone.locator("#members [title]").first.click()
        expect(phone.locator("#sides .text").first).to_be_in_viewport()


def test_an_empty_store_says_which_it_is_and_its_command_fills_it(page, room, cli, saved):
    flags = ("--store", room.rig.store, "--namespace", f"{room.rig.name}-empty")
    with api_server(*flags) as server:
        page.goto(f"http://{server.address}/")
        expect(page.locator("#empty")).to_contain_text(f"{flags[3]} of {flags[1]}")
        feed = saved("feed.json", json.dumps({"text": " ".join(made_up_words("first"))}))
        _, *command = page.locator("#empty code").first.inner_text().split()
        cli(*(feed if word == "FEED" else word for word in command))
        expect(page.locator("#empty")).to_be_hidden()
        page.goto("about:blank")
