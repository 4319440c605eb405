"""The desk, in headless Chromium, on the live store of a real server."""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from streamdedup import Article
from tests.browsing import (
    PHONE,
    find,
    label_rows,
    leaked_globals,
    press,
    saved_marks,
    scores_in_list,
)
from tests.rig.web import Site
from tests.test_api import api_server, client_of
from tests.texts import EN, EXAMPLE_FEED, OTHER_REPORTS, as_record, made_up, write_feed

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_segmenter")]


@pytest.fixture
def store_flags(tmp_path):
    return "--store", tmp_path / "seen.db", "--segmenter", "rjieba"


@pytest.fixture
def desk(page, cli, store_flags):
    """Opens the desk on the example feed. Its `api` is a client of the same server."""

    def open_desk(*options, keeps_records=True):
        cli("scan", EXAMPLE_FEED, *store_flags, *["--keep-records"] * keeps_records)
        server = stack.enter_context(api_server(*store_flags, *options))
        page.api = stack.enter_context(client_of(server))
        page.goto(f"http://{server.address}/")
        return page

    with ExitStack() as stack:
        yield open_desk
        page.goto("about:blank")


def sizes(page):
    return [state["articles"] for state in page.api.get("/stories").json()]


def test_it_opens_on_the_last_hours_and_a_story_has_a_time_line_and_any_pair(desk):
    page = desk()
    expect(page.locator("#totals")).to_have_text("duplicates: 6 of 12 articles in the last 6 hours")
    page.click("#show-overview")
    expect(page.locator("#sources tr").first).to_be_visible()
    page.locator("#top button").first.click()
    expect(page.locator("#members li")).to_have_count(4)
    expect(page.locator("#members li", has_text="Lead")).to_have_count(1)
    for position in (3, 2):
        page.locator("#members li").nth(position).get_by_text("Compare").click()
    expect(page.locator("#sides .text .shared").first).to_be_visible()
    expect(page.locator("#for li").first).to_be_visible()
    page.reload()
    expect(page.locator("#sides article")).to_have_count(2)

    page.select_option("#source", "Coast Wire")
    page.select_option("#order", "lowest")
    expect(page.locator("#found")).to_have_text("1 story, 3 copies")
    assert all("Coast Wire" in row for row in page.locator("#list button").all_inner_texts())
    assert len(scores := scores_in_list(page)) == 3 and scores == sorted(scores)
    assert leaked_globals(page) == []

    page.set_viewport_size(PHONE)
    for selector in ("#show-overview", "#top button >> nth=0", "#members [title] >> nth=0"):
        page.click(selector)
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")
        assert page.evaluate(
            "pane.scrollWidth <= pane.clientWidth && document.body.scrollWidth <= 390"
        )


def test_it_opens_on_threads_which_an_editor_can_take_apart_and_join(desk, cli, store_flags):
    def stories_in_threads():
        return [state["stories"] for state in page.api.get("/threads").json()]

    page = desk()
    expect(page.locator(".thread")).to_have_count(6)
    cli("scan", OTHER_REPORTS, *store_flags)
    first = page.locator(".thread").first
    expect(first.locator(".about")).to_contain_text("5 sources · 3 stories · tied by")
    expect(first.locator(".words")).to_contain_text("train")
    assert stories_in_threads() == [3, 1, 1, 1, 1, 1, 1]
    assert len(page.api.get("/threads", params={"source": "Rail Weekly"}).json()) == 1
    assert 'news_articles_total{kind="another-report"} 2.0' in page.api.get("/metrics").text

    press(page, ".thread li:has-text('Rail Weekly') .take-out")
    expect(page.locator(".thread")).to_have_count(8)
    page.click(".thread:has-text('Norvane') .join")
    press(page, ".thread:has-text('Keldrum') .join", "both pay")
    expect(page.locator(".thread:has-text('Norvane') li")).to_have_count(2)
    page.click(".thread .link:has-text('Keldrum')")
    page.get_by_text("Open its thread").click()
    expect(page.locator(".thread li")).to_have_count(2)

    page.click("#show-log")
    expect(page.locator("#logged li").first).to_contain_text("both pay")
    for _ in range(2):
        press(page, "#logged .undo")
    assert stories_in_threads() == [3, 1, 1, 1, 1, 1, 1]
    page.set_viewport_size(PHONE)
    page.click("#show-threads")
    expect(page.locator(".thread")).to_have_count(7)
    assert page.evaluate("pane.scrollWidth <= pane.clientWidth && document.body.scrollWidth <= 390")


