"""Collects verdicts story by story, and writes them as the review page of `scan` or `what-if`.

The page holds all of its data, which assets/snapshot.js reads.
"""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

from streamdedup.core.engine import Engine
from streamdedup.core.explain import Comparer, match_of
from streamdedup.core.index.records import Records
from streamdedup.core.index.states import find_story
from streamdedup.core.outcome import Outcome
from streamdedup.model.article import Article
from streamdedup.model.events import WITHHELD, Event, Notice, Relation
from streamdedup.model.logins import url_to_show
from streamdedup.model.settings import Settings
from streamdedup.model.sources import Aliases
from streamdedup.pages import REVIEW_LAYOUT, build_page, save_page
from streamdedup.pages.shown import Json, Presenter, Seen, as_shown, how_first, milliseconds_of
from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.match.choice import Match
from streamdedup.similarity.match.reasons import Reasons, reasons_for
from streamdedup.similarity.text.boundaries import unspaced_script_of
from streamdedup.similarity.text.clean import plain_text
from streamdedup.similarity.text.dates import compare_dates, is_bare_date, without_midnight
from streamdedup.similarity.text.normalise import fold

_NEAR_MISS_SCORE = 0.1
_NEAR_MISS_COVERAGE = 0.5

# A story's further copies are listed, but their text would make the page heavy.
_COPIES_WITH_TEXT = 200
_FIRST_IDEOGRAPH, _LAST_IDEOGRAPH = 0x3400, 0x9FFF


class Judged(NamedTuple):
    """The verdict on the articles with these two keys."""

    article: str
    match: str
    relation: Relation | None  # It is None for a near miss.
    score: float
    reasons: Reasons


# This has the keys of a story's articles in the order that they were seen, each with its verdict.
StoryVerdicts = dict[str, Judged | None]


class Verdicts:
    """All that a review page is made from. Articles are known by their event ids."""

    most_near_misses = 500
    note_without_text = " (from before this scan)"
    aliases = Aliases()

    def __init__(self) -> None:
        self.articles: dict[str, Seen] = {}
        self.stories: dict[str, StoryVerdicts] = {}
        self.near_misses: list[Judged] = []
        # This has each article's date, and whether the article is a copy.
        self.timeline: list[tuple[str | None, bool]] = []
        self.stored_before = 0  # So many of the scan's articles were in the store already.

    def first_of(self, story: StoryVerdicts) -> Seen:
        """Give the article that had the story first: the events' `earliest`, or else `original`."""
        first, *others = map(self.articles.__getitem__, story)
        for other in others:
            if compare_dates(other.published, first.published) == "before":
                first = other
        return first


