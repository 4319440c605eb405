"""What `scan` prints: something for each article, or the states of their stories."""

from functools import partial

from streamdedup.cli import options as shared
from streamdedup.cli.printing import Unconfirmed, notices_to, print_states, write_lines
from streamdedup.cli.table import table_of
from streamdedup.core.engine import Engine
from streamdedup.core.index.states import read_states, states_that_expire_by
from streamdedup.core.outcome import SCAN_TICKET, Outcome, is_due, is_forwarded, void_tickets
from streamdedup.inputs.items import Item
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.model.events import Event, StoryState
from streamdedup.store.clock import tick_at

_ROWS_PER_TABLE = 5000


class ArticleOutput:
    """What is printed of each article, in the form that the options ask for."""

    def __init__(self, engine: Engine, options: shared.Options) -> None:
        self._unique, self._annotate = options["unique"], options["annotate"]
        self._forward = options["forward"]
        self._as_table = shared.wants_a_table(options)
        self.ticket = SCAN_TICKET if self._unique and engine.settings.store else b""
        self._unconfirmed = Unconfirmed(partial(void_tickets, engine.store))
        self._add_notice = notices_to(options["changes"])
        self._lines: list[bytes] = []
        self._events: list[Event] = []

    def add(self, item: Item, outcome: Outcome) -> None:
        """Pass on an article's notices, and keep what is to be printed of it for `write`."""
        is_new_here = outcome.record_id not in self._unconfirmed
        if outcome.notices and is_due(outcome) and is_new_here:
            for notice in outcome.notices:
                self._add_notice(notice)
            if self.ticket:
                self._unconfirmed.add(outcome.record_id, b"")
        if self._unique and not (is_new_here and is_forwarded(outcome, self._forward)):
            return
        line = b""
        if self._as_table:
            self._events.append(outcome.event)
        else:
            self._lines.append(line := _line(item, outcome.event, self._unique, self._annotate))
        if self.ticket:
            self._unconfirmed.add(outcome.record_id, line)

    def write(self, is_at_rest: bool) -> None:
        """Print what was added. A table waits for many rows, or until the input is at rest."""
        if is_at_rest or len(self._events) >= _ROWS_PER_TABLE:
            self._lines += [row.encode() for row in table_of(self._events)]
            self._events = []
        write_lines(self._lines)
        self._lines = []
        self._unconfirmed.confirm(is_at_rest)


class StoryOutput:
    """Notes the story of each article, and prints the states of those stories once they are final.

    That is at the end of the scan or, under a clock that runs by dates, when a story expires.
    """

    ticket = b""

    def __init__(self, engine: Engine, options: shared.Options) -> None:
        self._store = engine.store
        self._as_table = shared.wants_a_table(options)
        self._add_notice = notices_to(options["changes"])
        self._now, self._has_printed = self._store.now(), False
        # Each story's id has a tick at which the story was alive. The ids are in order of arrival.
        self._alive_at: dict[str, int] = {}

    def add(self, item: Item, outcome: Outcome) -> None:
        # A redelivery does not always keep its story alive, so it proves nothing.
        alive_at = (
            self._alive_at.get(outcome.event.story_id, 0) if outcome.redelivery else self._now
        )
        self._alive_at[outcome.event.story_id] = alive_at
        for notice in outcome.notices if is_due(outcome) else ():
            self._add_notice(notice)

    def write(self, is_at_rest: bool) -> None:
        """Print nothing yet, as any story may still change."""

    def write_expiring(self, seconds: float) -> None:
        """Print the states of the stories that expire when the store's clock moves to this time."""
        self._now = tick_at(seconds)
        horizon = self._now - self._store.header.window_ticks
        old = [story_id for story_id, tick in self._alive_at.items() if tick < horizon]
        states, lasting = states_that_expire_by(self._store, old, self._now) if old else ([], set())
        for story_id in set(old) - lasting:
            del self._alive_at[story_id]
        self._print(states)

    def write_states(self) -> None:
        """Print the states of all stories that are left."""
        printed: set[str] = set()  # Several ids lead to the same story after a merge.
        for story_ids in batches_of(self._alive_at, BATCH_SIZE):
            states = [s for s in read_states(self._store, story_ids) if s.story_id not in printed]
            self._print(states)
            printed.update(state.story_id for state in states)

    def _print(self, states: list[StoryState]) -> None:
        print_states(states, self._as_table, has_head=not self._has_printed)
        self._has_printed |= bool(states)


def _line(item: Item, event: Event, unique: bool, annotate: bool) -> bytes:
    if annotate:
        return item.record_with({"streamdedup": event.to_dict()})
    return item.record_as_json() if unique else event.to_json()
