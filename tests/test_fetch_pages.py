"""`--fetch-pages` and news sitemaps, against sites on loopback."""

import csv
import gzip
import json
import re
import sqlite3
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

import brotli
import pytest

from streamdedup import Article
from streamdedup.crawl import crawler
from streamdedup.inputs import fetching
from streamdedup.similarity.text.dates import more_exact_of
from streamdedup.similarity.text.teasers import is_teaser
from tests.reports import page
from tests.rig.outlet import Outlet, html_of, rss_of
from tests.rig.servers import STREAMDEDUP, Server, wait_for
from tests.rig.web import Site
from tests.test_api import api_server, client_of
from tests.test_feeds_by_address import redirect
from tests.texts import EN, TEXTS, made_up_words, write_feed

FERRY = page("post", "ferry", 200)
OTHERS = [page("post", n, 200) for n in range(6)]
LATER = str(date.today() + timedelta(2))
OPENING = FERRY.text[:400]
COOKIES = "We and our partners use cookies to personalise content. You can accept or reject them."


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def fetched(cli):
    """Gives the records that a scan hands on. What it said is in `fetched.told`."""

    def records(*arguments):
        result = cli("scan", *arguments, "--fetch-pages", "--annotate")
        records.told = result.stderr
        return list(map(json.loads, result.stdout.splitlines()))

    return records


def kinds(records):
    return [record.get("text_from") for record in records]


def sitemap(*entries):
    spaces = (
        'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
        ' xmlns:n="http://www.google.com/schemas/sitemap-news/0.9"'
    )
    return f'<?xml version="1.0"?><urlset {spaces}>{"".join(entries)}</urlset>'


def entry(url, title):
    return (
        f"<url><loc>{url}</loc><n:news><n:publication><n:name>Post</n:name>"
        "<n:language>en</n:language></n:publication><n:publication_date>2026-10-05"
        f"</n:publication_date><n:title>{title}</n:title></n:news></url>"
    )


@pytest.mark.parametrize("t", TEXTS.values(), ids=TEXTS)
def test_pages_give_the_uses_that_the_full_texts_give(cli, pickups, tmp_path, t):
    dispatch = Article(id="d", source="Coast Wire", text=t.body)
    texts = {"whole": t.story, "passage": [*t.other, *t.story[2:5], *t.third], "none": t.other}
    crawl = [
        Article(id=n, title=n, text="\n".join(x), byline="Coast Wire") for n, x in texts.items()
    ]
    expected = [(r["article_id"], r["share_used"], "true") for r in pickups([dispatch], crawl)]
    with Outlet("Post", crawl) as outlet:
        command = "pickups", outlet.feed, "--dispatches", tmp_path / "w.jsonl"
        assert "as short as teasers, so most uses cannot be found" in cli(*command).stderr
        assert outlet.asked() == []
        rows = csv.DictReader(cli(*command, "--fetch-pages").stdout.splitlines())
    assert [(r["article_id"], r["share_used"], r["credited"]) for r in rows] == expected
    assert len(expected) == 2


def test_a_teaser_gets_the_text_the_byline_and_the_date(fetched):
    article = replace(FERRY, byline="By Coast Wire", published="2026-10-05T08:00:00+02:00")
    with Outlet("Post", [article]) as outlet:
        [record] = fetched(outlet.feed)
    assert FERRY.text in record["text"]
    assert "cookies" not in record["text"]
    assert (record["byline"], record["published"]) == (article.byline, article.published)
    assert (record["id"], record["source"], record["text_from"]) == (FERRY.id, "Post", "page")


