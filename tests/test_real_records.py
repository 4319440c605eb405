"""Records as crawlers, feeds and databases really write them."""

import gzip
import json

import brotli
import pytest

from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.files import FileReader
from streamdedup.similarity.text.dates import as_iso
from tests.samples import DE, PAGE, warc_record, warc_reply
from tests.texts import EN, TEXTS

TEASER = "More inside."


def chunked(body):
    return b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


def reply(headers, body):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{headers}\r\n".encode()
    return warc_record("response", "https://odd.example/1", head + body)


BOTH = "Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n"
HTML = PAGE.encode()
ODD_RECORDS = {
    "coded as it says": (reply(BOTH, chunked(gzip.compress(HTML))), "read"),
    "already decoded": (reply(BOTH, HTML), "read"),
    "only unchunked": (reply(BOTH, gzip.compress(HTML)), "read"),
    "only unzipped": (reply(BOTH, chunked(HTML)), "read"),
    "brotli": (reply("Content-Encoding: br\r\n", brotli.compress(HTML)), "read"),
    "a charset for a coding": (reply("Content-Encoding: UTF-8\r\n", HTML), "read"),
    "line feeds alone": (
        warc_record("response", "https://odd.example/1", b"HTTP/1.0 200 OK\nServer: a\n\n" + HTML),
        "read",
    ),
    "no headers": (warc_record("response", "https://odd.example/1", HTML), "read"),
    "a look-up": (warc_record("response", "dns:odd.example", b"odd.example. IN A"), "passed over"),
    "empty": (warc_record("response", "https://odd.example/1", b""), "passed over"),
    "stray lines": (b"left by a crash\r\n\r\n", "passed over"),
    "damaged gzip": (reply(BOTH, gzip.compress(HTML)[:12] + b"\xff" * 99), "refused"),
    "an unknown coding": (reply("Content-Encoding: lzw\r\n", b"\x1f\x9d\x90"), "refused"),
    "endless headers": (reply("Cookie: " + "x" * 100_000 + "\r\n", HTML), "refused"),
    "a bomb": (reply(BOTH, chunked(gzip.compress(b"<p>" * 10**7))), "refused"),
}


@pytest.mark.parametrize(("odd", "fate"), ODD_RECORDS.values(), ids=ODD_RECORDS)
def test_an_odd_record_in_a_web_archive_costs_no_other(cli, saved, odd, fate):
    before, after = (warc_reply(f"https://{name}.example/1", PAGE) for name in "az")
    result = cli("scan", saved("a.warc", before + odd + after), status=int(fate == "refused"))
    sources = ["a.example", *["odd.example"] * (fate == "read"), "z.example"]
    assert [(e["source"], e["title"]) for e in result.events] == [(s, DE.title) for s in sources]


@pytest.mark.parametrize(
    ("field", "value", "names"),
    [
        ("text", EN.body, "story_text articleText full_content plain_text news_body Article"),
        ("title", "A headline", "article_title storyHeadline"),
        ("url", "https://post.example/1", "article_url resolved_url"),
        ("source", "The Post", "media_name outlet Publication newspaper publisher_name"),
        ("published", "2026-03-04", "publishing_date posted_at datetime release_time date_gmt"),
    ],
)
def test_a_plain_name_is_read(field, value, names):
    for name in names.split():
        article = Mapper().article({"description": TEASER, name: value}, "place")
        assert getattr(article, field) == value, name


def test_a_plain_name_needs_a_value_that_fits_and_never_beats_a_known_one():
    odd = {"story": 17, "outlet": "42", "posted": True, "media": "video", "article_url": "none"}
    article = Mapper().article({"description": TEASER, **odd}, "place")
    assert (article.text, article.source, article.published, article.url) == (TEASER, *[None] * 3)
    record = {"text": EN.story[0], "story_text": EN.body, "source": "Post", "outlet": "Other"}
    article = Mapper().article(record, "place")
    assert (article.text, article.source) == (EN.story[0], "Post")


@pytest.mark.parametrize(
    "other",
    [
        {"sections": ["World news and current affairs", "Politics and government in Europe"] * 3},
        {"page": "Subscribe now to read on, and get all of our articles for a whole month."},
        {"raw_content": json.dumps({"note": EN.body})},
        {"story_text": EN.story[0][:70]},
        {"media_title": "A photo of the bridge", "paper_title": "On bridges"},
    ],
    ids=lambda other: next(iter(other)),
)
def test_a_name_that_only_sounds_plain_is_not_read(other):
    article = Mapper().article({"description": EN.story[0], **other}, "place")
    assert (article.text, article.source) == (EN.story[0], None)


