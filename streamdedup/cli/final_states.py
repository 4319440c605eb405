"""What `scan --stories` and `scan --threads` print."""

from collections.abc import Sequence

from streamdedup.cli import options as shared
from streamdedup.cli.printing import StatePrinter, notices_to
from streamdedup.core.engine import Engine
from streamdedup.core.index.states import read_states, stories_alive_at
from streamdedup.core.outcome import Outcome, is_due
from streamdedup.inputs.items import Item
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.model.events import By, State, ThreadState
from streamdedup.store.clock import tick_at
from streamdedup.threads.following import Threader
from streamdedup.threads.states import threads_of_stories

# Stories must be placed long before they expire, but each catching up has a cost of its own.
_CATCH_UPS_IN_A_WINDOW = 20


class StoryOutput:
    """Notes the story of each article, and prints the states of those stories once they are final.

    That is at the end of the scan or, under a clock that runs by dates, when a story expires.
    """

    ticket = b""
    by: By = "story"

    def __init__(self, engine: Engine, options: shared.Options) -> None:
        self._store = engine.store
        self._printer = StatePrinter(self._store, self.by, shared.form_of(options))
        self._add_notice = notices_to(options["changes"])
        self._now = self._store.now()
        # Each story's id has a tick at which the story was alive. The ids are in order of arrival.
        self._alive_at: dict[str, int] = {}

    def add(self, item: Item, outcome: Outcome) -> None:
        # A redelivery does not always keep its story alive, so it proves nothing.
        if outcome.redelivery:
            self._alive_at.setdefault(outcome.event.story_id, 0)
        else:
            self._alive_at[outcome.event.story_id] = self._now
        for notice in outcome.notices if is_due(outcome) else ():
            self._add_notice(notice)

    def write(self, is_at_rest: bool) -> None:
        """Print nothing yet, as any story may still change."""

    def write_expiring(self, seconds: float) -> None:
        """Print the states that are final when the store's clock moves to this time."""
        self._now = tick_at(seconds)
        horizon = self._now - self._store.header.window_ticks
        old = [story_id for story_id, tick in self._alive_at.items() if tick < horizon]
        lasting = stories_alive_at(self._store, old, self._now) if old else set()
        for story_id in (expiring := [each for each in old if each not in lasting]):
            del self._alive_at[story_id]
        self._write(expiring)

    def write_remaining(self) -> None:
        remaining, self._alive_at = list(self._alive_at), {}
        self._write(remaining)
        self._printer.finish()

    def _write(self, story_ids: list[str]) -> None:
        done: set[str] = set()  # After a merge, or in a thread, several ids have the same state.
        for some in batches_of(story_ids, BATCH_SIZE):
            self._printer.print(self._final_states(some, done))

    def _final_states(self, story_ids: list[str], done: set[str]) -> Sequence[State]:
        """Give the states for these stories that are not `done`, and add their ids to that."""
        states = [s for s in read_states(self._store, story_ids) if s.story_id not in done]
        done.update(state.story_id for state in states)
        return states


class ThreadOutput(StoryOutput):
    """Prints the state of each thread once all of its stories are final."""

    by = "thread"

    def __init__(self, engine: Engine, options: shared.Options) -> None:
        super().__init__(engine, options)
        self._threader, self._caught_up_at = Threader(engine.store), self._now
        # Some of these threads' stories have expired. The states are from before that, as they have
        # the better lead.
        self._waiting: dict[str, ThreadState] = {}

    def write_expiring(self, seconds: float) -> None:
        pause = self._store.header.window_ticks // _CATCH_UPS_IN_A_WINDOW
        # Before the first article, the clock has no time yet at which the store could be written.
        if self._alive_at and tick_at(seconds) >= self._caught_up_at + pause:
            self._threader.catch_up()
            self._caught_up_at = tick_at(seconds)
        super().write_expiring(seconds)

    def write_remaining(self) -> None:
        self._threader.catch_up()
        super().write_remaining()

    def _final_states(self, story_ids: list[str], done: set[str]) -> list[ThreadState]:
        final = []
        for state in threads_of_stories(self._store, (s for s in story_ids if s not in done)):
            earlier = self._waiting.pop(state.thread_id, state)
            latest = earlier if earlier.version == state.version else state
            if not self._alive_at.keys().isdisjoint(state.story_ids):
                self._waiting[state.thread_id] = latest
            elif done.isdisjoint(state.story_ids):
                final.append(latest)
            done.update(state.story_ids)
        return final
