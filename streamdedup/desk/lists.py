"""The desk's overview, and its lists of stories and pairs."""

from typing import get_args

from streamdedup.core.explain import why_absent
from streamdedup.core.index.leads import lead_of
from streamdedup.core.index.members import Members
from streamdedup.core.index.records import Records
from streamdedup.core.index.search import is_in_index
from streamdedup.desk.articles import briefs, milliseconds_at, pair_rows
from streamdedup.desk.catalogue.queries import Filters, Order, Selection
from streamdedup.desk.catalogue.reader import Reader, standing_stories
from streamdedup.desk.catalogue.terms import name_for_pickups
from streamdedup.model.events import MatchKind
from streamdedup.pages.shown import Json
from streamdedup.store.names import RecordId, record_id_at

# To count more than this could take longer than a person wants to wait.
MOST_ROWS = 1000
_ROWS_PER_PAGE = 100  # rows.js has the same number.
_PERIODS = 24
_TOP_STORIES = 10
_MOST_SOURCES = 2000


def overview_of(reader: Reader, filters: Filters) -> Json:
    """Give the period's duplicate rate, the stories that spread most, and the sources."""
    records = Records(reader.store)
    with reader.selecting(records, filters) as selection:
        periods, sources = selection.periods(_PERIODS), selection.sources()
        top = _story_rows(records, selection.stories(most=_TOP_STORIES), None)
        matches = [m for m in get_args(MatchKind) if selection.count_named(name_for_pickups(m))]
    return {
        "periods": [(milliseconds_at(record_id_at(start)), *counts) for start, *counts in periods],
        "now": milliseconds_at(record_id_at(records.times.now)),
        "top": [row for row in top if row["size"] > 1],
        "sources": sources[:_MOST_SOURCES],
        "allSources": len(sources),
        "pickupMatches": matches,
    }


def list_of_stories(reader: Reader, filters: Filters, order: Order, start: int) -> Json:
    """Give a page of the stories that pass the filters. In a search, each shows what was found."""
    records, is_search = Records(reader.store), bool(filters.search.strip())
    with reader.selecting(records, filters) as selection:
        keys = selection.stories(order, MOST_ROWS + 1, with_withdrawn=is_search)
        shown = keys[:MOST_ROWS][start : start + _ROWS_PER_PAGE]
        rows = _story_rows(records, shown, selection if is_search else None)
    page = {"rows": rows, "total": min(len(keys), MOST_ROWS), "isCapped": len(keys) > MOST_ROWS}
    return page | _about_search(records, selection, filters, bool(keys))


def list_of_pairs(reader: Reader, filters: Filters, order: Order, start: int) -> Json:
    """Give a page of the duplicates that pass the filters, each with its match."""
    records = Records(reader.store)
    with reader.selecting(records, filters) as selection:
        found = selection.pairs(order, MOST_ROWS + 1)
    listed = found[:MOST_ROWS]
    return {
        "rows": pair_rows(records, [each for each, _ in listed[start : start + _ROWS_PER_PAGE]]),
        "total": len(listed),
        "isCapped": len(found) > MOST_ROWS,
        "stories": len({story for _, story in listed}),
        **_about_search(records, selection, filters, has_hits=True),
    }


def _story_rows(records: Records, keys: list[RecordId], search: Selection | None) -> list[Json]:
    """Give each story's counts, with the article that a search found in it or else its lead."""
    stories = [(story, Members(records, story)) for story in standing_stories(records, keys)]
    hits = {story.key: search.newest_hit(story.key) for story, _ in stories} if search else {}
    records.load(filter(None, hits.values()))
    rows = []
    for story, members in stories:
        if search:  # The catalogue may be a moment behind an erasure or a split.
            found = records.articles(filter(None, [hits[story.key]]))
            shown = next((each for each in found if records.story_of(each) is story), None)
        else:
            shown = lead_of(records, story)
        if shown:
            rows.append((story, members.count_sources_ever(), shown))
    brief = briefs(records, (shown for _, _, shown in rows))
    return [
        {
            "key": story.key.hex(),
            "size": story.articles,
            "hasPairs": story.size > 1,
            "sources": sources,
            "article": brief[shown.record_id],
        }
        for story, sources, shown in rows
    ]


def _about_search(records: Records, selection: Selection, filters: Filters, has_hits: bool) -> Json:
    """Give what the desk says above the results of a search."""
    return {"isOfLatestHits": selection.has_only_latest_hits} | _absence(records, filters, has_hits)


def _absence(records: Records, filters: Filters, has_hits: bool) -> Json:
    """Say why no article has the search as its name, if the store knows or nothing was found.

    A block is always named, as another source may have an article with the same id.
    """
    if not (name := filters.search.strip()):
        return {}
    why = why_absent(records, name, source := filters.source or None)
    if why.reason != "blocked" and is_in_index(records, name):
        return {}
    if why.reason == "unknown" and (has_hits or source or len(name.split()) > 1):
        return {}
    return {"absence": {"name": name, "source": source, "reason": why.reason, "message": str(why)}}