@pytest.mark.parametrize(
    "body",
    [
        {"value": EN.body, "children": [{"name": "photo"}]},
        {"rendered": EN.body, "blocks": [{"blockName": "core/image"}]},
        {"text": EN.body, "paragraphs": EN.story},
    ],
)
def test_a_list_beside_a_bodys_text_changes_nothing(body):
    assert Mapper().article({"body": body}, "place").text == EN.body


def test_a_title_above_a_header_is_not_taken_for_one_with_plain_names(cli, saved):
    table = f'Article,Press review\nid,story_text,publishing_date\n1,"{EN.body}",04/03/2026\n'
    [event] = cli("scan", saved("a.csv", table)).events
    assert (event["id"], event["published"]) == ("1", "04/03/2026")


def test_what_is_passed_over_is_named_once_with_the_option_that_reads_it(cli, saved):
    odd = {
        "x": {"der Inhalt": EN.body},
        "crawl_time": "2026-03-04T10:00:00Z",
        "clean_url": "a.example",
    }
    odd = {"published_date_precision": "full", "media_type": "image"} | odd
    records = [{"id": n, "summary": TEASER, "tags": ["a b"] * 99, **odd} for n in range(50)]
    path = saved("a.json", json.dumps(records))
    warnings = [line for line in cli("scan", path).stderr.splitlines() if "warning" in line]
    assert sorted(line.partition("give ")[2] for line in warnings) == [
        "--field 'text=x.der Inhalt'",
        "--field published=crawl_time",
        "--field source=clean_url",
    ]
    fields = ("published=crawl_time", "source=clean_url", "text=x.der Inhalt")
    assert "warning" not in cli("scan", path, *(f"--field={each}" for each in fields)).stderr


def test_publish_too_names_it_only_once(rig, cli, saved):
    records = [{"id": n, "summary": TEASER, "inhalt": EN.body} for n in range(5)]
    command = ("publish", saved("a.json", json.dumps(records)), "--brokers", rig.brokers)
    assert cli(*command, "--input-topic", rig.input).stderr.count("passed over") == 1


def test_a_body_in_sections_is_one_article(cli, saved):
    sections = [
        {"headline": [], "paragraphs": EN.story[:1]},
        {"headline": ["What comes next"], "paragraphs": EN.story[1:]},
    ]
    whole = "\n".join([EN.story[0], "What comes next", *EN.story[1:]])
    for body in ({"body": {"summary": [], "sections": sections}}, {"sections": sections}):
        path = saved("a.jsonl", json.dumps({"title": EN.title, "authors": [], **body}))
        [item] = FileReader().read([str(path)])
        assert (item.article.title, item.article.text) == (EN.title, whole)


@pytest.mark.parametrize(
    "boundary",
    [
        "{} of 2 DOCUMENTS",
        "Dokument {} von 2",
        "End of Document",
        "Document WIRE000020260304em34000{}1",
    ],
)
@pytest.mark.parametrize("name", ["a.html", "a.txt", "unnamed"])
def test_an_export_of_many_articles_is_refused_as_one(cli, saved, boundary, name):
    lines = [line for n in (1, 2) for line in (f"   {boundary.format(n)}", EN.title, EN.body)]
    content = "<html><p>" + "</p><p>".join(lines) if "html" in name else "\r\n".join(lines)
    assert "export of many articles" in cli("scan", saved(name, content), status=1).stderr
    single = ["1 of 1 DOCUMENT", EN.body, "1 of 1 DOCUMENT", "End of Document"]
    assert len(cli("scan", saved("single.txt", "\n".join(single))).events) == 1