@pytest.mark.parametrize(
    ("of_page", "of_feed", "kept"),
    [
        ("2026-10-05T08:00:00Z", "2026-10-05T11:00:00Z", 0),
        ("2026-10-05", "2026-10-05T11:00:00Z", 1),
        ("2026-10-05T13:00:00", "2026-10-05T11:00:00Z", 1),
        ("2026-09-01", "2026-10-05T11:00:00Z", 0),
        ("yesterday", "2026-10-05", 1),
        ("2026-10-05", None, 0),
    ],
)
def test_a_pages_date_does_not_replace_a_more_exact_one(of_page, of_feed, kept):
    assert more_exact_of(of_page, of_feed) == (of_page, of_feed)[kept]


def test_only_teasers_are_fetched_and_the_order_of_a_file_is_kept(fetched, tmp_path, monkeypatch):
    monkeypatch.setattr(crawler, "_PLACES", 3)
    with Outlet("Post", [FERRY]) as outlet:
        html = outlet.pages["/news/0"]
        outlet.pages["/news/0"] = lambda _: (time.sleep(0.3), (200, {}, html))[1]
        short = replace(FERRY, text=OPENING, url=f"{outlet.url}/news/0")
        others = [
            replace(OTHERS[0], url=f"{outlet.url}/news/1"),
            replace(short, id="home", url=outlet.url),
            replace(short, id="post", url=f"{outlet.url}/news/2#post-7"),
            replace(short, id="killed", url=f"{outlet.url}/news/3", status="canceled"),
            replace(short, id="gone", text="This article has been removed."),
        ]
        records = fetched(write_feed(tmp_path / "a.jsonl", [short, *others]))
    assert [record["id"] for record in records] == [each.id for each in (short, *others)]
    assert (kinds(records), outlet.asked()) == (["page", *[None] * 5], ["/news/0"])


def test_a_page_is_fetched_once_also_by_the_next_run_and_under_other_links(fetched, tmp_path):
    with Outlet("Post", [FERRY, *OTHERS[:2]]) as outlet:
        outlet.pages["/other"] = rss_of("Top", {f"{outlet.url}/news/0?utm_source=top": FERRY})
        html = outlet.pages.pop("/news/1")
        outlet.pages["/news/2"] = lambda _: (500, {}, "")
        store = "--store", tmp_path / "seen.db"
        assert kinds(fetched(outlet.feed, f"{outlet.url}/other", *store)).count("page") == 2
        outlet.pages |= {"/news/1": html, "/news/2": html_of(OTHERS[1])}
        assert kinds(fetched(outlet.feed, *store)) == ["page", "summary", "page"]
    assert sorted(path[6] for path in outlet.asked()) == ["0", "1", "2", "2"]
    assert (tmp_path / "seen.db.pages").is_file()


def test_a_page_is_fetched_again_if_its_feed_shows_that_it_has_changed(fetched, tmp_path):
    def listed(article):
        short = replace(article, text=article.text[:200], url=f"{outlet.url}/news/0")
        return fetched(write_feed(tmp_path / "a.jsonl", [short]))[0]["text"]

    with Outlet("Post", [FERRY]) as outlet:
        assert FERRY.text in listed(replace(FERRY, updated=LATER))
        listed(replace(FERRY, updated=f"{LATER}T12:00Z"))
        outlet.pages["/news/0"] = html_of(OTHERS[0])
        assert listed(OTHERS[0]) == OTHERS[0].text[:200]  # It does not get the other's text.
        assert len(outlet.asked()) == 1
        later = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 5))
        assert OTHERS[0].text in listed(replace(OTHERS[0], updated=later))


def text_page(*lines, head=""):
    return html_of(replace(FERRY, text="\n".join(lines)), head)


