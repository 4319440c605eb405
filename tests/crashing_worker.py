"""The worker, but it sends itself SIGKILL around its nth call to a server: `N run OPTION...`"""

import os
import signal
import sys

from streamdedup.cli import main
from streamdedup.store.redis import RedisStore
from streamdedup.worker.receiver import Receiver
from streamdedup.worker.sender import Sender

steps_left = int(sys.argv.pop(1))


def step():
    global steps_left
    steps_left -= 1
    if steps_left == 0:
        os.kill(os.getpid(), signal.SIGKILL)


def deadly(method):
    def wrapped(*arguments):
        result = method(*arguments)
        step()
        return result

    return wrapped


RedisStore._send = deadly(RedisStore._send)
Sender.send = deadly(Sender.send)
Receiver.commit = deadly(Receiver.commit)
main()
