"""Chooses a new story's thread from those of its neighbours.

Threads are never joined to each other unless an editor does so, as a single story that resembles
two of them would chain a whole subject together.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from streamdedup.core.index.schema import StoredArticle, Story, Thread
from streamdedup.store.names import RecordId
from streamdedup.threads.likeness import CHANCE_OF_THE_SAME_SOURCE
from streamdedup.threads.membership import Threads
from streamdedup.threads.recent import UNKNOWN_SOURCE, Facts, facts_of

LEAST_CHANCE = 0.5
# A story must resemble so many stories of a thread, as a single one may lie at its edge.
_WITNESSES = 2
# These two break a running story into its developments, and are in log-odds. An outlet seldom
# reports the same happening again, and few happenings are still news after the first day.
_FOR_REPEATING_ITSELF, _FOR_EACH_LATER_DAY = 0.6, 1.0
_MOST_STORIES = 2000


class Neighbour(NamedTuple):
    chance: float
    record_id: RecordId  # This is the article that its story began with.


class _Link(NamedTuple):
    story: Story
    chance: float


def place(
    threads: Threads, story: Story, first: StoredArticle, neighbours: list[Neighbour]
) -> bool:
    """Put a story in the likeliest thread, if any is likely, and tell whether it has joined one.

    The neighbours' articles must be in hand, and the likeliest must come first.
    """
    records, by_thread = threads.records, defaultdict(list)
    for chance, record_id in neighbours:
        # Corrections may have erased or moved the article since it was compared.
        for other in records.stories_of(a for a in records.articles([record_id]) if a.is_member):
            if other is not story:
                by_thread[threads.id_of(other)].append(_Link(other, chance))
    likely = [links for links in by_thread.values() if links[0].chance > LEAST_CHANCE]
    odds = [_odds_of(threads.of(links[0].story), links, facts_of(first)) for links in likely]
    if max(odds, default=0) <= LEAST_CHANCE / (1 - LEAST_CHANCE):
        return False
    links = likely[odds.index(max(odds))]
    thread_id = threads.id_of(links[0].story)
    threads.move(links[0].story, thread_id)
    thread = threads.move(story, thread_id)
    support = {link.story.key: link.chance for link in links}
    support[story.key] = sum(support.values())
    for strand in thread.strands:
        strand.support += support.get(strand.story_key, 0)
    return True


def _odds_of(thread: Thread, links: list[_Link], new: Facts) -> float:
    if len(thread.strands) >= _MOST_STORIES:
        return 0
    witnesses = links[:_WITNESSES]
    chance = sum(link.chance for link in witnesses) / min(_WITNESSES, len(thread.strands))
    # The witnesses' chances have allowed for their sources already.
    keys = [link.story.key for link in witnesses]
    sources = [strand.source for strand in thread.strands if strand.story_key not in keys]
    repeats = sources.count(new.source) * (
        CHANCE_OF_THE_SAME_SOURCE if new.source == UNKNOWN_SOURCE else 1
    )
    later_days = max(0, (abs(new.hour - thread.strands[0].hour) - 2 * new.leeway) / 24 - 1)
    against = _FOR_REPEATING_ITSELF * math.log1p(repeats) + _FOR_EACH_LATER_DAY * later_days
    return chance / max(1 - chance, 1e-9) * math.exp(-against)
