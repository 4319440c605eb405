"""The review page, in headless Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from streamdedup import Article
from tests.rig.programs import chromium
from tests.texts import EN, EXAMPLE_FEED, made_up, write_feed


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
        cli("scan", feed, "--report", tmp_path / "review.html", *options)
        page.goto((tmp_path / "review.html").as_uri())
        return page

    yield open_review_of
    page.close()
    assert problems == []


def test_it_opens_on_the_totals_and_the_largest_story(review):
    page = review(EXAMPLE_FEED)
    expect(page.locator("#rate")).to_have_text("50.0%")
    expect(page.locator("#sizes .number")).to_have_text(["2", "3", "1", "0", "0"])
    expect(page.locator("#reprints tr").first).to_have_text("Averly PostCoast Wire1")
    expect(page.locator("#list .copy")).to_have_count(3)
    expect(page.locator("#sides .conflict")).to_have_text(["16", "14"])
    expect(page.locator("#reason")).to_contain_text("of the shorter text is shared")


def test_search_and_right_to_left_text(review):
    page = review(EXAMPLE_FEED)
    for query, direction in (("echo littoral", "ltr"), ("مكتبة", "rtl")):
        page.fill("#search", query)
        page.click("#list .story")
        expect(page.locator("#list .story")).to_have_count(1)
        expect(page.locator("#sides .text").first).to_have_css("direction", direction)


def test_marks_made_by_keyboard_are_labels_for_evaluate(review, cli, tmp_path):
    page = review(EXAMPLE_FEED)
    for key in "ynykuj":
        page.keyboard.press(key)
    page.click("#show-near-misses")
    expect(page.locator("#ruling")).to_contain_text("Kept apart")
    page.click("#right")
    with page.expect_download() as download:
        page.click("#download")
    labels = download.value.path()
    assert labels.read_text(encoding="utf-8-sig").splitlines()[1:] == [
        '"wire-1","post-7",duplicate',
        '"wire-1","brief-3",distinct',
        '"wire-2","wire-3",distinct',
    ]
    assert (
        "precision 0.500  recall 1.000" in cli("evaluate", EXAMPLE_FEED, "--labels", labels).stdout
    )


def test_article_text_stays_text(review, cli, tmp_path):
    attack = "&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt; $data"
    articles = [
        Article(id=f'={n}"', source="<b>x</b>", title=attack, text=attack + EN.body) for n in (1, 2)
    ]
    page = review(feed := write_feed(tmp_path / "feed.jsonl", articles))
    expect(page.locator("#sides h3").first).to_have_text(
        "</script><img src=x onerror=alert(1)> $data"
    )
    expect(page.locator("img, b")).to_have_count(0)
    page.keyboard.press("y")
    with page.expect_download() as download:
        page.click("#download")
    assert '"\'=1""","\'=2""",duplicate' in download.value.path().read_text(encoding="utf-8")
    assert "F1 1.000" in cli("evaluate", feed, "--labels", download.value.path()).stdout


def test_a_long_list_is_drawn_in_pages_and_an_earlier_match_is_explained(review, cli, tmp_path):
    store = ("--store", tmp_path / "seen.db")
    cli("scan", write_feed(tmp_path / "old.jsonl", [made_up(0, 1)]), *store)
    page = review(write_feed(tmp_path / "new.jsonl", map(made_up, range(450))), *store)
    expect(page.locator("#sides")).to_contain_text("It came before this scan")
    page.click("#more")
    expect(page.locator("#list .story")).to_have_count(400)
