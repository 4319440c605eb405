"""The wire desk: dispatches and a crawl in, tables of pickups out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import mean, median
from typing import NamedTuple

import msgspec

from streamdedup.engine.engine import Engine
from streamdedup.engine.features.reference import Reference, reference_as_store
from streamdedup.events import Notice, Original
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.settings import Settings
from streamdedup.text.addresses import address_of
from streamdedup.text.dates import moment_of


class PickupRow(NamedTuple):
    dispatch_id: str
    article_id: str
    source: str | None
    url: str | None
    published: str | None
    delay_hours: float | None
    share_used: float
    credited: bool


class OutletRow(NamedTuple):
    source: str
    dispatches_used: int
    mean_share: float
    credit_rate: float
    median_delay_hours: float | None


class WireDesk:
    """With `fills`, dispatches are added to the reference store: a temporary one, unless named."""

    def __init__(self, settings: Settings, fills: bool) -> None:
        self._engine = None
        if fills:
            self._engine = Engine(replace(reference_as_store(settings), as_reference=True))
            self._reference = Reference(self._engine.store, settings.agency)
        else:
            self._reference = Reference.open(settings)
        self.fingerprinter = self._reference.fingerprinter
        self._rows: dict[tuple[str, str, str], PickupRow] = {}
        self._withdrawals: list[Notice] = []

    def add_dispatches(self, dispatches: list[Prepared]) -> None:
        """Oldest first, so that their order in the file decides nothing."""
        if self._engine:
            outcomes = self._engine.process_all(sorted(dispatches, key=_age))
            self._withdrawals += [o.notice for o in outcomes if o.notice and not o.redelivery]

    def add_crawl(self, articles: list[Prepared]) -> None:
        """Of several versions of one article, the one that used most counts."""
        self._reference.add_pickups(articles, self.fingerprinter)
        for article in articles:
            own = article.fingerprint
            for use in article.pickups or ():
                row = PickupRow(
                    use.dispatch_id,
                    own.id,
                    own.source,
                    own.url,
                    own.published,
                    use.delay_hours,
                    use.share_used,
                    use.credited,
                )
                key = (use.dispatch_id, own.id, own.source or "")
                self._rows[key] = max(
                    row, self._rows.get(key, row), key=lambda r: (r.share_used, repr(r))
                )

    def rows(self) -> list[PickupRow]:
        return [self._rows[key] for key in sorted(self._rows)]

    def notices(self) -> Iterator[Notice]:
        """For each kill among the dispatches, with the articles of the crawl that used it."""
        users = defaultdict(list)
        for row in self.rows():
            users[row.dispatch_id].append(Original(row.article_id, row.source, row.url))
        for notice in self._withdrawals:
            versions = [*filter(None, [notice.article]), *(notice.copies or [])]
            copies = [user for version in versions for user in users[version.id]]
            yield msgspec.structs.replace(notice, copies=[*versions[1:], *copies])

    def close(self) -> None:
        self._reference.close()


def by_outlet(rows: list[PickupRow]) -> list[OutletRow]:
    """The outlets that used most come first. The site stands in for a missing source."""
    outlets = defaultdict(list)
    for row in rows:
        outlets[row.source or address_of(row.url).site or "unknown"].append(row)
    table = [_summed_up(outlet, own) for outlet, own in outlets.items()]
    return sorted(table, key=lambda row: (-row.dispatches_used, row.source))


def _summed_up(outlet: str, rows: list[PickupRow]) -> OutletRow:
    delays = [row.delay_hours for row in rows if row.delay_hours is not None]
    return OutletRow(
        outlet,
        len({row.dispatch_id for row in rows}),
        round(mean(row.share_used for row in rows), 3),
        round(sum(row.credited for row in rows) / len(rows), 3),
        round(median(delays), 2) if delays else None,
    )


def _age(dispatch: Prepared) -> tuple[bool, float, str, bytes]:
    own = dispatch.fingerprint
    moment = moment_of(own.published)
    return own.is_kill, moment.timestamp() if moment else float("inf"), own.id, own.event_id
