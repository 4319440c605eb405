"""One process goes through the same articles and edits, in the order of the store's commits."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from benchmarks.soak.edits import Edit
from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from tests.reports import all_states
from tests.texts import as_record


class Replay:
    def __init__(
        self,
        feed: dict[str, Article],
        commits: Iterable[tuple[int, list[str]]],
        edits: dict[int, tuple[Edit, list[str]]],
    ) -> None:
        self._feed, self._engine = feed, Engine(Settings(segmenter="rjieba"))
        # By id: its event, then what a redelivery would get after each correction of its story.
        self._events: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._live_story_ids: dict[str, str] = {}  # those of a split depend on its moment
        self._members: dict[str, list[str]] = defaultdict(list)
        waiting: list[str] = []
        for tick, ids in commits:
            if tick in edits:
                self._judge(waiting)
                self._make(*edits[tick])
                waiting = []
            else:
                waiting += ids
        self._judge(waiting)

    def problems(self, events: list[Any], forwarded: list[Any], is_once: bool) -> Iterator[str]:
        """Say where the Kafka records of events and of forwarded articles differ from ours."""
        published = [json.loads(record.value()) for record in events]
        for event in published:
            if event not in self._events[event["id"]]:
                yield f"{event} is not the replay's {self._events[event['id']]}"
        for missing in self._feed.keys() - {event["id"] for event in published}:
            yield f"{missing} got no event"
        handed_on = [json.loads(record.value()) for record in forwarded]
        for value, record in zip(handed_on, forwarded, strict=True):
            new = [e["story_id"] for e in self._events[value["id"]] if e["type"] == "new-story"]
            story_id = dict(record.headers())["streamdedup.story_id"].decode()
            if value != as_record(self._feed[value["id"]]) or story_id not in new:
                yield f"{value['id']} was forwarded wrongly"
        firsts = {event["id"] for event in published if event["type"] == "new-story"}
        for missing in firsts - {value["id"] for value in handed_on}:
            if all(event.get("reason") != "blocked" for event in self._events[missing]):
                yield f"{missing} was not forwarded"
        if is_once and (len(published), len(handed_on)) != (len(self._feed), len(firsts)):
            yield "something was published twice"

    def states(self) -> dict[str, dict[str, Any]]:
        """Give the final state of each story, by the id that it has in the live store."""
        states = all_states(self._engine.store).items()
        return {self._live_story_ids.get(story_id, story_id): state for story_id, state in states}

    def _judge(self, ids: Iterable[str], is_trial: bool = False) -> None:
        articles = self._engine.fingerprinter.prepare_all(map(self._feed.__getitem__, ids))
        judge = self._engine.check if is_trial else self._engine.process_all
        for outcome in judge(articles):
            event = outcome.event.to_dict()
            event["story_id"] = self._live_story_ids.get(event["story_id"], event["story_id"])
            self._events[event["id"]].append(event)
            self._members[event["story_id"]].append(event["id"])

    def _make(self, edit: Edit, live_story_ids: list[str]) -> None:
        self._live_story_ids |= zip(edit.make(self._engine.store), live_story_ids, strict=True)
        stories = {event["story_id"] for name in edit.ids for event in self._events[name]}
        # Only a trial, as an article that was forgotten or unblocked would be stored again.
        members = {name for story in stories for name in self._members[story]}
        self._judge(sorted(members), is_trial=True)
