"""Upgrades and corrections, made on the live store and again in the replay."""

import random
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from streamdedup import Settings, StreamdedupError
from streamdedup.engine import corrections
from streamdedup.engine.recipes import upgrade_store
from streamdedup.store.base import Store
from tests.texts import made_up_words


class Edit(NamedTuple):
    kind: str
    ids: list[str]  # of the articles that it names

    def make(self, store: Store) -> list[str]:
        """Gives the ids of the stories that it starts."""
        match self.kind:
            case "split":
                return [str(n.new_story_id) for n in corrections.split(store, self.ids[0])]
            case "merge":
                corrections.merge(store, self.ids)
            case "block":
                corrections.forget(store, self.ids[:1], block=True)
            case _:
                seed = self.ids[0]
                rules = {"en": {"stop_words": made_up_words(seed.partition("-")[0])[::5]}}
                capacity = random.Random(seed).randrange(10**5, 10**6)
                upgrade_store(store, Settings(rules=rules, capacity=capacity), ["rules"])
        return []


class Edits:
    """Notes the tick of each edit's commit, which is its place among the workers' commits."""

    def __init__(self, store: Any) -> None:
        self.by_tick: dict[int, tuple[Edit, list[str]]] = {}
        self._store = store
        self._changes: Any = None
        store.update = partial(self._watched, store.update)

    def attempt(self, edit: Edit) -> bool:
        """False if it changed nothing, as when its article is not stored yet."""
        self._changes = None
        with suppress(StreamdedupError):
            new_stories = edit.make(self._store)
            if changes := self._changes:
                self.by_tick[changes.tick] = edit, new_stories
                return True
        return False

    def _watched(self, update: Callable[..., Any], decide: Callable[..., Any]) -> Any:
        def noted(times: Any) -> Any:
            self._changes, result = decide(times)
            return self._changes, result

        return update(noted)