LOCKED = '<script type="application/ld+json">{"isAccessibleForFree": "False"}</script>'
WALLS = {
    "offer": (text_page(OPENING, "Subscribe now to continue reading."), "paywall"),
    "long offer": (text_page(FERRY.text, OPENING, "Article réservé aux abonnés"), "paywall"),
    "offer beside": (text_page(OPENING) + "<aside>Nur für Abonnenten</aside>", "paywall"),
    "declared": (text_page(OPENING, head=LOCKED), "paywall"),
    "box": (text_page(OPENING) + '<div id="Paywall"></div>', "paywall"),
    "log in": (text_page(OPENING, "Join us for full access. Already a member?"), "paywall"),
    "cut": (text_page(f"{OPENING} …"), "paywall"),
    "402": (lambda _: (402, {}, ""), "paywall"),
    "consent": (text_page(*[COOKIES] * 3), "consent wall"),
    "consent with the teaser": (text_page(FERRY.text[:160], COOKIES, COOKIES), "consent wall"),
    "unknown wording": (text_page(" ".join(made_up_words("wall", 300))), "no article"),
    "script": ("<html><body><div id=app></div><script>start()</script></body>", "no article"),
    "pdf": (b"%PDF-1.7", "no article"),
    "bomb": (gzip.compress(b"<html>" + b" " * 9_000_000), "no article"),
    "404": (lambda _: (404, {}, ""), "failed"),
    "circle": (redirect("/news/0"), "failed"),
    "file": (redirect("file:///news/1"), "failed"),
}


@pytest.mark.parametrize(("content", "result"), WALLS.values(), ids=WALLS)
def test_a_wall_or_a_failure_keeps_the_teaser_and_is_counted(fetched, content, result):
    with Outlet("Post", [FERRY, OTHERS[0]]) as outlet:
        outlet.pages["/news/0"] = content
        records = fetched(outlet.feed)
    assert (records[0]["text"], kinds(records)) == (FERRY.text[:160].strip(), ["summary", "page"])
    assert f"1 did not\n  Post: 1 {result}, such as {outlet.url}/news/0" in fetched.told


def test_a_menu_or_a_comment_box_makes_no_wall_of_a_short_article(fetched):
    around = '<nav>Subscribers only</nav><div class="comments">Log in to continue</div>'
    with Outlet("Post", [FERRY]) as outlet:
        outlet.pages["/news/0"] = text_page(OPENING) + around
        assert kinds(fetched(outlet.feed)) == ["page"]


@pytest.mark.parametrize(
    "markup",
    [
        '<article>{}<p class="copyright">© 2026 Coast Wire. All rights reserved.</p></article>',
        '<article class="post has-comments"><p class="byline">By Coast Wire</p>{}</article>',
        '<article><aside><p class="byline">By Coast Wire</p></aside>{}</article>',
    ],
)
def test_a_credit_is_found_wherever_the_article_has_it(cli, tmp_path, markup):
    wire = write_feed(tmp_path / "w.jsonl", [replace(FERRY, source="Coast Wire")])
    with Outlet("Post", [FERRY]) as outlet:
        outlet.pages["/news/0"] = f"<html><body>{markup.format(f'<p>{FERRY.text}</p>')}"
        table = cli("pickups", outlet.feed, "--dispatches", wire, "--fetch-pages").stdout
    assert table.endswith(",1.0,true\n")


def test_links_that_lead_to_the_same_page_are_one_use(cli, tmp_path):
    wire = write_feed(tmp_path / "w.jsonl", [replace(FERRY, source="Coast Wire")])
    with Outlet("Post", [FERRY]) as outlet:
        links = {outlet.url + end: replace(FERRY, id=end) for end in ("/p/1", "/news/0#by=mail")}
        outlet.pages |= {"/p/1": redirect("/news/0"), "/feed": rss_of("Post", links, 1100)}
        told = cli("pickups", outlet.feed, "--dispatches", wire, "--fetch-pages").stderr
    assert "1 pickups" in told
    assert "2 teasers got their page's text" in told


