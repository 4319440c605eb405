"""Undoes what pipelines do to a record on its way, so that the rest sees plain nested objects.

They write it into a string, as JSON, XML or base64, or they tag each value with its type.
"""

import re
from base64 import b64decode
from contextlib import suppress
from itertools import islice
from operator import is_
from typing import Any

from streamdedup.inputs.decoding import decode_json
from streamdedup.inputs.formats import starts_as_news_xml
from streamdedup.model import limits
from streamdedup.model.errors import InvalidArticleError

_STARTS_AS_JSON = re.compile(r'\s{0,9}(?:\[\s*)?\{\s*"|"\{\\"').match
# This is how JSON that starts in those ways, and XML with a declaration, start in base64.
_STARTS_AS_BASE64 = re.compile(r"(?:ey[JA]|ew[o0]|W3s|Wwo|PD94)[\w+/-]{12}", re.A).match
_FIRST_CHARACTERS = frozenset('{[" \r\neWP<')
# Under other names, XML is the markup of a text.
_MAY_HOLD_XML = ("payload", "value", "data", "message", "xml")

# Avro's JSON, DynamoDB and Firestore write a value as an object with its type as the only name.
_IS_A_TYPE = re.compile(
    r"(?:string|int|long|float|double|bytes|array|map)(?:\.[a-z-]+)?|Value|(?:\w+\.)+[A-Z]\w*"
    r"|S|N|M|L|SS|NULL|(?:string|integer|timestamp|map)Value"
).fullmatch

# Beside a headline, these are an article's own texts, even if a scraper has filled one with JSON.
_HEADLINES = {"title", "Title", "headline", "Headline"}
_IS_A_TEXT = re.compile("title|headline|text|body|content|html|description|summary", re.I).search


def unwrapped(value: Any, name: str = "", depth: int = 0) -> Any:
    """Give the value in plain form. Whatever is plain already is given back, and not copied."""
    kind = type(value)
    if depth > limits.JSON_DEPTH or kind not in (str, list, dict):
        return value
    if kind is str:
        inner = _written_in(value, name) if value[:1] in _FIRST_CHARACTERS else None
        return value if inner is None else unwrapped(inner, name, depth + 1)
    if kind is list:
        items = [unwrapped(each, name, depth + 1) for each in value]
        return value if all(map(is_, items, value)) else items
    if len(value) == 1 and _IS_A_TYPE(tag := next(iter(value))):
        return None if tag == "NULL" else unwrapped(value[tag], name, depth + 1)
    changed = {
        key: plain
        for key, each in value.items()
        if type(each) is not str or (each[:1] in _FIRST_CHARACTERS and _may_open(key, value))
        if (plain := unwrapped(each, key, depth + 1)) is not each
    }
    return value | changed if changed else value


def _may_open(name: str, record: dict[str, object]) -> bool:
    return _HEADLINES.isdisjoint(record) or not _IS_A_TEXT(name)


def _written_in(text: str, name: str) -> object:
    """Give the records that a string holds, or None if it is just a text."""
    with suppress(ValueError, InvalidArticleError):
        if _STARTS_AS_BASE64(text):
            text = b64decode(text + "==", altchars=b"-_").decode()
        if _STARTS_AS_JSON(text):
            return decode_json(text.encode(errors="surrogatepass"))
        if name.lower() in _MAY_HOLD_XML and starts_as_news_xml(text):
            from streamdedup.inputs.feeds import records_in_xml

            records = list(islice(records_in_xml(text.encode()), limits.REQUEST_ARTICLES + 1))
            if all(isinstance(each, dict) for each in records):
                return records[0] if len(records) == 1 else records
    return None
