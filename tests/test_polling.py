"""`--every` among servers that hang, refuse, redirect and change their lists."""

import base64
import os
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from streamdedup.inputs import fetching, polling
from streamdedup.inputs.fetching import Downloads
from streamdedup.inputs.files import FileReader
from streamdedup.inputs.items import Item
from tests.rig.proxy import Proxy
from tests.rig.servers import STREAMDEDUP, Server, wait_for
from tests.rig.web import Site
from tests.test_feeds_by_address import opml, redirect, story


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@contextmanager
def polled(*paths, every=0.02):
    """Gives a list that fills with each item's id, and with each refusal's message."""

    def read():
        with Downloads() as downloads:
            poller = polling.Poller(FileReader(), downloads, every, 86_400, stop)
            for item in poller.read(paths, print):
                arrived.append(item.article.id if isinstance(item, Item) else str(item))

    arrived, stop, paths = [], threading.Event(), list(map(str, paths))
    (thread := threading.Thread(target=read)).start()
    try:
        yield arrived
    finally:
        stop.set()
        thread.join()


def asked(site, path):
    return sum(each == path for each, _ in site.requests)


def test_hanging_hosts_hold_up_no_healthy_feed():
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(40)]
        urls = [f"http://127.0.0.1:{each.getsockname()[1]}/" for each in silent]
        healthy = stack.enter_context(Site({"/": story(1)}))
        with polled(*urls, healthy.url) as arrived:
            wait_for(lambda: len(arrived) >= 5)
    assert arrived[:5] == ["1-0"] * 5  # The others have not even timed out yet.


def test_feeds_that_have_failed_leave_a_place_on_their_host():
    def fails_then_hangs(_):
        if asked(site, "/bad?1") + asked(site, "/bad?2") > 2:
            released.wait(60)
        return 500, {}, ""

    released = threading.Event()
    with Site({"/bad": fails_then_hangs, "/": story(1)}) as site:
        with polled(f"{site.url}/bad?1", f"{site.url}/bad?2", site.url) as arrived:
            wait_for(lambda: arrived.count("1-0") >= 20)
        released.set()
    assert not any("no whole answer" in each for each in arrived)


def test_a_failing_feed_is_asked_less_and_less_and_then_as_before():
    answers = {"/gone": 410, "/busy": 429, "/down": 503}
    pages = {path: lambda _, path=path: (answers[path], {}, story(2)) for path in answers}
    pages["/"] = story(1)
    with Site(pages) as site, polled(*(site.url + path for path in pages)) as arrived:
        wait_for(lambda: asked(site, "/") >= 25)
        assert [asked(site, "/gone"), asked(site, "/busy")] == [1, 1]
        assert 2 <= asked(site, "/down") <= asked(site, "/") / 2
        answers["/down"] = 200
        wait_for(lambda: arrived.count("2-0") >= 20)
    assert sum("will not be asked for again" in each for each in arrived) == 1


@pytest.mark.slow
def test_a_quiet_feed_is_not_printed_again_after_a_short_window(cli, saved, tmp_path):
    def feed(headers):
        return (304, {}, "") if headers["If-None-Match"] == f"{len(news)}" else answer()

    def answer():
        return 200, {"ETag": f"{len(news)}"}, "[" + ",".join(story(n)[1:-1] for n in news) + "]"

    news, store = [1], ("--store", tmp_path / "db")
    cli("scan", saved("a.json", story(0)), *store, "--window", "9s")
    with Site({"/": feed}) as site:
        scan = Server(lambda _: [*STREAMDEDUP, "scan", site.url, "--every=1s", "--unique", *store])
        with ExitStack() as stack:
            stack.push(scan.launch())
            wait_for(lambda: len(site.requests) > 12)
            news.append(2)
            wait_for(lambda: '"2-0"' in scan.log())
            assert scan.log().count('"1-0"') == 1
    assert any(headers["If-None-Match"] for _, headers in site.requests)


@pytest.mark.parametrize(
    "failure", [(500, ""), (200, "<html>We are sorry"), (200, "[]"), (200, "<rss><channel>")]
)
def test_items_that_expired_while_their_feed_failed_do_not_come_again(monkeypatch, failure):
    def serve(status, content):
        site.pages["/"], before = lambda _: (status, {}, content), len(site.requests)
        wait_for(lambda: len(site.requests) > before + 4)

    clock = SimpleNamespace(monotonic=time.monotonic, time=lambda: 0)
    monkeypatch.setattr(polling, "time", clock)
    with Site({"/": story(1)}) as site, polled(site.url, every=0.002) as arrived:
        wait_for(lambda: arrived.count("1-0") > 1)
        serve(*failure)
        clock.time, old = lambda: 2 * 86_400, arrived.count("1-0")
        serve(200, f"{story(2)[:-1]},{story(1)[1:]}")
        wait_for(lambda: arrived.count("2-0") > 2)
    assert arrived.count("1-0") == old


@pytest.mark.parametrize("year", ["99999", "9" * 30, "0001"])
def test_an_absurd_time_of_rest_is_no_crash(cli, year):
    headers = {"Retry-After": f"Fri, 01 Jan {year} 00:00:00 GMT"}
    with Site({"/": lambda _: (503, headers, "")}) as site:
        assert "HTTP 503" in cli("scan", site.url, status=1).stderr


