"""Parquet, through pyarrow."""

from collections.abc import Iterator
from typing import BinaryIO

from streamdedup import limits
from streamdedup.errors import InvalidArticleError, SettingsError, needs_extra
from streamdedup.inputs.values import as_json_value

_ROWS_AT_A_TIME = 32
# A few rows may be unpacked at once.
_LARGEST_ROW_GROUP = 4 * limits.DOCUMENT_BYTES


def parquet_rows(file: BinaryIO) -> Iterator[object]:
    try:
        with needs_extra("parquet"):
            import pyarrow.parquet
    except SettingsError as error:
        raise InvalidArticleError("unreadable", f"cannot read Parquet: {error}") from error
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=limits.MEGABYTE, pre_buffer=False)
        for group in map(table.metadata.row_group, range(table.num_row_groups)):
            if group.total_byte_size > min(
                _LARGEST_ROW_GROUP, (group.num_rows + 1) * limits.ARTICLE_BYTES
            ):
                detail = "a Parquet row group unpacks to over 1 GB, or to over 8 MB a row"
                raise InvalidArticleError("too-large", detail)
        for rows in table.iter_batches(_ROWS_AT_A_TIME, use_threads=False):
            yield from map(as_json_value, rows.to_pylist())
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise InvalidArticleError("unreadable", f"cannot read the Parquet file: {error}") from error
