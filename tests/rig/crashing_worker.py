"""The worker, but it dies or freezes after its nth call of a step: `FAULT STEP N run OPTION...`

Calls count from the second batch on, as the first may be one that a killed worker has half done.
Those that publish stories count from the start, as they do not belong to a batch.
"""

import itertools
import os
import signal
import sys
import time
from functools import partial

from kafka import KafkaProducer

from streamdedup.__main__ import main
from streamdedup.store.redis.connection import Connection
from streamdedup.worker import relay
from streamdedup.worker.journal.keeper import Journal
from streamdedup.worker.loop import Worker
from streamdedup.worker.receiver import Receiver
from streamdedup.worker.sender import Sender, StorySender

STEPS = {
    "poll": (Receiver, "poll"),
    "redis": (Connection, "send"),
    "journal": (Journal, "secured"),
    "publish": (Sender, "_send_together"),
    "commit": (Receiver, "commit"),
    "offsets": (KafkaProducer, "send_offsets_to_transaction"),
    "transaction": (KafkaProducer, "commit_transaction"),
    "stories read": (relay, "latest_news"),
    "stories sent": (StorySender, "_send_together"),
    "stories committed": (StorySender, "_commit_transaction"),
}


def after_call(number, owner, name, action):
    method, calls = getattr(owner, name), itertools.count(1)

    def counted(*arguments):
        result = method(*arguments)
        is_for_the_journal = owner is Sender and arguments[0]._topics[0].endswith(".journal")
        if not is_for_the_journal and next(calls) == number:
            action()
        return result

    setattr(owner, name, counted)


def freeze():
    """Until SIGCONT. Then its heartbeat has time to learn what the group did meanwhile."""
    print("frozen", file=sys.stderr, flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(2)


FAULTS = {"die": partial(os.kill, os.getpid(), signal.SIGKILL), "freeze": freeze}
fault, step, number = FAULTS[sys.argv.pop(1)], STEPS[sys.argv.pop(1)], int(sys.argv.pop(1))
if step[0] in (relay, StorySender):
    after_call(number, *step, fault)
else:
    after_call(1, Worker, "_handle", partial(after_call, number, *step, fault))
main()
