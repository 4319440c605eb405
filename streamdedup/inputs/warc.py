"""Web archives, as Common Crawl's news set has them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType

from streamdedup.inputs.decoding import decode_text, too_large
from streamdedup.inputs.streams import Stream
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError
from streamdedup.similarity.text.addresses import address_of

Record = dict[str, object] | InvalidArticleError
Codings = Literal["all", "content", "transfer", "none"]

_KINDS = WarcRecordType.response | WarcRecordType.conversion
# A crawler may undo a reply's codings, and still keep the headers that name them.
_CODINGS_TO_UNDO: tuple[Codings, ...] = ("all", "content", "transfer", "none")
_STARTS_AS_A_PAGE = re.compile(rb"[\s\xef\xbb\xbf]*<").match


def warc_records(stream: Stream) -> Iterator[Record]:
    """Give an archive's pages, or their extracted text. A bad record costs only itself.

    Redirects, errors, pictures and the replies of other protocols are passed over.
    """
    records = ArchiveIterator(
        stream, _KINDS, parse_http=False, quirks_mode=True, stream_detect=False
    )
    try:
        for record in records:
            try:
                yield from _read(record)
            except InvalidArticleError as error:
                yield error
    except (ValueError, RuntimeError) as error:
        raise InvalidArticleError("syntax", f"the WARC file is damaged: {error}") from error


def _read(record: WarcRecord) -> Iterator[Record]:
    url = (record.headers.get("WARC-Target-URI") or "").strip("<>")
    labels = {"url": url, "source": address_of(url).site}
    data = record.reader.read(limits.ARTICLE_BYTES + 1)
    if record.record_type == WarcRecordType.conversion:
        yield {**labels, "text": _within_limit(data).decode("utf-8-sig", errors="replace")}
    elif _STARTS_AS_A_PAGE(data):
        yield {**labels, "html": decode_text(_within_limit(data), is_page=True)}
    elif data.startswith(b"HTTP/") and (page := _page_in(data)) is not None:
        yield {**labels, "html": page}


def _page_in(data: bytes) -> str | None:
    """Give the page in an HTTP reply, with as many of its codings undone as are still there."""
    for to_undo in _CODINGS_TO_UNDO:
        if (reply := _parsed(data, to_undo)) is None:
            continue
        if not _is_a_page(reply):
            return None
        _within_limit(data)
        with suppress(OSError):
            body = reply.reader.read(limits.ARTICLE_BYTES + 1)
            if to_undo == "all" or _STARTS_AS_A_PAGE(body):
                return decode_text(_within_limit(body), is_page=True, declared=reply.http_charset)
    raise InvalidArticleError("unreadable", "cannot undo the coding of the page")


def _parsed(data: bytes, to_undo: Codings) -> WarcRecord | None:
    """Parse a reply's headers, or give None if these codings may be why that fails."""
    reply = WarcRecord()
    reply.init_headers(WarcRecordType.response)
    reply.is_http = True
    reply.set_bytes_content(data)
    try:
        reply.parse_http(auto_decode=to_undo, quirks_mode=True)
    except OSError as error:
        if to_undo != "none":
            return None
        raise InvalidArticleError("syntax", f"the reply's headers are damaged: {error}") from error
    return reply


def _is_a_page(reply: WarcRecord) -> bool:
    is_ok = reply.http_headers is not None and reply.http_headers.status_code == 200
    return is_ok and "html" in (reply.http_content_type or "html").lower()


def _within_limit(data: bytes) -> bytes:
    if len(data) > limits.ARTICLE_BYTES:
        raise too_large(limits.ARTICLE_BYTES)
    return data
