"""Finding an article's fields in a record of whatever shape."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import chain, islice

from streamdedup.inputs.unknown_names import (
    SHORTEST_REAL_BODY,
    PassedOver,
    plain_columns,
    plain_value,
)
from streamdedup.inputs.values import (
    as_text,
    follow,
    json_type,
    names_in,
    paths_in,
    plain_name,
    visible_length,
)
from streamdedup.inputs.wrappers import deleted_row_in, has_a_messenger_as_source, unwrapped
from streamdedup.model.article import (
    CONTENT_FIELDS,
    DELETED,
    FIELDS,
    FROM_SUMMARY,
    UNCHANGED_TEXT,
    Article,
    Position,
    is_deletion,
    is_restriction,
    needs_no_text,
)
from streamdedup.model.errors import InvalidArticleError, SettingsError
from streamdedup.model.limits import LABEL_CHARACTERS, RECORD_FIELDS
from streamdedup.similarity.text.dates import as_iso

Values = dict[str, str | None]

# They are best first, in lower case and without separators. unknown_names.py finds many more.
_NAMES = {
    "id": "id guid articleid uuid uri",
    # In agencies' formats a `title` is often a slug.
    "title": "headline headlines title heading webtitle",
    "text": "text maintext contenttext bodytext articlebody fulltext content body bodies",
    "html": "html contenthtml bodyhtml bodyxhtml bodyhtml5",
    "url": "url link permalink weburl externalurl uri canonicalurl canonical alternate",
    "source": "source sourcename sourcedomain publisher domain site copyrightholder sitename"
    " feedtitle feed origin provider sourceid",
    "published": "published publishedat datepublished datepublish pubdate publishdate"
    " publisheddate publicationdate versioncreated firstcreated date timestamp updated"
    " webpublicationdate publishedtime publishedon pubtime createdat createdontime createdutc"
    " created datecreated creationdate seendate",
    "lang": "lang language",
    "status": "pubstatus status",
    "updated": "updated updatedat modified modifiedat datemodified datemodify dateupdated"
    " lastmodified lastupdated modifiedtime versioncreated",
    "version": "version revision",
    "embargoed": "embargoed embargoeduntil embargountil embargo embargodate embargotime",
    "text_from": "textfrom",
    # All of these count, as the author is often a person and the credit an agency.
    "byline": "byline bylines by author authors authorname creator creators dc:creator dccreator"
    " credit credits creditline",
    # The text of an article that has no other worth the name.
    "summary": "description descriptions descriptiontext descriptionhtml summary abstract"
    " leadparagraph excerpt snippet",
    # An object that may hold more of the record's own fields.
    "wrapper": "fields attributes properties data item article node doc document payload after",
}
_RANKS = {
    field: {name: rank for rank, name in enumerate(names.split())}
    for field, names in _NAMES.items()
}
TEXT_FIELDS = (*CONTENT_FIELDS, "summary")
# A record without text may hold its article under any name but these. They stand for its earlier
# state, or for something else that has a title or a text.
_IS_NO_WRAPPER = re.compile(
    ".*before.*|old.*|prev.*|updatedescription|schema|headers|error.*|author|user|account|actor"
    "|source|feed|channel|site|publisher|provider|image|media|thumbnail|card|category|section"
    "|parent|quoted.*|related.*"
).fullmatch
_WRAPPERS_DEEP = 6
_COLUMNS_OF_RECORDS = {"payload", "json"}
_FIELDS_SHOWN = 20


class Mapper:
    """Makes articles of records.

    `paths` are the user's own, such as {"text": "payload.body"}, and win over the known names.
    `items` is the path of the list in which a document keeps its articles. A mapper that `warns`
    names the fields that it passes over.
    """

    def __init__(
        self, paths: Mapping[str, str] | None = None, items: str | None = None, warns: bool = False
    ) -> None:
        self.items = items
        self._passed_over = PassedOver(self.advice) if warns else None
        self.paths = dict(paths or {})
        if unknown := self.paths.keys() - FIELDS:
            raise SettingsError(f"field: {min(unknown)!r} is not one of {', '.join(FIELDS)}")

    def article(self, record: object, position: str, feed_title: str | None = None) -> Article:
        if not isinstance(plain := unwrapped(record), dict):
            raise InvalidArticleError("shape", f"expected an object, found {json_type(plain)}")
        values = _with_its_body(self.values_in(plain, record))
        has_content = any(values.get(field) is not None for field in CONTENT_FIELDS)
        if not (has_content or needs_no_text(values.get("status"))):
            raise self._no_text(plain)
        values = {f: v if f in CONTENT_FIELDS else v or None for f, v in values.items()}
        url = values.get("url") or ""
        url_as_id = url if len(url) <= LABEL_CHARACTERS else None
        values["id"] = values.get("id") or url_as_id or Position(position)
        values["source"] = values.get("source") or feed_title
        for field in ("published", "updated", "embargoed"):
            if date := values.get(field):
                values[field] = as_iso(date)
        if not values.get("title") and (values.get("text"), values.get("html")) != (None, None):
            values["title"] = None
        article = Article(**values)
        if self._passed_over and not is_deletion(article.status):
            self._passed_over.look_through(plain, values, position)
        return article

    def advice(self, field: str, path: str) -> str:
        """Say what a user can do to have the value at this path read as a field."""
        return f"give --field {shlex.quote(f'{field}={path}')}"

    def advice_on_a_list(self, path: str) -> str:
        """Say what a user can do to have the list at this path read as the articles."""
        return f"give --items {shlex.quote(path)}"

    def values_in(self, plain: dict[str, object], raw: object, searches: bool = True) -> Values:
        """Give a record's values by field, from its `unwrapped` form or else as it came.

        Unless it `searches`, only the known wrappers are looked into.
        """
        try:
            values = self._values_in(plain, raw, searches)
        except InvalidArticleError:  # A text may be JSON that holds no article.
            if plain is raw or not isinstance(raw, dict):
                raise
            values = self._values_in(raw, raw, searches)
        if (row := deleted_row_in(plain)) is not None:
            of_row = _known_values(row, frozenset(), searches=False) | self._paths_in(row)
            # If the record has another article, what was deleted is something that belongs to that.
            if all(values.get(field) in (None, "", of_row.get(field)) for field in TEXT_FIELDS):
                return _of_a_deletion(of_row)
        return values

    def is_header(self, cells: list[str]) -> bool:
        """Tell whether a table's row names a column of text, or of whole records."""
        paths = [path for field, path in self.paths.items() if field in CONTENT_FIELDS]
        own = {plain_name(step) for path in paths for step in (path, path.partition(".")[0])}
        own |= _COLUMNS_OF_RECORDS
        names = tuple(cells)
        known = columns(names).keys()
        # A word such as "Article" may also start a title above the header, so it needs company.
        fields = known - {"wrapper"} | plain_columns(names).keys()
        is_plain = fields & set(TEXT_FIELDS) and len(fields) > 1
        return bool(known & set(TEXT_FIELDS) or is_plain) or not own.isdisjoint(
            map(plain_name, cells)
        )

    def _values_in(self, plain: dict[str, object], raw: object, searches: bool) -> Values:
        """If a path leads to no text, known names are tried."""
        own = {field: _text_at(path, field, plain, raw) for field, path in self.paths.items()}
        given = {f: v for f, v in own.items() if v is not None or f not in TEXT_FIELDS}
        searches &= given.keys().isdisjoint(("text", "html"))
        values = _known_values(plain, frozenset(given), searches) | given
        if "status" in values and not is_restriction(values["status"]):
            del values["status"]
        return values

    def _paths_in(self, row: dict[str, object]) -> Values:
        """Follow the paths in a deleted row, without the steps that would lead to a new one."""
        return {
            field: text
            for field, path in self.paths.items()
            for skipped in range(path.count(".") + 1)[::-1]
            if (text := _text_at(path.split(".", skipped)[-1], field, row))
        }

    def _no_text(self, record: dict[str, object]) -> InvalidArticleError:
        paths = dict(islice(paths_in(record), _FIELDS_SHOWN))
        lists = [
            path
            for path, v in paths.items()
            if isinstance(v, list) and v and isinstance(v[0], dict)
        ]
        seen = ", ".join(repr(path) for path in paths if path not in lists) or "none"
        if lists:
            hint = f"If {lists[0]!r} lists the articles, {self.advice_on_a_list(lists[0])}"
        else:
            hint = f"If one is the text, {self.advice('text', 'FIELD')}"
        detail = f"no title, text or html; fields seen: {seen}. {hint}"
        return InvalidArticleError("no-text", detail, "text")


