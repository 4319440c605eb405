"""A file or pipe as a stream of unzipped bytes, whose start can be looked at."""

import bz2
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from isal import igzip, igzip_lib

from streamdedup.inputs.decoding import too_large
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Stream = io.BufferedReader
STDIN = "-"
ZIPPED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_UNZIPPERS: dict[bytes, Callable[[Stream], Any]] = {
    b"\x1f\x8b": lambda file: igzip.IGzipFile(fileobj=file),
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
    b"\xfd7zXZ\0": lzma.LZMAFile,
    **{b"BZh%d1AY" % level: bz2.BZ2File for level in range(1, 10)},
}
# A zipped file may be zipped again for its transfer.
_MOST_LAYERS = 2
_BUFFER_BYTES = 64 * 1024
_ENOUGH_TO_TELL = 4096


@contextmanager
def opened(source: str | bytes) -> Iterator[tuple[Stream, bytes]]:
    """Give the stream of a path or a download, and its first bytes.

    Any failure to open, unzip or read it is raised as an InvalidArticleError.
    """
    try:
        with _raw(source) as raw:
            stream: Stream = io.BufferedReader(raw if raw.seekable() else _Pipe(raw), _BUFFER_BYTES)
            for _ in range(_MOST_LAYERS):
                head = stream.peek(_BUFFER_BYTES)
                for magic, unzip in _UNZIPPERS.items():
                    if head.startswith(magic):
                        stream = io.BufferedReader(_Pipe(unzip(stream)), _BUFFER_BYTES)
            yield stream, stream.peek(_BUFFER_BYTES)
    except (OSError, EOFError, igzip_lib.IsalError, lzma.LZMAError, zstd.ZstdError) as error:
        detail = getattr(error, "strerror", None) or str(error)
        raise InvalidArticleError("unreadable", detail) from error


def _raw(source: str | bytes) -> Any:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    return io.FileIO(sys.stdin.fileno(), closefd=False) if source == STDIN else io.FileIO(source)


def read_whole(stream: Stream, most_bytes: int) -> bytes:
    parts, size = [], 0
    while part := stream.read(limits.MEGABYTE):
        parts.append(part)
        if (size := size + len(part)) > most_bytes:
            raise too_large(most_bytes)
    return b"".join(parts)


class _Pipe(io.RawIOBase):
    """A stream whose first read has enough to tell the format: a line of JSON, or 4 KB."""

    def __init__(self, source: Any) -> None:
        self._read: Callable[[int], bytes] = getattr(source, "read1", source.read)
        self._head = b""
        self._position = 0
        while len(self._head) < _ENOUGH_TO_TELL and b"}\n" not in self._head.replace(b"\r", b""):
            if not (more := self._read(_BUFFER_BYTES - len(self._head))):
                break
            self._head += more

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        part = self._head[: len(buffer)] or self._read(len(buffer))
        self._head = self._head[len(buffer) :]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)