class Review(Verdicts):
    """The verdicts of a scan."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine, self.aliases = engine, engine.store.header.aliases
        self._names: set[tuple[str | None, str]] = set()

    def add(self, article: Article, outcome: Outcome) -> None:
        """Note an article of the scan. One that the scan has had already changes nothing."""
        event, key = outcome.event, outcome.event.event_id
        if event.reason in WITHHELD or (key in self.articles and self.articles[key].text):
            return
        text = self._engine.fingerprinter.clean(plain_text(article))
        self.articles[key] = Seen(
            key, event.id, event.source, event.url, event.published, event.lang, text
        )
        self._names.add((event.source, event.id))
        self.timeline.append((event.published, event.duplicate_of is not None))
        self.stored_before += outcome.redelivery
        story = self._story_for(outcome)
        for notice in outcome.new_notices:
            self._follow(notice, story)
        story[key] = self._verdict_on(outcome)
        self._note_earliest(event, story)
        if not event.relation and outcome.match and _is_close(outcome.match):
            self.near_misses.append(self._judged(event, outcome.match))

    def _story_for(self, outcome: Outcome) -> StoryVerdicts:
        """Give the article's story. One that began before this scan starts with its first."""
        story_id, firsts = outcome.event.story_id, []
        if outcome.redelivery or (outcome.event.original and story_id not in self.stories):
            records = Records(self._engine.store)
            if stored := find_story(records, story_id):
                # A redelivery's event is the old one, but its story may have been merged since.
                story_id = stored.id.hex() if outcome.redelivery else story_id
                firsts = records.first_articles(stored)[:1]
        if story_id not in self.stories:
            keys = [self._remember(first.fingerprint) for first in firsts]
            self.stories[story_id] = dict.fromkeys(keys)
        return self.stories[story_id]

    def _verdict_on(self, outcome: Outcome) -> Judged | None:
        """Give the verdict by which a duplicate joined, from the scan or else from the store."""
        event = outcome.event
        if not event.relation:
            return None
        if outcome.match and outcome.match.joins:
            return self._judged(event, outcome.match)
        records = Records(self._engine.store)
        for record in records.load([outcome.record_id]):
            if match := match_of(record, records):
                found = Comparer(record, records, self._engine.model).beside(match)
                reasons = Reasons(found.reasons_for, found.reasons_against)
                other = self._remember(match.fingerprint)
                return Judged(event.event_id, other, event.relation, found.score, reasons)
        return None

    def _judged(self, event: Event, match: Match) -> Judged:
        reasons = reasons_for(match.verdict, self._engine.model, bool(event.relation))
        other = self._remember(match.article)
        return Judged(event.event_id, other, event.relation, match.verdict.score, reasons)

    def _note_earliest(self, event: Event, story: StoryVerdicts) -> None:
        """Add the article that the event names as the earliest, if it came before this scan."""
        if (found := event.earliest) and (found.source, found.id) not in self._names:
            key = f"{event.story_id}-earliest"
            self.articles[key] = Seen(key, found.id, found.source, None, found.published)
            story[key] = None

    def _follow(self, notice: Notice, story: StoryVerdicts) -> None:
        """Act on a full text that merged another story into this one, or has left another."""
        if (other := self.stories.get(notice.story_id)) is None:
            return
        if notice.change == "merged":
            del self.stories[notice.story_id]
            story |= other
        elif notice.change == "split" and (left := notice.article):
            for key in list(other):
                if (self.articles[key].source, self.articles[key].id) == (left.source, left.id):
                    del other[key]
            if not other:
                del self.stories[notice.story_id]

    def _remember(self, old: Fingerprint) -> str:
        """Give the key of a stored article, and note it without a text if it is not known."""
        key = old.event_id.hex()
        self.articles.setdefault(key, Seen.of(old))
        self._names.add((old.source, old.id))
        return key


def _is_close(match: Match) -> bool:
    coverage = (match.verdict.signals or {}).get("coverage", 0)
    return match.verdict.score >= _NEAR_MISS_SCORE or coverage >= _NEAR_MISS_COVERAGE


def write_page(
    path: Path, review: Verdicts, coder: TokenCoder, inputs: Sequence[str], settings: Settings
) -> None:
    data = _PageData(review, coder).as_json() | _origin(inputs, settings)
    save_page(path, build_page("lab/assets/scan.js", REVIEW_LAYOUT, data))


def write_what_if_page(
    path: Path, changes: Verdicts, coder: TokenCoder, summary: Json, settings: Settings
) -> None:
    """assets/what_if.js says what `summary` must hold."""
    data = _PageData(changes, coder).as_json() | _origin([str(settings.store)], settings) | summary
    save_page(path, build_page("lab/assets/what_if.js", REVIEW_LAYOUT, data))


def _origin(inputs: Sequence[str], settings: Settings) -> Json:
    return {"feeds": list(map(_name_to_show, inputs)), "storeFlags": _store_flags(settings)}


def _store_flags(settings: Settings) -> str | None:
    """Give the flags that name the scan's store in a shell, or None if it was a temporary one."""
    if not settings.store:
        return None
    is_usual = settings.namespace == Settings.namespace
    namespace = "" if is_usual else f" --namespace {shlex.quote(settings.namespace)}"
    return f"--store {_for_a_shell(str(settings.store))}{namespace}"


def _for_a_shell(address: str) -> str:
    """Name a store so that a command finds it from any folder, but without a user's name."""
    if "://" in address:
        return shlex.quote(url_to_show(address))
    path, home = Path(address).resolve(), Path(os.environ.get("HOME", "/"))
    is_at_home = os.name == "posix" and bool(home.name) and path.is_relative_to(home)
    shown = shlex.quote(str(path.relative_to(home) if is_at_home else path))
    return "~/" * is_at_home + shown.encode(errors="replace").decode()


def _name_to_show(path: str) -> str:
    """Give the name of a file or URL without its folder, login or API key. Pages get passed on."""
    if "://" in path:
        return url_to_show(path)
    return "stdin" if path == "-" else Path(path).resolve().name.encode(errors="replace").decode()


