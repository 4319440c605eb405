"""Tables: CSV and TSV as spreadsheets save them, and Parquet."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO

from streamdedup.inputs.values import as_json_value
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError, SettingsError, needs_extra

Row = dict[str, str] | InvalidArticleError

SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_PARQUET_ROWS_AT_A_TIME = 32
# A few rows may be unpacked at once.
_LARGEST_ROW_GROUP = 4 * limits.DOCUMENT_BYTES


def read_table(
    text: str, is_header: Callable[[list[str]], bool], wanted: str
) -> Iterator[tuple[int, Row]]:
    """Give each row under the header, with the line that it starts on."""
    if not text.strip():
        return
    csv.field_size_limit(limits.DOCUMENT_BYTES)
    separator, header_line, header = _find_header(text, is_header, wanted)
    for line, cells in _rows(text, separator):
        if line <= header_line or (type(cells) is list and not any(cells)):
            continue
        if isinstance(cells, InvalidArticleError):
            yield line, cells
        elif any(cell.strip() for cell in cells[len(header) :]):
            problem = f"{len(cells)} cells under {len(header)} columns"
            yield line, InvalidArticleError("syntax", f"{problem}; quote cells with {separator!r}")
        elif (stripped := [cell.strip() for cell in cells]) != header and any(stripped):
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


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
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    while True:
        start, read_before = lines.tell(), reader.line_num
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if separator == "\t":  # such files often leave quotes as they are
                lines.seek(start)
                yield line, lines.readline().rstrip("\r\n").split("\t")
                line += 1
                continue
            last = line + reader.line_num - read_before - 1
            detail = f"a quote is out of place, which spoils lines {line} to {last}: {error}"
            yield line, InvalidArticleError("syntax", detail)
        line += reader.line_num - read_before


def parquet_rows(file: BinaryIO) -> Iterator[object]:
    try:
        with needs_extra("parquet"):
            import pyarrow.parquet
    except SettingsError as error:
        raise InvalidArticleError("unreadable", f"cannot read Parquet: {error}") from error
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=limits.MEGABYTE, pre_buffer=False)
        for group in map(table.metadata.row_group, range(table.num_row_groups)):
            most_bytes = min(_LARGEST_ROW_GROUP, (group.num_rows + 1) * limits.ARTICLE_BYTES)
            if group.total_byte_size > most_bytes:
                detail = "a Parquet row group unpacks to over 1 GB, or to over 8 MB a row"
                raise InvalidArticleError("too-large", detail)
        for rows in table.iter_batches(_PARQUET_ROWS_AT_A_TIME, use_threads=False):
            yield from map(as_json_value, rows.to_pylist())
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise InvalidArticleError("unreadable", f"cannot read the Parquet file: {error}") from error