def test_a_missing_or_updated_page_is_asked_for_a_few_more_times(fetched, tmp_path, monkeypatch):
    monkeypatch.setattr(crawler, "_SECONDS_TO_NEXT_ATTEMPT", 0)
    with Outlet("Post", [FERRY] * 3) as outlet:
        del outlet.pages["/news/0"]
        teasers = [
            replace(FERRY, id=n, text=OPENING, url=f"{outlet.url}/news/{n}", updated=updated)
            for n, updated in enumerate([None, LATER, None])
        ]
        for _ in range(4):
            records = fetched(write_feed(tmp_path / "a.jsonl", teasers))
            outlet.pages["/news/1"] = lambda _: (402, {}, "")
    assert "".join(sorted(path[-1] for path in outlet.asked())) == "0001112"
    assert kinds(records) == ["summary", "page", "page"]


def test_a_link_cannot_get_round_robots_txt(fetched):
    with Outlet("Post", [FERRY]) as outlet:
        outlet.pages["/robots.txt"] = "User-agent: *\nDisallow: /news/"
        outlet.pages["/feed"] = rss_of("Post", {f"{outlet.url}/a/../news/0": FERRY})
        assert (kinds(fetched(outlet.feed)), outlet.asked()) == (["summary"], [])


def test_an_article_on_cookies_is_no_wall(fetched):
    lines = [f"Sites must let us reject cookies, says ruling {n}. {EN.story[n]}" for n in range(4)]
    with Outlet("Post", [Article(id=1, title="Cookies", text="\n".join(lines))]) as outlet:
        assert lines[3] in fetched(outlet.feed)[0]["text"]


@pytest.mark.parametrize(
    ("robots", "allowed"),
    [
        ("\ufeffUser-agent: *\nDisallow: /*/0$", ["/news/1"]),
        ("User-agent: *\nDisallow: /\n\nUser-agent: StreamDedup\nDisallow: /news/1", ["/news/0"]),
        ("User-agent: *\nCrawl-delay: 86400", []),
        (lambda _: (403, {}, ""), ["/news/0", "/news/1"]),
        (lambda _: (503, {}, ""), []),
    ],
)
def test_robots_txt_is_obeyed(fetched, robots, allowed):
    with Outlet("Post", OTHERS[:2]) as outlet:
        outlet.pages["/robots.txt"] = robots
        assert kinds(fetched(outlet.feed)).count("page") == len(allowed)
    assert (sorted(outlet.asked()), outlet.asked("/robots")) == (allowed, ["/robots.txt"])
    assert ("robots.txt" in fetched.told) == (len(allowed) < 2)


def test_a_redirect_needs_leave_from_the_site_that_it_leads_to(fetched):
    with Outlet("Post", OTHERS[:2], "127.0.0.2") as outlet, Outlet("All", OTHERS[:2]) as links:
        outlet.pages["/robots.txt"] = "User-agent: *\nDisallow: /news/0"
        links.pages |= {path: redirect(outlet.url + path) for path in ("/news/0", "/news/1")}
        records = fetched(links.feed)
    assert (kinds(records), outlet.asked()) == (["summary", "page"], ["/news/1"])
    assert records[1]["url"] == f"{outlet.url}/news/1"


def timed(outlet, seconds=0.0):
    """Gives a list that fills with the start and the end of each request for a page."""

    def answer(html):
        start = time.monotonic()
        time.sleep(seconds)
        spans.append((start, time.monotonic()))
        return 200, {}, html

    spans = []
    for path, html in outlet.pages.items():
        if path.startswith("/news"):
            outlet.pages[path] = lambda _, html=html: answer(html)
    return spans


def test_a_crawl_delay_is_kept_and_holds_up_no_other_outlet(fetched):
    def after_the_other(_):
        wait_for(lambda: len(quick.asked()) == 3)
        return 200, {}, "User-agent: *\nCrawl-delay: 0.3"

    with Outlet("Slow", OTHERS[:3]) as slow, Outlet("Quick", OTHERS[3:]) as quick:
        slow.pages["/robots.txt"], spans = after_the_other, timed(slow)
        records = fetched(slow.feed, quick.feed)
    assert (kinds(records), records[0]["source"]) == (["page"] * 6, "Quick")
    assert all(later[0] - earlier[1] >= 0.3 for earlier, later in pairwise(spans))


