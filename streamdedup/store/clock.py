"""Time as a store counts it, which is in ticks since 1970."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

TICKS_PER_SECOND = 64_000
# Two clocks that differ by less than this are taken to agree.
TOLERANCE_TICKS = 300 * TICKS_PER_SECOND

# A clock gives the seconds since 1970, as `time.time` does.
Clock = Callable[[], float]


class InputClock:
    """A clock that the input moves. Its jumps are no fault, so a store does not warn of them."""

    seconds: float

    def __call__(self) -> float:
        return self.seconds


class Times(NamedTuple):
    """What a store tells an update about time, in ticks."""

    now: int  # Articles count as expired or not by this time.
    last: int  # Every new record id must be later than this.
    trusted: int  # Only what had expired by this time may be deleted, in case `now` is wrong.

    @property
    def next_tick(self) -> int:
        """The earliest tick that a new write may have."""
        return max(self.now, self.last) + 1


def tick_at(seconds: float) -> int:
    return int(seconds * TICKS_PER_SECOND)


def datetime_at(tick: int) -> datetime:
    return datetime.fromtimestamp(tick / TICKS_PER_SECOND, UTC)


def future_write_warning(last: int) -> str:
    return (
        f"the store has a write dated {datetime_at(last):%Y-%m-%d %H:%M} UTC, which is still to"
        " come: a clock was or is wrong. Nothing is lost"
    )