@pytest.mark.parametrize(
    ("parts", "field", "expected"),
    [
        (
            '<title type="html">A &lt;i&gt;new&lt;/i&gt; &amp;amp; old</title>',
            "title",
            "A new & old",
        ),
        ('<title type="xhtml"><div>A <b>new</b> &amp; old</div></title>', "title", "A new & old"),
        ('<title type="html">Bridge&lt;br&gt;closed</title>', "title", "Bridge closed"),
        ("<title>1 &lt;b&gt; 2</title>", "title", "1 <b> 2"),
        ('<link href="a"/>', "url", "https://post.example/news/a"),
        ('<link xml:base="/2026/" href="a"/>', "url", "https://post.example/2026/a"),
        ('<link rel="self" href="s"/><link href="a"/>', "url", "https://post.example/news/a"),
        ('<link rel="enclosure">https://b.example/1.jpg</link>', "url", None),
        (
            '<link type="application/pdf" href="/p"/><link type="text/html" href="/a"/>',
            "url",
            "https://post.example/a",
        ),
    ],
)
def test_an_atom_entry(saved, parts, field, expected):
    root = '<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://post.example/news/">'
    feed = f"{root}<entry><id>1</id><summary>Text</summary>{parts}</entry></feed>"
    [item] = FileReader().read([str(saved("a.atom", feed))])
    assert getattr(item.article, field) == expected


@pytest.mark.parametrize(
    ("written", "offset"),
    [
        ("Wed, 01 Jul 2026 10:00:00 Europe/Lisbon", "+01:00"),
        ("2026-07-01 10:00:00 (America/Argentina/Buenos_Aires)", "-03:00"),
        ("2026-07-01T10:00:00+09:00[Asia/Tokyo]", "+09:00"),
        ("2026-07-01T10:00:00[Asia/Kolkata]", "+05:30"),
        ("Wed Jul 01 2026 10:00:00 GMT+0200 (Central European Summer Time)", "+02:00"),
        ("2026-07-01 10:00:00 +0530 IST", "+05:30"),
        ("2026-07-01 10:00:00 +0000 UTC", "Z"),
        ("Wed, 01 Jul 2026 10:00:00 -0700 (PDT)", "-07:00"),
        ("July 1, 2026 10:00 AM ET", "-04:00"),
        ("July 1, 2026 10:00 a.m. ET", "-04:00"),
        ("July 1, 2026, 10:00 am, PT", "-07:00"),
        ("2026-07-01 10:00 US/Eastern", "-04:00"),
        ("2026-07-01 10:00 Etc/GMT+2", "-02:00"),
        ("10:00 +0100 Jul 1 2026", "+01:00"),
        ("Wed Jul 01 10:00:00 +0000 2026", "Z"),
        ("1 July 2026 10:00 (CEST)", "+02:00"),
        ("2026-07-01 10:00:00 CEST", "+02:00"),
        ("2026-07-01 10:00:00 Europe/Nowhere", ""),
    ],
)
def test_a_zone_after_the_time(written, offset):
    assert as_iso(written) == f"2026-07-01T10:00:00{offset}"


@pytest.mark.parametrize(
    ("charset", "title"), [("gb2312", TEXTS["zh"].title), ("iso-8859-1", "Café opens")]
)
def test_utf_8_is_read_as_that_under_an_old_declaration(cli, saved, charset, title):
    page = f'<html><meta charset="{charset}"><title>{title}</title><p>Text'
    feed = (
        f'<?xml version="1.0" encoding="{charset}"?><rss><item><title>{title}</title></item></rss>'
    )
    archive = warc_reply("https://a.example/1", page, kind=f"text/html; charset={charset}")
    files = {"a.html": page, "a.rss": feed, "a.warc": archive, "a.csv": f"title\n{title}"}
    events = cli("scan", *(saved(name, content) for name, content in files.items())).events
    assert [event["title"] for event in events] == [title] * len(files)


@pytest.mark.parametrize("charset", ["shift_jis", "iso-2022-jp"])
def test_a_page_in_an_older_encoding_survives_being_cut_within_a_character(cli, saved, charset):
    page = f"<html><title>{(title := '港の近くに修理センターが開いた')}</title><p>{title}"
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset={charset}\r\n\r\n".encode()
    archive = warc_record("response", "https://a.example/1", head + page.encode(charset)[:-1])
    assert cli("scan", saved("a.warc", archive)).events[0]["title"] == title


@pytest.mark.parametrize(
    ("link", "url"), [("/a", "https://post.example/a"), ("www.b.example/a", "www.b.example/a")]
)
def test_a_link_in_rss_starts_from_the_site_only_if_it_is_plainly_relative(saved, link, url):
    item = f"<item><title>A</title><link>{link}</link></item>"
    feed = f"<rss><channel><link>https://post.example/news/</link>{item}</channel></rss>"
    assert next(FileReader().read([str(saved("a.rss", feed))])).article.url == url
