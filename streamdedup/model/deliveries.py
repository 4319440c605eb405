"""Where a delivery was sent, which numbers articles without ids and orders versions without dates.

"Three", "Thirty" and "Three" again may be a correction that was taken back, or the start of a file
that is read a second time. The third stands after the second only in the first case.
"""

import os
import re
from bisect import insort
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import mmh3

Offset = tuple[int, int]  # This is a line or an offset, and the number of an item in that.

_parts_of = re.compile(r"(.*?)(?::(\d{1,18}))?(?:#(\d{1,18}))?", re.S).fullmatch


class Sent(NamedTuple):
    """A place in a stream, which is a file, a feed, a Kafka partition, a request or a call."""

    stream: bytes
    position: Offset


# This comes after everything that is stored.
JUST_NOW = Sent(b"", (0, 0))


def noted(sent: Sent | None) -> dict[bytes, Offset]:
    """Give the place of a first delivery as a record notes it."""
    return dict([sent]) if sent and sent != JUST_NOW else {}


def sent_at(place: str) -> Sent:
    """Read a place such as `file:line`, `url#item` or `topic:partition:offset`."""
    parts = _parts_of(place)
    assert parts is not None
    name = parts[1]
    with suppress(OSError):  # The working directory has been deleted.
        name = _whole_name(name, os.getcwd())  # noqa: PTH109 (a Path costs more than all else here)
    stream = stream_of(name.encode(errors="backslashreplace"))
    return Sent(stream, (int(parts[2] or 0), int(parts[3] or 0)))


def stream_of(name: bytes) -> bytes:
    return mmh3.hash_bytes(name)[:6]


@lru_cache(maxsize=1024)
def _whole_name(name: str, folder: str) -> str:
    """Give the same name for a file, whichever folder it is named from."""
    with suppress(OSError, ValueError):  # It is no file.
        return str(Path(folder, name).resolve(strict=True))
    return name


class Numbering:
    """Counts from 1, but gives what comes again after a failure the number that it had.

    A failed call may have stored its articles. The number is the id of one that has none, and under
    another it would be taken for a copy of itself. Things are recognised by their hashes.
    """

    def __init__(self) -> None:
        self._last = 0
        self._unanswered: dict[int, list[int]] = {}

    def preview(self, hashes: list[int]) -> list[int]:
        """Give the numbers that `take` would give now."""
        unused, known = count(self._last + 1), self._unanswered
        earlier = {each: iter(known[each]) for each in hashes if each in known}
        return [next(earlier.get(each, unused), 0) or next(unused) for each in hashes]

    def take(self, hashes: list[int]) -> list[int]:
        numbers = self.preview(hashes)
        self._last = max([self._last, *numbers])
        for each in hashes:
            if later := self._unanswered.pop(each, [])[1:]:
                self._unanswered[each] = later
        return numbers

    def give_back(self, hashes: list[int], numbers: list[int]) -> None:
        """Keep the numbers of a failed call until the same things come again."""
        for each, number in zip(hashes, numbers, strict=True):
            insort(self._unanswered.setdefault(each, []), number)
