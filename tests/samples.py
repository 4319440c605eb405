"""Two articles in every form that a reader takes."""

import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import datetime
from html import escape
from types import SimpleNamespace

import pyarrow.parquet
import zstandard

from streamdedup.inputs.fields import Mapper
from streamdedup.worker.contents import items_in_record
from tests.texts import TEXTS

DE = TEXTS["de"]
ISO, RFC_822, EPOCH = "2026-03-04T10:00:00Z", "Wed, 04 Mar 2026 10:00:00 GMT", 1772618400
CLEAN = [
    {"id": "1", "title": DE.title, "text": DE.body, "source": "Bote", "published": ISO},
    {
        "id": "2",
        "title": DE.new_title,
        "text": DE.body + ' "Schön"; ja.',
        "source": "Bote",
        "published": ISO,
    },
]


def lines(records=CLEAN, end="\n", **changes):
    return "".join(json.dumps(record | changes, ensure_ascii=False) + end for record in records)


def table(separator=",", header=None):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [header or CLEAN[0], *map(dict.values, CLEAN)]
    )
    return text.getvalue()


def renamed(names):
    return [dict(zip(names.split(), record.values(), strict=True)) for record in CLEAN]


def as_html(text):
    return "".join(f"<p>{escape(paragraph)}</p>" for paragraph in text.splitlines())


def xml_items(template):
    return "".join(template.format(**{k: escape(v) for k, v in record.items()}) for record in CLEAN)


NEWSAPI = [
    record | {"source": {"id": None, "name": "Bote"}, "description": "Kurz"}
    for record in renamed("id title content source publishedAt")
]
JSON_FEED = renamed("id title content_text _unused date_published")
NINJS_3 = [
    record
    | {
        "headlines": [
            {"role": "sub", "value": "Kurz"},
            {"role": "main", "value": record["headlines"]},
        ],
        "bodies": [{"value": record["bodies"]}],
    }
    for record in renamed("guid headlines bodies copyrightHolder versionCreated")
]
RSS = '<rss version="2.0"><channel><title>Bote</title>{}</channel></rss>'.format(
    xml_items(
        '<item><guid isPermaLink="false">{id}</guid><title>{title}</title>'
        f"<description>{{text}}</description><pubDate>{RFC_822}</pubDate></item>"
    )
)
ATOM = '<feed xmlns="http://www.w3.org/2005/Atom"><title>Bote</title>{}</feed>'.format(
    xml_items(
        "<entry><id>{id}</id><title>{title}</title><summary>Kurz</summary>"
        "<content>{text}</content><updated>{published}</updated></entry>"
    )
)
NEWSML_G2 = '<n:newsMessage xmlns:n="urn:nar"><n:itemSet>{}</n:itemSet></n:newsMessage>'.format(
    '<n:newsItem guid="photo"><n:itemClass qcode="ninat:picture"/></n:newsItem>'
    + xml_items(
        '<n:newsItem guid="{id}"><n:itemMeta><n:itemClass qcode="ninat:text"/>'
        "<n:provider><n:name>{source}</n:name></n:provider><n:title>SLUG</n:title>"
        "<n:versionCreated>{published}</n:versionCreated></n:itemMeta>"
        "<n:contentMeta><n:headline>{title}</n:headline></n:contentMeta>"
        "<n:contentSet><n:inlineData>{text}</n:inlineData></n:contentSet></n:newsItem>"
    )
)
NITF = xml_items(
    '<?xml version="1.0"?><nitf><head><title>SLUG</title><docdata><doc-id id-string="{id}"/>'
    '<date.issue norm="20260304T100000Z"/><doc.copyright holder="{source}"/></docdata></head>'
    "<body><body.head><hedline><hl1>{title}</hl1></hedline></body.head>"
    "<body.content><p>{text}</p></body.content></body></nitf>\n"
)
NEWSML_1 = (
    "<NewsML><NewsItem><Identification><NewsIdentifier><ProviderId>bote.example</ProviderId>"
    "<DateId>20260304</DateId><NewsItemId>a7</NewsItemId><RevisionId>2</RevisionId>"
    "</NewsIdentifier></Identification><NewsManagement>"
    '<ThisRevisionCreated>20260304T110000+0100</ThisRevisionCreated><Status FormalName="Usable"/>'
    f"</NewsManagement><NewsComponent><NewsLines><HeadLine>{DE.title}</HeadLine></NewsLines>"
    f"<ContentItem><DataContent>{as_html(DE.body)}</DataContent></ContentItem>"
    "</NewsComponent></NewsItem></NewsML>"
)
PAGE = (
    f'<html><head><title>Bote</title><meta property="og:title" content="{DE.title}">'
    f'<meta property="og:site_name" content="Bote"><meta name="date" content="{RFC_822}">'
    '<link rel="canonical" href="https://bote.example/speicher"></head><body><nav>Start Sport</nav>'
    f'<div class="sidebar-layout">{as_html(DE.body)}</div></body></html>'
)


