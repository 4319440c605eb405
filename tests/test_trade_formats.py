"""API replies, agencies' XML, web archives and pages."""

import gzip
import json

import pytest

from streamdedup.similarity.text.dates import moment_of
from tests.samples import (
    CLEAN,
    DE,
    ISO,
    NEWSML_1,
    NEWSML_G2,
    NITF,
    PAGE,
    RSS,
    lines,
    warc_record,
    warc_reply,
)
from tests.texts import TEXTS


@pytest.fixture
def first_clean(cli, saved):
    return cli("scan", saved("clean.jsonl", lines())).events[0]


def test_items_names_one_of_several_lists_and_a_wrong_field_spoils_nothing(cli, saved):
    path = saved("a.json", json.dumps({"page": {"top": CLEAN[:1], "new": CLEAN}}))
    assert len(cli("scan", path, "--items", "Page.new").events) == 2
    path = saved("b.json", json.dumps({"id": "feed", "title": "Bote", "entries": CLEAN}))
    for hint in ("text=entries", "text=entries.text", "text=missing"):
        assert cli("scan", path, "--field", hint).events == cli("scan", path).events


@pytest.mark.parametrize(
    ("content", "article_id", "source"),
    [(NITF, "1", "Bote"), (NEWSML_1, "urn:newsml:bote.example:20260304:a7", "bote.example")],
    ids=["nitf", "newsml 1"],
)
def test_wire_xml_is_found_in_a_folder_without_a_suffix(
    cli, saved, tmp_path, first_clean, content, article_id, source
):
    (tmp_path / "wire").mkdir()
    event = cli("scan", saved("wire/0001", content).parent).events[0]
    assert (event["id"], event["source"], event["title"]) == (article_id, source, DE.title)
    assert (event["simhash"], moment_of(event["published"])) == (
        first_clean["simhash"],
        moment_of(ISO),
    )


def test_wire_xml_on_kafka_gives_the_events_of_a_file(rig, cli, saved):
    documents = (NEWSML_G2, NEWSML_1)
    expected = cli("scan", *(saved(f"{n}.xml", each) for n, each in enumerate(documents))).events
    rig.send_raw(*({"value": each} for each in documents))
    rig.start_worker()
    assert rig.events(3) == expected


def test_a_page_gives_its_labels_and_keeps_a_body_under_a_suspect_class(cli, saved, first_clean):
    [event] = cli("scan", saved("a.html", PAGE)).events
    labels = ("title", "source", "published", "simhash")
    assert [event[name] for name in labels] == [first_clean[name] for name in labels]
    assert event["url"] == "https://bote.example/speicher"


def test_a_web_archive_gives_its_pages_and_nothing_else(cli, saved):
    records = [
        warc_record("request", "https://a.example/1", b"GET /1 HTTP/1.1\r\n\r\n"),
        warc_reply("https://a.example/1", PAGE),
        warc_reply("https://a.example/gone", PAGE, status=404),
        warc_reply("https://a.example/a.png", "PNG", kind="image/png"),
        warc_reply("https://b.example/2", PAGE, kind="text/html; charset=utf-6"),
    ]
    events = cli("scan", saved("a.warc.gz", b"".join(map(gzip.compress, records)))).events
    assert [(e["id"], e["source"], e["title"], e["copies"]) for e in events] == [
        ("https://a.example/1", "a.example", DE.title, 1),
        ("https://b.example/2", "b.example", DE.title, 2),
    ]


@pytest.mark.parametrize(
    ("charset", "title"),
    [("iso-8859-2", "Śląsk: źródła świętują pięć wieków"), ("iso-8859-5", TEXTS["ru"].title)],
)
def test_a_page_is_read_in_the_encoding_that_it_declares(cli, saved, charset, title):
    page = f'<html><meta charset="{charset}"><title>{title}</title><p>{title}'
    assert cli("scan", saved("a.html", page.encode(charset))).events[0]["title"] == title


def test_one_stray_byte_spoils_one_character(cli, saved):
    table = f'title,text\n{DE.title},"{DE.body}"\n'.encode() + b"Caf\xe9,a b c\n"
    titles = [event["title"] for event in cli("scan", saved("a.csv", table)).events]
    assert titles == [DE.title, "Caf\ufffd"]


def test_unique_keeps_an_items_enclosures_and_categories(cli, saved):
    parts = (
        '<category>Energie</category><enclosure url="https://a.example/1.mp3" type="audio/mpeg"/>'
    )
    record = json.loads(
        cli("scan", saved("a.rss", RSS.replace("</item>", f"{parts}</item>")), "--unique").stdout
    )
    assert record["categories"] == ["Energie"]
    assert record["enclosures"] == [{"url": "https://a.example/1.mp3", "type": "audio/mpeg"}]
