"""Publishing the notices that other processes have left in the store."""

from dataclasses import dataclass
from functools import partial

from streamdedup.events import Notice
from streamdedup.index.outbox import WAITING_NOTICES
from streamdedup.index.update import write
from streamdedup.store.base import Store
from streamdedup.store.names import RecordId
from streamdedup.worker.messages import notice_message
from streamdedup.worker.outages import Outages
from streamdedup.worker.sender import Sender

_AT_A_TIME = 200


@dataclass
class Relay:
    """A notice leaves the store once it is published: a crash can repeat it, but not lose it."""

    store: Store
    sender: Sender
    topic: str
    outages: Outages

    def publish_waiting(self) -> bool:
        """Publish the oldest notices, and tell whether more may be waiting."""
        if waiting := self.outages.keep_trying("store", self._waiting):
            pending = [notice_message(each, self.topic) for each in waiting.values() if each]
            self.outages.keep_trying("broker", partial(self.sender.send, pending))
            self.outages.keep_trying("store", partial(self._remove, list(waiting)))
        return len(waiting) == _AT_A_TIME

    def _waiting(self) -> dict[RecordId, Notice | None]:
        # Outside an update, a notice that is listed but not yet applied would pass for expired.
        return write(self.store, lambda update: WAITING_NOTICES.read(update.records, _AT_A_TIME))

    def _remove(self, record_ids: list[RecordId]) -> None:
        write(self.store, lambda update: WAITING_NOTICES.remove(update.records, record_ids))
