"""The worker, but it sends itself SIGKILL after its nth call to a server: `N run OPTION...`"""

import os
import signal
import sys

from kafka import KafkaProducer

from streamdedup.cli import main
from streamdedup.store.redis.connection import Connection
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


for owner, name in [
    (Connection, "send"),
    (Sender, "_send_together"),
    (Receiver, "commit"),
    (KafkaProducer, "send_offsets_to_transaction"),
    (KafkaProducer, "commit_transaction"),
]:
    setattr(owner, name, deadly(getattr(owner, name)))
main()
