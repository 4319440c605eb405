"""Time as a store counts it, and what a store does about clocks that are wrong."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

TICKS_PER_SECOND = 64_000
# Two clocks that differ by less than this are taken to agree.
TOLERANCE_TICKS = 300 * TICKS_PER_SECOND

# Gives seconds since 1970, as `time.time` does.
Clock = Callable[[], float]


class Times(NamedTuple):
    """What an update is told of time, in ticks."""

    now: int  # articles are expired as of this
    last: int  # new articles get later ticks than this
    trusted: int  # what had expired by this time may be deleted: a wrong `now` must delete nothing

    @property
    def next_tick(self) -> int:
        return max(self.now, self.last) + 1


def tick_at(seconds: float) -> int:
    return int(seconds * TICKS_PER_SECOND)


def moment_of(tick: int) -> datetime:
    return datetime.fromtimestamp(tick / TICKS_PER_SECOND, UTC)


def written_ahead(last: int) -> str:
    return (
        f"the store has a write dated {moment_of(last):%Y-%m-%d %H:%M} UTC, which is still to come:"
        " a clock was or is wrong. Nothing is lost"
    )
