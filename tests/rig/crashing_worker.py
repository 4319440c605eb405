"""The worker, but SIGKILL follows its nth call of a step: `STEP N run OPTION...`

Calls count from the second batch on, as the first may be one that a killed worker has half done.
"""

import itertools
import os
import signal
import sys
from functools import partial

from kafka import KafkaProducer

from streamdedup.cli import main
from streamdedup.store.redis.connection import Connection
from streamdedup.worker.loop import Worker
from streamdedup.worker.receiver import Receiver
from streamdedup.worker.sender import Sender

STEPS = {
    "redis": (Connection, "send"),
    "publish": (Sender, "_send_together"),
    "commit": (Receiver, "commit"),
    "offsets": (KafkaProducer, "send_offsets_to_transaction"),
    "transaction": (KafkaProducer, "commit_transaction"),
}


def after_call(number, owner, name, action):
    method, calls = getattr(owner, name), itertools.count(1)

    def counted(*arguments):
        result = method(*arguments)
        if next(calls) == number:
            action()
        return result

    setattr(owner, name, counted)


step, number = STEPS[sys.argv.pop(1)], int(sys.argv.pop(1))
die = partial(os.kill, os.getpid(), signal.SIGKILL)
after_call(1, Worker, "_handle", partial(after_call, number, *step, die))
main()
