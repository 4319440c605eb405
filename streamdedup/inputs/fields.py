"""Finding an article's fields in a record of whatever shape."""

import shlex
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice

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
from streamdedup.model.article import (
    CONTENT_FIELDS,
    FIELDS,
    Article,
    Position,
    is_restriction,
    needs_no_text,
)
from streamdedup.model.errors import InvalidArticleError, SettingsError
from streamdedup.model.limits import LABEL_CHARACTERS, RECORD_FIELDS
from streamdedup.similarity.text.written_dates import as_iso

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
    " created seendate",
    "lang": "lang language",
    "status": "pubstatus status",
    "updated": "updated updatedat modified modifiedat datemodified datemodify dateupdated"
    " lastmodified lastupdated modifiedtime versioncreated",
    "version": "version revision",
    "embargoed": "embargoed embargoeduntil embargountil embargo embargodate embargotime",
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
_WRAPPERS_DEEP = 3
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
        if not isinstance(record, dict):
            raise InvalidArticleError("shape", f"expected an object, found {json_type(record)}")
        values = self.values_in(record)
        summary, body = values.pop("summary", None), values.get("text") or values.get("html") or ""
        if summary and visible_length(body) < min(SHORTEST_REAL_BODY, visible_length(summary) + 1):
            values["text"], values["html"] = summary, None
        has_content = any(values.get(field) is not None for field in CONTENT_FIELDS)
        if not (has_content or needs_no_text(values.get("status"))):
            raise self._no_text(record)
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
        if self._passed_over:
            self._passed_over.look_through(record, values, position)
        return article

    def advice(self, field: str, path: str) -> str:
        """Say what a user can do to have the value at this path read as a field."""
        return f"give --field {shlex.quote(f'{field}={path}')}"

    def advice_on_a_list(self, path: str) -> str:
        """Say what a user can do to have the list at this path read as the articles."""
        return f"give --items {shlex.quote(path)}"

    def values_in(self, record: dict[str, object]) -> Values:
        """Give a record's values by field. If a path leads to no text, known names are tried."""
        own = {
            field: as_text(follow(record, path), field in (*TEXT_FIELDS, "byline"))
            for field, path in self.paths.items()
        }
        given = {
            f: v and v.strip() for f, v in own.items() if v is not None or f not in TEXT_FIELDS
        }
        values = _known_values(record, frozenset(given)) | given
        if "status" in values and not is_restriction(values["status"]):
            del values["status"]
        return values

    def is_header(self, cells: list[str]) -> bool:
        """Tell whether a table's row names a column of text."""
        own = {plain_name(path) for field, path in self.paths.items() if field in CONTENT_FIELDS}
        names = tuple(cells)
        known = columns(names).keys()
        # A word such as "Article" may also start a title above the header, so it needs company.
        fields = known - {"wrapper"} | plain_columns(names).keys()
        is_plain = fields & set(TEXT_FIELDS) and len(fields) > 1
        return bool(known & set(TEXT_FIELDS) or is_plain) or not own.isdisjoint(
            map(plain_name, cells)
        )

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


def _known_values(record: dict[str, object], given: frozenset[str], depth: int = 0) -> Values:
    if len(record) > RECORD_FIELDS:
        raise InvalidArticleError("too-large", f"a record has over {RECORD_FIELDS:,} fields")
    found = columns(own_names := tuple(record))
    values = {
        field: _value_of(field, [record[name] for name in names])
        for field, names in found.items()
        if field != "wrapper" and field not in given
    }
    for name in found.get("wrapper", ()):
        if isinstance(wrapped := record[name], dict) and depth < _WRAPPERS_DEEP:
            inner = _known_values(wrapped, given, depth + 1)
            # A record without text is only an envelope, and its own id or date says less.
            is_envelope = not has_text(values | {"status": None})
            weaker, stronger = (values, inner) if is_envelope else (inner, values)
            values = weaker | {field: value for field, value in stronger.items() if value}
    for field, names in plain_columns(own_names).items():
        if field not in given and _lacks(values, field):
            value = plain_value(field, record, names) or ""
            if len(value) > (len(values.get("summary") or "") if field == "text" else 0):
                values[field] = value
    return values


def _lacks(values: Values, field: str) -> bool:
    if field != "text":
        return not values.get(field)
    return len(values.get("text") or values.get("html") or "") < SHORTEST_REAL_BODY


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
