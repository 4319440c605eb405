"""Tables: CSV and TSV as spreadsheets save them, and Parquet."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, BinaryIO

from streamdedup.inputs.decoding import too_large
from streamdedup.inputs.values import as_json_value
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError, SettingsError, needs_extra

Row = dict[str, str] | InvalidArticleError

SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_LINE = re.compile(r"[^\r\n]*+\r?\n?")
_ROW = re.compile(r'(?:[^"\r\n]++|"[^"]*+")*+' + _LINE.pattern)
# The pages save an apostrophe before a cell that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?=\s*[=+\-@]|')")
_PARQUET_ROWS_AT_A_TIME = 32
_BYTES_PER_LISTED_VALUE = 50
# A few rows may be unpacked at once.
_LARGEST_ROW_GROUP = 4 * limits.DOCUMENT_BYTES


def read_table(
    text: str, is_header: Callable[[list[str]], bool], wanted: str
) -> Iterator[tuple[int, Row]]:
    """Give each row under the header, with the line that it starts on."""
    if not text or text.isspace():
        return
    csv.field_size_limit(limits.DOCUMENT_BYTES)
    separator, header_line, header = _find_header(text, is_header, wanted)
    for line, cells in _rows(text, separator):
        if line <= header_line:
            continue
        if isinstance(cells, InvalidArticleError):
            yield line, cells
        elif any(cell.strip() for cell in cells[len(header) :]):
            problem = f"{len(cells)} cells under {len(header)} columns"
            yield line, InvalidArticleError("syntax", f"{problem}; quote cells with {separator!r}")
        elif (stripped := [cell.strip() for cell in cells]) != header and any(stripped):
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def as_typed(cell: str) -> str:
    return _GUARD.sub("", cell.strip())


def _find_header(
    text: str, is_header: Callable[[list[str]], bool], wanted: str
) -> tuple[str, int, list[str]]:
    """Give the separator, the header's line and its cells. The widest header near the top wins."""
    rows = [
        (separator, line, [cell.strip() for cell in cells])
        for separator in SEPARATORS
        for line, cells in islice(_rows(text[: limits.MEGABYTE], separator), _ROWS_ABOVE_HEADER)
        if isinstance(cells, list)
    ]
    if headers := [row for row in rows if is_header(row[2])]:
        first_wide = min((line for _, line, cells in headers if _filled(cells) > 1), default=0)
        near_top = [row for row in headers if row[1] <= first_wide] or headers
        return max(near_top, key=lambda row: _filled(row[2]))
    widest = max((cells for _, _, cells in rows), key=_filled, default=[])
    seen = ", ".join(repr(cell[:40]) for cell in widest[:20])
    raise InvalidArticleError("no-text", f"columns seen: {seen}; no header names {wanted}")


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str] | InvalidArticleError]]:
    """Give each row that is not blank, with the line that it starts on."""
    blank_rows = re.compile(rf"[{separator} \r\n]*[\r\n]")
    start, end, line = 0, 0, 1

    def lines() -> Iterator[str]:
        nonlocal end
        while end < len(text):
            begin, end = end, _end_of(_LINE, text, end)
            if end - start > limits.ARTICLE_BYTES:
                raise too_large(limits.ARTICLE_BYTES)
            yield text[begin:end]

    while (end := _end_of(blank_rows, text, end)) < len(text):
        line, start = line + _line_ends(text, start, end), end
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield line, next(reader)
        except (csv.Error, InvalidArticleError) as error:
            first_line_end = _end_of(_LINE, text, start)
            if separator == "\t" and first_line_end - start <= limits.ARTICLE_BYTES:
                end = first_line_end  # Such files often leave quotes as they are.
                yield line, text[start:end].rstrip("\r\n").split("\t")
            elif isinstance(error, InvalidArticleError):
                end = _end_of(_ROW, text, start)
                yield line, error
            else:
                last = line + reader.line_num - 1
                detail = f"a quote is out of place, which spoils lines {line} to {last}: {error}"
                yield line, InvalidArticleError("syntax", detail)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start


def _line_ends(text: str, start: int, end: int) -> int:
    feeds, returns, both = (text.count(each, start, end) for each in ("\n", "\r", "\r\n"))
    return feeds + returns - both


def parquet_rows(file: BinaryIO) -> Iterator[object]:
    try:
        with needs_extra("parquet"):
            import pyarrow.parquet
    except SettingsError as error:
        raise InvalidArticleError("unreadable", f"cannot read Parquet: {error}") from error
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=limits.MEGABYTE, pre_buffer=False)
        for number in range(table.num_row_groups):
            count = _rows_at_a_time(table.metadata.row_group(number))
            for rows in table.iter_batches(count, [number], use_threads=False):
                yield from map(as_json_value, rows.to_pylist())
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise InvalidArticleError("unreadable", f"cannot read the Parquet file: {error}") from error


def _rows_at_a_time(group: Any) -> int:
    """Tell how many rows of a Parquet row group are safe to unpack, or raise if none is."""
    if group.total_byte_size > min(_LARGEST_ROW_GROUP, (group.num_rows + 1) * limits.ARTICLE_BYTES):
        detail = "a Parquet row group unpacks to over 1 GB, or to over 8 MB a row"
        raise InvalidArticleError("too-large", detail)
    columns = list(map(group.column, range(group.num_columns)))
    stored = sum(column.total_compressed_size for column in columns)
    listed = sum(column.num_values - group.num_rows for column in columns)
    unpacked = 1 + group.total_byte_size + listed * _BYTES_PER_LISTED_VALUE
    room = limits.MEMORY_FOR_PARTS + stored * limits.MEMORY_PER_STORED_BYTE
    if unpacked > room:
        raise InvalidArticleError("too-large", "a Parquet row group holds too much for its size")
    # A value is stored once, however many rows have it. So each row may be as large as the group.
    return int(min(_PARQUET_ROWS_AT_A_TIME, room // unpacked))