def has_text(values: Values) -> bool:
    return any(values.get(field) for field in TEXT_FIELDS) or needs_no_text(values.get("status"))


@lru_cache(maxsize=64)
def columns(names: tuple[str, ...]) -> dict[str, list[str]]:
    """Give, for each field, those of a record's names that may hold it, best first."""
    plain = {name: "fields" if name == "_source" else plain_name(name) for name in names}
    ranked = {
        field: sorted((ranks[plain[name]], name) for name in names if plain[name] in ranks)
        for field, ranks in _RANKS.items()
    }
    return {field: [name for _, name in found] for field, found in ranked.items() if found}


def _text_at(path: str, field: str, *forms: object) -> str | None:
    """Give the text that a path leads to, in the first of a record's forms where it has one."""
    texts = (as_text(_at(path, form), field in (*TEXT_FIELDS, "byline")) for form in forms)
    return next((text.strip() for text in texts if text is not None), None)


def _at(path: str, record: object, depth: int = 0) -> object:
    """Give the value at a path, which may leave out the known wrappers."""
    value = follow(record, path)
    if value is not None or not isinstance(record, dict) or depth == _WRAPPERS_DEEP:
        return value
    wrapped = (record[name] for name in columns(tuple(record)).get("wrapper", ()))
    return next(filter(None, (_at(path, each, depth + 1) for each in wrapped)), None)


