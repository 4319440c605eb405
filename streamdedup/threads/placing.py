"""Chooses a new story's thread from those of its neighbours.

Threads are never joined to each other unless an editor does so, as a single story that resembles
two of them would chain a whole subject together.
"""

import math
from typing import NamedTuple

from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import StoredArticle, Story, Thread
from streamdedup.store.names import RecordId
from streamdedup.threads.likeness import CHANCE_OF_THE_SAME_SOURCE
from streamdedup.threads.membership import Threads
from streamdedup.threads.recent import UNKNOWN_SOURCE, Facts, facts_of

LEAST_CHANCE = 0.47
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


def place_all(threads: Threads, candidates: list[Candidate]) -> set[RecordId]:
    """Put each story in its likeliest thread, if any is likely. Gives the articles that moved."""
    records, joined = threads.records, set()
    articles = {first.record_id for first, _ in candidates}
    articles.update(each for candidate in candidates for each in candidate.likely)
    threads.load(records.stories_of(records.load(articles)))
    threads.load_under([each.record_id for _, neighbours in candidates for each in neighbours])
    for candidate in candidates:
        first = candidate.first
        story = _story_of(records, first.record_id)
        is_alone = story and story.key == first.story and not threads.is_recorded(story)
        # What an editor has split off resembles its old story, but was found to differ from it.
        if story and is_alone and not first.is_split_off and _place(threads, story, candidate):
            joined.add(first.record_id)
    return joined


def _place(threads: Threads, story: Story, candidate: Candidate) -> bool:
    facts, choices = facts_of(candidate.first), []
    placed = [(each, threads.under(each.record_id)) for each in candidate.neighbours]
    for record_id in candidate.likely:
        if (other := _story_of(threads.records, record_id)) and other is not story:
            thread = threads.of(other)
            links = [each for each, own in placed if own is thread or each.record_id == record_id]
            choices.append(_Choice(_odds_of(thread, links, facts), other, thread.id, links))
    best = max(choices, key=lambda choice: choice.odds, default=None)
    if best is None or best.odds <= LEAST_CHANCE / (1 - LEAST_CHANCE):
        return False
    threads.move(best.story, best.thread_id)  # This gives a lone story's thread its record.
    support = {record_id: chance for chance, record_id in best.links}
    support[story.key] = sum(support.values())
    for strand in threads.move(story, best.thread_id).strands:
        strand.support += support.get(strand.key, 0)
    return True


class _Choice(NamedTuple):
    odds: float
    story: Story
    thread_id: bytes
    links: list[Neighbour]  # These are the neighbours that are in the thread.


def _story_of(records: Records, record_id: RecordId) -> Story | None:
    """A correction may have erased or moved the article since it was compared."""
    return next((records.story_of(a) for a in records.articles([record_id]) if a.is_member), None)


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
