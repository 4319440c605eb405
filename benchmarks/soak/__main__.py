"""Three workers on Kafka and Redis under faults: `python -m benchmarks.soak`

The seed fixes the articles and the order of faults. Where each fault lands is up to the machine.
"""

import json
import random
import sys
import threading
import time
from contextlib import closing
from itertools import count
from typing import Any

import click
from confluent_kafka import Producer

from benchmarks.soak.edits import Edit, Edits
from benchmarks.soak.faults import Faults
from benchmarks.soak.history import History
from benchmarks.soak.replay import Replay
from streamdedup import Article, Settings
from streamdedup.engine.engine import Engine
from tests.rig.kafka import Broker
from tests.rig.programs import put_tools_on_path
from tests.rig.servers import Redis, wait_for
from tests.rig.workers import Rig
from tests.texts import as_record, made_up_words

_RATE = 20
_PARTITIONS = 6
_EDITS = {"split": 20, "merge": 20, "block": 5}
_UPGRADES = 2
# Kafka would refuse the records of a worker whose clock is ahead.
_BROKERS_TIME = {"log.message.timestamp.type": "LogAppendTime"}


def send(rig: Any, feed: dict[str, Article], seed: int, stop: threading.Event) -> None:
    """Copies of a story follow closely on other partitions, so that workers race for it."""
    chance, producer = random.Random(seed), Producer(rig.config | {"enable.idempotence": True})
    for number in count():
        if stop.wait(1 / _RATE):
            break
        story = max(0, number // 4 - chance.choice([0, 0, 0, 1, 5, 50, 500]))
        words = made_up_words(story, 90)
        for _ in range(chance.choice([0, 2, 8, 25])):
            words[chance.randrange(len(words))] = made_up_words(chance.random(), 1)[0]
        text = " ".join(chance.choice([words, words, words[:35], words[40:]]))
        article = Article(id=f"{story}-{number}", source=f"site{number}", text=text)
        feed[str(article.id)] = article
        producer.produce(rig.input, json.dumps(as_record(article)), partition=number % _PARTITIONS)
    if producer.flush(120):
        raise TimeoutError("the broker has not taken every article")


def inject(faults: Faults, edits: Edits, history: History, total: int, seed: int) -> None:
    chance = random.Random(seed)
    weights: dict[Any, int] = {**faults.weights(), **_EDITS}
    while (done := faults.counts.total()) < total:
        time.sleep(chance.uniform(0.02, 0.15))
        faults.restart_those_that_ended()
        [fault] = chance.choices(list(weights), list(weights.values()))
        if done * (_UPGRADES + 1) // total > faults.counts["upgrade"]:
            fault = "upgrade"
        if callable(fault):
            fault()
            faults.counts[fault.__name__] += 1
        elif len(recent := history.latest_ids()) > 2:
            faults.counts[fault] += edits.attempt(Edit(fault, chance.sample(recent, 2)))
    faults.stop_cutting()


@click.command(help=__doc__)
@click.option("--faults", "total", default=10_000)
@click.option("--seed", default=0)
@click.option("--exactly-once", is_flag=True)
def main(total: int, seed: int, exactly_once: bool) -> None:
    def has_caught_up() -> bool:
        faults.restart_those_that_ended()
        return bool(rig.committed() == len(feed))

    put_tools_on_path()
    feed: dict[str, Article] = {}
    stop, started = threading.Event(), time.monotonic()
    with (
        Broker(_BROKERS_TIME) as broker,
        Redis() as redis,
        Rig(broker.address, redis.url, _PARTITIONS) as rig,
        closing(Engine(Settings(store=redis.url, namespace=rig.name, segmenter="rjieba"))) as own,
    ):
        (history := History(redis.client, rig.name)).start()
        faults = Faults(rig, broker, redis, seed, ["--exactly-once"] * exactly_once)
        (sender := threading.Thread(target=send, args=(rig, feed, seed, stop), daemon=True)).start()
        inject(faults, edits := Edits(own.store), history, total, seed)
        stop.set()
        sender.join()
        wait_for(has_caught_up, seconds=600)
        events, forwarded = rig.read(rig.output, bool), rig.read(rig.unique, bool)
        problems = [f"a dead letter: {r.headers()}" for r in rig.read(rig.dead, lambda _: True)]
        problems += ["a worker logged a traceback"] * faults.tracebacks()
        commits = list(history.commits())
    problems += Replay(feed, commits, edits.by_tick).problems(events, forwarded, exactly_once)
    click.echo(f"{faults.counts.total():,} faults in {(time.monotonic() - started) / 60:.0f} min:")
    click.echo(", ".join(f"{n:,} {kind}" for kind, n in faults.counts.most_common()))
    click.echo(f"{len(commits):,} commits")
    click.echo(f"{len(feed):,} articles, {len(events):,} events, {len(forwarded):,} forwarded")
    click.echo("\n".join([f"{len(problems):,} problems", *problems[:20]]))
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
