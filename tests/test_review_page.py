"""The review page, in headless Chromium and, for marks, in Firefox."""

import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright
from selenium import webdriver

from streamdedup import Article
from tests.rig.programs import chromium
from tests.texts import EN, EXAMPLE_FEED, TEXTS, made_up, made_up_words, write_feed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def review(browser, cli, tmp_path):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on(
        "request", lambda request: request.url.startswith("http") and problems.append(request.url)
    )

    def open_review_of(feed, *options):
        if isinstance(feed, list):
            feed = write_feed(tmp_path / "feed.jsonl", feed)
        cli("scan", feed, "--report", tmp_path / "review.html", *options)
        page.goto("about:blank")
        page.goto((tmp_path / "review.html").as_uri())
        return page

    yield open_review_of
    page.close()
    assert problems == []


def saved_marks(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path()


def dated(story, *hours):
    return [
        replace(made_up(story, n), published=hour and f"2026-10-05T{hour}:00Z")
        for n, hour in enumerate(hours)
    ]


def test_it_opens_on_the_largest_story_with_reasons_for_and_against(review):
    page = review(EXAMPLE_FEED)
    expect(page.locator("#feeds")).to_have_text("feed.jsonl")
    expect(page.locator("#rate")).to_have_text("50.0%")
    expect(page.locator("#list .copy")).to_have_count(3)
    expect(page.locator("#sides .conflict")).to_have_text(["16", "14"])
    expect(page.locator("#for")).to_contain_text("of the shorter text is shared")
    expect(page.locator("#against")).to_have_text("the headlines differ")
    expect(page.locator("#sides h4 .shared")).to_have_text(["the", "the"])
    expect(page.locator("#pair details")).to_contain_text("excerpt")


def test_the_overview_has_plots_and_every_outlet_but_none_reprinting_itself(review):
    feed = [
        *dated("a", "10", "08"),
        *(made_up("b", n) for n in range(40)),
        replace(made_up("b", 41), source="site0"),
    ]
    page = review(feed)
    page.click("#show-overview")
    rows = page.locator("#reprints tr")
    expect(rows).to_have_count(40)
    expect(rows.first.locator("td")).to_have_text(["site0", "site1", "1", "1"])
    expect(rows.last).to_be_visible()
    expect(page.locator("#sizes .number")).to_have_text(["0", "1", "0", "0", "1"])
    expect(page.locator("#rate-plot rect").last).to_be_visible()
    expect(page.locator("#score-plot rect.copies").last).to_be_visible()


def test_who_was_first_goes_by_dates_and_any_copy_can_be_compared_with_it(review):
    page = review([*dated("a", "10", "11", "08"), *dated("b", None, None)])
    expect(page.locator("#sides article").last).to_contain_text("First by date · site2")
    page.keyboard.press("j")
    page.keyboard.press("f")
    expect(page.locator("#sides article strong")).to_have_text(["This copy", "First by date"])
    page.locator("#list .story").last.click()
    expect(page.locator("#story")).to_contain_text("Dates do not tell who had it first")


def test_with_a_store_the_earlier_article_heads_its_story(review, cli, tmp_path):
    store = ("--store", tmp_path / "seen.db")
    cli("scan", write_feed(tmp_path / "old.jsonl", [made_up(0, 1)]), *store)
    page = review(list(map(made_up, range(450))), *store)
    expect(page.locator("#list .story").first).to_contain_text("0-1 (from before this scan)")
    expect(page.locator("#sides")).to_contain_text("It came before this scan")
    page.click("#more")
    expect(page.locator("#list .story")).to_have_count(400)


def test_filters_and_order_with_a_count(review):
    page = review(EXAMPLE_FEED)
    expect(page.locator("#found")).to_have_text("6 stories, 6 copies")
    page.select_option("#relation", "excerpt")
    expect(page.locator("#found")).to_have_text("2 stories, 2 copies")
    page.select_option("#relation", "")
    page.select_option("#source", "Coast Wire")
    expect(page.locator("#found")).to_have_text("3 stories, 3 copies")
    for order in ("lowest", "highest"):
        page.select_option("#order", order)
        scores = re.findall(r" (\d\.\d\d) ·", page.inner_text("#list"))
        assert (len(scores), scores) == (3, sorted(scores, reverse=order == "highest"))


def test_search_folds_as_the_detector_does_and_a_lone_story_is_shown(review):
    titles = {
        "oeuvre l'ete": "L’œuvre de l’été",
        "學習": "学习新闻写作的方法",
        "مكتبه": "مكتبة عامة جديدة",
    }
    page = review(
        [
            replace(made_up(n), title=title, url=f"https://a.example/{n}")
            for n, title in enumerate(titles.values())
        ]
    )
    for number, (query, title) in enumerate(titles.items()):
        page.fill("#search", query.replace("ه", "ة"))
        expect(page.locator("#found")).to_have_text("1 story, 0 copies")
        expect(page.locator("#story h4")).to_have_text(title)
        expect(page.locator("#story a")).to_have_attribute("href", f"https://a.example/{number}")
    expect(page.locator("#story h4")).to_have_css("direction", "rtl")


def test_each_story_and_pair_has_an_address(review):
    page = review(EXAMPLE_FEED)
    for steps in (
        ["#list .story >> nth=2"],
        ["#list .copy"],
        ["#show-near-misses", "#list .near-miss"],
    ):
        for selector in steps:
            page.click(selector)
        address, shown = page.url, page.inner_text("#pane")
        page.goto("about:blank")
        page.goto(address)
        assert page.inner_text("#pane") == shown


def test_marks_survive_a_reload_are_labels_for_evaluate_and_load_back(review, cli):
    page = review(EXAMPLE_FEED)
    for key in "ynyu":
        page.keyboard.press(key)
    page.click("#show-near-misses")
    page.click("#right")
    page.reload()
    labels = saved_marks(page)
    rows = [
        '"wire-1","post-7",duplicate',
        '"wire-1","brief-3",distinct',
        '"wire-2","wire-3",distinct',
    ]
    assert labels.read_text(encoding="utf-8-sig").splitlines()[1:] == rows
    assert (
        "precision 0.500  recall 1.000" in cli("evaluate", EXAMPLE_FEED, "--labels", labels).stdout
    )

    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#marked")).to_have_text("0 marks")
    page.set_input_files("#marks-file", labels)
    expect(page.locator("#list .badge")).to_have_text(["✓"])
    assert saved_marks(page).read_bytes() == labels.read_bytes()


@pytest.mark.extended
def test_marks_survive_a_reload_in_firefox(cli, tmp_path):
    cli("scan", EXAMPLE_FEED, "--report", path := tmp_path / "review.html")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # it has no business on the network
    options.binary_location = shutil.which("firefox")
    with webdriver.Firefox(
        options, webdriver.FirefoxService(shutil.which("geckodriver"))
    ) as firefox:
        firefox.get(path.as_uri())
        firefox.find_element("id", "pane").send_keys("yn")
        firefox.refresh()
        assert firefox.find_element("id", "marked").text == "2 marks"


def test_nothing_is_marked_unseen(review):
    page = review(EXAMPLE_FEED)
    page.dblclick("#right")
    expect(page.locator("#marked")).to_have_text("1 mark")
    page.keyboard.press("u")
    page.fill("#search", "phare")
    for key in ("Enter", "y"):
        page.keyboard.press(key)
    assert saved_marks(page).read_text(encoding="utf-8-sig").splitlines()[1:] == [
        '"echo-21","matin-4",duplicate'
    ]


def test_a_long_pair_is_highlighted_to_its_end_and_scrolls_by_keyboard(review):
    text = " ".join(made_up_words("long", 4000))
    page = review([Article(text=f"{text} {ending}") for ending in ("one", "two", "three")])
    expect(page.locator("#sides .text").first.locator("span").last).to_have_text("two")
    page.keyboard.press("PageDown")
    expect(page.locator("#ruling")).not_to_be_in_viewport()
    page.wait_for_timeout(500)  # for the scrolling to end
    page.keyboard.press("j")
    expect(page.locator("#ruling")).to_be_in_viewport()


def test_a_phone_shows_the_comparison_first_and_in_one_column(review):
    page = review(
        [
            Article(title=t, text=TEXTS["de"].body)
            for t in (TEXTS["de"].title, TEXTS["de"].new_title)
        ]
    )
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator("#sides h4").first).to_be_in_viewport()
    assert all(side.bounding_box()["width"] > 330 for side in page.locator("#sides article").all())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_article_text_stays_text(review, cli, tmp_path):
    attack = "&lt;/script &gt;&lt;img/src=x onerror=alert(1)&gt; $data"
    labels = {"source": "</script><b>x</b>", "url": "javascript:alert(1)", "title": attack}
    page = review([Article(id=f'={n}"', text=attack + EN.body, **labels) for n in (1, 2)])
    expect(page.locator("#sides h4").first).to_have_text(
        "</script ><img/src=x onerror=alert(1)> $data"
    )
    expect(page.locator("img, b, #sides a")).to_have_count(0)
    page.keyboard.press("y")
    marks = saved_marks(page)
    assert '"\'=1""","\'=2""",duplicate' in marks.read_text(encoding="utf-8")
    assert "F1 1.000" in cli("evaluate", tmp_path / "feed.jsonl", "--labels", marks).stdout