def warc_record(kind, url, content):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nContent-Length: {len(content)}"
    )
    return (
        f"{head}\r\nContent-Type: application/http; msgtype={kind}\r\n\r\n".encode()
        + content
        + b"\r\n\r\n"
    )


def warc_reply(url, page, status=200, kind="text/html; charset=utf-8"):
    return warc_record(
        "response", url, f"HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\n\r\n{page}".encode()
    )


def parquet(records):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


COLUMNS = {name: [record[name] for record in CLEAN] for name in CLEAN[0]}
WRAPPED = [
    {
        "id": {"$oid": record["id"]},
        "headline": {"main": record["title"]},
        "title": "a-slug",
        "summary": {"content": record["text"]},
        "origin": {"title": "Bote"},
        "date": {"$date": ISO},
    }
    for record in CLEAN
]
SAME_AS_CLEAN = {
    "a feed with its own labels.json": json.dumps(
        {"id": "feed", "title": "Bote", "entries": CLEAN}
    ),
    "deep list.json": json.dumps({"response": {"total": 2, "tags": ["a"], "results": CLEAN}}),
    "unusual list.json": json.dumps({"meldungen": CLEAN}, indent=1),
    "search hits.json": json.dumps({"hits": {"hits": [{"_id": "x", "_source": r} for r in CLEAN]}}),
    "columns.json": json.dumps(COLUMNS),
    "numbered columns.json": json.dumps({name: dict(enumerate(c)) for name, c in COLUMNS.items()}),
    "wrapped fields.jsonl": lines(WRAPPED),
    "placeholder body.jsonl": lines(
        renamed("id title description source date"), content="PAID PLANS ONLY"
    ),
    "picture body.jsonl": lines(
        renamed("id title summary source date"),
        content=f'<figure><img src="a.jpg"><figcaption>{DE.other[0]}</figcaption></figure>',
    ),
    "zipped.jsonl.zst": zstandard.compress(lines().encode()),
    "zipped.csv.bz2": bz2.compress(table().encode()),
    "zipped.rss.xz": lzma.compress(RSS.encode()),
    "table.parquet": parquet(
        [record | {"published": datetime.fromisoformat(ISO)} for record in CLEAN]
    ),
    "own namespace.rss": RSS.replace(
        "<rss", '<rss xmlns:b="urn:b" xmlns:m="http://search.yahoo.com/mrss/"'
    )
    .replace(
        "<description>",
        f"<m:description>{DE.body * 2}</m:description><description>Kurz</description><b:full-text>",
    )
    .replace("</description><pubDate>", "</b:full-text><pubDate>"),
    "aggregator.rss": RSS.replace("<title>Bote", "<title>Alle Meldungen").replace(
        "</item>", '<source url="https://bote.example">Bote</source></item>'
    ),
    "newsml-g2": NEWSML_G2,
    "bom.jsonl": lines().encode("utf-8-sig"),
    "crlf and blank lines.jsonl": "\r\n" + lines(end="\r\n \r\n"),
    "cr.jsonl": lines(end="\r"),
    "powershell.jsonl": lines().encode("utf-16"),
    "zipped.JSONL.gz": gzip.compress(lines().encode()),
    "lines under another name.json": lines(),
    "no suffix": lines(),
    "numeric ids.jsonl": lines([record | {"id": int(record["id"])} for record in CLEAN]),
    "nulls.jsonl": lines(html=None, url=None, lang=None),
    "rfc 822.jsonl": lines(published=RFC_822),
    "epoch.jsonl": lines(published=EPOCH),
    "epoch ms.jsonl": lines(published=str(EPOCH * 1000)),
    "html in text.jsonl": lines([record | {"text": as_html(record["text"])} for record in CLEAN]),
    "array.json": json.dumps(CLEAN, indent=2),
    "newsapi.json": json.dumps({"status": "ok", "articles": NEWSAPI}),
    "news-please.jsonl": lines(renamed("id title maintext source_domain date_publish")),
    "json feed.json": json.dumps({"title": "Bote", "items": JSON_FEED}, indent=1),
    "ninjs 1.jsonl": lines(renamed("guid headline body_text copyrightholder versioncreated")),
    "ninjs 3.jsonl": lines(NINJS_3),
    "plain.csv": table(),
    "names.csv": table(header=["GUID", " Headline", "Body", "Source Name", "Pub Date"]),
    "excel.csv": ("Export;;;;\r\n;;;;\r\n" + table(";") + ";;;;\r\n").encode("cp1252"),
    "unicode.tsv": table("\t").encode("utf-16"),
    "table.csv.gz": gzip.compress(table().encode("utf-8-sig")),
    "feed.rss": RSS,
    "latin.xml": ('<?xml version="1.0" encoding="iso-8859-1"?>' + RSS).encode("latin-1"),
    "atom": ATOM,
}


def items_in_value(value, mapper=None, key=None, headers=()):
    """What a worker without a registry reads in a Kafka record."""
    record = SimpleNamespace(
        topic="in", partition=0, offset=0, key=key, value=value, headers=headers
    )
    return items_in_record(record, mapper or Mapper())
