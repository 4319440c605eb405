"""Reads files, folders, downloads and standard input, each by its kind."""

import codecs
import io
import json
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, count
from pathlib import Path

from streamdedup.inputs.decoding import decode_text, too_large
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.formats import (
    Format,
    format_by_name,
    format_of,
    is_news_xml,
    refuse_an_export,
)
from streamdedup.inputs.items import Item, Refusal, item_from, items_in_json
from streamdedup.inputs.streams import STDIN, Stream, opened, read_whole
from streamdedup.inputs.tables import parquet_rows, read_table
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError, SettingsError, needs_extra


class FileReader:
    """Reads any kind of file. Rarer readers are imported late, so that a scan starts quickly."""

    def __init__(self, mapper: Mapper | None = None, ocr_languages: str = "eng") -> None:
        self._mapper = mapper or Mapper()
        self._ocr_languages = ocr_languages

    def read(
        self, paths: Iterable[str], skipped: Callable[[Path], None] = lambda _: None
    ) -> Iterator[Item | Refusal]:
        """Give every article in order. A folder's files of unknown kinds go to `skipped`."""
        for path in paths:
            if path == STDIN or not Path(path).is_dir():
                yield from self._read_file(path)
                continue
            for file in sorted(Path(path).rglob("*")):
                hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
                if file.is_file() and not hidden:
                    if format_by_name(file.name) not in (None, "list") or is_news_xml(file):
                        yield from self._read_file(str(file))
                    else:
                        skipped(file)

    def read_download(
        self, data: bytes, content_type: str, name: str, may_be_a_page: bool
    ) -> Iterator[Item | Refusal]:
        """Give a download's articles. Only its content tells its kind, and not its address."""
        try:
            with opened(data, content_type) as (stream, head):
                if (kind := format_of("", head)) == "html" and not may_be_a_page:
                    raise InvalidArticleError("syntax", "a web page, where a feed was listed")
                # These may be endless in a file, but a download must not keep other feeds waiting.
                if kind == "lines":
                    stream.read_document(kind)
                elif kind == "warc":
                    read_whole(stream, limits.DOCUMENT_BYTES)
            with opened(data, content_type) as (stream, head):
                yield from _until_too_many_refusals(self._read_stream(kind, stream, head, name))
        except InvalidArticleError as error:
            yield Refusal(name, error)

    def _read_file(self, path: str) -> Iterator[Item | Refusal]:
        # A file's name need not be valid Unicode.
        name = "stdin" if path == STDIN else path.encode(errors="backslashreplace").decode()
        try:
            with opened(path) as (stream, head):
                kind = format_of(name, head)
                yield from _until_too_many_refusals(self._read_stream(kind, stream, head, name))
        except InvalidArticleError as error:
            yield Refusal(name, error)

    def _read_stream(
        self, kind: Format, stream: Stream, head: bytes, name: str
    ) -> Iterator[Item | Refusal]:
        mapper, own_id = self._mapper, {} if name == "stdin" else {"id": name}
        match kind:
            case "lines":
                yield from _read_json_lines(stream, head, name, mapper)
            case "json":
                data = stream.in_its_charset(stream.read_document("json"))
                yield from items_in_json(data, name, mapper, limits.DOCUMENT_BYTES)
            case "table":
                wanted = "a title, text or html. Name one with --field text=COLUMN"
                table = decode_text(stream.in_its_charset(stream.read_document("table")))
                rows = read_table(table, mapper.is_header, wanted)
                yield from (item_from(row, f"{name}:{line}", mapper) for line, row in rows)
            case "xml" | "warc" | "parquet":
                for number, record in enumerate(_records_in(kind, stream), 1):
                    yield item_from(record, f"{name}#{number}", mapper)
            case "list":
                detail = "an OPML list or a sitemap index is read only where it is named itself"
                raise InvalidArticleError("shape", detail)
            case "image":
                text = _read_scan(read_whole(stream, limits.DOCUMENT_BYTES), self._ocr_languages)
                yield item_from({**own_id, "text": text}, name, Mapper())
            case field:
                data = stream.in_its_charset(read_whole(stream, limits.ARTICLE_BYTES))
                content = decode_text(data, field == "html")
                refuse_an_export(content)
                yield item_from({**own_id, field: content}, name, Mapper())


