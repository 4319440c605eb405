"""Files and payloads as users have them give the events of a clean file."""

import gzip
import json
import os
import textwrap
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.files import FileReader
from streamdedup.inputs.items import Item, Refusal, items_in_json
from streamdedup.model import limits
from streamdedup.similarity.text.dates import as_iso
from tests.samples import RSS, SAME_AS_CLEAN, lines
from tests.texts import EN, TEXTS

ZH = TEXTS["zh"]


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_file_gives_the_events_of_a_clean_one(cli, saved, name):
    expected = cli("scan", saved("clean.jsonl", lines())).events
    assert [event["type"] for event in expected] == ["new-story", "duplicate-of"]
    assert cli("scan", saved(name, SAME_AS_CLEAN[name])).events == expected


@pytest.mark.parametrize(
    ("name", "content", "message", "articles"),
    [
        ("a.jsonl", "{oops\n" + lines(), "a.jsonl:1: not JSON at column 2", 2),
        ("a.jsonl", lines().encode() + b'{"text": "\xe9t\xe9"}', "a.jsonl:3: not Unicode", 2),
        ("a.jsonl", '{"text": true}\n' + lines(), "a.jsonl:1: text must be text", 2),
        (
            "a.jsonl",
            '{"payload": {"story": "x"}}',
            "'payload.story'. If one is the text, give --field text=",
            0,
        ),
        ("a.jsonl", '{"text": "x", "a": ' + "[" * 70 + "]" * 70 + "}", "nested over 64 deep", 0),
        (
            "a.jsonl.gz",
            gzip.compress(b"x" * 3 * limits.ARTICLE_BYTES + b"\n" + lines().encode()),
            ":1: over the limit",
            2,
        ),
        ("a.html.gz", gzip.compress(b"x" * 2 * limits.ARTICLE_BYTES), "over the limit of 8 MB", 0),
        (
            "a.jsonl.gz",
            gzip.compress(lines().encode())[:-30],
            "a.jsonl.gz: Compressed file ended",
            0,
        ),
        ("a.jsonl.gz", gzip.compress(b"")[:10] + b"\xff" * 50, "a.jsonl.gz: ", 0),
        ("a.json", '[\n{"text": "a b c"},\n}', "not JSON at line 3", 0),
        ("a.json", '[{"text": "a b c"}, 7]', "a.json#2: expected an object", 1),
        ("a.csv", "id,words\n1,x\n", "columns seen: 'id', 'words'", 0),
        ("a.csv", "id,text\n1,a, b\n2,c\n", "a.csv:2: 3 cells under 2 columns", 1),
        (
            "a.csv",
            'id,text\n1,a\n2,"b\n3,c\n',
            "a.csv:3: a quote is out of place, which spoils lines 3 to 4",
            1,
        ),
        ("a.rss", RSS[:-40], "broken or cut short", 1),
        ("a.xml", "<stock><part/></stock>", "not an RSS or Atom feed", 0),
        ("a.xlsx", b"PK\3\4", "save it as CSV", 0),
        ("a.pdf", b"%PDF-1.7", "this is a PDF", 0),
        ("a.avro", b"Obj\1\4", "this is Avro", 0),
        ("a.parquet", SAME_AS_CLEAN["table.parquet"][:-9], "cannot read the Parquet file", 0),
        ("a.jsonl.xz", SAME_AS_CLEAN["zipped.rss.xz"][:99], "a.jsonl.xz: ", 0),
        (
            "a.json",
            f'{{"top": [{lines(end=",")[:-1]}], "new": [{lines(end=",")[:-1]}]}}',
            "top and new: name one with --items",
            0,
        ),
        ("a.png", b"nothing", "not a PNG, JPEG or TIFF image", 0),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_bad_input_is_named_and_the_rest_goes_on(cli, saved, name, content, message, articles):
    result = cli("scan", saved(name, content), saved("next.jsonl", lines(source="next")), status=1)
    assert message in result.stderr
    assert sum(event.get("source") != "next" for event in result.events) >= articles
    assert [event["source"] for event in result.events[-2:]] == ["next", "next"]


def test_field_maps_anything_else(cli, saved):
    nested = saved("a.jsonl", json.dumps({"Payload": {"parts": [{"BODY": EN.body}]}, "text": "no"}))
    columns = saved("a.csv", f'Nr;Der Text\n5;"{EN.body}"')
    [first] = cli("scan", nested, "--field", "text=payload.parts.0.body").events
    [second] = cli("scan", columns, "--field", "text=der text", "--field", "id=nr").events
    assert (first["id"], second["id"], first["simhash"]) == (f"{nested}:1", "5", second["simhash"])


@pytest.mark.parametrize("items", [[], [{"title": "One of five"}]])
def test_an_article_with_items_of_its_own_is_no_feed(cli, saved, items):
    record = {"id": "list", "title": "Five novels of the year", "items": items, "url": "u" * 5000}
    assert [event["id"] for event in cli("scan", saved("a.jsonl", json.dumps(record))).events] == [
        "list"
    ]


def test_a_body_in_blocks_is_read_whole():
    blocks = [{"type": "p", "value": paragraph} for paragraph in EN.story]
    assert Mapper().article({"content": blocks}, "place").text == EN.body


def test_an_open_quote_in_a_tab_separated_file_is_text(cli, saved):
    events = cli("scan", saved("a.tsv", 'title\tlang\n"We will win\ten\nNext item\ten\n')).events
    assert [(event["title"], event["id"][-1]) for event in events] == [
        ('"We will win', "2"),
        ("Next item", "3"),
    ]


def test_a_pipe_that_starts_slowly_is_read_like_a_file(tmp_path):
    def write_slowly():
        with pipe.open("wb", buffering=0) as file:
            for part in ('<?xml version="1.0"?>\n', RSS):
                file.write(part.encode())
                time.sleep(0.2)

    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write_slowly).start()
    assert [item.article.id for item in FileReader().read([str(pipe)])] == ["1", "2"]


def test_a_very_long_cell_is_read(cli, saved):
    assert len(cli("scan", saved("a.csv", "text\n" + "word " * 100_000)).events) == 1


def test_a_folder_of_pages_and_texts_in_their_own_encodings(cli, saved, tmp_path):
    japanese = "港の近くに新しい修理センターが開いた。年内に百人を雇う予定だという。"
    for name, charset, text in [("1", "gbk", ZH.body), ("2", "shift_jis", japanese)]:
        saved(f"{name}a.txt", text)
        saved(f"{name}b.HTML", f'<html><meta charset="{charset}"><body><p>{text}'.encode(charset))
    saved("notes.docx", "x")
    saved(".hidden.txt", "x")
    result = cli("scan", tmp_path)
    assert [event.get("relation") for event in result.events] == [None, "identical"] * 2
    assert "skipped 1 files" in result.stderr


def test_scans_match_their_text_and_blank_ones_nothing(cli, saved, tmp_path):
    saved("a.txt", EN.story[0])
    page = Image.new("L", (1400, 300), "white")
    for name in ("b.jpg", "c.tif"):
        page.save(tmp_path / name)
    wrapped = "\n".join(textwrap.wrap(EN.story[0], 60))
    ImageDraw.Draw(page).multiline_text(
        (30, 30), wrapped, font=ImageFont.load_default(36), spacing=16
    )
    page.save(tmp_path / "d.png")
    events = cli("scan", tmp_path).events
    assert [event.get("reason") for event in events] == [None, "too-short", "too-short", None]
    assert events[3]["duplicate_of"] == events[0]["id"]
    assert "install Tesseract" in cli("scan", tmp_path / "d.png", env={"PATH": ""}, status=1).stderr


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2026-03-04 10:00:00", "2026-03-04 10:00:00"),
        ("Wed, 04 Mar 2026 10:00:00 EST", "2026-03-04T10:00:00-05:00"),
        ("March 4, 2026", "2026-03-04"),
        ("2026/03/04 10:00", "2026-03-04T10:00:00"),
        ("25.03.2026", "2026-03-25"),
        ("04/03/2026", "04/03/2026"),
        ("Wed, 04 Mar 2026 10:00:00 GMT+8", "2026-03-04T10:00:00+08:00"),
        ("Mi, 04 Mär 2026 10:00:00 MEZ", "2026-03-04T10:00:00+01:00"),
        ("4 Mar 2026 10:00 JST", "2026-03-04T10:00:00+09:00"),
        ("202610050857", "2026-10-05T08:57:00"),
        ("March", "March"),
        ("yesterday", "yesterday"),
    ],
)
def test_dates_are_read_but_never_guessed(written, expected):
    assert as_iso(written) == expected


names = st.sampled_from(["id", "text", "title", "html", "source", "published", "items", "value"])
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=5),
)


@given(json_values.map(lambda value: json.dumps(value).encode()) | st.binary())
def test_any_record_is_articles_or_refusals(data):
    for item in items_in_json(data, "place", Mapper({"url": "source.0.value"})):
        assert item.error.detail if isinstance(item, Refusal) else item.article.id


@given(st.sampled_from(list(SAME_AS_CLEAN)), st.integers(0, 3000), st.binary(max_size=4))
def test_any_damaged_file_is_articles_or_refusals(tmp_path, name, at, noise):
    content = SAME_AS_CLEAN[name]
    data = content if isinstance(content, bytes) else content.encode()
    (path := tmp_path / name).write_bytes(data[:at] + noise + data[at + 2 :])
    assert {type(item) for item in FileReader().read([str(path)])} in (
        {Item},
        {Refusal},
        {Item, Refusal},
    )
