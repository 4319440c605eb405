"""The shapes of requests and answers. Their names and docstrings are in the OpenAPI document."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import Response

from streamdedup.core.explain import Explanation, Reason
from streamdedup.desk.catalogue.selection import SourceCounts
from streamdedup.desk.corrections import Note
from streamdedup.model import limits
from streamdedup.model.article import Article
from streamdedup.model.events import Earliest, Event, Notice, Relation, StoryState, ThreadState


class SimilarRequest(msgspec.Struct, forbid_unknown_fields=True):
    articles: list[Any]
    threshold: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None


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


_TYPES = (
    Article,
    Event,
    SimilarRequest,
    Groups,
    Story,
    Problem,
    list[Explanation],
    Corrected,
    list[StoryState],
    list[ThreadState],
    list[SourceCounts],
    ArticleName,
    MergeRequest,
    ForgetRequest,
)
_references, COMPONENTS = msgspec.json.schema_components(
    _TYPES, ref_template="#/components/schemas/{name}"
)
_SCHEMAS = dict(zip(_TYPES, _references, strict=True))


def _operation(request: type | None, answer: type, or_lists: bool = False) -> dict[str, Any]:
    """Describe a route for OpenAPI. `request` is None if it takes no body."""

    def content(kind: type, or_list: bool) -> dict[str, object]:
        one = _SCHEMAS[kind]
        schema = {"oneOf": [one, {"type": "array", "items": one}]} if or_list else one
        return {"content": {"application/json": {"schema": schema}}}

    refusal = {"description": "Refused", **content(Problem, or_list=False)}
    responses = {"200": content(answer, or_lists), "422": refusal, "default": refusal}
    body = {"requestBody": {"required": True, **content(request, or_lists)}} if request else {}
    return {"responses": responses, **body}


JUDGING = _operation(Article, Event, or_lists=True)
GROUPING = _operation(SimilarRequest, Groups)
READING = _operation(None, Story)
LISTING_STORIES = _operation(None, list[StoryState])
LISTING_THREADS = _operation(None, list[ThreadState])
LISTING_SOURCES = _operation(None, list[SourceCounts])
EXPLAINING = _operation(None, list[Explanation])
NAMING_AN_ARTICLE = _operation(ArticleName, Corrected)
MERGING = _operation(MergeRequest, Corrected)
FORGETTING = _operation(ForgetRequest, Corrected)


def as_json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")
