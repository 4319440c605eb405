"""What every reader yields: an article or the reason there is none, with its place."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from streamdedup.inputs.decoding import LEAST_COSTLY_BYTES, Cost, decode_json, too_large
from streamdedup.inputs.envelopes import listed_in
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.wrappers import unwrapped
from streamdedup.model import limits
from streamdedup.model.article import Article
from streamdedup.model.errors import InvalidArticleError

_ENDS_WITH_AN_ITEM = re.compile(rb"</(?:\w+:)?(?:item|entry|newsItem)>\s*$", re.I).search
_STARTS_AS_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<|\xff\xfe<\0|\xfe\xff\0<").match


class Item(NamedTuple):
    place: str
    article: Article
    record: object  # as it came: a line's bytes, or what a larger file held
    size: int = 0  # bytes that were read for it, and that it may keep in memory
    is_from_public: bool = False  # A public server has sent it, so its link must be public too.

    def record_as_json(self) -> bytes:
        if isinstance(self.record, bytes):
            return self.record.strip()
        return _as_json(self.record)

    def record_with(self, members: Mapping[str, object]) -> bytes:
        """Give the record as JSON with these members added, and the rest as it was written."""
        record = self.record_as_json()
        if any(_as_json(name) in record for name in members):  # it may have one already
            return _as_json(json.loads(record, strict=False) | dict(members))
        return record[:-1] + b", " + _as_json(members)[1:]


def _as_json(value: object) -> bytes:
    # A lone surrogate becomes its JSON escape again.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


@dataclass
class Refusal:
    place: str
    error: InvalidArticleError

    def __post_init__(self) -> None:
        # These would keep the whole refused record in memory.
        self.error.__traceback__ = self.error.__cause__ = self.error.__context__ = None

    def __str__(self) -> str:
        return f"{self.place}: {self.error}"


def item_from(
    record: object, place: str, mapper: Mapper, feed_title: str | None = None
) -> Item | Refusal:
    """A reader may give an error in place of a record that it could not read."""
    if isinstance(record, InvalidArticleError):
        return Refusal(place, record)
    try:
        return Item(place, mapper.article(record, place, feed_title), record)
    except InvalidArticleError as error:
        return Refusal(place, error)


def items_in_payload(payload: object, place: str, mapper: Mapper) -> Iterator[Item | Refusal]:
    """Give a payload's articles. If it has several, the nth has the place `place#n`."""
    payload = unwrapped(payload) if isinstance(payload, str) else payload
    try:
        listed = listed_in(payload, mapper)
    except InvalidArticleError as error:
        yield Refusal(place, error)
        return
    if listed is None:
        yield item_from(payload, place, mapper)
        return
    for number, record in enumerate(listed.records, 1):
        yield item_from(record, f"{place}#{number}", mapper, listed.feed_title)


def decode_payload(data: bytes, most_bytes: int = limits.ARTICLE_BYTES) -> object:
    """Decode a Kafka record or a request. XML gives what JSON with the same articles would."""
    if len(data) > most_bytes:
        raise too_large(most_bytes)
    is_xml = _STARTS_AS_XML(data)
    if len(data) > LEAST_COSTLY_BYTES:
        Cost("xml" if is_xml else "json", is_remote=True).add(data, len(data))
    if not is_xml:
        return decode_json(data, most_bytes)
    from streamdedup.inputs.feeds import records_in_xml

    records = list(islice(records_in_xml(data), limits.REQUEST_ARTICLES + 1))
    # The last item of a cut document may lack its end, and must not be handed on as if whole.
    last = records[-1] if records else None
    is_cut = isinstance(last, InvalidArticleError) and last.cause == "syntax"
    if is_cut and not _ENDS_WITH_AN_ITEM(data[-100:]):
        del records[-2:-1]
    return records[0] if len(records) == 1 else records


def items_in_json(
    data: bytes,
    place: str,
    mapper: Mapper,
    most_bytes: int = limits.ARTICLE_BYTES,
    decode: Callable[[bytes, int], object] = decode_json,
) -> Iterator[Item | Refusal]:
    try:
        payload = decode(data, most_bytes)
    except InvalidArticleError as error:
        yield Refusal(place, error)
        return
    size = len(data)  # counted once, however many articles it holds
    for item in items_in_payload(payload, place, mapper):
        if size and isinstance(item, Item):
            item, size = Item(item.place, item.article, item.record, size), 0
        yield item


def at_most_a_request(items: Iterator[Item | Refusal]) -> list[Item | Refusal]:
    some = list(islice(items, limits.REQUEST_ARTICLES + 1))
    if len(some) > limits.REQUEST_ARTICLES:
        detail = f"over {limits.REQUEST_ARTICLES:,} articles in one request or record"
        raise InvalidArticleError("too-large", detail)
    return some
