"""What the metrics remember of the latest articles, in a bounded amount of memory."""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable

from streamdedup.model.sources import plain_source
from streamdedup.similarity.fingerprint.fingerprint import Prepared

OTHER = "other"
_LONGEST_LABEL = 80
# Weights are halved after so much has been added, or after this long.
_WEIGHT_TO_HALVE, _SECONDS_TO_HALVE = 20_000, 1800
# A value takes a name from another if it has twice that one's weight, and this much more. Without
# such a margin, near-equals would take turns, and each turn makes new series in Prometheus.
_MARGIN = 20
_BUSIEST_STORY_SECONDS = 300
_BODIES_REMEMBERED = 20_000
# A source may issue a text again with other news, but hardly more often than this.
_STORIES_OF_A_TEXT = 3


class BoundedLabel:
    """Lets the values through as labels that weigh most of late, and calls the rest `other`.

    Values that differ only as the names of an outlet may do get the spelling that came first.
    `on_change` is told whenever a value gets its name, and whenever it loses that.
    """

    def __init__(self, most: int, on_change: Callable[[str, bool], None]) -> None:
        self._most, self._on_change = most, on_change
        self._names: dict[str, str] = {}
        self._weights = Counter[str]()
        self._added, self._halved_at = 0, time.monotonic()
        self._lock = threading.Lock()  # Pages are counted by another thread than articles.

    def __call__(self, value: str, weight: int = 1) -> str:
        key = plain_source(value := value[:_LONGEST_LABEL])
        with self._lock:
            self._add(key, weight)
            if key not in self._names and key != OTHER and self._makes_room_for(key):
                self._names[key] = value
                self._on_change(value, True)
            return self._names.get(key, OTHER)

    def _add(self, key: str, weight: int) -> None:
        periods = int((time.monotonic() - self._halved_at) // _SECONDS_TO_HALVE)
        if halvings := periods or int(self._added >= _WEIGHT_TO_HALVE):
            self._weights = +Counter({k: w >> halvings for k, w in self._weights.items()})
            self._added, self._halved_at = 0, time.monotonic()
        self._added += weight
        self._weights[key] += weight

    def _makes_room_for(self, key: str) -> bool:
        if len(self._names) < self._most:
            return True
        if self._weights[key] < _MARGIN:
            return False
        lightest = min(self._names, key=self._weights.__getitem__)
        if self._weights[key] < 2 * self._weights[lightest] + _MARGIN:
            return False
        self._on_change(self._names.pop(lightest), False)
        return True


class RepeatedBodies:
    """Notices a source that has the same body in many stories, as a broken scraper does."""

    def __init__(self) -> None:
        self._stories = OrderedDict[int, set[int]]()

    def is_repeated(self, source: str, article: Prepared, story_id: str) -> bool:
        if not (body_hash := _body_hash_of(article)):
            return False
        stories = self._stories.setdefault(key := hash((source, body_hash)), set())
        self._stories.move_to_end(key)
        if len(self._stories) > _BODIES_REMEMBERED:
            self._stories.popitem(last=False)
        if len(stories) <= _STORIES_OF_A_TEXT:
            stories.add(hash(story_id))
        return len(stories) > _STORIES_OF_A_TEXT


class BusiestStory:
    """Counts copies by story in this period, and remembers the top count of the one before."""

    def __init__(self) -> None:
        self._copies = Counter[str]()
        self._top: dict[int, int] = {}

    def add(self, story_id: str) -> None:
        period = _period()
        if period not in self._top:
            self._copies = Counter()
            self._top = {period - 1: self._top.get(period - 1, 0), period: 0}
        self._copies[story_id] += 1
        self._top[period] = max(self._top[period], self._copies[story_id])

    def copies(self) -> int:
        return max(self._top.get(_period(), 0), self._top.get(_period() - 1, 0))


def _period() -> int:
    return int(time.monotonic() // _BUSIEST_STORY_SECONDS)


def _body_hash_of(article: Prepared) -> int:
    """Hash what an article says beside its headline, or give 0."""
    own, given = article.fingerprint, article.article
    headline = own.headline[2 * own.core.start : 2 * own.core.end] if own.core else own.headline
    if codes := own.body.removeprefix(own.headline).removeprefix(headline):
        return hash(codes)
    # A paywall's few words may have been cleaned away, and are all the more telling then.
    return hash((given.text or given.html or "").replace(article.title or "", "").strip())
