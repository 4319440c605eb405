"""No input within the limits stalls a reader. benchmarks/shapes.py measures the time."""

import gzip
import sys
import tracemalloc
import unicodedata
from unittest.mock import Mock

import numpy
import pyarrow.parquet
import pytest
from PIL import Image

from streamdedup import Article, Detector, InvalidArticleError, Settings
from streamdedup.inputs.batching import fingerprinted, in_batches
from streamdedup.inputs.files import FileReader
from streamdedup.model import limits
from streamdedup.similarity.fingerprint.fingerprinter import Fingerprinter
from streamdedup.similarity.fingerprint.recipe import recipe_for
from streamdedup.similarity.text import boundaries, html
from tests.awkward import SHAPES, feed, record
from tests.rig.web import Site
from tests.samples import items_in_value
from tests.texts import EN

FINGERPRINTER = Fingerprinter(recipe_for(Settings()))


def read_and_prepare(path):
    for batch in in_batches(FileReader().read([str(path)])):
        fingerprinted(FINGERPRINTER.prepare, batch)


def work_on(path, content):
    """Calls made, and the peak of memory."""
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    path.write_text(content, encoding="utf-8")
    tracemalloc.start()
    sys.setprofile(count)
    try:
        read_and_prepare(path)
        return calls, tracemalloc.get_traced_memory()[1]
    finally:
        sys.setprofile(None)
        tracemalloc.stop()


@pytest.mark.extended
@pytest.mark.parametrize("name", SHAPES)
def test_ten_times_the_input_is_about_ten_times_the_work(tmp_path, name):
    path, shape, count = tmp_path / name, SHAPES[name], 600
    path.write_text(shape(10 * count + 1), encoding="utf-8")
    read_and_prepare(path)  # loads what is loaded once
    small, large = work_on(path, shape(count)), work_on(path, shape(10 * count))
    assert large[0] < 15 * small[0]
    assert large[1] < 15 * small[1]


@pytest.mark.parametrize("tag", ["body", "html"])
def test_the_parser_is_spared_repeated_root_tags(tag):
    tree = html.parse_html(SHAPES[f"{tag} tags.html"](5000))
    assert len(tree.document.query_selector(tag).attrs) <= 600
    assert tree.body.text == "x" * 50


@pytest.mark.parametrize("run", ["\u0f73", "\u0301\u0316", "\uff9e\u0301"])
def test_normalising_is_spared_long_runs_of_marks(monkeypatch, run):
    monkeypatch.setattr(boundaries, "unicodedata", spy := Mock(wraps=unicodedata))
    FINGERPRINTER.prepare_all([Article(text="ｶ" + run * 2000)])
    assert 50 < max(len(call.args[1]) for call in spy.normalize.call_args_list) < 200


@pytest.mark.parametrize(
    ("name", "count", "message"),
    [
        ("body tags.html", 70_000, "5,000 different names"),
        ("entities.rss", 9_000, "entities expand to too much"),
        ("empty objects.jsonl", 2_000_000, "objects and arrays"),
        ("bad lines.jsonl", 1_000_000, "10,000 records in a row were refused"),
        ("fields.jsonl", 20_000, "over 10,000 fields"),
    ],
)
def test_what_cannot_be_articles_is_refused(cli, tmp_path, name, count, message):
    (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(SHAPES[name](count).encode()))
    assert message in cli("scan", path, status=1).stderr.splitlines()[-2]


BOMBS = {
    "tags.rss": ("<rss><channel>", "<a/>", "too many tags"),
    "items.rss": ("<rss><channel>", "<item><title>a</title></item>", "too many tags"),
    "outlines.opml": ("<opml><body>", "<outline/>", "too many tags"),
    "numbers.json": ("[", "0,", "too many objects"),
    "one line": ('{"a": [', '"ab",', "too many"),
    "wide text.json": ('[{"text": "😀', "a", "over 350 MB of memory"),
    "rows.csv": ("id,text\n", "1,a b c\n", "too many rows"),
    "blank lines.jsonl": (record(id="no text"), "\n", "lines"),
}


