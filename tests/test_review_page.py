"""The review page, in headless Chromium and, for marks, in Firefox."""

import shlex
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from selenium import webdriver

from streamdedup import Article
from tests.browsing import PHONE, label_rows, leaked_globals, saved_marks, scores_in_list
from tests.texts import EN, EXAMPLE_FEED, TEXTS, made_up, made_up_words, write_feed

pytestmark = pytest.mark.slow


@pytest.fixture
def review(page, cli, tmp_path):
    def open_review_of(feed, *options):
        if isinstance(feed, list):
            feed = write_feed(tmp_path / "feed.jsonl", feed)
        cli("scan", feed, "--report", tmp_path / "review.html", *options)
        page.goto("about:blank")
        page.goto((tmp_path / "review.html").as_uri())
        return page

    return open_review_of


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
    expect(page.locator("#against")).to_contain_text("the headlines differ")
    expect(page.locator("#sides h4 .shared")).to_have_text(["the", "the"])
    expect(page.locator("#pair details")).to_contain_text("excerpt")
    assert leaked_globals(page) == []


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
    expect(page.locator('#score-plot rect.copies:not([height="0"])').last).to_be_visible()


def test_who_was_first_goes_by_dates_and_any_copy_can_be_compared_with_it(review):
    page = review([*dated("a", "10", "11", "08"), *dated("b", None, None)])
    expect(page.locator("#list .copy")).to_have_count(2)  # No pair is listed twice.
    expect(page.locator("#sides article").first).to_contain_text("site1 · 5 Oct 2026, 11:00 UTC")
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
    expect(page.locator("#range")).to_have_text("101–200")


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
        scores = scores_in_list(page)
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
        for key in "yn":  # Sent together, the second would come before its pair is shown.
            firefox.find_element("id", "pane").send_keys(key)
        firefox.refresh()
        assert firefox.find_element("id", "marked").text == "2 marks"


def test_nothing_is_marked_unseen(review):
    page = review(EXAMPLE_FEED)
    page.dblclick("#right")
    expect(page.locator("#marked")).to_have_text("1 mark")
    page.keyboard.press("u")
    page.fill("#search", "phare")
    for key in ("Enter", "y", "j", "y"):
        page.keyboard.press(key)
    assert label_rows(page) == ['"echo-21","matin-4",duplicate']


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
    page.set_viewport_size(PHONE)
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


def test_filters_order_and_counts_apply_to_pairs(review):
    def edited(story, copy, words):
        kept = made_up(story, copy).text.split()[words:]
        return replace(made_up(story, copy), text=" ".join(made_up_words(copy, words) + kept))

    page = review(
        [made_up("a"), edited("a", 1, 12), made_up("a", 2), made_up("b"), edited("b", 2, 5)]
    )
    page.select_option("#source", "site2")
    expect(page.locator("#found")).to_have_text("2 stories, 2 copies")
    page.click("#order")
    page.select_option("#order", "lowest")
    expect(page.locator("#list .copy")).to_have_count(2)
    assert all("site2" in row for row in page.locator("#list .copy").all_inner_texts())
    assert scores_in_list(page) == sorted(scores_in_list(page))
    page.keyboard.press("y")  # The keys work after a menu was used with the mouse.
    expect(page.locator("#marked")).to_have_text("1 mark")
    page.reload()
    expect(page.locator("#source")).to_have_value("site2")
    expect(page.locator("#order")).to_have_value("lowest")
    expect(page.locator("#list .badge")).to_have_text(["✓", ""])


def test_only_a_page_of_rows_is_drawn_however_late_or_large_the_story(review):
    page = review([*map(made_up, range(300)), *(made_up("big", n) for n in range(300))])
    assert page.locator("#list button").count() <= 202
    page.fill("#search", "299-0")
    expect(page.locator("#story")).to_contain_text("299-0")
    page.fill("#search", "")
    expect(page.locator("#found")).to_have_text("301 stories, 299 copies")
    expect(page.locator("#story")).to_contain_text("299-0")
    expect(page.locator("#list .story")).to_have_count(101)


def test_the_next_unmarked_pair_and_the_marked_ones_can_be_reached(review):
    page = review([made_up(story, copy) for story in "abc" for copy in range(2)])
    for key in "jnkkm":
        page.keyboard.press(key)
    expect(page.locator("#sides article").first).to_contain_text("c-1")
    page.click("#show-marks")
    expect(page.locator("#found")).to_have_text("1 marked pair")
    expect(page.locator("#sides article").first).to_contain_text("b-1")
    expect(page.locator("#wrong")).to_have_attribute("aria-pressed", "true")


