"""The feed without repeats, as a real feed reader gets it from `serve`."""

import json
import os
from contextlib import closing
from dataclasses import replace
from xml.sax.saxutils import escape

import feedparser
import lxml.html
import pytest
from reader import UpdateError, make_reader

from streamdedup import Article
from tests.reports import account, page, teaser
from tests.rig import servers
from tests.rig.servers import wait_for
from tests.rig.web import Site
from tests.test_api import api_server, client_of
from tests.texts import as_record, flags_of, write_feed

EVIL = "<script>alert(1)</script> & ]]> \x0b"


def rss(source, *articles):
    items = "".join(
        f"<item><guid>{a.id}</guid><title>{escape(a.title)}</title><link>{a.url}</link>"
        f"<description>{escape(a.text)}</description></item>"
        for a in articles
    )
    return f"<rss><channel><title>{source}</title>{items}</channel></rss>"


class Subscriber:
    def __init__(self, address):
        self.reader = make_reader(":memory:")
        self.reader.add_feed(address)
        self.address = address

    def unread(self):
        """Poll, and read all that is new."""
        self.reader.update_feed(self.address)
        entries = list(self.reader.get_entries(read=False))
        for entry in entries:
            self.reader.mark_entry_as_read(entry)
        return entries

    def close(self):
        self.reader.close()


def links_in(entry):
    return lxml.html.fromstring(entry.content[0].value).xpath("//a/@href")


@pytest.mark.slow
def test_one_command_turns_a_list_of_feeds_into_a_feed_without_repeats(tmp_path):
    first, other, fuller = page("wire", 1, 200), page("wire", 2), page("post", 1, 300)
    with Site({"/wire": rss("Wire", first, other), "/post": rss("Post")}) as site:
        outlines = (f'<outline xmlUrl="{site.url}/{name}"/>' for name in ("wire", "post", "gone"))
        (opml := tmp_path / "feeds.opml").write_text(
            f"<opml><body>{''.join(outlines)}</body></opml>"
        )
        with (
            api_server(opml, "--every", "1s", "--store", "seen.db") as server,
            client_of(server) as client,
            closing(Subscriber(f"http://{server.address}/feed.atom")) as subscriber,
        ):
            wait_for(lambda: len(client.get("/stories").json()) == 2)
            entries = {entry.title: entry for entry in subscriber.unread()}
            assert (entries[first.title].link, entries[other.title].authors_str) == (
                first.url,
                "Wire",
            )
            assert first.text in entries[first.title].content[0].value

            site.pages["/post"] = rss("Post", fuller)
            wait_for(lambda: client.get("/stories").json()[0]["sources"] == 2)
            assert subscriber.unread() == []
            entry = subscriber.reader.get_entry(entries[first.title])
            assert (entry.link, links_in(entry)) == (fuller.url, [first.url])
            assert fuller.text in entry.content[0].value

            assert server.stop() == 0
            site.pages["/wire"] = rss("Wire", first, other, latest := page("wire", 3))
            server.start()
            assert [entry.title for entry in wait_for(subscriber.unread)] == [latest.title]
            assert "404" in server.log() and "Traceback" not in server.log()


@pytest.mark.slow
def test_a_merge_brings_nothing_back_as_unread():
    wire, post = page("wire", 1), page("post", 1)
    listed_by_post = teaser(post)
    queries = ["", "?by=thread", "?source=post", "?by=thread&source=post"]
    with api_server("--keep-records") as server, client_of(server) as client:
        subscribers = [Subscriber(f"http://{server.address}/feed.atom{q}") for q in queries]
        client.post("/articles", json=[as_record(wire), as_record(listed_by_post)])
        assert [len(each.unread()) for each in subscribers] == [2, 2, 1, 1]
        assert client.post("/articles", json=as_record(post)).json()["changes"]
        assert [each.unread() for each in subscribers] == [[]] * 4
        for query in queries:
            assert len(feedparser.parse(client.get(f"/feed.atom{query}").content).entries) == 1

        client.post("/articles", json=as_record(page("radio", 2)))
        assert [len(each.unread()) for each in subscribers] == [1, 1, 0, 0]
        client.post("/merge", json={"ids": ["radio-2", "wire-1"]}).raise_for_status()
        assert [each.unread() for each in subscribers] == [[]] * 4
        for each in subscribers:
            each.close()


@pytest.mark.slow
def test_by_thread_another_report_only_adds_a_link():
    with (
        api_server("--keep-records") as server,
        client_of(server) as client,
        closing(Subscriber(f"http://{server.address}/feed.atom?by=thread")) as subscriber,
    ):
        for source, new in (("a", 6), ("b", 0), ("c", 0)):
            client.post("/articles", json=[as_record(account(source, n)) for n in range(6)])
            assert len(subscriber.unread()) == new
        assert [len(links_in(entry)) for entry in subscriber.reader.get_entries()] == [2] * 6
        assert len(feedparser.parse(client.get("/feed.atom").content).entries) == 18


