"""Finds a dispatch's kills and its embargo, and says whether a use came too late or too soon.

Both flags accuse an outlet, so they are true only if dates prove it, and None if dates cannot tell.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from streamdedup.core.index.postings import Postings
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Embargo, StoredArticle
from streamdedup.core.index.search import with_namesakes
from streamdedup.model.events import Original, Pickup
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.keys import identity_key, name_key
from streamdedup.similarity.text.dates import (
    compare_dates,
    is_bare_date,
    moment_of,
    without_midnight,
)

_IS_BEFORE = {"before": True, "same": False, "after": False, "unknown": None}


class History:
    """The versions and the kills of a dispatch, oldest first."""

    def __init__(self, dispatch: Original, found: Sequence[StoredArticle]) -> None:
        """Take those of the articles that have the dispatch's id and source, or may mean it."""
        own = [a for a in found if a.fingerprint.has_own_id and a.fingerprint.id == dispatch.id]
        self.versions = [a for a in own if a.is_member and a.fingerprint.source == dispatch.source]
        self._embargoes = [e for a in self.versions if a.dispatch for e in a.dispatch.embargoes]
        self.kills = [
            kill
            for kill in own
            if kill.fingerprint.is_kill
            and (kill.killed_sources is None or dispatch.source in kill.killed_sources)
        ]

    @classmethod
    def read(cls, dispatch: Original, records: Records, postings: Postings) -> "History":
        """Read it from a store. That takes no round trip for what has been read already."""
        postings.read(keys := keys_of_history(dispatch))
        newest = records.load(postings.under(keys))
        return cls(dispatch, with_namesakes(records, newest, [dispatch.id]))

    @property
    def embargoed(self) -> str | None:
        """The end of the embargo. The latest version that gives one speaks for all versions."""
        return max(self._embargoes, key=_recency).end if self._embargoes else None

    @property
    def killed(self) -> str | None:
        """The earliest date that a kill gives for itself, if any does."""
        return self._killed([each.fingerprint.published for each in self.versions])

    def with_embargo(self, pickup: Pickup, published: str | None) -> Pickup:
        """Give the pickup with `before_embargo`, for an article that has this date."""
        end, published = self.embargoed, without_midnight(published)
        is_early = _IS_BEFORE[compare_dates(published, end, strict=True)] if end else False
        # Nobody breaks an embargo that has not been announced. But some formats date a dispatch
        # with the end of its embargo, and then the time of the announcement is unknown.
        is_unannounced = all(
            compare_dates(published, each.issued) == "before"
            and compare_dates(each.issued, each.end) == "before"
            for each in self._embargoes
        )
        return replace(pickup, before_embargo=None if is_early and is_unannounced else is_early)

    def with_kill(self, pickup: Pickup, published: str | None) -> Pickup:
        """Give the pickup as that of a withdrawn dispatch, for an article that has this date."""
        dates = [pickup.dispatch_published, *(each.fingerprint.published for each in self.versions)]
        published = without_midnight(published)
        is_late = _IS_BEFORE[compare_dates(self._killed(dates), published, strict=True)]
        # A stored kill was issued no later than it arrived, so its arrival can prove the order.
        if is_late is None and compare_dates(published, datetime.now(UTC).isoformat()) == "before":
            arrivals = (kill.arrived.isoformat() for kill in self.kills if kill.record_id)
            if any(compare_dates(each, published, strict=True) == "before" for each in arrivals):
                is_late = True
        return replace(pickup, withdrawn=True, after_kill=is_late)

    def _killed(self, dates_of_dispatch: list[str | None]) -> str | None:
        dates = (_own_date(kill.fingerprint, dates_of_dispatch) for kill in self.kills)
        moments = {moment: date for date in dates if (moment := moment_of(date))}
        return moments[min(moments)] if moments else None


def histories_of(dispatches: Collection[Original], records: Records) -> dict[Original, History]:
    """Read the histories of many dispatches in as few round trips as that of one."""
    postings = Postings(records)
    postings.read(keys := [key for each in dispatches for key in keys_of_history(each)])
    records.load(postings.under(keys))
    return {each: History.read(each, records, postings) for each in dispatches}


def keys_of_history(dispatch: Original) -> list[int]:
    """Give the keys that lead to a dispatch's versions and kills, also to those with no source."""
    return [identity_key(dispatch.source, dispatch.id), name_key(dispatch.id)]


def _recency(embargo: Embargo) -> tuple[int, float, float]:
    """Give a sort key. If neither numbers nor dates tell, the earlier end counts as the newer."""
    issued, end = (
        m.timestamp() if (m := moment_of(d)) else 0 for d in (embargo.issued, embargo.end)
    )
    return embargo.version or 0, issued, -end


def _own_date(kill: Fingerprint, dates_of_dispatch: list[str | None]) -> str | None:
    """Give a kill's date, unless it merely repeats the dispatch's, as a re-sent record does."""
    date = kill.updated or kill.published
    orders = {compare_dates(each, date) for each in dates_of_dispatch if moment_of(each)}
    if date in dates_of_dispatch:
        # A kill that has no text may well be dated with the same bare day as its dispatch.
        return date if is_bare_date(date) and not kill.body else None
    return None if orders and orders <= {"same", "after"} else date
