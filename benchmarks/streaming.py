"""The worker, from Kafka through Redis to Kafka."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from confluent_kafka import Consumer, Producer, TopicPartition

from streamdedup import Article
from tests.rig.kafka import Broker
from tests.rig.servers import Redis, wait_for
from tests.rig.workers import Rig
from tests.texts import as_record

_RATE = 100
_WARM_UP = 100


@contextmanager
def _rig_with_worker() -> Iterator[Any]:
    with Broker() as kafka, Redis() as redis, Rig(kafka.address, redis.url) as rig:
        rig.start_worker("--unique-topic", "")
        rig.send([Article(id="first", text="Sent so that the group has been joined.")])
        rig.events(1)
        yield rig


def _arrivals(rig: Any, count: int) -> list[float]:
    """Give the times at which so many events arrive, after the one that the rig began with."""
    consumer, times = rig.consumer(rig.output), list[float]()
    while len(times) <= count:
        if consumer.poll(60) is None:
            raise TimeoutError("the worker has stopped")
        times.append(time.perf_counter())
    consumer.close()
    return times[1:]


def throughput(feed: list[Article]) -> float:
    """Give articles a second, from the first that is sent to the last event in the topic."""
    # Reading the events would take time from the worker's cores, so this only asks for their count.
    with (
        _rig_with_worker() as rig,
        closing(Consumer(rig.config | {"group.id": "observer"})) as observer,
    ):
        output, started = TopicPartition(rig.output, 0), time.perf_counter()
        rig.send(feed)
        wait_for(
            lambda: observer.get_watermark_offsets(output, 10)[1] > len(feed),
            seconds=60 + len(feed) // 10,
        )
        return len(feed) / (time.perf_counter() - started)


def latency_ms(feed: Iterator[Article], seconds: int) -> tuple[float, float]:
    """Give the median and the 99th percentile of the time from `produce` to the event's receipt."""
    values = [
        json.dumps(as_record(article)) for article in islice(feed, _WARM_UP + _RATE * seconds)
    ]
    sent: list[float] = []

    def send_steadily() -> None:
        producer, started = Producer(rig.config | {"linger.ms": 0}), time.perf_counter()
        for number, value in enumerate(values):
            time.sleep(max(0, started + number / _RATE - time.perf_counter()))
            sent.append(time.perf_counter())
            producer.produce(rig.input, value, partition=0)
        producer.flush()

    with _rig_with_worker() as rig:
        threading.Thread(target=send_steadily).start()
        delays = np.subtract(_arrivals(rig, len(values)), sent)[_WARM_UP:] * 1000
    return float(np.median(delays)), float(np.percentile(delays, 99))


def restore_rates(feed: list[Article], batch: int) -> tuple[float, float]:
    """Give the articles a second at which a worker judges a feed, and fills an empty Redis anew."""
    with Broker() as kafka, Redis() as redis, Rig(kafka.address, redis.url) as rig:
        worker = rig.start_worker(f"--kafka=max_poll_records={batch}")
        times = [time.perf_counter()]
        rig.send(feed)
        wait_for(lambda: rig.committed() == len(feed), seconds=60 + len(feed) // 10)
        times.append(time.perf_counter())
        redis.go_back()
        for message in ("has gone back", "is restored"):
            wait_for(partial(_has_logged, worker, message), seconds=60 + len(feed) // 10)
            times.append(time.perf_counter())
    return len(feed) / (times[1] - times[0]), len(feed) / (times[3] - times[2])


def _has_logged(worker: Any, message: str) -> bool:
    return message in worker.log()