class _PageData:
    """Turns verdicts into JSON. Only the articles that are compared get their whole text."""

    def __init__(self, review: Verdicts, coder: TokenCoder) -> None:
        self._review, self._presenter = review, Presenter(coder)
        self._highlights: dict[str, Json] = {}  # They lie under the two keys, with a space between.
        self._outlets = review.aliases.labels_for(each.source for each in review.articles.values())
        self._id_counts = Counter(article.id for article in review.articles.values())

    def as_json(self) -> Json:
        review = self._review
        closest = nlargest(review.most_near_misses, review.near_misses, key=lambda pair: pair.score)
        stories = [self._story(story_id, story) for story_id, story in review.stories.items()]
        for judged in closest:
            self._highlight(judged.article, judged.match)
        compared = {key for both in self._highlights for key in both.split()}
        articles = [self._article(each, each.key in compared) for each in review.articles.values()]
        timeline = [(without_midnight(date), is_copy) for date, is_copy in review.timeline]
        dates = [date for date, _ in timeline if date]
        return {
            "timeline": [(milliseconds_of(date), is_copy) for date, is_copy in timeline],
            "hasBareDates": 2 * sum(map(is_bare_date, dates)) > len(dates),
            "storedBefore": review.stored_before,
            "reprints": self._reprints(),
            "stories": stories,
            "nearMisses": list(map(_verdict, closest)),
            "allNearMisses": len(review.near_misses),
            "articles": articles,
            "highlights": self._highlights,
            "folding": _folding({c for article in articles for c in article["search"]}),
        }

    def _story(self, story_id: str, story: StoryVerdicts) -> Json:
        first = self._review.first_of(story)
        for key, judged in list(story.items())[: _COPIES_WITH_TEXT + 1]:
            for other in (judged.match if judged else key, first.key):
                self._highlight(key, other)
        return {
            "id": story_id,
            "first": first.key,
            "firstBy": how_first(first, [self._review.articles[key] for key in story]),
            "members": list(story),
            "verdicts": [_verdict(judged) for judged in story.values() if judged],
        }

    def _highlight(self, key: str, other: str) -> None:
        both, articles = f"{key} {other}", self._review.articles
        if key != other and self._highlights.keys().isdisjoint({both, f"{other} {key}"}):
            self._highlights[both] = self._presenter.highlights(articles[key], articles[other])

    def _article(self, article: Seen, is_whole: bool) -> Json:
        shown = self._presenter.in_full(article, is_whole)
        if article.text is None:
            shown["label"] = article.id + self._review.note_without_text
        if self._id_counts[article.id] > 1:  # A label must name this version, of this source.
            shown["name"] = article.key
        if article.source and self._outlets[article.source] != article.source:
            shown["outlet"] = self._outlets[article.source]
        labels = [shown["label"], article.id, article.source or "", article.url or ""]
        return shown | {"search": fold(" ".join(labels))}

    def _reprints(self) -> list[tuple[str | None, str | None, int, int]]:
        """Count who reprints whom, and how often dates show it. Versions count only once."""
        review = self._review
        copies: Counter[tuple[str | None, str | None]] = Counter()
        dated: Counter[tuple[str | None, str | None]] = Counter()
        for story in review.stories.values():
            first, members = review.first_of(story), map(review.articles.__getitem__, story)
            for copy in {(each.source, each.id): each for each in members if each.text}.values():
                sources = self._outlets[copy.source] or None, self._outlets[first.source] or None
                if sources[0] != sources[1]:
                    copies[sources] += 1
                    dated[sources] += compare_dates(first.published, copy.published) == "before"
        return [(*sources, count, dated[sources]) for sources, count in copies.most_common()]


def _verdict(judged: Judged) -> Json:
    return {
        "keys": (judged.article, judged.match),
        "relation": judged.relation,
        "score": as_shown(judged.score),
        "for": judged.reasons.for_duplicate,
        "against": judged.reasons.against,
    }


def _folding(searched: set[str]) -> dict[str, str]:
    """Give how the detector folds each character that could be typed to find one of these."""
    has_han = any(unspaced_script_of(character) == "han" for character in searched)
    codes = (
        c for c in range(0x80, 0x10000) if has_han or not _FIRST_IDEOGRAPH <= c <= _LAST_IDEOGRAPH
    )
    typed = (character for character in map(chr, codes) if not "\ud800" <= character <= "\udfff")
    return {c: folded for c in typed if (folded := fold(c)) != c and searched.issuperset(folded)}
