"""Collects a scan's verdicts, story by story."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from streamdedup.article import Article
from streamdedup.engine.engine import Engine
from streamdedup.engine.outcome import Outcome
from streamdedup.events import WITHHELD, Notice, Relation
from streamdedup.index.browsing import find_story
from streamdedup.index.records import Records
from streamdedup.match.reasons import Reasons, reasons_for
from streamdedup.text.clean import Text, plain_text
from streamdedup.text.dates import is_before, moment_of

_NEAR_MISS_SCORE = 0.1
_NEAR_MISS_COVERAGE = 0.5


class Seen(NamedTuple):
    """An article. One from before this scan has no text."""

    key: str
    id: str
    source: str | None
    url: str | None
    published: str | None
    lang: str | None = None
    text: Text | None = None


class Judged(NamedTuple):
    article: str  # keys
    match: str
    relation: Relation | None  # None for a near miss
    score: float
    reasons: Reasons


@dataclass
class Story:
    members: list[str] = field(default_factory=list)  # in the order that they were seen
    verdicts: dict[str, Judged] = field(default_factory=dict)


class Review:
    def __init__(self, engine: Engine) -> None:
        self.articles: dict[str, Seen] = {}
        self.stories: dict[str, Story] = {}
        self.near_misses: list[Judged] = []
        self.timeline: list[tuple[str | None, bool]] = []  # each date, and whether it is a copy
        self._engine = engine

    def add(self, article: Article, outcome: Outcome) -> None:
        event, match = outcome.event, outcome.match
        if event.reason in WITHHELD:
            return
        key, text = event.event_id, self._engine.fingerprinter.clean(plain_text(article))
        self.articles[key] = Seen(
            key, event.id, event.source, event.url, event.published, event.lang, text
        )
        if outcome.redelivery:
            return
        self.timeline.append((event.published, event.duplicate_of is not None))
        if event.story_id not in self.stories:
            self.stories[event.story_id] = Story(
                self._earlier_members(event.story_id) if event.original else []
            )
        story = self.stories[event.story_id]
        if outcome.notice:
            self._follow(outcome.notice, story)
        story.members.append(key)
        if match is None:
            return
        old, verdict = match.article, match.verdict
        is_close = (
            verdict.score >= _NEAR_MISS_SCORE
            or (verdict.signals or {}).get("coverage", 0) >= _NEAR_MISS_COVERAGE
        )
        relation = event.relation if match.story_text is not None else None
        if relation or is_close:
            other = self._remember(
                Seen(old.event_id.hex(), old.id, old.source, old.url, old.published)
            )
            judged = Judged(
                key,
                other,
                relation,
                verdict.score,
                reasons_for(verdict, self._engine.model, bool(relation)),
            )
            if relation:
                story.verdicts[key] = judged
            else:
                self.near_misses.append(judged)

    def first_of(self, story: Story) -> tuple[Seen, bool]:
        """Who had it first, and whether dates say so or only the order of arrival."""
        members, now = [self.articles[key] for key in story.members], datetime.now(UTC)
        first = next((each for each in members if moment_of(each.published)), members[0])
        for member in members:
            first = member if is_before(member.published, first.published, now) else first
        others = (member for member in members if member is not first)
        is_by_date = any(is_before(first.published, other.published, now) for other in others)
        return first if is_by_date else members[0], is_by_date

    def _follow(self, notice: Notice, story: Story) -> None:
        """Act on a full text that merged another story into this one, or has left another."""
        if (other := self.stories.get(notice.story_id)) is None:
            return
        if notice.change == "merged":
            del self.stories[notice.story_id]
            story.members += [key for key in other.members if key not in story.members]
            story.verdicts |= other.verdicts
        elif left := notice.article:
            names = {
                key: (self.articles[key].source, self.articles[key].id) for key in other.members
            }
            other.members = [key for key, name in names.items() if name != (left.source, left.id)]
            if not other.members:
                del self.stories[notice.story_id]

    def _earlier_members(self, story_id: str) -> list[str]:
        """What the store knows of a story that began before this scan."""
        story = find_story(records := Records(self._engine.store), story_id)
        if not (story and (firsts := records.first_articles(story))):
            return []
        first = firsts[0].fingerprint
        return [
            self._remember(
                Seen(first.event_id.hex(), first.id, first.source, first.url, first.published)
            )
        ]

    def _remember(self, article: Seen) -> str:
        return self.articles.setdefault(article.key, article).key
