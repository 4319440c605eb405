"""Finding the articles in a JSON document that holds several, wherever it keeps them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from streamdedup.inputs.fields import TEXT_FIELDS, Mapper, Values, columns, has_text
from streamdedup.inputs.values import follow, last_name_in
from streamdedup.inputs.wrappers import unwrapped
from streamdedup.model.errors import InvalidArticleError

# An article may list others, under names such as `related`. These names list a document's own.
_NAMES_OF_LISTS = {
    *("items", "item", "articles", "entries", "results", "hits", "docs", "documents", "posts"),
    *("stories", "news", "data", "records", "rows", "value", "edges", "children", "list"),
}
_DEPTH = 4
_RECORDS_LOOKED_AT = 5
_NAMES_LOOKED_AT = 200


class Listed(NamedTuple):
    records: list[object]
    feed_title: str | None = None


def listed_in(payload: object, mapper: Mapper) -> Listed | None:
    """Give the records that a payload lists, or None if it is a single record."""
    plain = payload if isinstance(payload, list) else unwrapped(payload)
    # Records stay as they came, unless their list can only be seen in the unwrapped payload.
    listed = _listed_in(payload, plain, mapper)
    return listed if listed or plain is payload else _listed_in(plain, plain, mapper)


def _listed_in(payload: object, plain: object, mapper: Mapper) -> Listed | None:
    if isinstance(payload, list):
        return Listed(payload)
    if not isinstance(payload, dict):
        return None
    title = payload.get("title")
    feed_title = title if isinstance(title, str) else None
    named = _as_list(follow(payload, mapper.items), is_named=True) if mapper.items else None
    if named is not None:
        return Listed(named, feed_title)
    if not any(type(value) is list or type(value) is dict for value in payload.values()):
        return None
    if rows := _rows_of_columns(payload):
        return Listed(rows)
    own = _values_in(plain, payload, mapper, searches=False)
    has_body = own.get("text") or own.get("html")
    if own.get("status") or (has_body and not _names_a_list(payload, mapper)):
        return None
    is_an_article = has_text(own) and (own.get("id") or own.get("url"))
    is_feed = "jsonfeed.org" in str(payload.get("version")) or not is_an_article
    found = {path: r for path, r in _lists_in(payload) if _are_articles(r, mapper, is_feed)}
    usual = {path: r for path, r in found.items() if last_name_in(path) in _NAMES_OF_LISTS}
    if found and not any(usual.values()) and _values_in(plain, payload, mapper).get("text"):
        return None  # It wraps a single article, which has lists of its own.
    chosen = usual if usual or has_text(own) else {path: r for path, r in found.items() if r}
    filled = [path for path, records in chosen.items() if records]
    if len(filled) > 1:
        detail = f"articles are listed under {' and '.join(filled[:5])}: name one with --items"
        raise InvalidArticleError("shape", detail)
    return Listed(chosen[filled[0]] if filled else [], feed_title) if chosen else None


def _names_a_list(payload: dict[str, object], mapper: Mapper) -> bool:
    """Tell whether the user has given as the text what is really the list of articles."""
    named = follow(payload, mapper.paths["text"]) if "text" in mapper.paths else None
    return isinstance(named, list) and _are_articles(named, mapper, is_feed=False)


def _lists_in(
    payload: dict[str, object], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, list[object]]]:
    if depth == 1 and (numbered := _as_list(payload)):
        yield "items", numbered
        return
    for name, value in islice(payload.items(), _NAMES_LOOKED_AT):
        if (records := _as_list(value)) is not None:
            yield prefix + name, records
        elif isinstance(value, dict) and depth < _DEPTH:
            yield from _lists_in(value, f"{prefix}{name}.", depth + 1)


def _as_list(value: object, is_named: bool = False) -> list[object] | None:
    """Give a list, or an object's values if its keys are numbers or the user has named it."""
    if isinstance(value, dict) and value and (is_named or all(map(str.isdigit, value))):
        if all(isinstance(inner, dict) for inner in value.values()):
            return list(value.values())
        return [value] if is_named else None
    return value if isinstance(value, list) else None


def _are_articles(records: list[object], mapper: Mapper, is_feed: bool) -> bool:
    """Tell whether a list holds articles.

    Outside a feed they need more than a title, as they may be the points of a single article.
    """
    if not records:
        return is_feed
    first = (_values_in(unwrapped(each), each, mapper) for each in records[:_RECORDS_LOOKED_AT])
    return any(has_text(v) and (is_feed or sum(map(bool, v.values())) > 1) for v in first)


def _values_in(plain: object, raw: object, mapper: Mapper, searches: bool = True) -> Values:
    with suppress(InvalidArticleError):  # it is named when the record is read
        return mapper.values_in(plain, raw, searches) if isinstance(plain, dict) else {}
    return {}


def _rows_of_columns(payload: dict[str, object]) -> list[object] | None:
    """Give the rows of a saved data frame, which has a list or a numbered object per column."""
    names, rows = payload.get("columns"), payload.get("data")
    if type(names) is list and type(rows) is list and all(type(row) is list for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    cells = []
    for value in payload.values():
        if isinstance(value, dict) and all(map(str.isdigit, value)):
            value = list(value.values())
        if not isinstance(value, list):
            return None
        cells.append(value)
    known = columns(tuple(payload)).keys() - {"wrapper"}
    if len(known) < 2 or len(set(map(len, cells))) > 1 or known.isdisjoint(TEXT_FIELDS):
        return None
    return [dict(zip(payload, row, strict=True)) for row in zip(*cells, strict=True)]
