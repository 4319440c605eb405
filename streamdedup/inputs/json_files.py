"""JSON Lines, read as a stream, and JSON documents."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from itertools import count

from streamdedup import limits
from streamdedup.inputs.decoding import too_large
from streamdedup.inputs.items import Item, Refusal, items_in_json
from streamdedup.inputs.payloads import Mapper

Stream = io.BufferedReader | gzip.GzipFile

_LINE_BREAK = re.compile(r"[\r\n]")


def json_text(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), errors="ignore").lstrip()


def starts_json_lines(head: bytes) -> bool:
    """Whether a file that starts so has a record on each line, and is not one document."""
    first, *rest = _LINE_BREAK.split(json_text(head), maxsplit=1)
    if not first.startswith("{"):
        return False
    if not rest:  # one long line: an article, or a response that holds many
        return not re.search(r'"(?:articles|items)" ?: ?\[', first)
    return first.rstrip().endswith("}") or rest[0].lstrip("\r\n").startswith("{")


def read_json_lines(
    stream: Stream, head: bytes, name: str, mapper: Mapper
) -> Iterator[Item | Refusal]:
    encoding = json.detect_encoding(head)
    # Undecodable bytes survive as escapes, to cost only their own line.
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    lines = io.TextIOWrapper(stream, encoding, errors)
    for number in count(1):
        line = lines.readline(limits.ARTICLE_BYTES + 1)
        place = f"{name}:{number}"
        if not line:
            return
        if len(line) > limits.ARTICLE_BYTES:
            yield Refusal(place, too_large(limits.ARTICLE_BYTES))
            _skip_rest(line, lines)
        elif not line.isspace():
            data = line.lstrip("\ufeff").encode(errors="surrogateescape")
            for item in items_in_json(data, place, mapper):
                if isinstance(item, Item) and item.place == place:
                    yield Item(place, item.article, data)
                else:
                    yield item


def _skip_rest(part: str, lines: io.TextIOWrapper) -> None:
    skipped = 0
    while part and not part.endswith("\n"):
        part = lines.readline(limits.MEGABYTE)
        skipped += len(part)
        if skipped > limits.DOCUMENT_BYTES:
            raise too_large(limits.DOCUMENT_BYTES)
