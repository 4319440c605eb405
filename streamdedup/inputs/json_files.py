"""JSON Lines, read as a stream, and JSON documents."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import count

from streamdedup.inputs.decoding import too_large
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import Item, Refusal, items_in_json
from streamdedup.inputs.streams import Stream
from streamdedup.model import limits

_LINE_BREAK = re.compile(r"[\r\n]")


def json_text(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), errors="ignore").lstrip()


def starts_json_lines(head: bytes) -> bool:
    """Tell whether a file with this start has a record on each line, or is a single document."""
    first, *rest = _LINE_BREAK.split(json_text(head), maxsplit=1)
    if not first.startswith("{"):
        return False
    if not rest:  # one long line: an article, or a response that holds many
        return not re.search(r'"(?:articles|items)" ?: ?\[', first)
    return first.rstrip().endswith("}") or rest[0].lstrip("\r\n").startswith("{")


def read_json_lines(
    stream: Stream, head: bytes, name: str, mapper: Mapper, may_be_a_document: bool
) -> Iterator[Item | Refusal]:
    """Give each line's articles. A first line that may be a whole document may be as large."""
    lines = _in_utf_8(stream, head)
    for number in count(1):
        most = limits.DOCUMENT_BYTES if number == 1 and may_be_a_document else limits.ARTICLE_BYTES
        line = lines.readline(most + 1)
        place = f"{name}:{number}"
        if not line:
            return
        if len(line) > most:
            yield Refusal(place, too_large(most))
            _skip_rest(line, lines)
        elif (data := line.removeprefix(codecs.BOM_UTF8)) and not data.isspace():
            for item in items_in_json(data, place, mapper, most):
                if isinstance(item, Item) and item.place == place:
                    yield Item(place, item.article, data, len(data))
                else:
                    yield item


class _Recoded:
    def __init__(self, stream: Stream, encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, errors="replace")

    def readline(self, size: int) -> bytes:
        return self._text.readline(size).encode()


def _in_utf_8(stream: Stream, head: bytes) -> Stream | _Recoded:
    """Give a stream of UTF-8 lines. PowerShell saves UTF-16, and old Macs end lines with CR."""
    encoding = json.detect_encoding(head)
    is_usual = encoding.startswith("utf-8") and (b"\n" in head or b"\r" not in head[:-1])
    return stream if is_usual else _Recoded(stream, encoding)


def _skip_rest(part: bytes, lines: Stream | _Recoded) -> None:
    skipped = 0
    while part and not part.endswith(b"\n"):
        part = lines.readline(limits.MEGABYTE)
        skipped += len(part)
        if skipped > limits.DOCUMENT_BYTES:
            raise too_large(limits.DOCUMENT_BYTES)