def _records_in(kind: Format, stream: Stream) -> Iterator[object]:
    if kind == "warc":
        from streamdedup.inputs.warc import warc_records

        return warc_records(stream)
    if kind == "parquet":
        if stream.seekable():
            return parquet_rows(stream)
        return parquet_rows(io.BytesIO(read_whole(stream, limits.DOCUMENT_BYTES)))
    from streamdedup.inputs.feeds import records_in_xml

    return records_in_xml(stream.in_its_charset(stream.read_document("xml")))


def _until_too_many_refusals(items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal]:
    refusals = 0
    for item in items:
        yield item
        refusals = refusals + 1 if isinstance(item, Refusal) else 0
        if refusals == limits.REFUSALS_IN_A_ROW:
            detail = f"{refusals:,} records in a row were refused, so the rest was not read"
            raise InvalidArticleError("shape", detail)


def _read_json_lines(
    stream: Stream, head: bytes, name: str, mapper: Mapper
) -> Iterator[Item | Refusal]:
    """Give each line's articles. A first line that may be a whole document may be as large."""
    lines, may_be_a_document = _in_utf_8(stream, head), format_by_name(name) != "lines"
    last_filled = 0
    for number in count(1):
        most, place = limits.ARTICLE_BYTES, f"{name}:{number}"
        if not (line := lines.readline(most + 1)):
            return
        if len(line) > most and number == 1 and may_be_a_document:
            most, line = limits.DOCUMENT_BYTES, stream.read_document("json", _parts(line, lines))
        if len(line) > most:
            yield Refusal(place, too_large(most))
            _skip(_parts(line, lines))
        elif (
            not (data := stream.in_its_charset(line).removeprefix(codecs.BOM_UTF8))
            or data.isspace()
        ):
            if number - last_filled > limits.BLANK_LINES_IN_A_ROW:
                detail = f"over {limits.BLANK_LINES_IN_A_ROW:,} blank lines in a row"
                raise InvalidArticleError("too-large", f"{detail}, so the rest was not read")
        else:
            last_filled = number
            for item in items_in_json(data, place, mapper, most):
                if isinstance(item, Item) and item.place == place and not data.startswith(b'"'):
                    yield Item(place, item.article, data, len(data))
                else:
                    yield item


class _Recoded:
    def __init__(self, stream: Stream, encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, errors="replace")

    def readline(self, size: int) -> bytes:
        return self._text.readline(size).encode()


def _in_utf_8(stream: Stream, head: bytes) -> Stream | _Recoded:
    """Give a stream of UTF-8 lines. PowerShell saves UTF-16, and old Macs end lines with CR."""
    encoding = json.detect_encoding(head)
    is_usual = encoding.startswith("utf-8") and (b"\n" in head or b"\r" not in head[:-1])
    return stream if is_usual else _Recoded(stream, encoding)


def _parts(start: bytes, lines: Stream | _Recoded) -> Iterator[bytes]:
    """Give the start of a long line, and then the rest of it in small parts."""
    yield (part := start)
    while part and not part.endswith(b"\n"):
        yield (part := lines.readline(limits.MEGABYTE))


def _skip(parts: Iterable[bytes]) -> None:
    if any(size > limits.DOCUMENT_BYTES for size in accumulate(map(len, parts))):
        raise too_large(limits.DOCUMENT_BYTES)


def _read_scan(data: bytes, languages: str) -> str:
    """Give the text of all pages of an image. `languages` is as Tesseract has it: `eng+fra`."""
    try:
        with needs_extra("ocr"):
            import pytesseract
            from PIL import Image, ImageSequence, UnidentifiedImageError
    except SettingsError as error:
        raise InvalidArticleError("unreadable", f"cannot read scans: {error}") from error
    if shutil.which("tesseract") is None:
        detail = "cannot read scans: install Tesseract (tesseract-ocr on Debian) and put it on PATH"
        raise InvalidArticleError("unreadable", detail)
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF")) as image,
        ):
            texts = []
            for page in ImageSequence.Iterator(image):
                if page.width * page.height > limits.IMAGE_PIXELS:
                    raise ValueError(f"a page has over {limits.IMAGE_PIXELS:,} pixels")
                gray = page.convert("LA" if page.has_transparency_data else "L")
                texts.append(pytesseract.image_to_string(gray, lang=languages))
            return "\n".join(texts)
    except UnidentifiedImageError as error:
        raise InvalidArticleError("unreadable", "not a PNG, JPEG or TIFF image") from error
    except (OSError, ValueError, Image.DecompressionBombError, pytesseract.TesseractError) as error:
        raise InvalidArticleError("unreadable", f"cannot read the scan: {error}") from error
