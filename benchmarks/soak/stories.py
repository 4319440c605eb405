"""The story topic and the thread topic, held against the store and against the replay."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

States = dict[str, dict[str, Any]]


def story_problems(records: list[Any], stored: States, replayed: States) -> Iterator[str]:
    """Say what is wrong with the topic's Kafka records. The other two are states by story id."""
    last: States = {}
    for record in records:
        story_id, state = record.key().decode(), json.loads(record.value() or "{}")
        if state and state["version"] < last.get(story_id, {}).get("version", 0):
            yield f"story {story_id} went back to version {state['version']}"
        last[story_id] = state
    for story_id in last.keys() | stored.keys() | replayed.keys():
        published, own, expected = (each.get(story_id, {}) for each in (last, stored, replayed))
        if published != own:
            yield f"story {story_id} ends as {published}, and is stored as {own}"
        if _without_times(own) != _without_times(expected):
            yield f"story {story_id} is {_without_times(own)}, not {_without_times(expected)}"


def thread_problems(records: list[Any], stored: States, stories: States) -> Iterator[str]:
    """Threads that were lost may be made otherwise, so the replay cannot say how they must end."""
    last = {record.key().decode(): json.loads(record.value() or "{}") for record in records}
    for thread_id in last.keys() | stored.keys():
        if (published := last.get(thread_id, {})) != (own := stored.get(thread_id, {})):
            yield f"thread {thread_id} ends as {published}, and is stored as {own}"
    places = Counter(story_id for thread in stored.values() for story_id in thread["story_ids"])
    for story_id in places.keys() | stories.keys():
        if places[story_id] != (story_id in stories):
            yield f"story {story_id} is in {places[story_id]} threads"
    if len(stored) == len(stories):
        yield "no thread has several stories"


def _without_times(state: dict[str, Any]) -> list[Any]:
    """Give what does not depend on when, or in which batches, the articles came."""
    return [state.get(name) for name in ("articles", "sources", "lead")]
