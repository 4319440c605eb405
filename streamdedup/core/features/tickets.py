"""Decides which articles `run --unique-topic` and `scan --unique` hand on.

An article is stored before it is handed on, and a crash can come between the two. So its record
keeps the *ticket* of the delivery that brought it. If that very delivery is made again, it shows
the same ticket and is handed on again. Any other delivery of the article is a repeat, and is not.

Positions in files are not stable, so all scans use the same ticket, and void it after printing.
"""

from collections.abc import Collection

import mmh3

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.update import Update, write
from streamdedup.core.outcome import Outcome
from streamdedup.model.events import WITHHELD, Kind
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId

SCAN_TICKET = b"scan"
_TICKET_BYTES = 5


class Tickets(Feature):
    """Stores each article's ticket, and notes whether a redelivery shows the same."""

    def annotate(self, record: StoredArticle, article: Prepared) -> None:
        record.ticket = article.ticket

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        ticket = arrival.article.ticket
        is_same = outcome.redelivery and ticket and ticket == arrival.record.ticket
        return outcome._replace(same_ticket=True) if is_same else outcome


def ticket_for(place: str) -> bytes:
    """Give the ticket of a delivery from a place that no other has, such as a Kafka offset."""
    return mmh3.hash_bytes(place)[:_TICKET_BYTES]


def void_tickets(store: Store, record_ids: list[RecordId]) -> None:
    """Note that these articles were handed on, so that no later delivery of them is."""

    def change(update: Update) -> None:
        for record in update.records.load(record_ids):
            record.ticket = b""
            update.records.save(record)

    if record_ids:
        write(store, change)


def is_due(outcome: Outcome) -> bool:
    """Tell whether this delivery is the one that must be acted on, and not a mere repeat."""
    return not outcome.redelivery or outcome.same_ticket


def is_forwarded(outcome: Outcome, kinds: Collection[Kind]) -> bool:
    """Tell whether the article is to be handed on, when the user has asked for these kinds.

    It is not if they also asked for a better copy of its story, which it would replace downstream.
    """
    is_news = outcome.event.reason not in WITHHELD
    is_wanted = any(kind in kinds for kind in outcome.kinds)
    is_step_back = any(kind in kinds for kind in outcome.better_kinds)
    return is_due(outcome) and is_news and is_wanted and not is_step_back