def test_a_host_gets_two_requests_at_a_time(fetched):
    with Outlet("Post", OTHERS) as outlet:
        spans = timed(outlet, 0.1)
        assert kinds(fetched(outlet.feed)) == ["page"] * 6
    assert max(sum(start <= at < end for start, end in spans) for at, _ in spans) <= 2


def test_a_short_rest_is_waited_for_and_an_overloaded_server_is_left_alone(fetched):
    with Outlet("Post", [FERRY]) as outlet:
        answers = iter([(429, {"Retry-After": "1"}, ""), (200, {}, html_of(FERRY))])
        outlet.pages["/news/0"] = lambda _: next(answers)
        assert kinds(fetched(outlet.feed)) == ["page"]
    with Outlet("Post", [page("post", n) for n in range(20)]) as outlet:
        outlet.pages |= {f"/news/{n}": lambda _: (503, {}, "") for n in range(20)}
        assert kinds(fetched(outlet.feed)) == ["summary"] * 20
    assert len(outlet.asked()) <= 6


@pytest.mark.parametrize("way", ["link", "redirect", "cache"])
def test_a_public_feeds_link_cannot_lead_to_a_private_address(fetched, monkeypatch, way):
    """Both are on loopback: the test has the first count as public."""
    monkeypatch.setattr(fetching, "is_public", lambda address: address == "127.0.0.2")
    with Outlet("Post", [FERRY], "127.0.0.2") as public, Outlet("Own", [FERRY]) as private:
        if way == "cache":
            assert kinds(fetched(private.feed)) == ["page"]
            private.requests.clear()
        if way == "redirect":
            public.pages["/news/0"] = redirect(f"{private.url}/news/0")
        else:
            public.pages["/feed"] = private.pages["/feed"]
        assert kinds(fetched(public.feed)) == ["summary"]
    assert ("points at a private address" in fetched.told, private.requests) == (True, [])


def test_a_news_sitemap_is_a_feed(cli, fetched, saved):
    with Outlet("Post", OTHERS[:2]) as outlet:
        entries = [entry(f"{outlet.url}/news/{n}", OTHERS[n].title) for n in range(2)]
        content = sitemap(*entries, f"<url><loc>{outlet.url}/contact</loc></url>")
        outlet.pages["/map"] = gzip.compress(content.encode())
        events = cli("scan", f"{outlet.url}/map").events
        assert [(e["title"], e["source"], e["published"][:10]) for e in events] == [
            (each.title, "Post", "2026-10-05") for each in OTHERS[:2]
        ]
        assert kinds(fetched(saved("map.xml", content))) == ["page", "page"]
    assert cli("scan", saved("empty.xml", sitemap())).events == []
    plain = saved("plain.xml", sitemap("<url><loc>https://post.example/a</loc></url>"))
    assert "lists no news" in cli("scan", plain, status=1).stderr


def test_a_cut_page_is_a_wall_also_for_a_headline_that_its_text_lacks(fetched, saved):
    with Outlet("Post", [replace(FERRY, text=f"{OPENING} …")]) as outlet:
        content = sitemap(entry(f"{outlet.url}/news/0", FERRY.title))
        assert kinds(fetched(saved("map.xml", content))) == ["summary"]
    assert "Post: 1 paywall" in fetched.told


def test_a_sitemap_index_leads_to_its_latest_sitemaps(cli):
    dates = {"a": "2026-10-05", "b": "", "old": "2024-01-01"}
    with Site({f"/{n}": sitemap(entry(f"https://post.example/{n}", n)) for n in dates}) as site:
        listed = (
            f"<sitemap><loc>/{n}</loc><lastmod>{d}</lastmod></sitemap>" for n, d in dates.items()
        )
        site.pages["/"] = f"<sitemapindex>{''.join(listed)}</sitemapindex>"
        assert sorted(event["title"] for event in cli("scan", site.url).events) == ["a", "b"]


