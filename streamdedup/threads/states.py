"""Reads the states of threads as users get them. Nothing here writes."""

from collections.abc import Collection, Iterable, Iterator

from streamdedup.core.index.members import count_outlets
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import ChangedStory, Thread
from streamdedup.core.index.states import as_time, find_stories, shown_of, stories_with_ids
from streamdedup.core.index.walk import every_story
from streamdedup.model.events import NewsKind, ThreadState
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.threads.membership import Threads, progress_of


def threads_of_stories(store: Store, story_ids: Iterable[str]) -> list[ThreadState]:
    """Give the states of the threads that these stories are in, in order and each of them once."""
    records = Records(store)
    threads = Threads(records).with_stories(stories_with_ids(records, story_ids))
    return states_of_threads(records, threads)


def all_threads(store: Store) -> list[ThreadState]:
    """Give the state of every thread, those with most sources first. This reads the whole store."""
    states: dict[str, ThreadState] = {}
    for some in every_thread(store):
        news = latest_news_of_threads(Records(store), some)
        states |= {key: state for key, state in news.items() if state}
    return sorted(states.values(), key=lambda s: (s.sources, s.articles, s.updated), reverse=True)


def news_in(store: Store) -> dict[NewsKind, int]:
    """Count the articles that threads have followed so far, by the kind of their news."""
    progress = progress_of(Records(store))
    return progress.counts if progress else {}


def every_thread(store: Store) -> Iterator[list[ChangedStory]]:
    """Name the threads of all live stories, a few at a time. A thread may come several times."""
    for some in every_story(store):
        threads = Threads(Records(store))
        threads.load(stories := threads.records.load_stories([each.key for each in some]))
        yield [ChangedStory(story.key, threads.id_of(story)) for story in stories]


def find_threads(
    records: Records, ids: Collection[bytes], likely_keys: Iterable[RecordId] = ()
) -> dict[bytes, Thread]:
    """Give the threads with these ids, in order. One that has ended is given without strands."""
    threads = Threads(records)
    found = {thread.id: thread for thread in threads.with_ids(list(ids))}
    stories = find_stories(records, [each for each in ids if each not in found], likely_keys)
    threads.load(stories.values())
    for own, story in stories.items():
        found[own] = threads.of(story) if threads.id_of(story) == own else Thread(own)
    return {each: found[each] for each in ids if each in found}


def latest_news_of_threads(
    records: Records, changed: list[ChangedStory]
) -> dict[str, ThreadState | None]:
    """Give what the thread topic must say of these threads, by their ids.

    It is None for a thread that has no story left to show. One that is gone by expiry is left out.
    """
    found = find_threads(records, {each.id for each in changed}, {each.key for each in changed})
    ended = [each.id.hex() for each in changed if each.was_emptied or each.id in found]
    states = states_of_threads(records, found.values())
    return dict.fromkeys(ended) | {state.thread_id: state for state in states}


def states_of_threads(records: Records, threads: Collection[Thread]) -> list[ThreadState]:
    """Give the states of these threads. One with no story to show has none."""
    records.load([], [strand.story_key for thread in threads for strand in thread.shown])
    leads = zip(threads, map(Threads(records).leads_of, threads), strict=True)
    led = [(thread, stories) for thread, stories in leads if stories]
    states = []
    for (thread, _), shown in zip(led, shown_of(records, [each for _, each in led]), strict=True):
        strands = thread.shown
        state = ThreadState(
            thread_id=thread.id.hex(),
            version=thread.version,
            stories=len(strands),
            articles=sum(strand.articles for strand in strands),
            sources=count_outlets(records, thread.sources),
            first_seen=as_time(min(strand.began for strand in strands)),
            updated=as_time(thread.updated),
            lead=shown.lead,
            also=shown.also,
            story_ids=[strand.story_id.hex() for strand in strands],
        )
        states.append(state)
    return states
