"""Upgrades and corrections, made on the live store and again in the replay."""

import random
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from streamdedup import Settings, StreamdedupError
from streamdedup.core import corrections
from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.core.store_settings import upgrade_store
from streamdedup.store.base import Store
from tests.reports import correction_log
from tests.texts import made_up_words

_NOT_LOGGED = ("undo", "upgrade")


class Edit(NamedTuple):
    kind: str
    ids: list[str]  # These are of the articles that it concerns.
    undoes: int = 0  # This is a position in the log of corrections.
    new_stories: tuple[
        str, ...
    ] = ()  # These are the ids of those that it started when it was live.

    def make(self, store: Store) -> list[str]:
        """Make the edit on a store, and give the ids of the stories that it starts."""
        match self.kind:
            case "split":
                return [str(n.new_story_id) for n in corrections.split(store, self.ids[0])]
            case "merge":
                corrections.merge(store, self.ids)
            case "block":
                corrections.forget(store, self.ids[:1], block=True)
            case "forget":
                corrections.forget(store, self.ids[:1])
            case "unblock":
                corrections.unblock(store, self.ids[0])
            case "undo":
                corrections.undo(store, list(correction_log(store))[self.undoes])
            case _:
                seed = self.ids[0]
                rules = {"en": {"stop_words": made_up_words(seed.partition("-")[0])[::5]}}
                capacity = random.Random(seed).randrange(10**5, 10**6)
                upgrade_store(store, Settings(rules=rules, capacity=capacity), ["rules"])
        return []


class Edits:
    """Notes the tick of each edit's write, by which its step in the journal is known."""

    def __init__(self, store: Any) -> None:
        self.by_tick: dict[int, Edit] = {}
        self._store = store
        self._tick: int | None = None
        self._position, self._recent = change_log.START, list[str]()
        store.update = partial(self._watched, store.update)

    def recent_ids(self) -> list[str]:
        """Give the ids of the articles that were last stored, as the workers may lag."""
        news = change_log.read(records := Records(self._store), self._position)
        articles = records.load(each for entry in news.entries for each in entry.articles)
        self._position = news.position
        self._recent = [*self._recent, *(each.fingerprint.id for each in articles)][-200:]
        return sorted(set(self._recent))

    def chosen(self, kind: str, recent_ids: list[str], chance: random.Random) -> Edit:
        """Give an edit of this kind, of recent articles or of a recent correction."""
        logged = [edit for edit in self.by_tick.values() if edit.kind not in _NOT_LOGGED]
        positions = [n for n, edit in enumerate(logged) if kind == "undo" or edit.kind == "block"]
        if kind in ("undo", "unblock") and positions:
            position = chance.choice(positions[-5:])
            return Edit(kind, logged[position].ids, position)
        return Edit("block" if kind == "undo" else kind, chance.sample(recent_ids, 2))

    def attempt(self, edit: Edit) -> bool:
        """Make an edit, and tell whether it changed anything. Its article may not be stored yet."""
        self._tick = None
        with suppress(
            StreamdedupError, IndexError
        ):  # The log is shorter if Redis has lost an edit.
            new_stories = tuple(edit.make(self._store))
            if self._tick:
                self.by_tick[self._tick] = edit._replace(new_stories=new_stories)
                return True
        return False

    def _watched(self, update: Callable[..., Any], decide: Callable[..., Any]) -> Any:
        def noted(times: Any) -> Any:
            changes, result = decide(times)
            self._tick = times.next_tick if changes else None
            return changes, result

        return update(noted)
