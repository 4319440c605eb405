"""`pickups` counts each use once, holds nothing unproven against an outlet, and obeys rulings."""

from dataclasses import replace
from itertools import permutations

import pytest

from streamdedup import Article
from tests.reports import page
from tests.test_wire_desk import CRAWL, WIRE

DISPATCH, USE = page("wire", 1), page("post", 1)
THREE = [page(name, 1) for name in ("bay", "cove", "post")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_credit_in_any_version_counts(pickups, order):
    later = replace(USE, text=f"{USE.text[:1200]}\n(wire)")
    [row] = pickups([DISPATCH], [USE, later][::order], "--details")
    assert (row["share_used"], row["credited"], row["credit_words"]) == ("1.0", "true", "(wire)")


@pytest.mark.parametrize("order", [1, -1])
def test_an_update_does_not_move_a_use_past_a_kill_or_an_embargo(pickups, order):
    dispatch = replace(DISPATCH, published="2026-10-05T06:00Z", embargoed="2026-10-05T12:00Z")
    kill = Article(id=DISPATCH.id, source="wire", status="canceled", published="2026-10-31")
    first = replace(USE, text=USE.text[:1600], published="2026-10-05T08:00Z")
    crawl = [first, replace(USE, published="2026-11-01T08:00Z")][::order]
    [row] = pickups([dispatch, kill], crawl, "--details", "--until", "2026-10")
    names = "share_used", "delay_hours", "after_kill", "before_embargo"
    assert [row[name] for name in names] == ["1.0", "2.0", "false", "true"]


def test_an_aggregators_links_are_summed_by_site(pickups):
    sites = {"All": ["a.co.uk", "sport.a.co.uk", "b.co.uk"], "Post": ["post.com", "e.post.co.uk"]}
    crawl = [
        replace(USE, id=site, source=source, url=f"https://{site}/1")
        for source, own in sites.items()
        for site in own
    ]
    rows = pickups([DISPATCH], crawl, "--by", "outlet", "--details")
    assert {row["source"]: row["uses"] for row in rows} == {
        "a.co.uk (via All)": "2",
        "b.co.uk (via All)": "1",
        "Post": "2",
    }


def test_without_a_name_to_seek_no_use_lacks_credit(pickups):
    nameless = [replace(DISPATCH, source=None)]
    [row] = pickups(nameless, [USE], "--details")
    assert (row["credited"], row["credit"], row["names_sought"]) == ("", "", "")
    [sums] = pickups(nameless, [USE], "--by", "outlet", "--details")
    assert (sums["credit_rate"], sums["uncredited"]) == ("", "0")
    [row] = pickups([DISPATCH], [USE], "--details", "--agency", "CW,Sea Press")
    assert (row["credited"], row["names_sought"]) == ("false", "CW, Sea Press, wire")


def test_a_page_is_one_use_under_any_id_source_or_link(pickups):
    tracked = replace(USE, id="b", source="Post: top stories", url=f"{USE.url}?utm_source=rss")
    moved = replace(USE, url=f"{USE.url}-renamed")
    for crawl in permutations([USE, tracked, moved]):
        assert [row["url"] for row in pickups([DISPATCH], crawl)] == [USE.url]
    apart = ("/news/1-report#post-2", ":81/news/1-report", "/", "/")
    others = [replace(USE, id=n, url=f"https://post.example{end}") for n, end in enumerate(apart)]
    assert len(pickups([DISPATCH], [USE, *others])) == 5


def test_articles_without_a_source_or_a_url_are_no_single_outlet(pickups, saved):
    crawl = [
        Article(id=name, text=USE.text) for name in ("a", "b", "https://zed.example/a", None, None)
    ]
    rows = pickups([DISPATCH], crawl, "--by=outlet", "--licensees", saved("list.txt", "Bay"))
    assert [(row["source"][:18], row["unlicensed"]) for row in rows] == [
        ("zed.example", "1"),
        *[("unknown (article /", "0")] * 2,
        ("unknown (article a", "0"),
        ("unknown (article b", "0"),
    ]


def test_the_dispatch_that_ran_in_the_most_outlets_comes_first(pickups):
    again = [replace(USE, id=n, url=None) for n in range(3)]
    crawl = [*again, page("bay", 2), page("cove", 2)]
    rows = pickups([DISPATCH, page("wire", 2)], crawl, "--by", "dispatch")
    assert [(r["dispatch_id"], r["outlets"], r["uses"]) for r in rows] == [
        ("wire-2", "2", "2"),
        ("wire-1", "1", "3"),
    ]
    assert rows[1]["dispatch_title"] == DISPATCH.title


@pytest.mark.parametrize(
    "content",
    [
        "dispatch_id,article_id,source,ruling\nwire-1,bay-1,bay,not a use\n"
        'wire-1,cove-1,cove,"credited, licensed"\nwire-1,post-1,post,\nwire-9,post-1,post,credited',
        "October\n\nRuling;Dispatch ID;URL\nNot-a-use;wire-1;http://www.bay.example/news/1-report/\n;;\n"
        "Credited;wire-1;https://cove.example/news/1-report\n"
        "LICENCED ;wire-1;https://cove.example/news/1-report?utm_medium=mail\n",
        "dispatch_id\tarticle_id\truling\r\nwire-1\tbay-1\tnot_a_use\r\n"
        "wire-1\tcove-1\tlicensed and credited".encode("utf-16"),
    ],
    ids=["by id", "by url", "without sources"],
)
def test_rulings_apply_to_the_rows_and_the_sums(pickups, saved, content):
    flags = "--rulings", saved("rulings.csv", content), "--licensees", saved("list.txt", "Other")
    assert [list(row.values())[-3:] for row in pickups([DISPATCH], THREE, *flags)] == [
        ["true", "true", "credited, licensed"],
        ["false", "false", ""],
    ]
    assert pickups([DISPATCH], THREE, *flags, "--details")[0]["ruling"] == "not a use"
    [sums] = pickups([DISPATCH], THREE, *flags, "--details", "--by", "month")
    assert [sums[name] for name in ("uses", "uncredited", "unlicensed")] == ["2", "1", "1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("dispatch_id,url,ruling\nd,https://a.example/1,fine", "r.csv:2: 'fine' is no ruling"),
        ("dispatch_id,url,ruling\nd,,credited", "r.csv:2: a ruling needs"),
        ("a,b,label\n1,2,duplicate", "no header names a dispatch_id and a ruling"),
        ('{"a": 1}', "the CSV file that the dossier saves"),
    ],
)
def test_rulings_that_cannot_be_read_are_refused(cli, saved, content, cause):
    flags = "--dispatches", WIRE, "--rulings", saved("r.csv", content)
    assert cause in cli("pickups", CRAWL, *flags, status=2).stderr


def test_a_dossier_does_not_overwrite_the_rulings(cli, saved):
    path = saved("r.csv", "dispatch_id,url,ruling\n")
    flags = "--dispatches", WIRE, "--rulings", path, "--report", path
    assert "would overwrite" in cli("pickups", CRAWL, *flags, status=2).stderr
