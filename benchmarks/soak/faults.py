"""What is done to the workers, Redis and the broker."""

import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from tests.rig.proxy import Proxy
from tests.rig.servers import STREAMDEDUP
from tests.rig.workers import Worker

_WORKERS = 3
_SHARE_OF_REPLIES_CUT = 0.06
# So that a dead worker's partitions move within seconds.
_HASTY = ("session_timeout_ms=2000", "heartbeat_interval_ms=300", "transaction_timeout_ms=3000")
_WITH_WRONG_CLOCK = (
    "import time; real = time.time; time.time = lambda: real() + {} * 86400;"
    " from streamdedup.__main__ import main; main()"
)


class Faults:
    """Starts the workers. Redis's replies to them are cut at random, until `stop_cutting`."""

    def __init__(self, rig: Any, broker: Any, redis: Any, seed: int, flags: list[str]) -> None:
        self.counts: Counter[str] = Counter()
        self._broker, self._redis = broker, redis
        self._chance, self._cut_chance = random.Random(seed), random.Random(seed)
        self._share_cut = 0.0
        self._program = STREAMDEDUP
        proxy = rig.enter_context(Proxy(redis.port, self._maybe_cut))
        options = [*(f"--kafka={each}" for each in _HASTY), "--segmenter=rjieba", *flags]
        options += ["--store", f"redis://{proxy.address}"]
        self._workers = [
            rig.enter_context(Worker(lambda own: rig.command(own.port, options, self._program)))
            for _ in range(_WORKERS)
        ]
        self._share_cut = _SHARE_OF_REPLIES_CUT

    def weights(self) -> dict[Callable[[], None], int]:
        return {
            self.pause: 300,
            self.full_redis: 60,
            self.kill: 25,
            self.wrong_clock: 5,
            self.broker_restart: 2,
        }

    def stop_cutting(self) -> None:
        self._share_cut = 0

    def restart_those_that_ended(self) -> None:
        """As a supervisor would. A worker ends if a server fails while it starts."""
        for worker in self._workers:
            if worker.process.poll() is not None:
                worker.launch()

    def tracebacks(self) -> int:
        return sum(worker.log().count("Traceback") for worker in self._workers)

    def pause(self) -> None:
        """Now and then for longer than its turn at the store, and its place in the group."""
        process = self._chance.choice(self._workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(3.5 if self._chance.random() < 0.02 else self._chance.uniform(0.01, 0.2))
        process.send_signal(signal.SIGCONT)

    def full_redis(self) -> None:
        self._redis.client.config_set("maxmemory", 1)
        time.sleep(self._chance.uniform(0.02, 0.2))
        self._redis.client.config_set("maxmemory", 0)

    def kill(self) -> None:
        worker = self._chance.choice(self._workers)
        worker.kill()
        worker.launch()

    def wrong_clock(self) -> None:
        days = self._chance.choice([-365, -8, 8, 365])
        self._program = [sys.executable, "-c", _WITH_WRONG_CLOCK.format(days)]
        self.kill()
        self._program = STREAMDEDUP

    def broker_restart(self) -> None:
        self._broker.stop()
        self._broker.start()

    def _maybe_cut(self, reply: bytes) -> bytes:
        if self._cut_chance.random() < self._share_cut:
            self.counts["cut_connection"] += 1
            raise ConnectionResetError
        return reply
