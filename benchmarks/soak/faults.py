"""What is done to the workers, Redis and the broker."""

import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from confluent_kafka import Consumer, TopicPartition

from streamdedup.core.index.followers import name_for
from streamdedup.core.index.records import Records
from streamdedup.store.base import Store
from tests.rig.proxy import Proxy
from tests.rig.servers import STREAMDEDUP, wait_for
from tests.rig.workers import Worker

_WORKERS = 3
# A worker is cut off within this many replies of a commit. To apply that takes up to 17, and cuts
# that never let it finish would only leave it backing off.
_MOST_REPLIES_TO_A_CUT = 32
_COMMITTED = b"*1\r\n:1\r\n"
# So that a dead worker's partitions move within seconds.
_HASTY = ("session_timeout_ms=2000", "heartbeat_interval_ms=300", "transaction_timeout_ms=3000")
_WITH_WRONG_CLOCK = (
    "import time; real = time.time; time.time = lambda: real() + {} * 86400;"
    " from streamdedup.__main__ import main; main()"
)


class Faults:
    """Starts the workers. Redis's replies to them are cut at random, until `stop_cutting`."""

    def __init__(
        self, rig: Any, broker: Any, redis: Any, store: Store, seed: int, flags: list[str]
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._rig, self._broker, self._redis, self._store = rig, broker, redis, store
        self._lost_at_offset: int | None = None
        self._chance = random.Random(seed)
        self._is_cutting = True
        self._program = STREAMDEDUP
        options = [*(f"--kafka={each}" for each in _HASTY), "--segmenter=rjieba", *flags]
        options.append("--kafka=max_poll_records=20")
        self._workers = [self._worker(rig, options, seed + n) for n in range(_WORKERS)]

    def weights(self) -> dict[Callable[[], None], int]:
        """Give the faults that come by chance. Kills and restarts come by a schedule."""
        return {
            self.pause: 1000,
            self.full_redis: 150,
            self.wrong_clock: 3,
            self.snapshot: 100,
        }

    def stop_cutting(self) -> None:
        """Call it at the end, while articles are still being sent."""
        self._is_cutting = False
        wait_for(self.is_restored, seconds=900)

    def restart_those_that_ended(self) -> None:
        """Act as a supervisor. A worker ends if a server fails while it starts."""
        for worker in self._workers:
            if worker.process.poll() is not None:
                worker.launch()

    def tracebacks(self) -> int:
        return sum(worker.log().count("Traceback") for worker in self._workers)

    def pause(self) -> None:
        """Freeze a worker, now and then for longer than its turn and its session last."""
        process = self._chance.choice(self._workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(3.5 if self._chance.random() < 0.004 else self._chance.uniform(0.01, 0.1))
        process.send_signal(signal.SIGCONT)

    def full_redis(self) -> None:
        self._redis.client.config_set("maxmemory", 1)
        time.sleep(self._chance.uniform(0.01, 0.1))
        self._redis.client.config_set("maxmemory", 0)

    def kill(self) -> None:
        """Kill a worker that is at work. Killing one that is still starting would prove little."""
        worker = self._chance.choice(wait_for(self._at_work, seconds=300))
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

    def snapshot(self) -> None:
        self._redis.client.save()

    def redis_goes_back(self) -> None:
        """To a worker, a failover that loses the last writes is just the same."""
        if not (self._redis.folder / "dump.rdb").exists():
            self.snapshot()
        self._redis.go_back()
        self._lost_at_offset = self._journal_end()

    def redis_restarts_empty(self) -> None:
        (self._redis.folder / "dump.rdb").unlink(missing_ok=True)
        self._redis.go_back()
        self._wait_for_a_full_restore()

    def eviction(self) -> None:
        """Let Redis evict keys until all workers have stopped, and do as their message says."""
        client = self._redis.client
        wait_for(lambda: len(self._at_work()) == _WORKERS, seconds=300)
        client.config_set("maxmemory-policy", "allkeys-random")
        client.config_set("maxmemory", client.info()["used_memory"] * 3 // 4)
        for worker in self._workers:
            worker.process.wait(120)
        client.config_set("maxmemory", 0)
        client.config_set("maxmemory-policy", "noeviction")
        client.flushall()
        (self._redis.folder / "dump.rdb").unlink(missing_ok=True)
        self._wait_for_a_full_restore()

    def is_restored(self) -> bool:
        """Tell whether the store has got beyond where the journal ended at the last loss."""
        self.restart_those_that_ended()
        if self._lost_at_offset is not None:
            progress = Records(self._store).get(name_for(self._rig.journal, self._rig.name))
            if progress and progress.offset > self._lost_at_offset:
                self._lost_at_offset = None
        return self._lost_at_offset is None

    def _wait_for_a_full_restore(self) -> None:
        """With a cut after every commit, that would take hours."""
        self._is_cutting, self._lost_at_offset = False, self._journal_end()
        wait_for(self.is_restored, seconds=900)
        self._is_cutting = True

    def _journal_end(self) -> int:
        with closing(Consumer(self._rig.config | {"group.id": "soak"})) as consumer:
            return int(consumer.get_watermark_offsets(TopicPartition(self._rig.journal, 0), 60)[1])

    def _at_work(self) -> list[Any]:
        self.restart_those_that_ended()
        return [worker for worker in self._workers if _has_judged(worker)]

    def _worker(self, rig: Any, options: list[str], seed: int) -> Any:
        chance, replies_left = random.Random(seed), 0

        def command(own: Any) -> Any:
            nonlocal replies_left
            replies_left = 0
            store = ("--store", f"redis://{proxy.address}")
            return rig.command(own.port, [*options, *store], self._program)

        def cut_now_and_then(reply: bytes) -> bytes:
            nonlocal replies_left
            if replies_left and (replies_left := replies_left - 1) == 0:
                self.counts["cut_connection"] += 1
                raise ConnectionResetError
            if self._is_cutting and reply == _COMMITTED and not replies_left:
                replies_left = chance.randint(1, _MOST_REPLIES_TO_A_CUT)
            return reply

        proxy = rig.enter_context(Proxy(self._redis.port, cut_now_and_then))
        return rig.enter_context(Worker(command))


def _has_judged(worker: Any) -> bool:
    with suppress(OSError):  # It does not listen yet.
        return bool(worker.metric("articles_total") or worker.metric("redeliveries_total"))
    return False
