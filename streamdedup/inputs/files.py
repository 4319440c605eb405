"""Files, folders and standard input: which reader gets which."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from streamdedup import limits
from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.decoding import decode_text
from streamdedup.inputs.items import Item, Refusal, item_from, items_in_json
from streamdedup.inputs.json_files import json_text, read_json_lines, starts_json_lines
from streamdedup.inputs.ocr import read_scan
from streamdedup.inputs.payloads import Mapper
from streamdedup.inputs.streams import STDIN, Stream, opened, read_whole
from streamdedup.inputs.tables import read_table

_FORMATS = {
    suffix: name
    for name, suffixes in {
        "lines": ".jsonl .ndjson",
        "json": ".json",
        "table": ".csv .tsv",
        "feed": ".xml .rss .atom .rdf",
        "html": ".html .htm .xhtml",
        "text": ".txt",
        "scan": ".png .jpg .jpeg .tif .tiff",
    }.items()
    for suffix in suffixes.split()
}
_FEED_ROOT = re.compile(r"<(?:rss|feed|rdf:RDF|entry)\b")


class FileReader:
    def __init__(self, mapper: Mapper | None = None, ocr_languages: str = "eng") -> None:
        self._mapper = mapper or Mapper()
        self._ocr_languages = ocr_languages

    def read(
        self, paths: Iterable[str], skipped: Callable[[Path], None] = lambda _: None
    ) -> Iterator[Item | Refusal]:
        """Every article in order. A folder's files of unknown kinds are passed to `skipped`."""
        for path in paths:
            if path == STDIN or not Path(path).is_dir():
                yield from self._read_file(path)
                continue
            for file in sorted(Path(path).rglob("*")):
                hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
                if file.is_file() and not hidden:
                    if _format_by_name(file.name):
                        yield from self._read_file(str(file))
                    else:
                        skipped(file)

    def _read_file(self, path: str) -> Iterator[Item | Refusal]:
        # A file's name need not be valid Unicode.
        name = "stdin" if path == STDIN else path.encode(errors="backslashreplace").decode()
        try:
            with opened(path) as (stream, head):
                yield from _until_hopeless(self._read_stream(stream, head, name))
        except InvalidArticleError as error:
            yield Refusal(name, error)

    def _read_stream(self, stream: Stream, head: bytes, name: str) -> Iterator[Item | Refusal]:
        mapper, own_id = self._mapper, {} if name == "stdin" else {"id": name}
        match _format_of(name, head):
            case "lines":
                yield from read_json_lines(stream, head, name, mapper)
            case "json":
                data = read_whole(stream, limits.DOCUMENT_BYTES)
                yield from items_in_json(data, name, mapper, limits.DOCUMENT_BYTES)
            case "table":
                yield from self._read_table(read_whole(stream, limits.DOCUMENT_BYTES), name)
            case "feed":
                from streamdedup.inputs.feeds import read_feed

                yield from read_feed(read_whole(stream, limits.DOCUMENT_BYTES), name, mapper)
            case "scan":
                text = read_scan(read_whole(stream, limits.DOCUMENT_BYTES), self._ocr_languages)
                yield item_from({**own_id, "text": text}, name, Mapper())
            case field:
                content = decode_text(read_whole(stream, limits.ARTICLE_BYTES))
                yield item_from({**own_id, field: content}, name, Mapper())

    def _read_table(self, data: bytes, name: str) -> Iterator[Item | Refusal]:
        wanted = "a title, text or html. Name one with --field text=COLUMN"
        for line, row in read_table(data, self._mapper.is_header, wanted):
            place = f"{name}:{line}"
            if isinstance(row, InvalidArticleError):
                yield Refusal(place, row)
            else:
                yield item_from(row, place, self._mapper)


def _until_hopeless(items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal]:
    refusals = 0
    for item in items:
        yield item
        refusals = refusals + 1 if isinstance(item, Refusal) else 0
        if refusals == limits.REFUSALS_IN_A_ROW:
            detail = f"{refusals:,} records in a row were refused, so the rest was not read"
            raise InvalidArticleError("shape", detail)


def _format_by_name(name: str) -> str | None:
    return _FORMATS.get(Path(name.lower().removesuffix(".gz")).suffix)


def _format_of(name: str, head: bytes) -> str:
    by_name, start = _format_by_name(name), json_text(head)[:2000]
    if not start and by_name not in ("html", "text", "scan"):
        return "lines"
    if by_name not in (None, "json", "lines"):
        return by_name
    if start.startswith("["):
        return "json"
    if by_name == "lines" or starts_json_lines(head):
        return "lines"
    if by_name == "json" or start.startswith("{"):
        return "json"
    if start.startswith("<"):
        return "feed" if _FEED_ROOT.search(start) else "html"
    if head.startswith((b"PK\3\4", b"%PDF", b"\xd0\xcf\x11\xe0")):
        raise InvalidArticleError(
            "unreadable", "an office file, PDF or zip: save it as CSV or text"
        )
    return "lines" if re.search(r'^\{"', start, re.MULTILINE) else "table"
