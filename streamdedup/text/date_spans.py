"""Tells whether articles, or whole stories, were published too far apart to be compared."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from streamdedup.text.dates import is_bare_date, plausible_moment_of

_DAY_SECONDS = 86_400


class DateSpan(NamedTuple):
    """The outermost dates of some articles, in seconds since 1970.

    A date without a time stands for its whole day, so only what is certain is recorded.
    """

    earliest_by: int  # The earliest of the articles was out by this time.
    latest_from: int  # The latest of them was not out before this time.

    def lies_apart_from(self, other: "DateSpan | None", limit: timedelta) -> bool:
        """Tell whether a date of these articles is more than `limit` from a date of the others."""
        if other is None:
            return False
        gaps = self.latest_from - other.earliest_by, other.latest_from - self.earliest_by
        return max(gaps) > limit.total_seconds()


def date_span_of(published: str | None) -> DateSpan | None:
    """Give the span of a single article, or None if it has no usable date."""
    if (moment := plausible_moment_of(published)) is None:
        return None
    start = int(moment.timestamp())
    return DateSpan(start + (_DAY_SECONDS - 1) * is_bare_date(published), start)


def joint_span(spans: Iterable[DateSpan | None]) -> DateSpan | None:
    """Give the span of all these articles together, or None if none of them has a date."""
    if not (known := list(filter(None, spans))):
        return None
    return DateSpan(min(s.earliest_by for s in known), max(s.latest_from for s in known))


def are_published_apart(a: str | None, b: str | None, limit: timedelta | None) -> bool:
    """Tell whether there is a limit, and two usable dates differ by more than that."""
    return bool(
        limit and (span := date_span_of(a)) and span.lies_apart_from(date_span_of(b), limit)
    )
