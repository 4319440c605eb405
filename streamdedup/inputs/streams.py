"""A file or pipe as a stream of unzipped bytes, whose start can be looked at."""

import bz2
import io
import lzma
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from isal import igzip, igzip_lib

from streamdedup.inputs.decoding import Cost, Syntax, in_charset_of, too_large
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STDIN = "-"
ZIPPED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_UNZIPPERS: dict[bytes, Callable[[io.BufferedReader], Any]] = {
    b"\x1f\x8b": lambda file: igzip.IGzipFile(fileobj=file),
    b"\x28\xb5\x2f\xfd": zstd.ZstdFile,
    b"\xfd7zXZ\0": lzma.LZMAFile,
    **{b"BZh%d1AY" % level: bz2.BZ2File for level in range(1, 10)},
}
# A zipped file may be zipped again for its transfer.
_MOST_LAYERS = 2
_BUFFER_BYTES = 64 * 1024
_ENOUGH_TO_TELL = 4096


class Stream(io.BufferedReader):
    """Unzipped bytes. `stored_bytes` tells how many have been read from the file to give them."""

    def __init__(self, raw: Any, stored_bytes: Callable[[], int], content_type: str | None) -> None:
        super().__init__(raw, _BUFFER_BYTES)
        self._stored_bytes, self._content_type = stored_bytes, content_type

    def in_its_charset(self, data: bytes) -> bytes:
        return in_charset_of(self._content_type, data) if self._content_type else data

    def read_document(self, syntax: Syntax, parts: Iterable[bytes] | None = None) -> bytes:
        """Give all that is left, or these parts of it. Stops as soon as it is too much to parse."""
        cost, whole = Cost(syntax, self._content_type is not None), io.BytesIO()
        for part in parts or iter(partial(self.read, limits.MEGABYTE), b""):
            cost.add(part, self._stored_bytes())
            whole.write(part)
            if whole.tell() > limits.DOCUMENT_BYTES:
                raise too_large(limits.DOCUMENT_BYTES)
        return whole.getvalue()


@contextmanager
def opened(source: str | bytes, content_type: str | None = None) -> Iterator[tuple[Stream, bytes]]:
    """Give the stream of a path, or of a download with its HTTP header, and its first bytes.

    Any failure to open, unzip or read it is raised as an InvalidArticleError.
    """
    try:
        with _raw(source) as raw:
            file = raw if raw.seekable() else _Pipe(raw)
            layer = partial(Stream, stored_bytes=file.tell, content_type=content_type)
            stream = layer(file)
            for _ in range(_MOST_LAYERS):
                head = stream.peek(_BUFFER_BYTES)
                for magic, unzip in _UNZIPPERS.items():
                    if head.startswith(magic):
                        stream = layer(_Pipe(unzip(stream)))
            yield stream, stream.peek(_BUFFER_BYTES)
    except (OSError, EOFError, igzip_lib.IsalError, lzma.LZMAError, zstd.ZstdError) as error:
        detail = getattr(error, "strerror", None) or str(error)
        raise InvalidArticleError("unreadable", detail) from error
    except MemoryError as error:
        raise InvalidArticleError("too-large", "there is too little memory to read it") from error


def _raw(source: str | bytes) -> Any:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    return io.FileIO(sys.stdin.fileno(), closefd=False) if source == STDIN else io.FileIO(source)


def read_whole(stream: io.BufferedIOBase, most_bytes: int) -> bytes:
    whole = io.BytesIO()  # Joining a list of parts would take twice the memory.
    while whole.write(stream.read(limits.MEGABYTE)):
        if whole.tell() > most_bytes:
            raise too_large(most_bytes)
    return whole.getvalue()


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
