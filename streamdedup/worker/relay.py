"""Publishing the notices that other processes have left in the store."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import msgspec

from streamdedup.events import Notice
from streamdedup.index import outbox
from streamdedup.store.base import Store
from streamdedup.worker.messages import notice_message
from streamdedup.worker.outages import Outages
from streamdedup.worker.sender import Sender


@dataclass
class Relay:
    """A notice leaves the store once it is published: a crash can repeat it, but not lose it."""

    store: Store
    sender: Sender
    topic: str
    outages: Outages

    def publish_waiting(self) -> None:
        if waiting := self.outages.keep_trying("store", partial(outbox.waiting, self.store)):
            pending = []
            for data in waiting.values():
                with suppress(msgspec.DecodeError):  # it has expired
                    pending.append(
                        notice_message(msgspec.json.decode(data, type=Notice), self.topic)
                    )
            self.outages.keep_trying("broker", partial(self.sender.send, pending))
            self.outages.keep_trying("store", partial(outbox.remove, self.store, list(waiting)))
