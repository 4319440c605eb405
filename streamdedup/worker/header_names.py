"""kafka-python takes a header name that is not UTF-8 for a corrupt batch, and never gets past it.

No setting changes that, so this reaches into its reader. A test shows when a release breaks it.
"""

from functools import cache
from typing import Any

from kafka.record.default_records import DefaultRecordBatch


@cache
def tolerate_bad_header_names() -> None:
    """Such a name is read as question marks."""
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
    """Where the reader stood. The same bytes could be in the value too, so no search will do."""
    reader = error.__traceback__ and error.__traceback__.tb_next
    if reader is None:
        raise error
    return int(reader.tb_frame.f_locals["pos"])
