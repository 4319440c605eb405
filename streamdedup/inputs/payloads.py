"""Finding an article's fields in a record of whatever shape."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

from streamdedup.article import CONTENT_FIELDS, FIELDS, Article, Position
from streamdedup.errors import InvalidArticleError, SettingsError
from streamdedup.inputs.dates import as_iso
from streamdedup.limits import LABEL_CHARACTERS, RECORD_FIELDS

# Best first, in lower case and without separators. These cover NewsAPI, news-please, JSON Feed
# and ninjs, which differ from each other only in such names.
_NAMES = {
    "id": "id guid articleid uuid uri",
    "title": "title headline headlines heading",
    "text": "text maintext contenttext bodytext articlebody fulltext content body bodies",
    "html": "html contenthtml bodyhtml bodyxhtml bodyhtml5",
    "url": "url link permalink weburl externalurl uri",
    "source": "source sourcename sourcedomain publisher domain site copyrightholder",
    "published": "published publishedat datepublished datepublish pubdate publishdate"
    " publisheddate publicationdate versioncreated firstcreated date timestamp updated",
    "lang": "lang language",
    # The text of an article that has no other.
    "summary": "description descriptions descriptiontext descriptionhtml summary abstract",
}
_RANKS = {
    field: {name: rank for rank, name in enumerate(names.split())}
    for field, names in _NAMES.items()
}
_LISTS_OF_ARTICLES = ("articles", "items")
_SEPARATORS = re.compile(r"[\s_-]+")
_FIELDS_SHOWN = 20


class Mapper:
    """`paths` are the user's own, such as {"text": "payload.body"}, and win over known names."""

    def __init__(self, paths: Mapping[str, str] | None = None) -> None:
        self._paths = dict(paths or {})
        if unknown := self._paths.keys() - FIELDS:
            raise SettingsError(f"field: {min(unknown)!r} is not one of {', '.join(FIELDS)}")

    def split(self, payload: object) -> Iterator[tuple[object, str | None]] | None:
        """The records of an array, API response or feed, each with the feed's title.

        None if the payload is a single record.
        """
        if isinstance(payload, list):
            return ((record, None) for record in payload)
        if isinstance(payload, dict):
            for records in map(payload.get, _LISTS_OF_ARTICLES):
                if isinstance(records, list) and self._is_envelope(payload, records):
                    title = payload.get("title")
                    return ((r, title if isinstance(title, str) else None) for r in records)
        return None

    def article(self, record: object, position: str, feed_title: str | None = None) -> Article:
        if not isinstance(record, dict):
            raise InvalidArticleError("shape", f"expected an object, found {_json_type(record)}")
        if len(record) > RECORD_FIELDS:
            raise InvalidArticleError("too-large", f"a record has over {RECORD_FIELDS:,} fields")
        values = {
            field: _first_usable(field, [record[name] for name in names])
            for field, names in _columns(tuple(record)).items()
            if field not in self._paths
        }
        for field, path in self._paths.items():
            values[field] = _first_usable(field, [_follow(record, path)])
        summary = values.pop("summary", None)
        if summary and not (values.get("text") or values.get("html")):
            values["text"] = summary
        if all(values.get(field) is None for field in CONTENT_FIELDS):
            raise self._no_text(record)
        values = {f: v if f in CONTENT_FIELDS else v or None for f, v in values.items()}
        url = values.get("url") or ""
        url_as_id = url if len(url) <= LABEL_CHARACTERS else None
        values["id"] = values.get("id") or url_as_id or Position(position)
        values["source"] = values.get("source") or feed_title
        if published := values.get("published"):
            values["published"] = as_iso(published)
        if not values.get("title") and (values.get("text"), values.get("html")) != (None, None):
            values["title"] = None
        return Article(**values)

    def is_header(self, cells: list[str]) -> bool:
        """Whether a table's row names a column of text."""
        own = {_plain(path) for field, path in self._paths.items() if field in CONTENT_FIELDS}
        known = _columns(tuple(cells)).keys() & {*CONTENT_FIELDS, "summary"}
        return bool(known) or not own.isdisjoint(map(_plain, cells))

    def _is_envelope(self, payload: dict[str, object], records: list[object]) -> bool:
        """An article may have a list of `items` too, but then has a body, id or link itself."""
        own = _columns(tuple(payload)).keys()
        if any(_follow(payload, path) for f, path in self._paths.items() if f in ("text", "html")):
            return False
        if "jsonfeed.org" in str(payload.get("version")) or not own & {*CONTENT_FIELDS, "summary"}:
            return True
        return not own & {"text", "html", "url", "id"} and any(isinstance(r, dict) for r in records)

    def _no_text(self, record: dict[str, object]) -> InvalidArticleError:
        seen = ", ".join(map(repr, islice(_paths_in(record), _FIELDS_SHOWN))) or "none"
        return InvalidArticleError(
            "no-text",
            f"no title, text or html; fields seen: {seen}. Name one with --field text=FIELD",
            "text",
        )


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> dict[str, list[str]]:
    """For each field, the record's names that may hold it, best first."""
    plain = {name: _plain(name) for name in names}
    ranked = {
        field: sorted((ranks[plain[name]], name) for name in names if plain[name] in ranks)
        for field, ranks in _RANKS.items()
    }
    return {field: [name for _, name in found] for field, found in ranked.items() if found}


def _plain(name: str) -> str:
    return _SEPARATORS.sub("", name).lower()


def _first_usable(field: str, values: list[object]) -> str | None:
    """Text of the wrong type is an error; other evidence of the wrong type is passed over."""
    found = None
    for value in values:
        text = value if isinstance(value, str) else _as_text(value)
        if text is None and value and field in CONTENT_FIELDS and len(values) == 1:
            detail = f"{field} must be text, not {_json_type(value)}"
            raise InvalidArticleError("shape", detail, field)
        if text is not None and (found := text.strip()):
            break
    return found


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value).removesuffix(".0")
    if isinstance(value, dict):  # NewsAPI's source, a ninjs body, WordPress's content
        inner = (value.get(name) for name in ("value", "text", "name", "rendered", "title"))
        return next((text for text in inner if isinstance(text, str)), None)
    if isinstance(value, list) and value:
        renditions = [part for part in value if isinstance(part, dict) and _is_rendition(part)]
        if renditions:
            return _as_text(next((r for r in renditions if r.get("role") == "main"), renditions[0]))
        return "\n".join(filter(None, map(_as_text, value))) or None
    return None


def _is_rendition(part: dict[str, object]) -> bool:
    """ninjs lists the same text in several forms; other lists hold one text in parts."""
    return any(name.lower() in ("role", "contenttype") for name in part)


def _follow(record: object, path: str) -> object:
    """A dotted path, in any letter case; a number picks from a list."""
    if isinstance(record, list):
        record = {str(position): item for position, item in enumerate(record[:RECORD_FIELDS])}
    if not isinstance(record, dict):
        return None
    children = {_plain(name): child for name, child in record.items()}
    if _plain(path) in children:
        return record.get(path, children[_plain(path)])
    step, _, rest = path.partition(".")
    return _follow(children.get(_plain(step)), rest) if rest else None


def _paths_in(record: dict[str, object], prefix: str = "") -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from _paths_in(value, f"{prefix}{name[:40]}.")
        else:
            yield prefix + name[:40]


def _json_type(value: object) -> str:
    names = {dict: "an object", list: "an array", str: "a string", bool: "true or false"}
    return "null" if value is None else names.get(type(value), "a number")