def test_it_keeps_current_but_leaves_what_is_being_read(desk, cli, store_flags, tmp_path):
    page = desk()
    expect(page.locator("#list .story")).to_have_count(6)
    page.click("#show-overview")
    cli("scan", write_feed(tmp_path / "a.jsonl", [made_up("a", n) for n in range(9)]), *store_flags)
    expect(page.locator("#top tr").first.locator(".number")).to_have_text(["9", "9"])

    page.locator("#list .story").first.click()
    expect(page.locator("#members li")).to_have_count(9)
    before = page.locator("#story article").bounding_box(), page.inner_text("#list")
    page.api.post("/articles", json=[as_record(made_up(s, n)) for s in "ab" for n in range(20)])
    expect(page.locator("#totals")).to_contain_text("of 52 articles")
    expect(page.locator("#news")).to_be_visible()
    assert (page.locator("#story article").bounding_box(), page.inner_text("#list")) == before
    page.click("#news")
    expect(page.locator("#members li")).to_have_count(20)


def test_splits_and_merges_are_logged_undone_and_download_as_labels(desk, cli):
    page = desk()
    before = sizes(page)
    find(page, "post-7")
    press(page, "#story .split", "<b>another</b> event")
    expect(page.locator("#story h2")).to_have_text("A story with no copies")
    find(page, "wire-3")
    page.click("text=Closest in another story >> button")
    expect(page.locator("#against")).to_contain_text("figures or names differ")
    press(page, "#remedy .merge")
    expect(page.locator("#ruling")).to_contain_text("In the same story")
    find(page, "matin-4")
    page.keyboard.press("j")
    expect(page.locator("#pair")).to_be_visible()
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    page.click("#right")
    rows = [
        '"echo-21","matin-4",duplicate',
        '"wire-1","post-7",distinct',
        '"wire-2","wire-3",duplicate',
    ]
    assert label_rows(page) == rows
    assert "3 pairs" in cli("evaluate", EXAMPLE_FEED, "--labels", saved_marks(page)).stdout

    page.click("#show-log")
    expect(page.locator("#logged strong")).to_have_text(["Merged", "Split off"])
    expect(page.locator("#logged q")).to_have_text("<b>another</b> event")
    for _ in range(2):
        press(page, "#logged .undo", "my mistake")
    expect(page.locator("#logged li", has_text="undone")).to_have_count(2)
    assert (sizes(page), label_rows(page)) == (before, rows[:1])


def test_a_block_is_lifted_from_the_log_or_from_a_search_and_an_erasure_is_final(desk):
    page = desk()
    records = {each["id"]: each for each in map(json.loads, EXAMPLE_FEED.read_bytes().splitlines())}
    for name, action in (("post-7", "block"), ("brief-3", "block"), ("wire-3", "forget")):
        find(page, name)
        press(page, f"#story .{action}", "legal")
    expect(page.locator("#logged .undo")).to_have_text(["Unblock", "Unblock"])
    press(page, "#logged .undo")
    find(page, "post-7", found="0 stories")
    expect(page.locator("#absence")).to_contain_text("blocked it on")
    assert page.api.post("/check", json=records["post-7"]).json()["reason"] == "blocked"
    press(page, "#about-search .unblock")
    events = page.api.post("/articles", json=[records["post-7"], records["brief-3"]]).json()
    assert [event.get("reason") for event in events] == [None, None]