def test_a_missing_feed_that_asks_for_rest_silences_no_other():
    pages = {"/old": lambda _: (404, {"Retry-After": "600"}, ""), "/": story(1)}
    with Site(pages) as site, polled(f"{site.url}/old", site.url) as arrived:
        wait_for(lambda: arrived.count("1-0") >= 10)
    assert asked(site, "/old") == 1


def test_a_cookie_lasts_for_a_redirect_and_no_longer():
    pages = {
        "/": lambda _: (302, {"Location": "/feed", "Set-Cookie": f"c{time.time_ns()}=1"}, ""),
        "/feed": story(1),
    }
    with Site(pages) as site, polled(site.url) as arrived:
        wait_for(lambda: len(arrived) >= 3)
    cookies = {(path, (headers["Cookie"] or "").count("=")) for path, headers in site.requests}
    assert cookies == {("/", 0), ("/feed", 1)}


def test_a_login_follows_a_redirect_only_within_its_origin(cli):
    with Site({"/": story(1)}) as other, Site({}) as site:
        site.pages = {"/": redirect(f"{site.url}/next"), "/next": redirect(other.url)}
        cli("scan", site.url.replace("//", "//desk:s3cret@"))
    login = "Basic " + base64.b64encode(b"desk:s3cret").decode()
    sent = [headers["Authorization"] for _, headers in site.requests + other.requests]
    assert sent == [login, login, None]


def test_a_proxy_is_used_unless_the_host_is_exempt(cli):
    with Site({"/": story(1)}) as site, Site({f"{site.url}/": story(2)}) as proxy:
        for variables, expected in [
            ({"HTTP_PROXY": proxy.url, "NO_PROXY": "[::1],10.0.0.0/8"}, "2-0"),
            ({"all_proxy": proxy.url.removeprefix("http://")}, "2-0"),
            ({"ALL_PROXY": proxy.url, "NO_PROXY": "[::1], 127.0.0.1"}, "1-0"),
            ({"HTTPS_PROXY": "odd://x", "SSL_CERT_FILE": "missing.pem"}, "1-0"),
        ]:
            assert cli("scan", site.url, env=variables).events[0]["id"] == expected


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h"])
def test_a_socks_proxy_is_spoken_to_as_one(cli, scheme):
    greetings = []
    with (
        Site({}) as site,
        Proxy(
            site.server_port, new_guard=lambda: lambda data: greetings.append(data) or b"?\n\n"
        ) as socks,
    ):
        result = cli("scan", site.url, env={"ALL_PROXY": f"{scheme}://{socks.address}"}, status=1)
    assert (greetings[0][0], "cannot fetch it" in result.stderr) == (5, True)


def test_an_unusable_setting_is_named(cli):
    fetching._trusted_certificates.cache_clear()
    with Site({}) as site:
        wrong = cli("scan", site.url, env={"ALL_PROXY": "ftp://desk:s3cret@x"}, status=1).stderr
        assert ("ALL_PROXY names no" in wrong, "s3cret" in wrong) == (True, False)
        secure, missing = site.url.replace("http", "https"), {"SSL_CERT_FILE": "missing.pem"}
        assert "SSL_CERT_FILE names no" in cli("scan", secure, env=missing, status=1).stderr


@pytest.mark.parametrize("is_served", [False, True])
def test_a_list_is_read_again(saved, is_served):
    with Site({"/1": story(1), "/2": story(2)}) as site:
        path = saved("feeds.opml", opml(f"{site.url}/1"))
        site.pages["/list"] = lambda _: (200, {}, path.read_text())
        with polled(f"{site.url}/list" if is_served else path) as arrived:
            wait_for(lambda: "1-0" in arrived)
            saved("new.opml", opml(f"{site.url}/2")).replace(path)
            wait_for(lambda: arrived[-10:] == ["2-0"] * 10)


def test_comments_are_left_out_and_includes_followed(cli, saved):
    def with_outlines(*outlines):
        return f"<opml><body>{''.join(outlines)}</body></opml>"

    def feed(number, more=""):
        return f'<outline xmlUrl="{site.url}/{number}" {more}/>'

    def include(address):
        return f'<outline type="include" url="{address}"/>'

    with Site({f"/{n}": story(n) for n in range(6)}) as site:
        private = saved("private.opml", with_outlines(feed(5)))
        site.pages["/list"] = with_outlines(feed(4), include("list"), include(private.as_uri()))
        saved("more.opml", with_outlines(feed(3), include("a.opml"), include(f"{site.url}/list")))
        comments = [feed(1, 'isComment="true"'), f'<outline isComment="true">{feed(2)}</outline>']
        path = saved("a.opml", with_outlines(feed(0), *comments, include("more.opml")))
        result = cli("scan", path, status=1)
    assert sorted(event["id"] for event in result.events) == ["0-0", "3-0", "4-0"]
    assert ("only http and https" in result.stderr, "1 refused" in result.stderr) == (True, True)