@pytest.mark.slow
def test_requests_are_conditional_and_a_reader_logs_in_with_a_token():
    env = os.environ | {"STREAMDEDUP_TOKEN": "full", "STREAMDEDUP_READ_TOKEN": "s3cret"}
    with api_server("--keep-records", env=env) as server, client_of(server) as client:
        writing = {"Authorization": "Bearer full"}
        client.post("/articles", json=[as_record(page("a", n)) for n in (1, 2)], headers=writing)
        with closing(Subscriber(f"http://me:s3cret@{server.address}/feed.atom")) as subscriber:
            assert len(subscriber.unread()) == 2
        wrong = Subscriber(f"http://me:guess@{server.address}/feed.atom")
        with closing(wrong), pytest.raises(UpdateError):
            wrong.unread()
        for login in ("", "Basic !", "Basic é".encode("latin-1")):
            refusal = client.get("/feed.atom", headers={"Authorization": login})
            assert (refusal.status_code, refusal.headers["WWW-Authenticate"][:5]) == (401, "Basic")
        assert client.post("/forget", json={"ids": ["a-1"]}, auth=("me", "full")).status_code == 401

        def status(**conditions):
            return client.get("/feed.atom", headers=conditions, auth=("", "s3cret")).status_code

        known = client.head("/feed.atom", headers=writing).headers
        conditions = [{"If-None-Match": f"W/{known['ETag']}"}]
        conditions += [{"If-Modified-Since": known["Last-Modified"]}]
        assert [status(**each) for each in conditions] == [304, 304]
        client.post("/forget", json={"ids": ["a-1"]}, headers=writing)
        assert [status(**each) for each in conditions] == [200, 200]
        assert client.get("/feed.atom?by=day", headers=writing).status_code == 422
        assert "s3cret" not in server.log()


@pytest.mark.slow
def test_what_a_feed_brings_during_an_outage_is_not_lost():
    with (
        servers.Redis() as redis,
        Site({"/wire": rss("Wire")}) as site,
        api_server(f"{site.url}/wire", "--every", "1s", "--store", redis.url) as server,
        client_of(server) as client,
    ):
        redis.client.config_set("maxmemory", 1)
        site.pages["/wire"] = rss("Wire", page("wire", 1))
        wait_for(lambda: "waiting for it" in server.log())
        site.pages["/wire"] = rss("Wire")
        redis.client.config_set("maxmemory", 0)
        wait_for(lambda: "wire-1" in client.get("/stories").text)


def parsed(result):
    feed = feedparser.parse(result.stdout_bytes, sanitize_html=False)
    assert (feed.bozo, feed.version) == (False, "atom10")
    return feed.entries


@pytest.mark.parametrize("by", ["--stories", "--threads"])
def test_text_stays_text(cli, tmp_path, by):
    written = escape(EVIL)
    lead = page(EVIL, 1, title=escape(written), url="javascript:alert(1)", published="soon")
    lead = replace(lead, text=f"{lead.text}\n{written}")
    others = [replace(lead, source="a", url='https://a.example/"><b>'), replace(lead, source="<i>")]
    feed = write_feed(tmp_path / "feed.jsonl", [lead, *others])
    [entry] = parsed(cli("scan", feed, by, "--format", "atom"))
    content = lxml.html.fromstring(entry.content[0].value)
    assert {element.tag for element in content.iterdescendants()} == {"p", "ul", "li", "a"}
    assert "<script>alert(1)</script> & ]]>" in content.text_content()
    assert content.xpath("//a/@href") == [others[0].url]
    assert (entry.title_detail.type, entry.author) == ("text/plain", EVIL.strip())
    assert [link.rel for link in entry.links] == ["related"]


def test_a_store_is_listed_newest_first_with_the_filters_of_stories(cli, lasting_store, tmp_path):
    articles = [page("wire", 1), page("post", 1), page("post", 2), Article(id=3, text="Just this")]
    feed, flags = write_feed(tmp_path / "f.jsonl", articles), flags_of(lasting_store)
    scanned = parsed(cli("scan", feed, "--format", "atom", *flags))
    for command in ("stories", "threads"):
        entries = parsed(cli(command, *flags, "--format", "atom"))
        assert [e.title for e in entries] == ["Just this", articles[2].title, articles[0].title]
        assert parsed(cli(command, *flags, "--format", "atom", "--search", "nothing")) == []
    [wire] = parsed(cli("stories", *flags, "--format", "atom", "--source", "wire"))
    assert wire.id == scanned[0].id


def test_articles_from_before_records_were_kept_get_their_texts_when_they_come_again(
    cli, lasting_store, tmp_path
):
    article, flags = page("wire", 1), flags_of(lasting_store)
    cli("scan", feed := write_feed(tmp_path / "feed.jsonl", [article]), *flags)
    [bare] = parsed(cli("stories", *flags, "--format", "atom"))
    assert (bare.title, "--keep-records" in bare.content[0].value) == (article.url, True)
    cli("scan", write_feed(tmp_path / "other.jsonl", [page("wire", 2)]), *flags, "--keep-records")
    assert cli("stories", *flags, "--search", article.title).stdout == ""
    for _ in range(2):
        cli("scan", feed, *flags)
        state = json.loads(cli("stories", *flags, "--search", article.title).stdout)
        assert (state["lead"]["title"], state["version"]) == (article.title, 2)
