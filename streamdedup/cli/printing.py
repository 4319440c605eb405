"""How commands print: messages, progress, lines of JSON, CSV, and tables for a terminal."""

import csv
import io
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamdedup.model.errors import ServiceError
from streamdedup.model.events import By, Event, Notice, State, ThreadState
from streamdedup.monitoring.logs import printable
from streamdedup.store.base import Store

if TYPE_CHECKING:
    from streamdedup.lab.what_if import ChangeRow

# These are the control characters, and those that break a line or turn its direction around.
_ACTS_ON_A_TERMINAL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_VERDICT_COLUMNS = 18
_SOURCE_COLUMNS = 20
_ID_COLUMNS = 16
_GAP = "  "
_OTHER_SOURCES = 5


def tell(message: str) -> None:
    """Print a line on stderr, in place of a progress bar if there is one."""
    erase_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    click.echo(erase_line + printable(message), err=True)


def write_lines(lines: Iterable[bytes]) -> None:
    """Print the lines at once. Raises ServiceError if standard output cannot take them."""
    try:
        sys.stdout.buffer.write(b"".join([line + b"\n" for line in lines]))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # For this error click ends quietly, as `| head` expects.
    except OSError as error:
        raise ServiceError(f"cannot write the output: {error.strerror}") from error


def write_table(rows: Iterable[str]) -> None:
    write_lines(row.encode() for row in rows)


class StatePrinter:
    """Prints states as a table, as JSON lines or as an Atom feed, which `finish` must end."""

    def __init__(self, store: Store, by: By, form: str) -> None:
        self._store, self._by, self._form = store, by, form
        self.count = 0
        if form == "atom":
            from streamdedup.api.feed import atom  # Only a feed should wait for lxml to load.

            self._atom = atom
            write_lines([atom.start(by, datetime.now(UTC).isoformat(timespec="seconds"))])

    def print(self, states: Sequence[State], other_ids: Mapping[str, str] | None = None) -> None:
        if self._form == "atom":
            write_lines(self._atom.entries(self._store, self._by, states, other_ids or {}))
        elif self._form == "table":
            write_table(_state_table(states, has_head=not self.count))
        else:
            write_lines(state.to_json() for state in states)
        self.count += len(states)

    def finish(self) -> None:
        if self._form == "atom":
            write_lines([self._atom.END])


@contextmanager
def progress_bar(before_any_output: bool = False) -> Iterator[Callable[[int], object]]:
    """Give a function that takes each further count of articles, and shows it on a terminal."""
    # Events on the same terminal would tear the bar, and show progress themselves.
    if not sys.stderr.isatty() or (sys.stdout.isatty() and not before_any_output):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(unit=" articles", leave=False, delay=0.5 if before_any_output else 0) as bar:
        yield bar.update


def notices_to(path: Path | None) -> Callable[[Notice], None]:
    """Give a function that adds a notice to the file or, without a file, prints it on stderr."""
    if path is None:
        return lambda notice: tell(f"notice: {notice.to_json().decode()}")

    def add(line: bytes) -> None:
        try:
            with path.open("ab") as file:
                file.write(line)
        except OSError as error:
            raise ServiceError(f"cannot write {path}: {error.strerror}") from error

    add(b"")  # A bad path must fail now, and not in the middle of a scan.
    return lambda notice: add(notice.to_json() + b"\n")


def as_csv(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Give lines in which a feed's text stays text, both in a spreadsheet and on a terminal."""
    for row in rows:
        csv.writer(line := io.StringIO()).writerow(map(_cell, row))
        yield line.getvalue().removesuffix("\r\n").encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    apostrophe = "'" if value.lstrip().startswith(("=", "+", "-", "@")) else ""
    return apostrophe + _ACTS_ON_A_TERMINAL.sub(lambda found: printable(found[0]), value)


def event_table(events: list[Event]) -> Iterator[str]:
    """Give a row for each event, with each story's copies under it."""
    stories: dict[str, list[Event]] = {}
    for event in events:
        stories.setdefault(event.story_id, []).append(event)
    if stories:
        yield _row("VERDICT", "HEADLINE", "SOURCE", "ID")
    for story in stories.values():
        if (first := story[0].original) and first.id != story[0].id:
            yield _row("earlier story", first.url, first.source, first.id)
        for event in story:
            yield _row(_verdict(event), event.title or "(no headline)", event.source, event.id)


def _state_table(states: Sequence[State], has_head: bool) -> Iterator[str]:
    """Give a row for each state. Under a thread's stand a few articles of other sources."""
    if states and has_head:
        yield _row("ARTICLES  SOURCES", "LEAD", "SOURCE", "ID")
    for state in states:
        lead, counts = state.lead, f"{state.articles:>8,}  {state.sources:>7,}"
        yield _row(counts, lead.title or lead.url, lead.source, lead.id)
        for other in state.also[:_OTHER_SOURCES] if isinstance(state, ThreadState) else ():
            yield _row("also".rjust(len(counts)), other.title or other.url, other.source, other.id)


def source_table(by_source: Sequence[tuple[str, Sequence[int]]], *heads: str) -> Iterator[str]:
    """Give a row for each source, with its figures under these heads."""
    width = max(map(len, heads))
    if by_source:
        yield _GAP.join([*(head.rjust(width) for head in heads), "SOURCE"])
    for source, figures in by_source:
        yield _GAP.join([*(f"{figure:>{width},}" for figure in figures), printable(source)])


def change_table(change: "ChangeRow", has_head: bool) -> Iterator[str]:
    """Give a row for an article that says what it would become, and one for each of its matches."""
    if has_head:
        yield _row("WOULD BE", "HEADLINE", "SOURCE", "ID")
    becomes = "a duplicate" if change.would_be.duplicate_of else "a new story"
    yield _row(becomes, change.title or change.url, change.source, change.id)
    for tense, verdict in (("is now", change.was), ("would be", change.would_be)):
        if verdict.duplicate_of:
            match = f"{tense} {verdict.relation} {verdict.similarity:.2f}, of"
            yield _row("", match, "", verdict.duplicate_of)


def _verdict(event: Event) -> str:
    if event.reason:
        return f"  {event.reason}" if event.relation else f"new, {event.reason}"
    if event.redelivered:
        return "  seen before" if event.relation else "seen before"
    return f"  {event.relation} {event.similarity:.2f}" if event.relation else "new story"


def _row(verdict: str, title: str | None, source: str | None, article_id: str) -> str:
    fixed = _VERDICT_COLUMNS + _SOURCE_COLUMNS + _ID_COLUMNS + 3 * len(_GAP)
    room = min(90, max(24, shutil.get_terminal_size((110, 24)).columns - fixed))
    if len(article_id) > _ID_COLUMNS:  # Addresses and positions differ at their ends.
        article_id = "…" + article_id[1 - _ID_COLUMNS :]
    cells = zip(
        (verdict, " ".join((title or "").split()), source or "", article_id),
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