@pytest.mark.parametrize("name", BOMBS)
@pytest.mark.parametrize("is_served", [False, True])
def test_a_bomb_is_refused_before_it_is_parsed(cli, saved, name, is_served):
    start, unit, message = BOMBS[name]
    megabyte = gzip.compress(unit.encode() * (limits.MEGABYTE // len(unit)))
    bomb, good = gzip.compress(start.encode()) + 200 * megabyte, record(id="good", text="a b c")
    with Site({"/": bomb}) as site:
        source = site.url if is_served else saved(f"{name}.gz", bomb)
        result = cli("scan", source, saved("good.jsonl", good), "--jobs", 1, status=1)
    assert message in result.stderr
    assert [event["id"] for event in result.events] == ["good"]


@pytest.mark.parametrize("cell", ["ab,", '"a\n",'])
def test_an_endless_row_costs_only_itself(cli, saved, cell):
    row = (cell + "x" * 200 + ",") * (limits.ARTICLE_BYTES // 200)
    blank_rows = ",\n" * 2**20  # A spreadsheet may save all that it has.
    table = saved("a.csv", f"id,text\n{row}\nnext,a b c\n{blank_rows}")
    result = cli("scan", table, "--jobs", 1, status=1)
    assert "a.csv:2: over the limit of 8 MB" in result.stderr
    assert [event["id"] for event in result.events] == ["next"]


def test_a_parquet_bomb_is_refused(cli, tmp_path):
    zeros = pyarrow.ListArray.from_arrays([0, 2_000_000], numpy.zeros(2_000_000, "int8"))
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a"], "x": zeros}), tmp_path / "a.parquet")
    assert "too much for its size" in cli("scan", tmp_path / "a.parquet", status=1).stderr


def test_an_image_of_too_many_pixels_is_refused(cli, tmp_path):
    Image.new("1", (10_000, 10_000)).save(tmp_path / "a.png")
    assert "over 50,000,000 pixels" in cli("scan", tmp_path / "a.png", status=1).stderr


@pytest.mark.parametrize(
    ("name", "count"), [("blank lines.rss", 200_000), ("categories.rss", 30_000)]
)
def test_a_padded_feed_is_read_with_little_work(tmp_path, name, count):
    assert work_on(tmp_path / name, SHAPES[name](count))[0] < 500_000
    [item] = FileReader().read([str(tmp_path / name)])
    assert item.article.title == "Ferry news of the day"


def test_a_feed_may_have_entities_of_its_own_and_of_html_but_opens_no_file(tmp_path):
    (secret := tmp_path / "secret").write_text("s3cret")
    entities = f'<!DOCTYPE rss [<!ENTITY own "Averly"><!ENTITY file SYSTEM "{secret.as_uri()}">]>'
    text = "<description>&own; caf&eacute; AT&T &amp; co &file;</description>"
    (path := tmp_path / "a.rss").write_text(feed(text, entities))
    [item] = FileReader().read([str(path)])
    assert item.article.text == "Averly café AT&T & co"


def test_a_kafka_record_of_countless_articles_is_refused_once():
    value = b"[" + b'{"text": "a"},' * limits.REQUEST_ARTICLES + b"{}]"
    [refusal] = items_in_value(value)
    assert refusal.error.cause == "too-large"


@pytest.mark.parametrize("field", ["text", "not text"])
def test_memory_follows_the_largest_line_and_not_the_batch(tmp_path, field):
    with (path := tmp_path / "a.jsonl").open("w") as file:
        file.writelines([record(**{field: "a b c", "unused": "x" * limits.MEGABYTE})] * 60)
    tracemalloc.start()
    assert sum(map(len, in_batches(FileReader().read([str(path)])))) == 60
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * limits.MEGABYTE


@pytest.mark.parametrize("kind", ["drop_lines", "drop_endings"])
def test_a_rule_that_backtracks_for_ever_costs_only_its_article(kind):
    rules = {"en": {kind: [r"(\w+\s?)+ reporting", "(a|aa)+b"]}}
    with Detector(Settings(rules=rules)) as detector:
        line = "Several correspondents contributed throughout the weekend."
        assert detector.process(Article(text=f"{EN.body}\n{line}")).type == "new-story"
        with pytest.raises(InvalidArticleError, match=r"rule '\(a\|aa\)\+b' takes too long"):
            detector.process(Article(text=f"{EN.body}\n{'a' * 57}cbc"))
