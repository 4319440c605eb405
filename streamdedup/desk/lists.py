"""The desk's overview, and its lists of stories and of pairs, with what a search has found."""

import re
from dataclasses import replace
from typing import get_args

from streamdedup.core.explain import why_absent
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle
from streamdedup.core.index.search import is_in_index
from streamdedup.core.index.states import is_event_id
from streamdedup.desk.articles import briefs, milliseconds_at, pair_rows
from streamdedup.desk.catalogue.reader import Reader, standing_stories
from streamdedup.desk.catalogue.selection import Filters, Selection, SortOrder
from streamdedup.desk.catalogue.terms import name_for_pickups
from streamdedup.model.events import MatchKind
from streamdedup.pages.shown import Json
from streamdedup.similarity.text.addresses import address_of
from streamdedup.store.names import RecordId, record_id_at

# To count more than this could take longer than a person wants to wait.
MOST_ROWS = 1000
_ROWS_PER_PAGE = 100  # rows.js has the same number.
_PERIODS = 24
_TOP_STORIES = 10
_MOST_SOURCES = 2000
_MOST_NAMESAKES = 10
# The index has no such short beginnings, but the list must not go empty while a word is typed.
_ENDS_IN_A_LETTER_OR_TWO = re.compile(r"(?<=\w{3}) ([^\W\d\u0e00-\uffff]{1,2})$").search


def overview_of(reader: Reader, filters: Filters) -> Json:
    """Give the period's duplicate rate, the stories that spread most, and the sources."""
    records = Records(reader.store)
    with reader.selecting(records, filters) as selection:
        periods, sources = selection.periods(_PERIODS), selection.sources()
        top = _story_rows(records, _leads(records, selection.stories(most=_TOP_STORIES)))
        matches = [m for m in get_args(MatchKind) if selection.count_named(name_for_pickups(m))]
    return {
        "periods": [(milliseconds_at(record_id_at(start)), *counts) for start, *counts in periods],
        "now": milliseconds_at(record_id_at(records.times.now)),
        "top": [row for row in top if row["size"] > 1],
        "sources": sources[:_MOST_SOURCES],
        "allSources": len(sources),
        "pickupMatches": matches,
    }


def list_of(reader: Reader, filters: Filters, order: SortOrder, start: int, of_pairs: bool) -> Json:
    """Give a page of the stories that pass the filters, or of the duplicates with their matches.

    In a search, each story shows its best hit. No filter hides an article that is sought by name.
    """
    records, sought = Records(reader.store), filters.search.strip()
    with reader.selecting(records, filters) as selection:
        listing = _pairs if of_pairs else _hits if sought else _stories
        page = listing(
            records, selection, order, slice(start, min(MOST_ROWS, start + _ROWS_PER_PAGE))
        )
        is_a_name = sought and not start and not sought.startswith("pickup:")
        named = records.load(selection.named(_MOST_NAMESAKES)) if is_a_name else []
    page |= {"total": min(page["total"], MOST_ROWS), "isCapped": page["total"] > MOST_ROWS}
    page["isOfLatestHits"] = selection.has_only_latest_hits
    if not sought:
        return page
    if not (page["rows"] or named or start) and (begun := _ENDS_IN_A_LETTER_OR_TWO(sought)):
        shorter = replace(filters, search=sought[: begun.start()])
        return list_of(reader, shorter, order, start, of_pairs) | {"leftOut": begun[1]}
    listed = {each["key"] for row in page["rows"] for each in _articles_in(row)}
    if named and listed.isdisjoint(each.record_id.hex() for each in named):
        page["despiteFilters"] = len(rows := _story_rows(records, named))
        page["rows"] = rows + page["rows"]
    for article in (each for row in page["rows"] for each in _articles_in(row)):
        article["label"], article["found"] = selection.search.marked(article["label"])
    return page | _absence(records, sought, filters.source or None)


def _stories(records: Records, selection: Selection, order: SortOrder, page: slice) -> Json:
    keys = selection.stories(order, MOST_ROWS + 1)
    return {"rows": _story_rows(records, _leads(records, keys[page])), "total": len(keys)}


def _hits(records: Records, selection: Selection, order: SortOrder, page: slice) -> Json:
    keys = selection.stories_found(order, MOST_ROWS + 1)
    stories = {selection.best_hit(key): key for key in keys[page]}
    # The catalogue may be a moment behind an erasure or a split.
    hits = records.load(filter(None, stories))
    hits = [each for each in hits if records.story_of(each).key == stories.get(each.record_id)]
    return {"rows": _story_rows(records, hits), "total": len(keys)}


def _pairs(records: Records, selection: Selection, order: SortOrder, page: slice) -> Json:
    found = selection.pairs(order, MOST_ROWS + 1)
    rows = pair_rows(records, [each for each, _ in found[page]])
    return {"rows": rows, "total": len(found), "stories": len({s for _, s in found[:MOST_ROWS]})}


def _leads(records: Records, keys: list[RecordId]) -> list[StoredArticle]:
    return list(filter(None, (lead_of(records, each) for each in standing_stories(records, keys))))


def _story_rows(records: Records, shown: list[StoredArticle]) -> list[Json]:
    """Give the counts of these articles' stories, each with the first of them that it has."""
    brief, rows = briefs(records, shown), dict[RecordId, Json]()
    for article in shown:
        if (story := records.story_of(article)).key not in rows:
            rows[story.key] = {
                "key": story.key.hex(),
                "size": story.articles,
                "hasPairs": story.size > 1,
                "sources": Members(records, story).count_sources_ever(),
                "article": brief[article.record_id],
            }
    return list(rows.values())


def _articles_in(row: Json) -> list[Json]:
    return list(row.get("articles") or [row["article"]])


def _absence(records: Records, name: str, source: str | None) -> Json:
    """Say why no article has the search as its name, if the store knows or it is surely a name.

    A block is always named, as another source may have an article with the same id.
    """
    why = why_absent(records, name, source)
    if why.reason == "unknown" and source:  # The filter may be left over from another search.
        why = why_absent(records, name, source := None)
    if why.reason != "blocked" and is_in_index(records, name):
        return {}
    if why.reason == "unknown" and not (address_of(name).page or is_event_id(name)):
        return {}
    return {"absence": {"name": name, "source": source, "reason": why.reason, "message": str(why)}}