@pytest.mark.parametrize(
    ("ending", "text_from", "expected"),
    [
        ("", None, False),
        ("", "summary", True),
        ("…", None, True),
        ("... Read more", None, True),
        (" [+2140 chars]", None, True),
        (" […]\nThe post Ferry appeared first on Post.", None, True),
        ("…", "page", False),
        (", she said: “Well…”", None, False),
        (f" {FERRY.text}", "summary", False),
    ],
)
def test_what_shows_a_text_to_be_a_teaser(ending, text_from, expected):
    assert is_teaser(Article(text="", text_from=text_from), OPENING + ending) == expected


def test_a_teasers_share_does_not_pose_as_the_articles(cli, pickups, saved, tmp_path):
    dispatch = replace(FERRY, id="d", source="Coast Wire", url=None)
    feed = saved("feed.rss", rss_of("Post", {FERRY.url: FERRY}, characters=600))
    wire = "--dispatches", write_feed(tmp_path / "w.jsonl", [dispatch])
    [row] = csv.DictReader(cli("pickups", feed, *wire, "--details").stdout.splitlines())
    assert [row[n] for n in ("share_used", "credited", "teaser", "words_used")] == [
        "",
        "",
        "true",
        "75",
    ]
    [sums] = csv.DictReader(
        cli("pickups", feed, *wire, "--by=month", "--details").stdout.splitlines()
    )
    assert [sums[n] for n in ("mean_share", "credit_rate", "uncredited", "teasers")] == [
        "",
        "",
        "0",
        "1",
    ]
    cut = replace(FERRY, text=f"{FERRY.text[:1200]}…")
    assert pickups([dispatch], [cut, replace(FERRY, text=OPENING)])[0]["share_used"] == "0.25"
    assert pickups([dispatch], [replace(FERRY, text=OPENING)])[0]["share_used"] == ""


def test_a_page_cache_that_cannot_be_used_is_named(cli, saved):
    flags = "--fetch-pages", "--page-cache", saved("pages", "words " * 100)
    assert "cannot open the page cache" in cli("scan", saved("a.txt", "a"), *flags, status=2).stderr


@pytest.mark.slow
def test_polling_goes_on_while_pages_wait_and_a_stop_loses_no_item():
    def hangs(_):
        released.wait(60)
        return 500, {}, ""

    released = threading.Event()
    with Outlet("Post", OTHERS[:2]) as outlet, ExitStack() as stack:
        stack.callback(released.set)
        outlet.pages["/news/1"] = hangs
        command = [*STREAMDEDUP, "scan", outlet.feed, "--every=1s", "--fetch-pages", "--unique"]
        stack.push((scan := Server(lambda _: command)).launch())
        wait_for(lambda: len(outlet.asked("/feed")) >= 3)
        assert OTHERS[0].text in scan.log()
        assert OTHERS[1].title not in scan.log()
        scan.process.terminate()
        assert scan.process.wait(20) == 0
        assert scan.log().count(OTHERS[1].title) == 1
        assert sorted(outlet.asked()) == ["/news/0", "/news/1"]


