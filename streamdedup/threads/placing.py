"""Chooses a new story's thread from those of its neighbours.

Threads are never joined to each other unless an editor does so, as a single story that resembles
two of them would chain a whole subject together.
"""

import math
from typing import NamedTuple

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story, Thread
from streamdedup.store.names import STORIES, RecordId
from streamdedup.threads.likeness import CHANCE_OF_THE_SAME_SOURCE, only_look_alike
from streamdedup.threads.membership import Threads, is_alive
from streamdedup.threads.recent import UNKNOWN_SOURCE, Facts, facts_of

LEAST_CHANCE = 0.45
# A story must resemble so many stories of a thread, as a single one may lie at its edge.
_WITNESSES = 2
# These two break a running story into its developments, and are in log-odds. An outlet seldom
# reports the same happening again, and few happenings are still news after the first day.
_FOR_REPEATING_ITSELF, _FOR_EACH_LATER_DAY = 0.6, 1.0
_THREADS_TRIED = 2
_MOST_STORIES = 2000


class Neighbour(NamedTuple):
    chance: float
    record_id: RecordId  # This is the article that its story began with, and so that story's key.


class Candidate(NamedTuple):
    """The first article of a new story that is likely to repeat known news."""

    first: StoredArticle
    neighbours: list[Neighbour]  # The likeliest comes first.

    @property
    def likely(self) -> list[RecordId]:
        """The neighbours whose threads are tried."""
        return [each for chance, each in self.neighbours[:_THREADS_TRIED] if chance > LEAST_CHANCE]


class _Choice(NamedTuple):
    odds: float
    neighbour: StoredArticle
    links: list[Neighbour]  # These are all the neighbours that are in its thread.


def place_all(threads: Threads, candidates: list[Candidate]) -> set[RecordId]:
    """Put each story in its likeliest thread, if any is likely. Gives the articles that moved."""
    records, joined = threads.records, set()
    articles = {first.record_id for first, _ in candidates}
    articles.update(each for candidate in candidates for each in candidate.likely)
    threads.load(records.stories_of(records.load(articles)))
    # Of the other neighbours, only the threads that their stories name are needed.
    records.get_all([STORIES + n.record_id for _, neighbours in candidates for n in neighbours])
    for candidate in candidates:
        for first in _members_among(records, [candidate.first.record_id]):
            story = records.story_of(first)
            is_alone = story.key == candidate.first.story and not threads.is_recorded(story)
            # What an editor has split off resembles its old story, but was found to differ from it.
            if is_alone and not first.is_split_off and (best := _choose(threads, story, candidate)):
                _join(threads, story, best)
                joined.add(first.record_id)
    return joined


def _choose(threads: Threads, story: Story, candidate: Candidate) -> _Choice | None:
    records, first, choices = threads.records, candidate.first, []
    facts = facts_of(first, records.store.header.aliases)
    stories = records.stories(each.record_id for each in candidate.neighbours)
    for other in _members_among(records, candidate.likely):
        if records.story_of(other) is not story:
            thread = threads.of(records.story_of(other))
            keys = [other.record_id, *(each.key for each in stories if each.thread == thread.id)]
            links = [each for each in candidate.neighbours if each.record_id in keys]
            choices.append(_Choice(_odds_of(thread, links, facts), other, links))
    best = max(choices, key=lambda choice: choice.odds, default=None)
    if best is None or best.odds <= LEAST_CHANCE / (1 - LEAST_CHANCE):
        return None
    return None if only_look_alike(first.fingerprint, best.neighbour.fingerprint) else best


def _join(threads: Threads, story: Story, choice: _Choice) -> None:
    other = threads.records.story_of(choice.neighbour)
    thread = threads.move(other, threads.id_of(other))  # This gives a lone story its record.
    support = {record_id: chance for chance, record_id in choice.links}
    support[story.key] = sum(support.values())
    for strand in threads.move(story, thread.id).strands:
        strand.support += support.get(strand.key, 0)


def _members_among(records: Records, record_ids: list[RecordId]) -> list[StoredArticle]:
    """An article may have been erased since it was compared, or its story may have expired."""
    members = (article for article in records.articles(record_ids) if article.is_member)
    return [article for article in members if is_alive(records, records.story_of(article))]


def _odds_of(thread: Thread, links: list[Neighbour], new: Facts) -> float:
    if len(thread.strands) >= _MOST_STORIES:
        return 0
    chances, witnesses = zip(*links[:_WITNESSES], strict=True)
    chance: float = sum(chances) / max(len(chances), min(_WITNESSES, len(thread.strands)))
    # The witnesses' chances have allowed for their sources already.
    sources = [strand.source for strand in thread.strands if strand.key not in witnesses]
    repeats = sources.count(new.source) * (
        CHANCE_OF_THE_SAME_SOURCE if new.source == UNKNOWN_SOURCE else 1
    )
    later_days = max(0, (abs(new.hour - thread.strands[0].hour) - 2 * new.leeway) / 24 - 1)
    against = _FOR_REPEATING_ITSELF * math.log1p(repeats) + _FOR_EACH_LATER_DAY * later_days
    return chance / max(1 - chance, 1e-9) * math.exp(-against)
