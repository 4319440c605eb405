"""The page that `pickups --report` writes, in a real browser."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from streamdedup import Article
from tests.browsing import leaked_globals
from tests.reports import page as report
from tests.test_wire_desk import CRAWL, WIRE, words

SHARED, STATEMENT, REST = words("shared", 60), words("statement", 60), words("rest", 80)
HOSTILE = "</script><img src=x onerror=alert(1)>"
ROAD = Article(
    id="road",
    source="Coast Wire",
    title="Road shut",
    url="https://wire.example/road",
    text=f"{SHARED}.\n{REST}. “{STATEMENT}”",
    published="2026-08-03T08:00:00Z",
    embargoed="2026-08-03T12:00:00Z",
)
OYSTERS = Article(
    id="oysters", source="Coast Wire", text=words("oysters", 90), published="2026-10-05"
)
DISPATCHES = [ROAD, OYSTERS, replace(OYSTERS, text=None, status="canceled", published="2026-10-06")]
POST = Article(
    id="p1",
    source="Averly Post",
    title="Our road < yours",
    url="https://post.example/1",
    text=f"😀 {words('own', 30)}.\n\n\n{SHARED}.\nPhoto: Staff / Coast Wire",
    published="2026-08-03T09:30:00Z",
)
ARTICLES = [
    POST,
    Article(id="p2", source="Averly Post", text=f"“{STATEMENT}”", published="2026-08-04"),
    Article(
        id="r1", source="Lenn Radio", text=OYSTERS.text, byline="Coast Wire", published="2026-10-07"
    ),
    Article(
        id="h1",
        source=HOSTILE,
        url="javascript:alert(1)",
        text=OYSTERS.text,
        published="2026-10-05",
    ),
]


@pytest.fixture
def dossier(pickups, page, saved, tmp_path):
    def opened(crawl=ARTICLES, *more, dispatches=DISPATCHES):
        flags = "--report", tmp_path / "d.html", "--licensees", saved("list.txt", "Lenn Radio")
        opened.rows = pickups(dispatches, crawl, *flags, *more)
        page.goto("about:blank")
        page.goto((tmp_path / "d.html").as_uri())
        return page

    return opened


def opened_use(page, words):
    (use := page.locator(".use", has=page.locator("summary", has_text=words))).click()
    expect(use.locator(".facts")).to_be_visible()
    return use


def totals(page):
    return list(map(int, page.locator("main .totals strong").all_inner_texts()))


def saved_by(page, button, folder):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def printed(page):
    page.emulate_media(media="print")
    expect(page.locator("#paper h1")).to_be_visible()
    text = page.inner_text("body")
    page.emulate_media(media="screen")
    return text


def rows_of(table):
    return [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]


def test_it_gives_the_totals_the_trend_and_each_outlet(dossier):
    page = dossier()
    assert totals(page) == [3, 2, 2, 2, 1, 1]
    expect(page.locator("main")).to_contain_text("Not counted: 1 further match")
    months, outlets = map(rows_of, page.locator("table").all())
    assert [row[:2] for row in months] == [["Aug 2026", "1"], ["Oct 2026", "2"]]
    assert page.locator(".trend rect").count() == 2 * 3  # September leaves a gap.
    assert {row[0]: row[3:5] for row in outlets} == {
        "Averly Post": ["1", "1"],
        "Lenn Radio": ["0", "0"],
        HOSTILE: ["1", "1"],
    }
    opened_use(page, "onerror")
    assert page.locator("img, a[href^=javascript]").count() == 0
    assert leaked_globals(page) == []


def test_each_use_has_both_texts_with_the_passage_marked_and_what_was_found(dossier):
    page = dossier()
    use = opened_use(page, "Our road")
    dispatch, article = use.locator("article").all()
    for side, own in ((dispatch, ROAD), (article, POST)):
        assert side.locator(".shared").all_inner_texts() == [SHARED]
        expect(side.locator("h4")).to_have_text(own.title)
        expect(side.locator("a")).to_have_attribute("href", own.url)
        expect(side).to_contain_text("3 Aug 2026")
    assert dispatch.bounding_box()["y"] == article.bounding_box()["y"]
    for words_shown in ("90 minutes after", "only for a picture: “Photo: Staff / Coast Wire”"):
        expect(use).to_contain_text(words_shown)
    expect(use).to_contain_text(
        "embargoed until 3 Aug 2026, 12:00 UTC, and the article is dated before"
    )
    late, unclear = (opened_use(page, name) for name in ("Lenn Radio", "javascript:"))
    expect(late).to_contain_text("2 days after the dispatch")
    expect(late).to_contain_text("withdrawn on 6 Oct 2026, and the article is dated after that")
    expect(unclear).to_contain_text("on the same day as the dispatch")
    page.select_option("#kind", "quotations, which are not counted")
    assert opened_use(page, "p2").locator(".quoted").all_inner_texts() == [STATEMENT] * 2


def test_an_outlets_part_is_saved_with_nothing_of_the_others(dossier, tmp_path):
    page = dossier()
    expect(page.locator("#save")).to_be_disabled()
    page.click("td button >> text=Averly Post")
    content = (path := saved_by(page, "#save", tmp_path)).read_text(encoding="utf-8")
    assert path.name == "uses-Averly-Post.html"
    for foreign in (
        "Lenn Radio",
        OYSTERS.text[:30],
        "javascript:",
        "Oct 2026",
        "<script",
        "<img",
        "<button",
    ):
        assert foreign not in content
    page.goto(path.as_uri())
    assert totals(page) == [1, 1, 1, 1, 0, 1]
    assert "dispatches from Coast Wire by Averly Post, in Aug 2026" in printed(page)
    assert page.locator(".use .shared").all_inner_texts() == [SHARED] * 2


def test_print_has_every_use_and_no_controls(dossier):
    page = dossier([replace(POST, id=n, url=None, text=SHARED) for n in range(105)])
    assert page.locator(".use").count() == 100
    text = printed(page)
    assert (text.count(SHARED), "Save" in text) == (105, False)


def test_print_has_the_shared_passages_with_some_context(dossier):
    before, after = words("before", 1500), words("after", 1500)
    dispatches = [report("Coast Wire", n, 900) for n in range(12)]
    texts = [f"{before} {each.text[:1600]} {after}" for each in dispatches]
    crawl = [report("Post", n, text=text, published="2026-10-05") for n, text in enumerate(texts)]
    page = dossier(crawl, "--since", "2026-10", "--agency", "CW", dispatches=dispatches)
    page.select_option("#outlet", "Post")
    text = printed(page)
    assert text.startswith("Uses of dispatches from CW by Post, from 1 Oct 2026")
    assert f"… {before[-111:]} {dispatches[0].text[:1599]} {after[:111]} …" in " ".join(
        text.split()
    )
    page.emulate_media(media="null")
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf())) <= 8


def test_a_ruling_outlasts_a_reload_and_reaches_the_sums_the_print_and_the_part(dossier, tmp_path):
    wrong = replace(POST, id="p3", url=None, title="An honest report", text=REST)
    page = dossier([POST, wrong])
    assert totals(page)[:4] == [2, 1, 2, 2]
    opened_use(page, "An honest").get_by_text("Not a use").click()
    use = opened_use(page, "Our road")
    for ruling in ("Credited", "Licensed", "Not a use", "Not a use"):
        use.get_by_role("button", name=ruling).click()
    page.reload()
    assert totals(page)[:4] == [1, 1, 0, 0]
    expect(page.locator("#rulings")).to_have_text("Save rulings (2 changes)")
    page.select_option("#outlet", "Averly Post")
    page.select_option("#kind", "uses with a ruling")
    for text in (printed(page), saved_by(page, "#save", tmp_path).read_text(encoding="utf-8")):
        assert ("Our road" in text, "honest" in text) == (True, False)
        assert not re.search("No credit|No licence", text)


def test_rulings_carry_over_to_later_runs(dossier, tmp_path):
    formula, nameless = replace(POST, id="=1+1", url=None), Article(title="Nameless", text=SHARED)
    page = dossier([formula, nameless])
    opened_use(page, "Our road").get_by_text("Not a use").click()
    opened_use(page, "Nameless").get_by_role("button", name="Credited").click()
    rulings = saved_by(page, "#rulings", tmp_path)
    expect(page.locator("#rulings")).to_have_text("Save rulings")
    assert '"\'=1+1"' in rulings.read_text(encoding="utf-8")

    page.evaluate("localStorage.clear()")  # A colleague reports on another day's crawl.
    opened_use(dossier(ARTICLES[2:3], "--rulings", rulings), "r1").get_by_text("Not a use").click()
    saved_by(page, "#rulings", tmp_path)

    page.evaluate("localStorage.clear()")
    at_its_position = Article(text=f"{words('lead', 30)} {SHARED}")
    dossier([formula, at_its_position, ARTICLES[2], nameless], "--rulings", rulings)
    assert [row["ruling"] for row in dossier.rows] == ["", "credited"]
    assert totals(page)[:3] == [2, 1, 1]
    opened_use(page, "Our road").get_by_text("Not a use", exact=True).click()
    page.reload()
    assert totals(page)[0] == 3


def test_a_ruling_can_be_changed_on_a_later_day_and_is_on_no_namesake(dossier, tmp_path):
    crawl = [Article(id=17, text=SHARED), Article(id=17, source="Herald", text=SHARED)]
    page = dossier(crawl)
    opened_use(page, "unknown").get_by_role("button", name="Credited").click()
    dossier(crawl, "--rulings", saved_by(page, "#rulings", tmp_path))
    opened_use(page, "unknown").get_by_role("button", name="Not a use").click()
    rulings = saved_by(page, "#rulings", tmp_path)
    assert totals(page)[:3] == [1, 1, 1]
    assert totals(dossier(crawl))[:3] == [1, 1, 1]
    dossier(crawl, "--rulings", rulings)
    assert [(row["source"], row["ruling"]) for row in dossier.rows] == [("Herald", "")]


def test_it_says_what_is_known_of_the_credit(dossier):
    later = replace(POST, text=SHARED[:400], byline="Coast Wire")
    plain, cut = (Article(id=n, text=SHARED + end) for n, end in (("plain", "."), ("cut", "…")))
    page = dossier([POST, later, plain, cut], "--agency", "CW")
    expect(opened_use(page, "Our road")).to_contain_text("sign-off of another version")
    expect(opened_use(page, "plain")).to_contain_text("sought are “CW”, “Coast Wire”.")
    expect(opened_use(page, "cut")).to_contain_text("Only a teaser was collected")
    assert totals(page)[2] == 1
    page = dossier([plain], dispatches=[replace(ROAD, source=None)])
    expect(opened_use(page, "plain")).to_contain_text("Credit was not checked")
    assert totals(page)[2] == 0


def test_a_period_says_which_undated_uses_it_leaves_out(dossier):
    undated = [Article(id=n, source="Worst", text=SHARED) for n in range(3)]
    note = "Left out of this period: 3 uses by articles without a usable date: Worst (3)."
    page = dossier([POST, *undated], "--since", "2026-08")
    assert note in printed(page)
    page.select_option("#outlet", "Averly Post")
    assert "Worst" not in page.inner_text("main")
    assert "Left out" not in dossier([POST, *undated]).inner_text("main")
    page.select_option("#month", "Aug 2026")
    expect(page.locator("main")).to_contain_text(note)


def test_a_month_an_order_and_the_place_outlast_a_reload(dossier):
    many = [replace(ARTICLES[2], id=n) for n in range(60)]
    page = dossier([*ARTICLES, *many])
    assert page.evaluate("document.body.scrollHeight") < 3000
    page.select_option("#month", "Oct 2026")
    page.click("th >> text=without credit >> nth=-1")
    opened_use(page, "45. ")
    scrolled = page.evaluate("scrollY")
    page.reload()
    expect(page.locator(".use[open] .facts")).to_be_in_viewport()
    assert page.evaluate("scrollY") == scrolled > 0
    assert [row[:2] for row in rows_of(page.locator("table"))] == [
        [HOSTILE, "1"],
        ["Lenn Radio", "61"],
    ]
    page.go_back()
    page.go_back()
    expect(page.locator("#month")).to_have_value("")
    assert totals(page)[0] == 63


def test_a_dossier_without_uses_says_so(dossier):
    expect(dossier([]).locator("main")).to_contain_text("There is none.")


def test_without_the_dispatchs_text_the_article_is_still_marked(cli, page, tmp_path):
    cli("scan", WIRE, "--store", tmp_path / "db", "--as-reference")
    cli("pickups", CRAWL, "--reference", tmp_path / "db", "--report", tmp_path / "d.html")
    page.goto((tmp_path / "d.html").as_uri())
    use = opened_use(page, "Marsby shopkeepers")
    expect(use).to_contain_text("has not kept this one's text")
    expect(use.locator(".shared").first).to_contain_text("Divers found that waves")
