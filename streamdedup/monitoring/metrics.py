"""All of the Prometheus metrics. docs/monitoring.md lists them for users.

What they remember of the latest articles takes a bounded amount of memory.
"""

import threading
import time
from collections import Counter as Tally
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streamdedup.core.outcome import Outcome
from streamdedup.model.errors import Cause
from streamdedup.model.events import WITHHELD, NewsKind, Relation
from streamdedup.model.sources import Aliases, plain_source
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.store.base import Store, Trouble

Stage = Literal["decode", "fingerprint", "match", "publish", "commit"]
Service = Literal["store", "broker", "registry"]
DuplicateKind = Literal["reprint", "revision", "repeat"]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)
_SIMILARITIES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
_VERDICTS = ("new-story", "duplicate-of")
_CAPS = ("length", "anchor", "exact-key", "simhash-bucket")
_CREDITED = {True: "true", False: "false", None: "unknown"}
_MOST_SOURCES = 200
_MOST_LANGUAGES = 100
# A source matters more by what moves an alert than by its ordinary articles.
_WEIGHT_OF_A_FINDING = 5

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


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.articles = self._counter("articles", "Articles judged.", "verdict", "lang")
        self.duplicates = self._counter("duplicates", "Duplicates found.", "relation", "lang")
        self.by_source = self._counter(
            "source_articles", "Articles by source.", "verdict", "source"
        )
        self.copies_by_source = self._counter(
            "source_duplicates", "Duplicates by source, and by what they repeat.", "kind", "source"
        )
        self.repeated_bodies = self._counter(
            "source_repeated_bodies", "Articles whose body is in several other stories.", "source"
        )
        self.news = self._counter("news_articles", "The store's articles, by their news.", "kind")
        self._news_shown = Tally[NewsKind]()
        self.redeliveries = self._counter("redeliveries", "Articles that had been judged before.")
        self.withheld = self._counter("withheld", "Kills and blocked articles.", "reason")
        self.pickups = self._counter("pickups", "Uses of dispatches.", "source", "credited")
        self.pages = self._counter("pages", "Pages that teasers link to.", "source", "result")
        self.errors = self._counter("errors", "Refused inputs and failed calls.", "cause")
        self.dead_letters = self._counter("dead_letters", "Records sent to the dead-letter topic.")
        self.caps = self._counter("caps", "Articles on which a built-in cap had an effect.", "cap")
        self.similarity = self._histogram("similarity", "Scores of duplicates.", _SIMILARITIES)
        self.stages = self._histogram(
            "stage_duration_seconds", "Time per batch.", _SECONDS, "stage"
        )
        self.latency = self._histogram("latency_seconds", "From input to event.", _SECONDS)
        self.lag = self._gauge("consumer_lag_records", "Records waiting for this worker.")
        self.store_size = self._gauge("store_size_bytes", "The store's file or servers' memory.")
        self.store_fullness = self._gauge("store_fullness_ratio", "Of its memory or its disk.")
        self.last_success = self._gauge(
            "last_success_timestamp_seconds", "When the loop last worked."
        )
        self._busiest = BusiestStory()
        busiest = self._gauge(
            "busiest_story_copies", "Copies of one story in the last 5 to 10 min."
        )
        busiest.set_function(self._busiest.copies)
        self._source = BoundedLabel(_MOST_SOURCES, self._show_source)
        self._language = BoundedLabel(_MOST_LANGUAGES, self._show_language)
        self._bodies = RepeatedBodies()
        # A missing series makes a ratio "no data", and one that starts above zero hides its first
        # rise from `rate`. So each starts at zero, as soon as its labels are known.
        for source in ("unknown", OTHER):
            self._show_source(source, True)
        self._show_language("und", True)
        for stage in get_args(Stage):
            self.stages.labels(stage)
        for cause in (*get_args(Cause), *get_args(Service), *get_args(Trouble)):
            self.errors.labels(cause)
        for reason in WITHHELD:
            self.withheld.labels(reason)
        for kind in get_args(NewsKind):
            self.news.labels(kind)
        for cap in _CAPS:
            self.caps.labels(cap)

    def watch(self, store: Store) -> None:
        store.troubles.on_report = lambda trouble: self.errors.labels(trouble).inc()

    def measure(self, store: Store) -> None:
        self.store_size.set(store.size_bytes())
        self.store_fullness.set(store.fullness())

    def timing(self, stage: Stage) -> AbstractContextManager[object]:
        return self.stages.labels(stage).time()

    def count(
        self, articles: Iterable[Prepared], outcomes: Iterable[Outcome], aliases: Aliases
    ) -> None:
        for article, outcome in zip(articles, outcomes, strict=True):
            event = outcome.event
            if outcome.redelivery:
                self.redeliveries.inc()
                continue
            if event.reason in WITHHELD:
                self.withheld.labels(event.reason).inc()
                continue
            outlet = aliases.names_of(event.source)[0] or "unknown"
            is_repeated = self._bodies.is_repeated(outlet, article, event.story_id)
            is_a_finding = is_repeated or event.pickups or event.similarity is not None
            source = self._source(outlet, _WEIGHT_OF_A_FINDING if is_a_finding else 1)
            if is_repeated:
                self.repeated_bodies.labels(source).inc()
            for pickup in event.pickups or ():
                if not pickup.is_only_quotation:
                    self.pickups.labels(source, _CREDITED[pickup.is_credited]).inc()
            language = self._language(event.lang)
            self.articles.labels(event.type, language).inc()
            self.by_source.labels(event.type, source).inc()
            for cap in outcome.caps:
                self.caps.labels(cap).inc()
            if event.similarity is not None:
                self.duplicates.labels(event.relation, language).inc()
                self.copies_by_source.labels(_kind_of_duplicate(outcome, aliases), source).inc()
                self.similarity.observe(event.similarity)
                self._busiest.add(event.story_id)

    def count_page(self, source: str, result: str) -> None:
        self.pages.labels(self._source(source), result).inc()

    def show_news(self, totals: dict[NewsKind, int]) -> None:
        """Show a store's own totals, as any process that uses it may have made the threads."""
        for kind, more in (Tally(totals) - self._news_shown).items():
            self.news.labels(kind).inc(more)
        self._news_shown = Tally(totals)

    def _show_source(self, source: str, is_named: bool) -> None:
        if not is_named:
            counters = self.by_source, self.copies_by_source, self.repeated_bodies
            for counter in (*counters, self.pickups, self.pages):
                counter.remove_by_labels({"source": source})
            return
        self.repeated_bodies.labels(source)
        for verdict in _VERDICTS:
            self.by_source.labels(verdict, source)
        for kind in get_args(DuplicateKind):
            self.copies_by_source.labels(kind, source)
        for credited in _CREDITED.values():
            self.pickups.labels(source, credited)

    def _show_language(self, language: str, is_named: bool) -> None:
        if not is_named:
            for counter in (self.articles, self.duplicates):
                counter.remove_by_labels({"lang": language})
            return
        for verdict in _VERDICTS:
            self.articles.labels(verdict, language)
        for relation in get_args(Relation):
            self.duplicates.labels(relation, language)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"streamdedup_{name}_total", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"streamdedup_{name}", meaning, registry=self.registry)

    def _histogram(
        self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str
    ) -> Histogram:
        return Histogram(
            f"streamdedup_{name}", meaning, labels, registry=self.registry, buckets=buckets
        )


def _kind_of_duplicate(outcome: Outcome, aliases: Aliases) -> DuplicateKind:
    """Tell a version of an article, and another article of a source's own story, from a reprint."""
    event = outcome.event
    if outcome.is_later_version:
        return "revision"
    own, first = (aliases.outlet_of(a.source if a else None) for a in (event, event.original))
    return "repeat" if own and own == first else "reprint"


class BoundedLabel:
    """Lets the values through as labels that weigh most of late, and calls the rest `other`.

    Values that differ only as the names of an outlet may do get the spelling that came first.
    `on_change` is told whenever a value gets its name, and whenever it loses that.
    """

    def __init__(self, most: int, on_change: Callable[[str, bool], None]) -> None:
        self._most, self._on_change = most, on_change
        self._names: dict[str, str] = {}
        self._weights = Tally[str]()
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
            self._weights = +Tally({k: w >> halvings for k, w in self._weights.items()})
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
        self._copies = Tally[str]()
        self._top: dict[int, int] = {}

    def add(self, story_id: str) -> None:
        period = _period()
        if period not in self._top:
            self._copies = Tally()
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
