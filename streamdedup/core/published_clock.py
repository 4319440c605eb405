"""Runs a store's time by the dates of an archive, for `scan --clock published`."""

import logging
import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from statistics import median_low

from streamdedup.core.index import change_log
from streamdedup.core.index.records import Records
from streamdedup.inputs.batching import Fingerprinted, FingerprintedBatch, is_full, size_of
from streamdedup.inputs.items import Refusal
from streamdedup.model.errors import SettingsError
from streamdedup.similarity.text.dates import date_span_of
from streamdedup.store.base import Store
from streamdedup.store.clock import TICKS_PER_SECOND, InputClock, datetime_at

_HOUR, _YEAR = 3600, 365 * 86_400
# Record ids count from 1970 to 2109. An archive that begins earlier is shifted into that range.
_EARLIEST, _LATEST = _YEAR, 138 * _YEAR
# A date is believed or not by so many dates after it. They are sought only so far ahead.
_DATES_AHEAD = 64
_MOST_ENTRIES_AHEAD, _MOST_BYTES_AHEAD = 5000, 32_000_000
# Time moves in steps, so that batches stay large. A step is an hour at most.
_FEWEST_STEPS_IN_A_WINDOW = 168
# Dates that differ by less than this share of the window are in order, whichever comes first.
_DISORDER_IN_WINDOWS = 1 / 7

log = logging.getLogger(__name__)


class PublishedClock(InputClock):
    """A clock for a store. It shows the latest date that can be believed, and never goes back.

    `before_moving` is called with the next time, while the clock still shows the last.
    """

    def __init__(self) -> None:
        self.seconds = _EARLIEST
        self.before_moving: Callable[[float], None] = lambda _: None
        self._date = -math.inf  # This is the date that `seconds` stands for.
        self._window = self._step = 0.0
        self._articles = self._undated = self._out_of_order = 0

    def paced(
        self, batches: Iterable[FingerprintedBatch], store: Store
    ) -> Iterator[FingerprintedBatch]:
        """Give the same entries in other batches, and show the time of each when it is given.

        Pauses in the input are not passed on, because the events must not depend on them. Raises
        SettingsError if the store has gone on beyond the input.
        """
        self._window = window = min(store.header.window_seconds, 10 * _YEAR)
        self._step = window / max(_FEWEST_STEPS_IN_A_WINDOW, math.ceil(window / _HOUR))
        batch: FingerprintedBatch = []
        size = 0
        for entry, date, later in _with_later_dates(chain.from_iterable(batches)):
            if self._date == -math.inf and (date is not None or later):
                self._start(store, [*later] if date is None else [date, *later])
            now = self._date
            if date is not None and self._is_believed(date, later):
                now = max(now, self._rounded(date))
            if batch and (now > self._date or is_full(len(batch), size)):
                yield batch
                batch, size = [], 0
            if now > self._date:
                self._move_to(now)
            if not isinstance(entry, Refusal):
                self._count(entry[0].place, date)
            batch.append(entry)
            size += _size_of(entry)
        if batch:
            yield batch
        yield []

    def remarks(self) -> Iterator[str]:
        """Say how much of the input did not suit this clock, if any did not."""
        if self._out_of_order:
            yield (
                f"{self._out_of_order:,} of {self._articles:,} articles were out of date order by"
                " more than the window, and were compared with the articles around them"
            )
        if self._undated:
            yield (
                f"{self._undated:,} of {self._articles:,} articles had no usable date, and took the"
                " time of the articles around them"
            )

    def _start(self, store: Store, dates: list[float]) -> None:
        """Set the clock by the first dates of the input, and by what the store has already."""
        first = next(d for at, d in enumerate(dates) if self._is_believed(d, dates[at + 1 :]))
        if change_log.end(Records(store)) != change_log.START:
            self.seconds = max(typical := median_low(dates), _EARLIEST)
            last = store.update(lambda times: (None, times.last))
            self.seconds, earliest = _EARLIEST, last / TICKS_PER_SECOND - self._window
            if typical < earliest:
                raise SettingsError(
                    f"the store has reached {datetime_at(last):%Y-%m-%d}, so this input is out of"
                    " date order by more than the window. Go on with later articles, or give a new"
                    " store"
                )
            first = max(first, earliest)
        self._move_to(self._rounded(first))

    def _is_believed(self, date: float, later: Collection[float]) -> bool:
        """Tell whether the later dates that agree with a date outweigh those well before it.

        Those that lie well before the clock too are wrong or late, and so have no say. In a tie the
        clock stays where it is, unless it has yet to start.
        """
        if date < self._date + self._step:
            return True
        slack = _DISORDER_IN_WINDOWS * self._window
        against = sum(self._date - slack <= each < date - slack for each in later)
        in_favour = sum(abs(each - date) <= slack for each in later) + (self._date == -math.inf)
        return not against or in_favour > against

    def _rounded(self, date: float) -> float:
        return date // self._step * self._step

    def _move_to(self, date: float) -> None:
        """Let time pass. In a shifted archive, two windows stand for any longer gap."""
        gap = 0 if self._date == -math.inf else min(date - self._date, 2 * self._window)
        if (seconds := max(date, self.seconds + gap)) > _LATEST:
            raise SettingsError("--clock published takes 130 years at most: scan the rest apart")
        self.before_moving(seconds)
        self._date, self.seconds = date, seconds

    def _count(self, place: str, date: float | None) -> None:
        self._articles += 1
        if date is None:
            self._undated += 1
        elif abs(date - self._date) > self._window:
            self._out_of_order += 1
            if self._out_of_order == 1:
                log.warning(
                    "%s is out of date order by more than the window. If many articles are, sort"
                    " the input by date, oldest first",
                    place,
                )


def _with_later_dates(
    entries: Iterable[Fingerprinted],
) -> Iterator[tuple[Fingerprinted, float | None, Collection[float]]]:
    """Give each entry with its date, and the next few dates in a collection that is used again."""
    waiting: deque[tuple[Fingerprinted, float | None]] = deque()
    dates: deque[float] = deque()
    size = 0
    for new in chain(entries, [None]):
        if new is not None:
            waiting.append((new, date := _date_of(new)))
            dates.extend([] if date is None else [date])
            size += _size_of(new)
        while waiting and (
            new is None
            or len(dates) > _DATES_AHEAD
            or len(waiting) > _MOST_ENTRIES_AHEAD
            or size > _MOST_BYTES_AHEAD
        ):
            entry, date = waiting.popleft()
            size -= _size_of(entry)
            yield entry, None if date is None else dates.popleft(), dates


def _size_of(entry: Fingerprinted) -> int:
    return 0 if isinstance(entry, Refusal) else size_of(entry[0])


def _date_of(entry: Fingerprinted) -> float | None:
    span = None if isinstance(entry, Refusal) else date_span_of(entry[1].fingerprint.published)
    return span.latest_from if span else None