@pytest.mark.slow
def test_serve_collects_a_crawl_whose_uses_pickups_reports(cli, tmp_path):
    stores = "--store", tmp_path / "seen.db", "--reference", tmp_path / "wire.db"
    wire = write_feed(tmp_path / "w.jsonl", [page("wire", n, 200) for n in range(3)])
    cli("scan", wire, "--store", tmp_path / "wire.db", "--as-reference")
    with Outlet("Post", OTHERS[:2]) as outlet:
        del outlet.pages["/news/1"]
        with (
            api_server(outlet.feed, "--every=1s", "--fetch-pages", *stores) as server,
            client_of(server) as client,
        ):
            wait_for(lambda: len(outlet.asked("/feed")) >= 2)
            outlet.add(OTHERS[2])
            wait_for(lambda: len(client.get("/stories").json()) == 3)
            metrics = client.get("/metrics").text
            rows = csv.DictReader(cli("pickups", *stores).stdout.splitlines())
            assert "Post keeps its teasers: 1 failed" in server.log()
    assert [(r["article_id"], r["share_used"]) for r in rows] == [
        ("post-0", "1.0"),
        ("post-2", "1.0"),
    ]
    assert 'pages_total{result="read",source="Post"} 2.0' in metrics
    assert 'pages_total{result="failed",source="Post"} 1.0' in metrics


def pages_kept(folder):
    with closing(sqlite3.connect(folder / "seen.db.pages")) as cache:
        visits = cache.execute('SELECT visit FROM "crawl:pages"').fetchall()
    pages = (json.loads(brotli.decompress(visit))[0] for (visit,) in visits)
    return sorted(page["title"] for page in pages if page.keys() - {"result", "detail"})


@pytest.mark.parametrize("command", ["scan", "serve"])
def test_a_blocked_articles_page_is_not_kept_when_its_feed_brings_it_again(cli, tmp_path, command):
    store = "--store", tmp_path / "seen.db"
    with Outlet("Post", OTHERS[:2]) as outlet:
        cli("scan", outlet.feed, "--fetch-pages", *store)
        cli("forget", "post-0", "--block", *store)
        if command == "scan":
            assert "1 blocked" in cli("scan", outlet.feed, "--fetch-pages", *store).stderr
        else:
            polling = outlet.feed, "--fetch-pages", "--every", "1s"
            with api_server(*polling, *store) as server, client_of(server) as client:
                thrice = re.compile(r'withheld_total\{reason="blocked"\} ([3-9]|\d\d)').search
                wait_for(lambda: thrice(client.get("/metrics").text))
        assert len(outlet.asked("/news/0")) == 2
        [title] = pages_kept(tmp_path)
        assert OTHERS[1].title in title
        cli("unblock", "post-0", *store)
        cli("scan", outlet.feed, "--fetch-pages", *store)
    assert len(pages_kept(tmp_path)) == 2


@pytest.mark.parametrize("way", ["command", "command, moved", "route", "desk"])
def test_an_erasure_deletes_the_articles_page_and_no_other(cli, tmp_path, way):
    store = "--store", tmp_path / "seen.db"
    with Outlet("Post", OTHERS[:2]) as outlet:
        if way == "command, moved":
            outlet.pages["/moved/0"] = outlet.pages["/news/0"]
            outlet.pages["/news/0"] = redirect(f"{outlet.url}/moved/0")
        cli("scan", outlet.feed, "--fetch-pages", "--keep-records", *store)
    assert len(pages_kept(tmp_path)) == 2
    if way.startswith("command"):
        cli("forget", "post-0", *store)
    else:
        with api_server(*store) as server, client_of(server) as client:
            if way == "route":
                answer = client.post("/forget", json={"ids": ["post-0"]})
            else:
                [row] = client.get("/desk/list", params={"search": "post-0"}).json()["rows"]
                press = {"action": "block", "keys": [row["article"]["key"]]}
                answer = client.post("/desk/press", json=press)
            assert answer.status_code == 200
    [title] = pages_kept(tmp_path)
    assert OTHERS[1].title in title


def test_publish_sends_the_pages_text(cli, rig):
    with Outlet("Post", [replace(FERRY, byline="Coast Wire")]) as outlet:
        cli(
            "publish",
            outlet.feed,
            "--fetch-pages",
            "--brokers",
            rig.brokers,
            "--input-topic",
            rig.input,
        )
    [record] = (json.loads(each.value()) for each in rig.read(rig.input, len))
    assert (FERRY.text in record["text"], record["byline"]) == (True, "Coast Wire")
