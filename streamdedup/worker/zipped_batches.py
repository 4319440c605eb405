"""kafka-python unzips a batch whole, and a megabyte can hold more than the worker has memory.

No setting limits that, so this reaches into its reader. A test shows when a release breaks it.
"""

import gzip
import io
from collections.abc import Callable
from functools import cache
from typing import Any

import lz4.frame
import zstandard
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from streamdedup import limits
from streamdedup.errors import InvalidArticleError

# Snappy needs no check, as it unzips to at most 22 times the size.
_UNZIPPERS: dict[int, Callable[[io.BytesIO], Any]] = {
    DefaultRecordBatch.CODEC_GZIP: gzip.open,
    DefaultRecordBatch.CODEC_LZ4: lz4.frame.open,
    DefaultRecordBatch.CODEC_ZSTD: lambda zipped: zstandard.ZstdDecompressor().stream_reader(
        zipped, read_across_frames=True
    ),
}


class UnreadBatch(bytes):
    """The empty value of the one record that stands for a refused batch."""

    error: InvalidArticleError


@cache
def limit_zipped_batches() -> None:
    read_records = DefaultRecordBatch.__iter__

    def read_within_limit(batch: Any) -> Any:
        return iter([_stand_in(batch)]) if _is_too_large(batch) else read_records(batch)

    DefaultRecordBatch.__iter__ = read_within_limit


def _is_too_large(batch: Any) -> bool:
    if batch.compression_type not in _UNZIPPERS:
        return False
    zipped, size = io.BytesIO(batch._buffer[batch.HEADER_STRUCT.size :]), 0
    with _UNZIPPERS[batch.compression_type](zipped) as stream:
        while size <= limits.KAFKA_BATCH_BYTES and (part := stream.read(limits.MEGABYTE)):
            size += len(part)
    return size > limits.KAFKA_BATCH_BYTES


def _stand_in(batch: Any) -> Any:
    """It takes the batch's last offset, so that committing it passes them all."""
    value = UnreadBatch()
    value.error = InvalidArticleError(
        "too-large",
        f"offsets {batch.base_offset} to {batch.last_offset} unzip to over the limit of"
        f" {limits.KAFKA_BATCH_BYTES // limits.MEGABYTE} MB for one batch",
    )
    return DefaultRecord(
        0, batch.last_offset, batch.max_timestamp, batch.timestamp_type, None, value, []
    )
