"""What kind of file this is, by its name and its first bytes."""

import json
import re
from pathlib import Path
from typing import Literal

from streamdedup.inputs.streams import ZIPPED_SUFFIXES, opened
from streamdedup.model.errors import InvalidArticleError

Format = Literal[
    "lines", "json", "table", "xml", "list", "html", "text", "image", "warc", "parquet"
]

_SUFFIXES: dict[Format, str] = {
    "lines": ".jsonl .ndjson",
    "json": ".json",
    "table": ".csv .tsv",
    "xml": ".xml .rss .atom .rdf .newsml .nitf",
    "list": ".opml",
    "html": ".html .htm .xhtml",
    "text": ".txt",
    "image": ".png .jpg .jpeg .tif .tiff",
    "warc": ".warc .wet",
    "parquet": ".parquet",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_MAGIC: dict[bytes, Format] = {b"WARC/": "warc", b"PAR1": "parquet"}
_UNSUPPORTED = {
    re.compile(magic, re.S): name
    for magic, name in {
        rb"PK\x03\x04|\xd0\xcf\x11\xe0": "an office file or zip: unpack it, or save it as CSV",
        rb"%PDF": "a PDF: save it as text",
        rb".{257}ustar[\0 ]": "a tar archive: unpack it, and give the folder",
        rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive: unpack it, and give the folder",
        rb"\x04\x22\x4d\x18": "LZ4: unpack it first",
        rb"Obj\x01": "Avro: convert it to JSON Lines or Parquet",
        rb"ARROW1\0|ORC[\0-\x1f]": "Arrow, Feather or ORC: convert it to Parquet",
        rb"SQLite format 3": "a SQLite database: export the articles as CSV",
    }.items()
}
_ROOT = re.compile(
    r"(?:\s*+(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>))*+\s*<(?:[\w.-]+:)?([\w.-]+)",
    re.S | re.I,
)
_FEED_ROOTS = ("rss", "feed", "rdf", "entry", "urlset")
_LIST_ROOTS = ("opml", "sitemapindex")
_XML_ROOTS = (*_FEED_ROOTS, "newsmessage", "newsitem", "packageitem", "newsml", "nitf")

# In a press database's export, such a line stands before or after each article: "2 of 50
# DOCUMENTS", "Document 2 of 50", "End of Document", or "Document" and an accession number.
_COUNT = r"\d{1,5} (?:of|von|van|de|di|sur) \d{1,6}"
_DOCUMENT = r"do[ck]ument(?:s|e|en|os?|i)?"
_END = "end of document"
_ACCESSION = r"document (?=[a-z]{0,29}\d)[a-z\d]{20,30}"
_SPACES = r"(?:[ \t\xa0]|&nbsp;)*+"
_BOUNDARY = re.compile(
    rf"[>\r\n\f]{_SPACES}({_COUNT} {_DOCUMENT}|{_DOCUMENT} {_COUNT}|{_END}|{_ACCESSION})"
    rf"{_SPACES}(?=[<\r\n]|\Z)",
    re.I,
)


def format_by_name(name: str) -> Format | None:
    path = Path(name.lower())
    return _BY_SUFFIX.get(Path(path.stem).suffix if path.suffix in ZIPPED_SUFFIXES else path.suffix)


def format_of(name: str, head: bytes) -> Format:
    """Give a file's kind. Raises InvalidArticleError for a kind that cannot be read."""
    for magic, problem in _UNSUPPORTED.items():
        if magic.match(head):
            raise InvalidArticleError("unreadable", f"this is {problem}")
    by_name, start = format_by_name(name), _start_of(head)
    by_name = next((kind for magic, kind in _BY_MAGIC.items() if head.startswith(magic)), by_name)
    if not start and by_name not in ("html", "text", "image"):
        return "lines"
    root = _root_of(start)
    if root in (*_LIST_ROOTS, *_XML_ROOTS):
        return "list" if root in _LIST_ROOTS else "xml"
    if by_name not in (None, "json", "lines"):
        return by_name
    if start.startswith("["):
        return "json"
    if by_name == "lines" or _starts_json_lines(head):
        return "lines"
    if by_name == "json" or start.startswith("{"):
        return "json"
    if start.startswith("<"):
        return "xml" if start.startswith("<?xml") and root != "html" else "html"
    if re.search(r'^(?:\{"|"\{\\")', start[:2000], re.MULTILINE):
        return "lines"
    return "text" if _is_an_export(start) else "table"


def _root_of(start: str) -> str:
    return found[1].lower() if (found := _ROOT.match(start)) else ""


def _start_of(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), errors="ignore").lstrip()


def _starts_json_lines(head: bytes) -> bool:
    """Tell whether a file with this start has a record on each line, or is a single document."""
    first, *rest = re.split(r"[\r\n]", _start_of(head), maxsplit=1)
    if not first.startswith("{"):
        return False
    if not rest:  # one long line: an article, or a response that holds many
        return not re.search(r'"(?:articles|items)" ?: ?\[', first)
    return first.rstrip().endswith("}") or rest[0].lstrip("\r\n").startswith("{")


def is_news_xml(path: Path) -> bool:
    """Tell whether a file starts as news XML. Agencies deliver such files under any name."""
    try:
        with path.open("rb") as file:
            return starts_as_news_xml(_start_of(file.read(4096)))
    except OSError:
        return False


def starts_as_news_xml(text: str) -> bool:
    return _root_of(text) in _XML_ROOTS


def is_url(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


def is_list_of_feeds(source: str | bytes) -> bool:
    """Tell whether a path or a download is such a list. A pipe is none: looking uses it up."""
    if isinstance(source, str) and (is_url(source) or not Path(source).is_file()):
        return False
    try:
        with opened(source) as (_, head):
            return format_of(source if isinstance(source, str) else "", head) == "list"
    except InvalidArticleError:
        return False


def _is_an_export(content: str) -> bool:
    """Tell whether a page or a text is a press database's export of many articles."""
    lines = [line.lower() for line in _BOUNDARY.findall(f"\n{content}")]
    # A single article may have both a count and an end, or the same count twice.
    return lines.count(_END) > 1 or len(set(lines) - {_END}) > 1


def refuse_an_export(content: str) -> None:
    """Raise InvalidArticleError for an export. Its labels have no layout that can be trusted."""
    if _is_an_export(content):
        raise InvalidArticleError(
            "shape",
            "this is a press database's export of many articles:"
            " export them as a table, or as a file for each article",
        )
