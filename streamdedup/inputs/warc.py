"""Web archives, as Common Crawl's news set has them."""

from collections.abc import Iterator

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType
from resiliparse.parse.encoding import bytes_to_str, map_encoding_to_html5

from streamdedup import limits
from streamdedup.errors import InvalidArticleError
from streamdedup.inputs.decoding import decode_text, too_large
from streamdedup.inputs.streams import Stream
from streamdedup.text.addresses import address_of

_KINDS = WarcRecordType.response | WarcRecordType.conversion


def warc_records(stream: Stream) -> Iterator[dict[str, object] | InvalidArticleError]:
    """Its pages, or their extracted text. Redirects, errors and pictures are passed over."""
    try:
        for record in ArchiveIterator(stream, _KINDS, auto_decode="all", stream_detect=False):
            if not record.is_http or _is_page(record):
                yield _read(record)
    except (ValueError, RuntimeError) as error:
        raise InvalidArticleError("syntax", f"the WARC file is damaged: {error}") from error


def _is_page(record: WarcRecord) -> bool:
    is_ok = record.http_headers is not None and record.http_headers.status_code == 200
    return is_ok and "html" in (record.http_content_type or "html").lower()


def _read(record: WarcRecord) -> dict[str, object] | InvalidArticleError:
    try:
        data = record.reader.read(limits.ARTICLE_BYTES + 1)
    except OSError as error:
        return InvalidArticleError("unreadable", f"cannot unpack the page: {error}")
    if len(data) > limits.ARTICLE_BYTES:
        return too_large(limits.ARTICLE_BYTES)
    url = (record.headers.get("WARC-Target-URI") or "").strip("<>")
    is_page = record.record_type == WarcRecordType.response
    declared = (record.http_charset or "") if record.is_http else "utf-8"
    charset = map_encoding_to_html5(declared, fallback_utf8=False)
    text = bytes_to_str(data, charset) if charset else decode_text(data, is_page)
    return {"url": url, "source": address_of(url).site, "html" if is_page else "text": text}
