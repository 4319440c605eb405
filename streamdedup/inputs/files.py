"""Files, folders, downloads and standard input: which reader gets which.

Scanned pages, through Tesseract.
"""

import io
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from streamdedup.inputs.decoding import decode_text
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.formats import (
    Format,
    format_by_name,
    format_of,
    is_news_xml,
    refuse_an_export,
)
from streamdedup.inputs.items import Item, Refusal, item_from, items_in_json
from streamdedup.inputs.json_files import read_json_lines
from streamdedup.inputs.streams import STDIN, Stream, opened, read_whole
from streamdedup.inputs.tables import read_table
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
                    if format_by_name(file.name) not in (None, "opml") or is_news_xml(file):
                        yield from self._read_file(str(file))
                    else:
                        skipped(file)

    def read_download(
        self, data: bytes, name: str, may_be_a_page: bool
    ) -> Iterator[Item | Refusal]:
        """Give a download's articles. Only its content tells its kind, and not its address."""
        try:
            with opened(data) as (stream, head):
                if (kind := format_of("", head)) == "html" and not may_be_a_page:
                    raise InvalidArticleError("syntax", "a web page, where a feed was listed")
                yield from _until_hopeless(self._read_stream(kind, stream, head, name))
        except InvalidArticleError as error:
            yield Refusal(name, error)

    def _read_file(self, path: str) -> Iterator[Item | Refusal]:
        # A file's name need not be valid Unicode.
        name = "stdin" if path == STDIN else path.encode(errors="backslashreplace").decode()
        try:
            with opened(path) as (stream, head):
                yield from _until_hopeless(
                    self._read_stream(format_of(name, head), stream, head, name)
                )
        except InvalidArticleError as error:
            yield Refusal(name, error)

    def _read_stream(
        self, kind: Format, stream: Stream, head: bytes, name: str
    ) -> Iterator[Item | Refusal]:
        mapper, own_id = self._mapper, {} if name == "stdin" else {"id": name}
        match kind:
            case "lines":
                yield from read_json_lines(
                    stream, head, name, mapper, format_by_name(name) != "lines"
                )
            case "json":
                data = read_whole(stream, limits.DOCUMENT_BYTES)
                yield from items_in_json(data, name, mapper, limits.DOCUMENT_BYTES)
            case "table":
                wanted = "a title, text or html. Name one with --field text=COLUMN"
                table = decode_text(read_whole(stream, limits.DOCUMENT_BYTES))
                rows = read_table(table, mapper.is_header, wanted)
                yield from (self._item(row, f"{name}:{line}") for line, row in rows)
            case "xml" | "warc" | "parquet":
                for number, record in enumerate(_records_in(kind, stream), 1):
                    yield self._item(record, f"{name}#{number}")
            case "opml":
                raise InvalidArticleError(
                    "shape", "an OPML list is read only where it is named itself"
                )
            case "image":
                text = read_scan(read_whole(stream, limits.DOCUMENT_BYTES), self._ocr_languages)
                yield item_from({**own_id, "text": text}, name, Mapper())
            case field:
                content = decode_text(read_whole(stream, limits.ARTICLE_BYTES), field == "html")
                refuse_an_export(content)
                yield item_from({**own_id, field: content}, name, Mapper())

    def _item(self, record: object, place: str) -> Item | Refusal:
        if isinstance(record, InvalidArticleError):
            return Refusal(place, record)
        return item_from(record, place, self._mapper)


def _records_in(kind: Format, stream: Stream) -> Iterator[object]:
    if kind == "warc":
        from streamdedup.inputs.warc import warc_records

        return warc_records(stream)
    if kind == "parquet":
        from streamdedup.inputs.tables import parquet_rows

        return parquet_rows(
            stream if stream.seekable() else io.BytesIO(read_whole(stream, limits.DOCUMENT_BYTES))
        )
    from streamdedup.inputs.feeds import records_in_xml

    return records_in_xml(read_whole(stream, limits.DOCUMENT_BYTES))


def _until_hopeless(items: Iterable[Item | Refusal]) -> Iterator[Item | Refusal]:
    refusals = 0
    for item in items:
        yield item
        refusals = refusals + 1 if isinstance(item, Refusal) else 0
        if refusals == limits.REFUSALS_IN_A_ROW:
            detail = f"{refusals:,} records in a row were refused, so the rest was not read"
            raise InvalidArticleError("shape", detail)


def read_scan(data: bytes, languages: str) -> str:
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
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF")) as image:
            pages = (page.convert("RGBA") for page in ImageSequence.Iterator(image))
            return "\n".join(pytesseract.image_to_string(page, lang=languages) for page in pages)
    except UnidentifiedImageError as error:
        raise InvalidArticleError("unreadable", "not a PNG, JPEG or TIFF image") from error
    except (OSError, ValueError, Image.DecompressionBombError, pytesseract.TesseractError) as error:
        raise InvalidArticleError("unreadable", f"cannot read the scan: {error}") from error
