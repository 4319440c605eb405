"""Damage in one item costs no other, and a feed's charset is the one that its server names."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamdedup.inputs.feeds import records_in_xml
from streamdedup.inputs.files import FileReader
from streamdedup.inputs.items import Item
from streamdedup.model import limits
from tests.rig.web import Site
from tests.samples import items_in_value

RSS_ITEM = (
    "<item><title>Title {0}</title><description>{1}</description>"
    "<link>https://post.example/{0}</link><guid>{0}</guid></item>\n"
)
ATOM_ENTRY = (
    "<entry><title>Title {0}</title><content>{1}</content>"
    '<link href="https://post.example/{0}"/><id>{0}</id></entry>\n'
)
FORMS = {
    "rss": ("<rss><channel><title>Post</title>{}</channel></rss>", RSS_ITEM),
    "atom": ('<feed xmlns="http://www.w3.org/2005/Atom"><title>Post</title>{}</feed>', ATOM_ENTRY),
}
# The ends of a comment and of a section come later, where a cut one could run on to.
TEXTS = ["First.", "Second.", "<![CDATA[<p>Third.</p>]]>", "Fourth -->", "<!-- note -->Fifth."]


def feed(second, form="rss", texts=TEXTS):
    whole, item = FORMS[form]
    return whole.format(
        "".join(item.format(n, second if n == 1 else t) for n, t in enumerate(texts))
    )


def read(content):
    return list(records_in_xml(content.encode()))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "damage",
    [
        *("</p></div>", "</p>" * 9, "<p><b>" * 300, "<br>", "<!-- cut", "<![CDATA[ cut", "]]>"),
        *('<a href="https://cut', "<a href=x b b=1 b=2>", "1 < 2 & 3", "<?php cut", "<o:p>"),
        *("&#0;&#xD800;\x0b\uffff&nope;", "<!DOCTYPE html>", "<!-- a -- b -->", "</rss></feed>"),
    ],
    ids=lambda damage: ascii(damage[:20]),
)
@pytest.mark.parametrize("count", [4, 5])  # With four, some of these are even well-formed.
def test_a_damaged_text_costs_no_item_and_no_field(form, damage, count):
    clean, damaged = (read(feed(f"Second. {x}", form, TEXTS[:count])) for x in ("", damage))
    assert "Second." in damaged[1].pop("text")
    del clean[1]["text"]
    assert damaged == clean


@pytest.mark.parametrize(
    ("whole", "left"),
    [
        ("<guid>1</guid></item>", "<guid>1</guid>"),
        ("<guid>1</guid></item>", "<guid>1</guid></item></item></channel></rss>"),
        ("<item><title>Title 1", "<title>Title 1"),
        ("Title 1</title>", "Title 1"),
        ("Title 1</title>", "Title 1</TITLE>"),
        ("Title 1</title>", "<![CDATA[Title 1</title>"),
        ("Second.</description>", "Second."),
    ],
)
def test_a_lost_tag_is_made_up_for(whole, left):
    assert read(feed("Second.").replace(whole, left)) == read(feed("Second."))


@given(
    st.integers(0, len(RSS_ITEM)), st.integers(0, 30), st.text("<>/!-[]&\"' CDATAitem?", max_size=9)
)
def test_any_damage_within_an_item_spares_the_others(at, lost, noise):
    item = RSS_ITEM.format(1, "Second.")
    damaged = read(feed("Second.").replace(item, item[:at] + noise + item[at + lost :]))
    clean = read(feed("Second."))
    assert [damaged[0], *damaged[-2:]] == [clean[0], *clean[-2:]]


@pytest.mark.parametrize("damage", ["", "</p>"])
def test_items_that_are_only_quoted_or_commented_out_stay_so(damage):
    items = RSS_ITEM.format(8, "x") + RSS_ITEM.format(9, "y")
    records = read(feed(f"{damage}<![CDATA[{items}]]><!-- {items} -->"))
    assert [record["id"] for record in records] == list("01234")
    assert records[1]["text"] == items.strip()


@pytest.mark.parametrize(
    ("content", "ids", "message"),
    [
        (lambda: feed("x" * 11 * limits.MEGABYTE), "0234", "over the limit of 8 MB"),
        (lambda: feed("x").replace("<item>", "", 1), "1234", "first item has no start tag"),
        (lambda: feed("x").partition("<item><title>Title 3")[0], "012", "cut short"),
    ],
)
def test_what_is_lost_is_reported(saved, content, ids, message):
    results = list(FileReader().read([str(saved("a.rss", content()))]))
    assert [each.article.id for each in results if isinstance(each, Item)] == list(ids)
    [refusal] = [str(each) for each in results if not isinstance(each, Item)]
    assert message in refusal


def test_a_kafka_record_that_is_cut_short_gives_its_whole_items():
    value = feed("x").partition("<item><title>Title 2")[0].encode()
    *items, refusal = items_in_value(value)
    assert ([item.article.id for item in items], refusal.error.cause) == (["0", "1"], "syntax")


TITLE = "Мост"
RSS = f"<rss><channel><item><title>{TITLE}</title></item></channel></rss>"
BODIES = {
    "rss": RSS,
    "misdeclared": f'<?xml version="1.0" encoding="latin1"?>{RSS}',
    "json": json.dumps([{"title": TITLE}], ensure_ascii=False),
    "lines": json.dumps({"title": TITLE}, ensure_ascii=False) + "\n",
    "table": f"id,title\n1,{TITLE}\n",
    "page": f'<html><meta charset="latin1"><title>{TITLE}</title><p>{TITLE}',
}


@pytest.mark.parametrize("body", BODIES)
def test_the_charset_of_http_counts_unless_the_bytes_are_utf_8(cli, body):
    def page(encoding):
        header = {"Content-Type": 'text/plain; Charset="KOI8-R"', "Content-Encoding": "gzip"}
        return lambda _: (200, header, gzip.compress(BODIES[body].encode(encoding)))

    with Site({"/1": page("koi8-r"), "/2": page("utf-8")}) as site:
        events = cli("scan", f"{site.url}/1", f"{site.url}/2").events
    assert [event["title"] for event in events] == [TITLE, TITLE]


@pytest.mark.parametrize("charset", ["utf-8", "us-ascii", "utf-16", "punycode", "unknown"])
def test_a_charset_that_cannot_be_right_leaves_it_to_the_declaration(charset):
    data = f'<?xml version="1.0" encoding="cp866"?>{RSS}'.encode("cp866")
    [item] = FileReader().read_download(data, f"text/xml; charset={charset}", "feed", False)
    assert item.article.title == TITLE


def test_a_character_that_is_cut_in_half_spoils_no_other():
    data = feed(f"{TITLE} {TITLE}|").encode().replace(b"|", b"\xd0")
    assert list(records_in_xml(data))[1]["text"] == f"{TITLE} {TITLE}\ufffd"
