"""The worker, but SIGKILL follows its nth call to a server for a batch: `N run OPTION...`"""

import os
import signal
import sys

from kafka import KafkaProducer

from streamdedup.cli import main
from streamdedup.store.redis.connection import Connection
from streamdedup.worker.loop import Worker
from streamdedup.worker.receiver import Receiver
from streamdedup.worker.sender import Sender

steps_left = int(sys.argv.pop(1))


def deadly(method):
    def wrapped(*arguments):
        global steps_left
        result = method(*arguments)
        steps_left -= 1
        if steps_left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    return wrapped


def arm(worker, records):
    Worker._handle = handle
    for owner, name in [
        (Connection, "send"),
        (Sender, "_send_together"),
        (Receiver, "commit"),
        (KafkaProducer, "send_offsets_to_transaction"),
        (KafkaProducer, "commit_transaction"),
    ]:
        setattr(owner, name, deadly(getattr(owner, name)))
    handle(worker, records)


handle, Worker._handle = Worker._handle, arm
main()
