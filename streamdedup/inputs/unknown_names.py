"""Fields under names that no list has. What is plain is read, and the rest is mentioned once."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import islice

from streamdedup.inputs.values import as_text, last_name_in, paths_in, plain_name, visible_length
from streamdedup.model.article import UNCHANGED_TEXT
from streamdedup.similarity.text.dates import as_iso, moment_of
from streamdedup.similarity.text.teasers import rough_words

# A body that shows less than this is a picture, a placeholder or a label.
SHORTEST_REAL_BODY = 60

# Names are put together from a few words, as `story_text` and `media_name` are.
_OF_THE_ARTICLE = "(?:article|story|news|post|page|document|doc|item|entry)"
_FORM = "(?:full|main|plain|raw|clean|cleaned|extracted|scraped|parsed)"
_OUTLET = "(?:source|publisher|publication|outlet|newspaper|site|website|provider)"
_IS_PLAINLY = {
    field: re.compile(pattern).fullmatch
    for field, pattern in {
        "title": f"{_OF_THE_ARTICLE}(?:title|headline)|name",
        "text": f"{_FORM}?{_OF_THE_ARTICLE}?{_FORM}?(?:text|body|content|html){{1,2}}{_FORM}?"
        "|(?:full)?(?:article|story)|paragraphs|sections|message",
        "url": f"(?:{_OF_THE_ARTICLE}|original|resolved)(?:url|link)",
        "source": f"(?:news|media|article)?{_OUTLET}(?:name|title|domain)?"
        "|(?:media|paper)(?:name|domain)",
        "published": "(?:date|time|first|original|article)?"
        "(?:pub|publish(?:ed|ing)?|publication|post(?:ed)?|issued?|released?|date(?=.))"
        "(?:date|time|timestamp){0,2}(?:at|on)?(?:utc|gmt|iso)?|(?:article|story|news)date",
    }.items()
}
# People have a name too, and errors a message. So these count only beside a link or a headline.
_VAGUE_NAMES = ("name", "message")
_OF_A_SECTION = {"paragraphs", "text", "content"}
_MAY_NAME_A_SOURCE = re.compile(
    "(?:source|outlet|publisher|publication|paper|site|domain|host|feed|brand|channel|agency)"
    "(?:name|title|label)?$"
).search
_IS_A_DOMAIN = re.compile(
    r"(?:[a-z\d-]+\.)+(?!jpe?g$|png$|html?$|xml$|json$|txt$)[a-z]{2,}"
).fullmatch
_IS_A_DATE_IN_FIGURES = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}\b").match
_MAY_NAME_A_DATE = re.compile("date|time|day|publi|posted|when|at$").search
_IS_NO_NAME = re.compile(r"[\d\W]*$|\w+://|(?:true|false|null|none)$", re.I).match
_LONGEST_NAME = 100
_FEWEST_WORDS = 4
_LINE_BREAKS, _SHORTEST_MEAN_LINE = re.compile(r"\n\s*"), 25
# A text under this length may be a teaser, and a passed-over one over it may be the article.
_LONGEST_TEASER, _SHORTEST_ARTICLE = 1000, 200
# Looking through a record takes time, and the records of a feed are much alike.
_RECORDS_OF_A_SHAPE, _MOST_SHAPES, _MOST_PATHS = 20, 200, 200

log = logging.getLogger(__name__)


@lru_cache(maxsize=64)
def plain_columns(names: tuple[str, ...]) -> dict[str, list[str]]:
    plain = {name: plain_name(name) for name in names if len(name) < _LONGEST_NAME}
    found = {
        field: [name for name, spelled in plain.items() if is_plainly(spelled)]
        for field, is_plainly in _IS_PLAINLY.items()
    }
    return {field: own for field, own in found.items() if own}


def plain_value(
    field: str, record: dict[str, object], names: list[str], known: Mapping[str, str | None]
) -> str | None:
    """Give the value under one of these names that looks like the field. Of texts, the longest."""
    usable = (n for n in names if plain_name(n) not in _VAGUE_NAMES or _fits(record[n], known))
    texts = filter(None, (_text_under(name, record[name]) for name in usable))
    fitting = [text for text in texts if _LOOKS_LIKE[field](text)]
    return max(fitting, key=len, default=None) if field == "text" else next(iter(fitting), None)


def _fits(value: object, known: Mapping[str, str | None]) -> bool:
    """Tell whether the value under a vague name is a sentence, in a record like an article."""
    is_dated_link = known.get("url") and known.get("published")
    words = len(rough_words(value[:_LONGEST_NAME])) if isinstance(value, str) else 0
    return bool(is_dated_link or known.get("title")) and words >= _FEWEST_WORDS


def _text_under(name: str, value: object) -> str | None:
    """Give a single value as text. Of lists, only paragraphs and sections with text are a body."""
    if type(value) is not list:
        return str(value).strip() if type(value) in (str, int) else None
    if plain_name(name) == "sections":  # These may as well be the sections of the newspaper.
        value = [each for each in value if type(each) is dict and each.keys() & _OF_A_SECTION]
    return as_text(value, True) if plain_name(name) in ("paragraphs", "sections") else None


class PassedOver:
    """Warns once of each field that seems to hold what an article lacks."""

    def __init__(self, advice: Callable[[str, str], str]) -> None:
        self._advice = advice
        self._shapes = Counter[tuple[str, ...]]()
        self._said: set[tuple[str, str]] = set()

    def look_through(
        self, record: dict[str, object], values: Mapping[str, str | None], place: str
    ) -> None:
        """Compare a record with the `values` that were read from it."""
        shape = tuple(islice(record, _MOST_PATHS))
        seen = self._shapes[shape]
        if seen >= _RECORDS_OF_A_SHAPE or (not seen and len(self._shapes) >= _MOST_SHAPES):
            return
        self._shapes[shape] += 1
        for field, path in dict(reversed(list(_candidates(record, values)))).items():
            if (field, path) not in self._said:
                self._said.add((field, path))
                in_words = "date" if field == "published" else field
                problem = f"{path!r} was passed over, but may be the {in_words}"
                log.warning("%s: %s. To read it, %s", place, problem, self._advice(field, path))


def _candidates(
    record: dict[str, object], values: Mapping[str, str | None]
) -> Iterator[tuple[str, str]]:
    """Give each field that the article lacks, with a path that may lead to it."""
    read = visible_length(values.get("text") or values.get("html") or "")
    for path, value in islice(paths_in(record), _MOST_PATHS):
        is_list_of_strings = type(value) is list and all(type(each) is str for each in value)
        text = (as_text(value, True) or "") if type(value) is not list or is_list_of_strings else ""
        name = last_name_in(path)
        if not (text := text.strip()) or text in values.values():
            continue
        if len(text) >= _SHORTEST_ARTICLE:
            if read < _LONGEST_TEASER and _is_prose(text) and visible_length(text) > 2 * read:
                yield "text", path
        elif _MAY_NAME_A_DATE(name) and _is_a_date(text):
            if not values.get("published"):
                yield "published", path
        elif values.get("source"):
            continue
        elif (_MAY_NAME_A_SOURCE(name) and _is_a_name(text)) or _IS_A_DOMAIN(text):
            yield "source", path


def _is_prose(text: str) -> bool:
    """Tell running text from a list, an address or a code. Only some scripts need no spaces."""
    is_of_words = (text.count(" ") > 5 or not text.isascii()) and not text.startswith(("{", "[{"))
    is_no_list = len(text) > _SHORTEST_MEAN_LINE * len(_LINE_BREAKS.findall(text))
    return is_of_words and is_no_list and visible_length(text) >= SHORTEST_REAL_BODY


def _is_a_date(text: str) -> bool:
    return bool(_IS_A_DATE_IN_FIGURES(text) or moment_of(as_iso(text)))


def _is_a_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and not _IS_NO_NAME(text) and not _is_a_date(text)


_LOOKS_LIKE: dict[str, Callable[[str], bool]] = {
    "title": bool,
    "text": lambda text: _is_prose(text) or text == UNCHANGED_TEXT,
    "url": lambda text: "://" in text,
    "source": _is_a_name,
    "published": _is_a_date,
}
