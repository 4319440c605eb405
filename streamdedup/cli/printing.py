"""Standard output, and which of the lines written there are sure to have been read.

Writes CSV in which a feed's text stays text, both in a spreadsheet and on a terminal.
"""

import csv
import io
import os
import re
import select
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streamdedup.cli.reading import tell
from streamdedup.cli.table import story_table
from streamdedup.model import limits
from streamdedup.model.errors import ServiceError
from streamdedup.model.events import Notice, StoryState
from streamdedup.monitoring.logs import printable
from streamdedup.store.names import RecordId

# This is more than a pipe and its reader buffer, so a line this far back has been taken in.
_UNREAD_BYTES = limits.MEGABYTE
_READER_LEAVES_WITHIN_MS = 100

# These are the control characters, and those that break a line or turn its direction around.
_ACTS_ON_A_TERMINAL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def write_lines(lines: Iterable[bytes]) -> None:
    """Print the lines at once. Raises ServiceError if standard output cannot take them."""
    try:
        sys.stdout.buffer.write(b"".join([line + b"\n" for line in lines]))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # For this error click ends quietly, as `| head` expects.
    except OSError as error:
        raise ServiceError(f"cannot write the output: {error.strerror}") from error


def print_states(states: list[StoryState], as_table: bool, has_head: bool) -> None:
    """Print the states of stories as lines of JSON, or as rows of a table that may have begun."""
    if as_table:
        write_lines(row.encode() for row in story_table(states, has_head))
    else:
        write_lines(state.to_json() for state in states)


class Unconfirmed:
    """The articles that were printed, but may still lie in a buffer that nobody will read."""

    def __init__(self, confirm: Callable[[list[RecordId]], None]) -> None:
        self._confirm = confirm
        self._ends: dict[RecordId, int] = {}  # This is where each one's line ends in the output.
        self._written = 0

    def __contains__(self, record_id: RecordId) -> bool:
        return record_id in self._ends

    def add(self, record_id: RecordId, line: bytes) -> None:
        self._written += len(line)
        self._ends[record_id] = self._written

    def confirm(self, is_at_rest: bool) -> None:
        """Confirm the articles that are sure to have been read. Call it after each write.

        `is_at_rest` means a pause or the end of the input. Then all of them are confirmed, unless
        the reader has left.
        """
        safe_until = self._written - _UNREAD_BYTES
        if is_at_rest and self._ends and _is_still_read():
            safe_until = self._written
        record_ids = [record_id for record_id, end in self._ends.items() if end <= safe_until]
        self._confirm(record_ids)
        for record_id in record_ids:
            del self._ends[record_id]


def _is_still_read() -> bool:
    """Tell whether the output still has a reader. `head` leaves without taking all of it."""
    with suppress(OSError, AttributeError):  # It is no real file, or the system lacks `poll`.
        if stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
            pipe = select.poll()
            pipe.register(sys.stdout, select.POLLERR)
            return not pipe.poll(_READER_LEAVES_WITHIN_MS)
    return True


@contextmanager
def progress_bar(before_any_output: bool = False) -> Iterator[Callable[[int], object]]:
    """Give a function that takes each further count of articles, and shows it on a terminal."""
    # Events on the same terminal would tear the bar, and show progress themselves.
    if not sys.stderr.isatty() or (sys.stdout.isatty() and not before_any_output):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(unit=" articles", leave=False, delay=0.5 * before_any_output) as bar:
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
    """Give each row as a line, without its line break."""
    for row in rows:
        csv.writer(line := io.StringIO()).writerow(map(_cell, row))
        yield line.getvalue().removesuffix("\r\n").encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    apostrophe = "'" * value.lstrip().startswith(("=", "+", "-", "@"))
    return apostrophe + _ACTS_ON_A_TERMINAL.sub(lambda found: printable(found[0]), value)
