"""Gives a notice for an article that arrives after a dispatch that it uses was killed.

The kill's own notice could not list that article. The kill may be in the reference, which has then
marked the pickup, or in this store.
"""

from collections.abc import Sequence

from streamdedup.core.features.base import Arrival, Feature
from streamdedup.core.index.articles import StoredArticle
from streamdedup.core.index.outbox import new_notice
from streamdedup.core.outcome import Outcome
from streamdedup.model.events import Pickup
from streamdedup.similarity.fingerprint.fingerprint import hash_of
from streamdedup.wire.restrictions import History, keys_of_history


class LateUses(Feature):
    """Marks the pickups of dispatches that this store has a kill of, and announces all such."""

    def keys_to_read(self, record: StoredArticle) -> Sequence[int]:
        return [key for pickup in record.pickups or () for key in keys_of_history(pickup.used)]

    def settle(self, arrival: Arrival) -> None:
        if pickups := arrival.record.pickups:
            arrival.record.pickups = tuple(_with_any_kill(each, arrival) for each in pickups)

    def conclude(self, arrival: Arrival, outcome: Outcome) -> Outcome:
        record = arrival.record
        killed = [pickup.used for pickup in record.pickups or () if pickup.withdrawn]
        for dispatch in killed:
            occasion = hash_of(record.fingerprint.event_id, dispatch.id.encode())
            notice = new_notice(
                "withdrawn", record.story_id, occasion, dispatch, None, [record.name]
            )
            outcome = outcome.with_notice(notice)
        return outcome


def _with_any_kill(pickup: Pickup, arrival: Arrival) -> Pickup:
    if pickup.withdrawn:
        return pickup
    history = History.read(pickup.used, arrival.update.records, arrival.update.postings)
    published = arrival.record.fingerprint.published
    return history.with_kill(pickup, published) if history.kills else pickup
