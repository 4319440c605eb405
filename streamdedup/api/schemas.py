"""The shapes of requests and answers, and their OpenAPI descriptions."""

from datetime import datetime
from typing import Annotated, Any

import msgspec

from streamdedup.article import Article
from streamdedup.events import Event, Relation

Threshold = Annotated[float, msgspec.Meta(gt=0, le=1)]


class SimilarRequest(msgspec.Struct, forbid_unknown_fields=True):
    articles: list[Any]
    threshold: Threshold | None = None


class Groups(msgspec.Struct):
    """Ids that are one story. An article that is alone is in no group."""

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


class Story(msgspec.Struct):
    story_id: str
    original: Member
    copies: list[Member]
    next: str | None


class Problem(msgspec.Struct, omit_defaults=True):
    """`index` is the article's position in the request, from 0."""

    error: str
    field: str | None = None
    index: int | None = None


(_ARTICLE, _EVENT, _SIMILAR, _GROUPS, _STORY, _PROBLEM), COMPONENTS = (
    msgspec.json.schema_components(
        [Article, Event, SimilarRequest, Groups, Story, Problem],
        ref_template="#/components/schemas/{name}",
    )
)


def _operation(request: object, answer: object) -> dict[str, Any]:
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