def test_pairs_with_equal_ids_have_marks_and_labels_of_their_own(review, cli, tmp_path):
    page = review([replace(made_up(s, c), id=c) for s in "ab" for c in range(2)])
    for key in "yn":
        page.keyboard.press(key)
    labels = saved_marks(page)
    assert (
        "2 pairs, 1 of them" in cli("evaluate", tmp_path / "feed.jsonl", "--labels", labels).stdout
    )
    page.evaluate("localStorage.clear()")
    page.reload()
    page.set_input_files("#marks-file", labels)
    page.click("#show-marks")
    expect(page.locator("#list .badge")).to_have_text(["✓", "✗"])

    page = review([replace(made_up(s, c), id=c) for s in "cd" for c in range(2)])
    expect(page.locator("#marked")).to_have_text("0 marks")  # This feed has the same file name.


def test_load_changes_no_mark_without_being_told_to(review, saved):
    page = review([made_up(story, copy) for story in "ab" for copy in range(2)])
    page.keyboard.press("y")
    older = saved("old.csv", "Marks\nA;B;Label\n\na-1;a-0;no\nb-0;b-1;YES\nx;y;1\nb-0;a-0;maybe\n")
    page.set_input_files("#marks-file", older)
    expect(page.locator("#message")).to_contain_text("Loaded 1 mark. 1 row had no label")
    expect(page.locator("#message")).to_contain_text("1 row disagreed")
    assert label_rows(page) == ['"a-0","a-1",duplicate', '"b-0","b-1",duplicate']
    page.click("text=Take the file's")
    assert label_rows(page)[0] == '"a-0","a-1",distinct'


@pytest.mark.parametrize(
    ("hours", "role", "source"),
    [
        (("10", "11", "12"), "First by date", "site0"),
        (("10", "10", "12"), "Seen first", "site0"),
        (("10", None, "12"), "Seen first", "site0"),
        ((None, "10", "12"), "Seen first", "site0"),
        (("10", "08", "08"), "Dated before the first seen", "site1"),
    ],
)
def test_first_by_date_is_claimed_only_if_all_dates_show_it(
    review, cli, tmp_path, hours, role, source
):
    page = review(dated("a", *hours))
    page.click("#list .story")
    expect(page.locator("#story article .quiet").first).to_contain_text(f"{role} · {source}")
    last = cli("scan", tmp_path / "feed.jsonl").events[-1]
    assert last.get("earliest", last["original"])["source"] == source


def test_the_rate_plot_says_what_it_leaves_out(review):
    page = review([*dated("a", "10", "11", "12"), made_up("b")])
    page.click("#show-overview")
    expect(page.locator("#rate-by")).to_contain_text("leaves out 1 article without a usable date")


def test_a_rescan_shows_the_stored_verdicts_and_its_commands_correct_them(review, cli, tmp_path):
    feed = [made_up("a"), made_up("a", 1), made_up("a", 1)]
    for _ in range(2):
        page = review(feed, "--store", tmp_path / "my store.db", "--namespace", "desk")
    expect(page.locator("#totals")).to_contain_text("1 of 2 articles; 2 were stored already")
    expect(page.locator("#for")).to_contain_text("of the shorter text is shared")
    expect(page.locator("#remedy")).to_contain_text("leave the store as it is")
    _, *command = shlex.split(page.inner_text("#remedy .command"))
    assert "has left story" in cli(*command).stdout


@pytest.mark.parametrize("address", ["story=nothing", "a=1&b=2", "a=1", "stor=1", "tab=x&start=-1"])
def test_a_broken_link_says_so_and_opens_no_other_story(review, address):
    page = review(EXAMPLE_FEED)
    link = f"{page.url.partition('#')[0]}#{address}"
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("body")).to_contain_text("link", use_inner_text=True)
    expect(page.locator("#pair:visible, #story:visible")).to_have_count(0)


def test_on_a_phone_a_story_lists_its_copies_texts_are_whole_and_back_goes_back(review):
    page = review(EXAMPLE_FEED)
    page.set_viewport_size(PHONE)
    for selector in ("#toggle-list", "#list .story"):
        page.click(selector)
    expect(page.locator("#members li:visible")).to_have_count(4)
    page.locator("#members [title]").first.click()
    text = page.locator("#sides .text").first
    assert text.evaluate(
        "node => node.clientHeight === node.scrollHeight && node.clientHeight > 200"
    )
    page.go_back()
    expect(page.locator("#members")).to_be_visible()
    page.go_back()
    expect(page.locator("#list")).to_be_visible()


def test_letters_in_a_menu_mark_nothing_and_no_filter_hides_an_id(review):
    page = review([replace(made_up(0, n), source=name) for n, name in enumerate(["A", "Nyn"])])
    expect(page.locator("#pair")).to_be_visible()
    page.focus("#source")
    page.keyboard.type("nyn")
    expect(page.locator("#source")).to_have_value("Nyn")
    page.keyboard.press("Escape")
    expect(page.locator("#marked")).to_have_text("0 marks")
    page.keyboard.press("y")
    expect(page.locator("#marked")).to_have_text("1 mark")
    page.fill("#search", "0-0")
    expect(page.locator("#story article")).to_contain_text("0-0")
