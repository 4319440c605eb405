"""Which articles are handed on, by `run --unique-topic` and by `scan --unique`.

An article is recorded before it is handed on, and a crash can come between the two. So its record
keeps the *ticket* of the delivery that brought it. The same delivery, made again, shows the same
ticket and is handed on again. Any other delivery of that article is a repeat, and is not.

Positions in files are not stable, so all scans use one ticket, and clear it after printing.
"""

from collections.abc import Collection
from typing import Literal

import mmh3

from streamdedup.engine.batch import Outcome
from streamdedup.events import WITHHELD

Kind = Literal["new", "extended", "revision"]

SCAN_TICKET = b"scan"
_TICKET_BYTES = 5


def ticket_for(place: str) -> bytes:
    """For a delivery whose place never names another: a Kafka topic, partition and offset."""
    return mmh3.hash_bytes(place)[:_TICKET_BYTES]


def is_due(outcome: Outcome) -> bool:
    return not outcome.redelivery or outcome.same_ticket


def is_forwarded(outcome: Outcome, kinds: Collection[Kind]) -> bool:
    is_news = outcome.event.reason not in WITHHELD
    return is_due(outcome) and is_news and (outcome.event.relation or "new") in kinds
