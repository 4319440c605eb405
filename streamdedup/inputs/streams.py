"""A file or pipe as a stream of unzipped bytes, whose start can be looked at."""

import gzip
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from isal import igzip, igzip_lib

from streamdedup import limits
from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.decoding import too_large

Stream = io.BufferedReader | gzip.GzipFile

STDIN = "-"

_GZIP_MAGIC = b"\x1f\x8b"
_BUFFER_BYTES = 64 * 1024
_ENOUGH_TO_TELL = 4096


@contextmanager
def opened(path: str) -> Iterator[tuple[Stream, bytes]]:
    """The stream and its first bytes. Failing to read it is an InvalidArticleError."""
    try:
        with (
            io.FileIO(sys.stdin.fileno(), closefd=False)
            if path == STDIN
            else io.FileIO(path) as raw
        ):
            file: Stream = io.BufferedReader(raw if raw.seekable() else _Pipe(raw), _BUFFER_BYTES)
            stream = igzip.IGzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            yield stream, stream.peek(_BUFFER_BYTES)
    except (OSError, EOFError, igzip_lib.IsalError) as error:
        detail = getattr(error, "strerror", None) or str(error)
        raise InvalidArticleError("unreadable", detail) from error


def read_whole(stream: Stream, most_bytes: int) -> bytes:
    parts, size = [], 0
    while part := stream.read(limits.MEGABYTE):
        parts.append(part)
        if (size := size + len(part)) > most_bytes:
            raise too_large(most_bytes)
    return b"".join(parts)


class _Pipe(io.RawIOBase):
    """Its first read waits until the format can be told: for a line of JSON, or for plenty."""

    def __init__(self, raw: io.FileIO) -> None:
        self._raw = raw
        self._head = b""
        while len(self._head) < _ENOUGH_TO_TELL and b"}\n" not in self._head.replace(b"\r", b""):
            if not (more := raw.read(_ENOUGH_TO_TELL)):
                break
            self._head += more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if not self._head:
            return self._raw.readinto(buffer)
        part, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)
