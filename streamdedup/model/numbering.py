"""Numbers the rows that a program hands in, and the requests that a server gets."""

from bisect import insort
from itertools import count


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
