"""URLs, OPML lists and `--every`, against servers on loopback."""

import gzip
import json
import subprocess
import threading
import time

import pytest

from streamdedup.inputs import fetching
from streamdedup.model import limits
from tests.rig.servers import STREAMDEDUP, free_port, wait_for
from tests.rig.web import Site
from tests.samples import RSS, lines
from tests.texts import as_record, made_up


def opml(*urls):
    outlines = "".join(f'<outline xmlUrl="{url}"/>' for url in urls)
    return f'<opml version="2.0"><body><outline text="News">{outlines}</outline></body></opml>'


def redirect(url):
    return lambda _: (302, {"Location": url}, "")


def story(number):
    return json.dumps([as_record(made_up(number))])


def test_an_address_gives_the_events_of_the_file(cli, saved):
    pages = {
        "/moved": redirect("/feed"),
        "/feed": lambda _: (200, {"Content-Encoding": "gzip"}, gzip.compress(RSS.encode())),
    }
    with Site(pages) as site:
        assert (
            cli("scan", f"{site.url}/moved").events == cli("scan", saved("a.jsonl", lines())).events
        )
    assert site.requests[0][1]["User-Agent"].startswith("streamdedup/")


def test_dead_feeds_are_reported_and_hold_up_no_other(cli, saved, monkeypatch):
    monkeypatch.setattr(limits, "FEED_SECONDS", 1)
    monkeypatch.setattr(limits, "FEED_BYTES", limits.MEGABYTE)
    problems = {
        "/slow": (lambda _: time.sleep(3) or (200, {}, ""), "no whole answer within 1 s"),
        "/huge": (" " * 2 * limits.MEGABYTE, "over the limit of 1 MB"),
        "/loop": (redirect("/loop"), "over 5 redirects"),
        "/file": (redirect("file:///a.rss"), "only http and https"),
        "/page": ("<html><body>We have moved", "a web page, where a feed was listed"),
        "/locked": (lambda _: (401, {}, ""), "HTTP 401"),
    }
    with Site({path: page for path, (page, _) in problems.items()} | {"/good": story(1)}) as site:
        urls = [f"{site.url}{path}?key=s3cret" for path in (*problems, "/good")]
        result = cli(
            "scan", saved("feeds.opml", opml(*urls, f"http://127.0.0.1:{free_port()}")), status=1
        )
    assert [event["id"] for event in result.events] == ["1-0"]
    for path, (_, message) in problems.items():
        assert any(f"{path}: " in line and message in line for line in result.stderr.splitlines())
    assert ("7 refused" in result.stderr, "s3cret" in result.stderr) == (True, False)


def test_a_host_is_asked_twice_at_once_at_most_and_left_alone_when_it_says_so(cli):
    def counted(_):
        at_once.append(next(free for free in (1, 2, 3) if slots[free].acquire(blocking=free == 3)))
        slot = at_once[-1]
        time.sleep(0.1)
        slots[slot].release()
        return 200, {}, story(1)

    at_once, slots = [], {n: threading.Lock() for n in (1, 2, 3)}
    with (
        Site({"/": counted}) as calm,
        Site({"/": lambda _: (429, {"Retry-After": "600"}, "")}) as busy,
    ):
        result = cli(
            "scan", *(f"{site.url}/?{n}" for n in range(6) for site in (calm, busy)), status=1
        )
    assert (len(result.events), max(at_once)) == (6, 2)
    assert len(busy.requests) <= 2
    assert "asks for 600 s of rest" in result.stderr


@pytest.mark.parametrize("way", ["redirect", "list", "a name that changes its address"])
def test_a_public_server_cannot_point_at_a_private_one(cli, monkeypatch, way):
    """Both are on loopback: the test has the first count as public."""

    async def always_public(_):
        return ["127.0.0.2"]

    monkeypatch.setattr(fetching, "is_public", lambda address: address == "127.0.0.2")
    if way.startswith("a name"):
        monkeypatch.setattr(fetching, "_addresses_of", always_public)
    with Site({"/": story(1)}) as private:
        page = opml(private.url) if way == "list" else redirect(private.url)
        with Site({"/": page}, "127.0.0.2") as public:
            assert "points at a private address" in cli("scan", public.url, status=1).stderr
    assert private.requests == []


def test_which_addresses_are_private():
    private = [
        "127.0.0.1",
        "10.1.2.3",
        "192.168.0.9",
        "169.254.0.7",
        "::1",
        "::ffff:10.1.2.3",
        "fe80::1%lo",
    ]
    assert [a for a in (*private, "8.8.8.8") if fetching.is_public(a)] == ["8.8.8.8"]


@pytest.mark.slow
def test_polling_is_a_small_aggregator(saved, tmp_path):
    def feed(headers):
        tag = f'"{len(listed)}"'
        return (
            (304, {}, "")
            if headers["If-None-Match"] == tag
            else (200, {"ETag": tag}, json.dumps(listed))
        )

    listed = [as_record(made_up(1))]
    with Site({"/feed": feed}) as site:
        feeds = saved("feeds.opml", opml(f"{site.url}/feed", f"{site.url}/gone"))
        command = [
            *STREAMDEDUP,
            "scan",
            feeds,
            "--every",
            "1s",
            "--unique",
            "--store",
            tmp_path / "db",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as scan:
            try:
                assert json.loads(scan.stdout.readline())["id"] == "1-0"
                wait_for(lambda: any(headers["If-None-Match"] for _, headers in site.requests))
                listed += [as_record(made_up(1, 1)), as_record(made_up(2))]
                assert json.loads(scan.stdout.readline())["id"] == "2-0"
            finally:
                scan.terminate()
            assert (scan.stdout.read(), scan.wait(30)) == (b"", 0)


def test_publish_sends_a_feeds_items_to_kafka(rig, cli):
    with Site({"/": RSS}) as site:
        cli("publish", site.url, "--brokers", rig.brokers, "--input-topic", rig.input)
        expected = cli("scan", site.url).events
    rig.start_worker()
    assert rig.events(2) == expected
