"""The shapes of requests and answers, and their OpenAPI descriptions."""

from datetime import datetime
from typing import Annotated, Any

import msgspec

from streamdedup.core.explain import Explanation, Reason
from streamdedup.desk.catalogue.queries import SourceCounts
from streamdedup.desk.corrections import Note
from streamdedup.model import limits
from streamdedup.model.article import Article
from streamdedup.model.events import Earliest, Event, Notice, Relation, StoryState

Threshold = Annotated[float, msgspec.Meta(gt=0, le=1)]


class SimilarRequest(msgspec.Struct, forbid_unknown_fields=True):
    articles: list[Any]
    threshold: Threshold | None = None


class Groups(msgspec.Struct):
    """Each group has the ids of a story's articles. An article that is alone is in no group."""

    groups: list[list[str]]


class Member(msgspec.Struct, omit_defaults=True):
    id: str
    arrived: datetime
    source: str | None = None
    url: str | None = None
    published: str | None = None
    duplicate_of: str | None = None
    relation: Relation | None = None
    similarity: float | None = None
    withdrawn: bool = False


class ArticleName(msgspec.Struct, forbid_unknown_fields=True):
    """Names an article. `id` may also be a URL or an event id."""

    id: str
    source: str | None = None
    note: Note = ""


class MergeRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Names two stories, each by its own id, or by the id or the URL of an article in it."""

    ids: tuple[str, str]
    note: Note = ""


class ForgetRequest(msgspec.Struct, forbid_unknown_fields=True):
    ids: Annotated[list[str], msgspec.Meta(min_length=1, max_length=limits.REQUEST_ARTICLES)]
    source: str | None = None
    block: bool = False
    note: Note = ""


class Corrected(msgspec.Struct, omit_defaults=True):
    changes: list[Notice]
    not_found: list[str] = []


class Story(msgspec.Struct, omit_defaults=True):
    """A page of a story's articles. The counts are on the first page only."""

    story_id: str
    original: Member
    copies: list[Member]
    next: str | None
    earliest: Earliest | None = None
    copy_count: int | None = None
    source_count: int | None = None


class Problem(msgspec.Struct, omit_defaults=True):
    """Says why a request failed.

    `index` is a refused article's position in the request, from 0. `reason` says why an article
    that was asked for is absent.
    """

    error: str
    field: str | None = None
    index: int | None = None
    reason: Reason | None = None


(
    (
        _ARTICLE,
        _EVENT,
        _SIMILAR,
        _GROUPS,
        _STORY,
        _PROBLEM,
        _EXPLANATIONS,
        _CORRECTED,
        _STATES,
        _SOURCES,
        *_CORRECTIONS,
    ),
    COMPONENTS,
) = msgspec.json.schema_components(
    [
        Article,
        Event,
        SimilarRequest,
        Groups,
        Story,
        Problem,
        list[Explanation],
        Corrected,
        list[StoryState],
        list[SourceCounts],
        ArticleName,
        MergeRequest,
        ForgetRequest,
    ],
    ref_template="#/components/schemas/{name}",
)


def _operation(request: object, answer: object) -> dict[str, Any]:
    """Describe a route for OpenAPI by its two schemas. `request` is None if it takes no body."""

    def content(schema: object) -> dict[str, object]:
        return {"content": {"application/json": {"schema": schema}}}

    refusal = {"description": "Refused", **content(_PROBLEM)}
    responses = {"200": content(answer), "422": refusal, "default": refusal}
    body = {"requestBody": {"required": True, **content(request)}} if request else {}
    return {"responses": responses, **body}


def _one_or_many(schema: object) -> object:
    return {"oneOf": [schema, {"type": "array", "items": schema}]}


JUDGING = _operation(_one_or_many(_ARTICLE), _one_or_many(_EVENT))
GROUPING = _operation(_SIMILAR, _GROUPS)
READING = _operation(None, _STORY)
LISTING_STORIES, LISTING_SOURCES = _operation(None, _STATES), _operation(None, _SOURCES)
EXPLAINING = _operation(None, _EXPLANATIONS)
NAMING_AN_ARTICLE, MERGING, FORGETTING = (_operation(each, _CORRECTED) for each in _CORRECTIONS)
