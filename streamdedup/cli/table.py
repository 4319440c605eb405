"""Events, states of stories, changes and counts by source, for a person at a terminal."""

import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from streamdedup.model.events import Event, StoryState
from streamdedup.monitoring.logs import printable

if TYPE_CHECKING:
    from streamdedup.lab.what_if_report import ChangeRow

_VERDICT_COLUMNS = 18
_SOURCE_COLUMNS = 20
_ID_COLUMNS = 16
_GAP = "  "


def table_of(events: list[Event]) -> Iterator[str]:
    """Give a row for each event, with each story's copies under it."""
    stories: dict[str, list[Event]] = {}
    for event in events:
        stories.setdefault(event.story_id, []).append(event)
    if stories:
        yield _row("VERDICT", "HEADLINE", "SOURCE", "ID")
    for story in stories.values():
        if (first := story[0].original) and first.id != story[0].id:
            yield _row("earlier story", first.url or "", first.source or "", first.id)
        for event in story:
            yield _row(
                _verdict(event), event.title or "(no headline)", event.source or "", event.id
            )


def story_table(states: list[StoryState], has_head: bool) -> Iterator[str]:
    """Give a row for each story, which counts its articles and sources and names its lead."""
    if states and has_head:
        yield _row("ARTICLES  SOURCES", "LEAD", "SOURCE", "ID")
    for state in states:
        lead, counts = state.lead, f"{state.articles:>8,}  {state.sources:>7,}"
        yield _row(counts, lead.title or lead.url or "", lead.source or "", lead.id)


def source_table(counts: Iterable[tuple[Any, ...]]) -> Iterator[str]:
    """Give a row for each source's name, articles, reprints and reprinted articles."""
    for number, (source, *figures) in enumerate(counts):
        if number == 0:
            yield " ARTICLES   REPRINTS  REPRINTED  SOURCE"
        yield _GAP.join([*(f"{figure:>9,}" for figure in figures), printable(source)])


def change_table(change: "ChangeRow", has_head: bool) -> Iterator[str]:
    """Give a row for an article that says what it would become, and one for each of its matches."""
    if has_head:
        yield _row("WOULD BE", "HEADLINE", "SOURCE", "ID")
    becomes = "a duplicate" if change.would_be.duplicate_of else "a new story"
    yield _row(becomes, change.title or change.url or "", change.source or "", change.id)
    for tense, verdict in (("is now", change.was), ("would be", change.would_be)):
        if verdict.duplicate_of:
            yield _row(
                "",
                f"{tense} {verdict.relation} {verdict.similarity:.2f}, of",
                "",
                verdict.duplicate_of,
            )


def change_totals(by_source: list[tuple[str, list[int]]]) -> Iterator[str]:
    """Give a row for each source's articles, and for its changes of each kind."""
    if by_source:
        yield "    ARTICLES  TO NEW STORY  TO DUPLICATE   OTHER STORY  SOURCE"
    for source, figures in by_source:
        yield _GAP.join([*(f"{figure:>12,}" for figure in figures), printable(source)])


def _verdict(event: Event) -> str:
    if event.reason:
        return f"  {event.reason}" if event.relation else f"new, {event.reason}"
    if event.redelivered:
        return "  seen before" if event.relation else "seen before"
    return f"  {event.relation} {event.similarity:.2f}" if event.relation else "new story"


def _row(verdict: str, title: str, source: str, article_id: str) -> str:
    fixed = _VERDICT_COLUMNS + _SOURCE_COLUMNS + _ID_COLUMNS + 3 * len(_GAP)
    room = min(90, max(24, shutil.get_terminal_size((110, 24)).columns - fixed))
    if len(article_id) > _ID_COLUMNS:  # Addresses and positions differ at their ends.
        article_id = "…" + article_id[1 - _ID_COLUMNS :]
    cells = zip(
        (verdict, " ".join(title.split()), source, article_id),
        (_VERDICT_COLUMNS, room, _SOURCE_COLUMNS, _ID_COLUMNS),
        strict=True,
    )
    return _GAP.join(_fitted(printable(text), columns) for text, columns in cells).rstrip()


def _fitted(text: str, columns: int) -> str:
    """Cut or pad a text so that it fills so many columns of a terminal."""
    if _width(text) > columns:
        text = text[:columns]
        while _width(text) >= columns:
            text = text[:-1]
        text += "…"
    return text + " " * (columns - _width(text))


def _width(text: str) -> int:
    """Count the columns that a text takes. A wide character takes two, and an accent none."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.category(c) == "Mn" for c in text)
