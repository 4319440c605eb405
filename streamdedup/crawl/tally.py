"""Counts by outlet what became of the pages, and says so."""

import logging
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from typing import Literal

Result = Literal["read", "paywall", "consent wall", "no article", "forbidden", "failed"]

# Each poll lists its pages again. So many are remembered, so that each counts only once.
_PAGES_REMEMBERED = 200_000

log = logging.getLogger(__name__)


class Tally:
    """One that `warns` reports an outlet's 1st, 10th and 100th trouble of a kind, and so on."""

    def __init__(self, warns: bool) -> None:
        self.on_count: Callable[[str, Result], None] = lambda *_: None
        self._warns = warns
        self._read = 0
        self._kept: dict[str, Counter[Result]] = defaultdict(Counter)
        self._examples: dict[tuple[str, Result], str] = {}
        self._counted: OrderedDict[tuple[bytes, Result], None] = OrderedDict()

    def count(self, key: bytes, outlet: str, result: Result, example: str) -> None:
        if (key, result) in self._counted:
            self._counted.move_to_end((key, result))
            return
        self._counted[key, result] = None
        if len(self._counted) > _PAGES_REMEMBERED:
            self._counted.popitem(last=False)
        self.on_count(outlet, result)
        if result == "read":
            self._read += 1
            return
        self._kept[outlet][result] += 1
        self._examples[outlet, result] = example
        if self._warns and str(self._kept[outlet][result]).rstrip("0") == "1":
            log.warning("%s keeps its teasers: %s", outlet, self._in_words(outlet, result))

    def summary(self) -> Iterator[str]:
        """Give the totals, and then a line for each outlet with troubles, the worst first."""
        kept = sum(counts.total() for counts in self._kept.values())
        yield f"{self._read:,} teasers got their page's text, and {kept:,} did not"
        for outlet, counts in sorted(self._kept.items(), key=lambda e: (-e[1].total(), e[0])):
            troubles = (self._in_words(outlet, result) for result, _ in counts.most_common())
            yield f"  {outlet}: {'; '.join(troubles)}"

    def _in_words(self, outlet: str, result: Result) -> str:
        return f"{self._kept[outlet][result]:,} {result}, such as {self._examples[outlet, result]}"