def _known_values(
    record: dict[str, object], given: frozenset[str], searches: bool, depth: int = 0
) -> Values:
    if len(record) > RECORD_FIELDS:
        raise InvalidArticleError("too-large", f"a record has over {RECORD_FIELDS:,} fields")

    def inside(names: Iterable[str]) -> dict[str, Values]:
        return {
            name: _known_values(wrapped, given, searches, depth + 1)
            for name in names
            if isinstance(wrapped := record[name], dict) and depth < _WRAPPERS_DEEP
        }

    found = columns(own_names := tuple(record))
    # A queue's message has a `body` too, but that is a whole record.
    bodies = {} if "title" in found or "url" in found else inside(found.get("text", ()))
    wrappers = {name: inner for name, inner in bodies.items() if _is_an_article(inner)}
    values = {
        field: _value_of(field, [record[name] for name in names if name not in wrappers])
        for field, names in found.items()
        if field != "wrapper" and field not in given
    }
    if has_a_messenger_as_source(record) and not has_text(values):
        values.pop("source", None)
        own_names = tuple(name for name in own_names if name != "source")
    for inner in (wrappers | inside(found.get("wrapper", ()))).values():
        values = _joined(values, inner)
    for field, names in plain_columns(own_names).items():
        if field not in given and _lacks(values, field):
            value = plain_value(field, record, names, values) or ""
            least = len(values.get("summary") or "") if field == "text" else 0
            if len(value) > least or value == UNCHANGED_TEXT:
                values[field] = value
    if searches and not has_text(values):
        tried = set(chain(*found.values()))
        others = [n for n in own_names if n not in tried and not _IS_NO_WRAPPER(plain_name(n))]
        values = _joined(values, _only_article_among(inside(others).values()))
    return values


def _joined(outer: Values, inner: Values) -> Values:
    """A record without text is only an envelope, and its own id or date says less."""
    is_envelope = not has_text(outer | {"status": None})
    weaker, stronger = (outer, inner) if is_envelope else (inner, outer)
    return weaker | {field: value for field, value in stronger.items() if value}


def _is_an_article(values: Values) -> bool:
    """Tell a record from a text that comes with a label or two, such as its format."""
    labels = ("title", "url", "id", "published", "source")
    return has_text(values) and sum(bool(values.get(f)) for f in (*TEXT_FIELDS[1:], *labels)) > 1


def _only_article_among(candidates: Collection[Values]) -> Values:
    """Give the one that has a body, or else the one with a headline. They must not differ."""
    articles = [each for each in candidates if _is_an_article(each) or not _lacks(each, "text")]
    found = [each for each in articles if each.get("text") or each.get("html")] or articles
    return found[0] if found and all(each == found[0] for each in found) else {}


def _of_a_deletion(row: Values) -> Values:
    """Give only what names a deleted row. Its other columns may be filled with zeros."""
    if not (name := row.get("id") or row.get("url")):
        raise InvalidArticleError("shape", "a delete that has neither the id nor the URL", "id")
    return {"id": name, "source": row.get("source"), "status": DELETED}


def _with_its_body(values: Values) -> Values:
    """Settle which of the text, the page and the summary is the body."""
    summary, body = values.pop("summary", None), values.get("text") or values.get("html") or ""
    if UNCHANGED_TEXT in values.values():
        values = {field: value for field, value in values.items() if value != UNCHANGED_TEXT}
    if (body or summary) == UNCHANGED_TEXT:
        return values | {"text": UNCHANGED_TEXT, "html": None}
    summary = None if summary == UNCHANGED_TEXT else summary
    if summary and visible_length(body) < min(SHORTEST_REAL_BODY, visible_length(summary) + 1):
        return values | {"text": summary, "html": None, "text_from": FROM_SUMMARY}
    return values


def _lacks(values: Values, field: str) -> bool:
    if field != "text":
        return not values.get(field)
    body = values.get("text") or values.get("html") or ""
    return len(body) < SHORTEST_REAL_BODY and body != UNCHANGED_TEXT


def _value_of(field: str, values: list[object]) -> str | None:
    """Give the first usable value or, of bylines, all of them on a line each.

    Text of the wrong type is an error; other evidence of the wrong type is passed over.
    """
    if field == "byline":
        return "\n".join(dict.fromkeys(names_in(values)))[:LABEL_CHARACTERS].strip()
    found = None
    for value in values:
        text = value if isinstance(value, str) else as_text(value, field in TEXT_FIELDS)
        is_missing = not value or isinstance(value, float)  # NaN
        if text is None and not is_missing and field in CONTENT_FIELDS and len(values) == 1:
            detail = f"{field} must be text, not {json_type(value)}"
            raise InvalidArticleError("shape", detail, field)
        if text is not None and (found := text.strip()):
            break
    return found
