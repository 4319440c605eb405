"""Copes with headers and batches that Kafka allows, and that kafka-python fails on."""

import gzip
import io
from collections.abc import Callable
from functools import cache
from typing import Any

import lz4.frame
import zstandard
from kafka.record.default_records import (
    DefaultRecord,
    DefaultRecordBatch,
    DefaultRecordBatchBuilder,
)

from streamdedup.inputs.streams import read_whole
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

# Snappy needs no check, as it unzips to at most 22 times the size.
_UNZIPPERS: dict[int, Callable[[io.BytesIO], Any]] = {
    DefaultRecordBatch.CODEC_GZIP: gzip.open,
    DefaultRecordBatch.CODEC_LZ4: lz4.frame.open,
    DefaultRecordBatch.CODEC_ZSTD: lambda zipped: zstandard.ZstdDecompressor().stream_reader(
        zipped, read_across_frames=True
    ),
}


class _Null(bytes):
    pass


# Passes the producer's check that a header's value is bytes, and is then written as null.
NULL_VALUE = _Null()


@cache
def allow_null_header_values() -> None:
    append = DefaultRecordBatchBuilder.append

    def append_with_nulls(builder: Any, *record: Any) -> Any:
        *fields, headers = record
        return append(builder, *fields, [(n, None if v is NULL_VALUE else v) for n, v in headers])

    DefaultRecordBatchBuilder.append = append_with_nulls


@cache
def tolerate_bad_header_names() -> None:
    """Read a name that is not UTF-8 as question marks, or the client never gets past its batch."""
    read_record = DefaultRecordBatch._read_msg

    def read_leniently(batch: Any) -> Any:
        while True:
            try:
                return read_record(batch)
            except UnicodeDecodeError as error:
                name, at = error.object, _start_of_name(error)
                batch._buffer[at : at + len(name)] = b"?" * len(name)

    DefaultRecordBatch._read_msg = read_leniently


def _start_of_name(error: UnicodeDecodeError) -> int:
    """Give the position at which the reader failed. A search could find the value instead."""
    reader = error.__traceback__ and error.__traceback__.tb_next
    if reader is None:
        raise error
    return int(reader.tb_frame.f_locals["pos"])


class UnreadBatch(bytes):
    """The empty value of the one record that stands for a refused batch."""

    error: InvalidArticleError


@cache
def limit_zipped_batches() -> None:
    """kafka-python unzips a batch whole, and a megabyte can hold more than fits in memory."""
    read_records = DefaultRecordBatch.__iter__

    def read_within_limit(batch: Any) -> Any:
        try:
            _unzip(batch)
        except InvalidArticleError as error:
            return iter([_stand_in(batch, error)])
        return read_records(batch)

    DefaultRecordBatch.__iter__ = read_within_limit


def _unzip(batch: Any) -> None:
    """Unzip a batch within the limit, and leave it as the client's own unzipping would."""
    if batch.compression_type in _UNZIPPERS and not batch._decompressed:
        zipped = io.BytesIO(batch._buffer[batch._pos :])
        with _UNZIPPERS[batch.compression_type](zipped) as stream:
            batch._buffer = bytearray(read_whole(stream, limits.KAFKA_BATCH_BYTES))
        batch._pos, batch._decompressed = 0, True


def _stand_in(batch: Any, error: InvalidArticleError) -> Any:
    """Give a record with the batch's last offset, so that committing it passes the whole batch."""
    value, offsets = UnreadBatch(), f"offsets {batch.base_offset} to {batch.last_offset}"
    value.error = InvalidArticleError(error.cause, f"{offsets} unzip to {error} for one batch")
    return DefaultRecord(
        0, batch.last_offset, batch.max_timestamp, batch.timestamp_type, None, value, []
    )