def test_without_kept_records_it_says_what_they_would_add(desk):
    page = desk(keeps_records=False)
    expect(page.locator("#without-records")).to_contain_text("--keep-records")
    find(page, "post-7")
    expect(page.locator("#about-search")).to_contain_text("--keep-records")
    page.keyboard.press("j")
    expect(page.locator("#for")).to_contain_text("of the shorter text is shared")
    expect(page.locator("#sides article").first).to_contain_text("--keep-records")
    page.goto(f"{page.url.partition('#')[0]}#story={'0' * 12}")
    expect(page.locator("#nothing")).to_contain_text("no such story")


def test_a_token_is_asked_for_and_the_read_only_one_gets_no_buttons(desk):
    page = desk("--token", "clé", "--read-token", "look")
    page.fill("#token", "guess")
    page.keyboard.press("Enter")
    expect(page.locator("#login-problem")).to_have_text("That token is not accepted.")
    expect(page.locator("#list button")).to_have_count(0)
    for token, buttons in (("look", 0), ("clé", 3)):
        page.fill("#token", token)
        page.keyboard.press("Enter")
        find(page, "post-7")
        expect(page.locator("#story .correction")).to_have_count(buttons)
        assert page.context.cookies() == []
        page.click("#log-out")
        expect(page.locator("#login")).to_be_visible()


def test_feed_text_stays_text_and_another_site_can_neither_correct_nor_frame(desk):
    page = desk()
    attack = "&lt;img/src=x onerror=alert(1)&gt; zzyzx"
    labels = {"source": "<b>x</b>", "url": "javascript:alert(1)", "title": attack}
    feed = [Article(id=f"<i>{n}", text=attack + EN.body[::-1], **labels) for n in (1, 2)]
    page.api.post("/articles", json=list(map(as_record, feed)))
    before, address = sizes(page), page.url.partition("#")[0]
    find(page, "zzyzx")
    page.keyboard.press("j")
    expect(page.locator("#sides h4").first).to_have_text("<img/src=x onerror=alert(1)> zzyzx")
    expect(page.locator("img, b, i, #sides a")).to_have_count(0)

    html = f"""<!doctype html><iframe src="{address}"></iframe><script>
        const request = {{method: "POST", mode: "no-cors", body: '{{"id": "post-7"}}'}};
        fetch("{address}split", request).then(() => document.title = "sent");
    </script>"""
    with Site({"/": html}) as site:
        page.goto(site.url)
        expect(page).to_have_title("sent")
        assert page.frames[1].locator("#search").count() == 0
    assert sizes(page) == before


def test_a_correction_keeps_the_editors_place_and_an_erasure_takes_its_marks(desk):
    page = desk()
    expect(page.locator("#condition")).to_contain_text("Live")
    page.select_option("#order", "highest")
    page.locator("#list .copy").nth(2).click()
    press(page, "#sides .split")
    expect(page.locator("#ruling")).to_contain_text("In different stories")
    page.click("#wrong")
    expect(page.locator("#list .copy").nth(3)).to_have_attribute("aria-current", "true")
    page.locator("#list .copy").nth(2).click()
    expect(page.locator("#show-marks")).to_have_text("Marked (1)")
    expect(page.locator("#ruling")).to_contain_text("In different stories")
    press(page, "#sides .forget")
    expect(page.locator("#show-marks")).to_have_text("Marked (0)")


def test_a_block_is_found_though_another_source_has_the_id_and_a_late_page_is_the_first(desk):
    page = desk()
    page.api.post("/forget", json={"ids": ["post-7"], "source": "Elsewhere", "block": True})
    find(page, "post-7")
    press(page, "#about-search .unblock")
    expect(page.locator("#absence")).to_have_count(0)
    page.goto(f"{page.url.partition('#')[0]}#start=5000")
    expect(page.locator("#list .story")).to_have_count(6)
