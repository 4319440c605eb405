"""One process goes through the same articles and edits, in the order that the journal gives.

The journal is only a witness. Any order will do in which a single process gives the same output.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from benchmarks.soak.edits import Edit
from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.core.index.followers import erasures_for
from streamdedup.core.index.schema import Judged, Step
from streamdedup.core.index.update import write
from streamdedup.core.outcome import ticket_for
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from tests.reports import all_states
from tests.texts import as_record

Place = tuple[int, int]  # This is a partition and an offset.


class Replay:
    def __init__(
        self, feed: dict[Place, Article], journal: list[Any], edits: dict[int, Edit]
    ) -> None:
        self._feed, self._engine = feed, Engine(Settings(segmenter="rjieba"))
        # With a story topic, even the erasure of an unknown article is logged.
        write(self._engine.store, lambda update: erasures_for(update.records, "states"))
        articles = self._engine.fingerprinter.prepare_all(feed.values())
        self._places = {
            a.fingerprint.event_id.hex(): p for p, a in zip(feed, articles, strict=True)
        }
        # By event id: its event, then what a redelivery would get after each change of its story.
        self._events: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._live_story_ids: dict[str, str] = {}  # those of a split depend on its moment
        self._members: dict[str, set[Place]] = defaultdict(set)
        self._stories: dict[str, set[str]] = defaultdict(set)  # by the id of an article
        self._blocked: set[str] = set()
        steps = (msgspec.msgpack.decode(record.value(), type=Step) for record in journal)
        for step in {step.at: step for step in steps}.values():
            if step.at in edits:
                self._make(edits[step.at])
            elif isinstance(step.deed, Judged):
                spans = step.deed.spans
                self._judge((p, n) for p, first, last in spans for n in range(first, last + 1))

    def problems(self, events: list[Any], forwarded: list[Any], is_once: bool) -> Iterator[str]:
        """Say where the Kafka records of events and of forwarded articles differ from ours."""
        published = [json.loads(record.value()) for record in events]
        for event in published:
            # An article that is kept out changes nothing, and so has no step.
            is_kept_out = event.get("reason") == "blocked" and event["id"] in self._blocked
            if not is_kept_out and event not in (own := self._events[event["event_id"]]):
                yield f"{event} is not the replay's {own}"
        for missing in self._places.keys() - {event["event_id"] for event in published}:
            yield f"{missing} got no event"
        handed_on = set()
        for record in forwarded:
            headers = {name: value.decode() for name, value in record.headers()}
            handed_on.add(event_id := headers["streamdedup.event_id"])
            new = [e["story_id"] for e in self._events[event_id] if e["type"] == "new-story"]
            is_whole = json.loads(record.value()) == as_record(self._feed[self._places[event_id]])
            if not is_whole or headers["streamdedup.story_id"] not in new:
                yield f"{event_id} was forwarded wrongly"
        firsts = {e["event_id"]: e["id"] for e in published if e["type"] == "new-story"}
        for missing in firsts.keys() - handed_on:
            if firsts[missing] not in self._blocked:
                yield f"{missing} was not forwarded"
        if is_once and (len(published), len(forwarded)) != (len(self._feed), len(firsts)):
            yield "something was published twice"

    def states(self) -> dict[str, dict[str, Any]]:
        """Give the final state of each story, by the id that it has in the live store."""
        states = all_states(self._engine.store).items()
        return {self._live_story_ids.get(story_id, story_id): state for story_id, state in states}

    def _judge(self, places: Iterable[Place], is_trial: bool = False) -> None:
        judge = self._engine.check if is_trial else self._engine.process
        for outcome in judge(self._prepared(list(places))):
            event = outcome.event.to_dict()
            event["story_id"] = self._live_story_ids.get(event["story_id"], event["story_id"])
            self._events[event["event_id"]].append(event)
            self._members[event["story_id"]].add(self._places[event["event_id"]])
            self._stories[event["id"]].add(event["story_id"])
            if outcome.new_notices and not is_trial:
                self._try_again([event["id"]])

    def _prepared(self, places: list[Place]) -> list[Prepared]:
        articles = self._engine.fingerprinter.prepare_all(map(self._feed.__getitem__, places))
        for article, place in zip(articles, places, strict=True):
            article.ticket = ticket_for(str(place))
        return articles

    def _make(self, edit: Edit) -> None:
        self._live_story_ids |= zip(edit.make(self._engine.store), edit.new_stories, strict=True)
        if edit.kind == "block":
            self._blocked.add(edit.ids[0])
        self._try_again(edit.ids)

    def _try_again(self, ids: list[str]) -> None:
        """It is only a trial, as an article that was forgotten would be stored again."""
        stories = {story for name in ids for story in self._stories[name]}
        self._judge(sorted({each for story in stories for each in self._members[story]}), True)
