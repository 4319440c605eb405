"""The page that `pickups --report` writes, in a real browser."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from streamdedup import Article
from tests.browsing import leaked_globals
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
    def opened(crawl=ARTICLES):
        flags = "--report", tmp_path / "d.html", "--licensees", saved("list.txt", "Lenn Radio")
        pickups(DISPATCHES, crawl, *flags)
        page.goto((tmp_path / "d.html").as_uri())
        return page

    return opened


def rows_of(table):
    return [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]


def test_it_gives_the_totals_the_trend_and_each_outlet(dossier):
    page = dossier()
    assert page.locator(".totals strong").all_inner_texts() == ["3", "2", "2", "2", "1", "1"]
    expect(page.locator("main")).to_contain_text("Not counted: 1 further match")
    months, outlets = map(rows_of, page.locator("table").all())
    assert [row[:2] for row in months] == [["Aug 2026", "1"], ["Oct 2026", "2"]]
    assert page.locator(".trend rect").count() == 2 * 3  # September leaves a gap.
    assert {row[0]: row[3:5] for row in outlets} == {
        "Averly Post": ["1", "1"],
        "Lenn Radio": ["0", "0"],
        HOSTILE: ["1", "1"],
    }
    assert page.locator("img, a[href^=javascript]").count() == 0
    assert leaked_globals(page) == []


def test_each_use_has_both_texts_with_the_passage_marked_and_what_was_found(dossier):
    page = dossier()
    use = page.locator(".use", has_text="Our road")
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
    late, unclear = (page.locator(".use", has_text=name) for name in ("Lenn Radio", "javascript:"))
    expect(late).to_contain_text("2 days after the dispatch")
    expect(late).to_contain_text("withdrawn on 6 Oct 2026, and the article is dated after that")
    expect(unclear).to_contain_text("on the same day as the dispatch")
    page.select_option("#kind", "quotations, which are not counted")
    assert page.locator(".use .quoted").all_inner_texts() == [STATEMENT] * 2


def test_an_outlets_part_is_saved_with_nothing_of_the_others(dossier, tmp_path):
    page = dossier()
    expect(page.locator("#save")).to_be_disabled()
    page.click("td button >> text=Averly Post")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    content = path.read_text(encoding="utf-8")
    assert path.name == "uses-Averly-Post.html"
    for foreign in ("Lenn Radio", OYSTERS.text[:30], "javascript:", "Oct 2026", "<script", "<img"):
        assert foreign not in content
    page.goto(path.as_uri())
    assert page.locator(".totals strong").all_inner_texts() == ["1", "1", "1", "1", "0", "1"]
    assert page.locator(".use .shared").all_inner_texts() == [SHARED] * 2


def test_print_has_every_use_and_no_controls(dossier):
    page = dossier([replace(POST, id=n, text=SHARED) for n in range(205)])
    assert page.locator(".use").count() == 200
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator(".use").count() == 205
    expect(page.locator("nav")).to_be_hidden()


def test_a_dossier_without_uses_says_so(dossier):
    expect(dossier([]).locator("main")).to_contain_text("There is none.")


def test_without_the_dispatchs_text_the_article_is_still_marked(cli, page, tmp_path):
    cli("scan", WIRE, "--store", tmp_path / "db", "--as-reference")
    cli("pickups", CRAWL, "--reference", tmp_path / "db", "--report", tmp_path / "d.html")
    page.goto((tmp_path / "d.html").as_uri())
    use = page.locator(".use", has_text="Marsby shopkeepers")
    expect(use).to_contain_text("has not kept this one's text")
    expect(use.locator(".shared").first).to_contain_text("Divers found that waves")
