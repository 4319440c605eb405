"""Measures several writers on the same Redis, each in its own process, beside a single writer."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import islice
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

import click

from benchmarks.growth import grown
from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.model.batches import batches_of
from streamdedup.store.redis import log_writer
from streamdedup.store.redis.connection import Connection
from tests.rig.servers import Redis


class Setup(NamedTuple):
    writers: int
    batch_size: int
    round_trip_seconds: float
    articles: int


class Timing(NamedTuple):
    started: float
    ended: float
    holding: float  # For so many seconds, no other writer could commit.


SETUPS = {
    "on this machine": Setup(2, 500, 0, 10_000),
    "5 ms away, in batches of 20": Setup(4, 20, 0.005, 4_000),
}


def write(url: str, articles: list[Article], setup: Setup, ready: Any) -> Timing:
    """Write the articles once all writers are ready, and give the timing.

    A sleep on each side of every round trip stands for the distance to Redis.
    """
    real_send, real_run = Connection.send, log_writer.LogWriter._run
    holding, held_since = 0.0, 0.0

    def send(*arguments: Any) -> list[Any]:
        time.sleep(setup.round_trip_seconds / 2)
        replies = real_send(*arguments)
        time.sleep(setup.round_trip_seconds / 2)
        return replies

    def run(writer: Any, script: Any, *arguments: Any) -> list[Any]:
        """Run a script, and time each turn from the call that wins it to the commit's reply."""
        nonlocal holding, held_since
        asked = time.monotonic()
        reply = real_run(writer, script, *arguments)
        if reply and script in (log_writer._COMMIT, log_writer._TAKE_LEASE):
            held_since = held_since or asked
            if reply == log_writer._DONE:
                holding, held_since = holding + time.monotonic() - held_since, 0
        return reply

    with (
        closing(Engine(Settings(store=url))) as engine,
        patch.object(Connection, "send", send),
        patch.object(log_writer.LogWriter, "_run", run),
    ):
        engine.fingerprinter.prepare_all(articles[:20])  # This keeps loading out of the timing.
        ready.wait()
        started = time.monotonic()
        for batch in batches_of(articles, setup.batch_size):
            engine.process(engine.fingerprinter.prepare_all(batch))
        return Timing(started, time.monotonic(), holding)


def measure(articles: list[Article], setup: Setup) -> tuple[float, float, float]:
    """Give the rate, the share of writers' time in their turn, and Redis's CPU time an article."""
    count = setup.writers
    with Redis() as redis, multiprocessing.Manager() as shared, ProcessPoolExecutor(count) as pool:
        ready = shared.Barrier(count)
        tasks = [
            pool.submit(write, redis.url, articles[n::count], setup, ready) for n in range(count)
        ]
        timings = [task.result() for task in tasks]
        cpu = redis.client.info("cpu")
    seconds = max(t.ended for t in timings) - min(t.started for t in timings)
    share = sum(t.holding for t in timings) / sum(t.ended - t.started for t in timings)
    return (
        len(articles) / seconds,
        share,
        (cpu["used_cpu_user"] + cpu["used_cpu_sys"]) / len(articles),
    )


def writers(feed: list[Article], rounds: int) -> None:
    for name, setup in SETUPS.items():
        articles = list(islice(grown(feed), setup.articles))
        pairs = [
            (measure(articles, setup._replace(writers=1)), measure(articles, setup))
            for _ in range(rounds)
        ]
        ratios = [several[0] / one[0] for one, several in pairs]
        click.echo(f"Redis {name}: {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")
        for count, results in zip((1, setup.writers), zip(*pairs, strict=True), strict=True):
            rate, share, cpu = map(median, zip(*results, strict=True))
            click.echo(
                f"  {count} writing: {rate:,.0f}/s, {share:.0%} of their time in their turn,"
                f" {cpu * 1000:.2f} ms of Redis's CPU an article"
            )
