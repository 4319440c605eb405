"""Three workers on Kafka and Redis under faults: `python -m benchmarks.soak`

The seed fixes the articles and the order of faults. Where each fault lands is up to the machine.
"""

import json
import random
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import click
from confluent_kafka import Producer

from benchmarks.soak.edits import Edits
from benchmarks.soak.faults import Faults
from benchmarks.soak.replay import Place, Replay
from benchmarks.soak.stories import story_problems, thread_problems
from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.core.index import change_log
from streamdedup.core.index.update import Update, write
from streamdedup.threads.following import is_current
from streamdedup.threads.states import all_threads
from tests.reports import all_states
from tests.rig.kafka import Broker
from tests.rig.programs import put_tools_on_path
from tests.rig.servers import Redis, wait_for
from tests.rig.workers import Rig
from tests.texts import as_record, made_up_words

_RATE = 20
_PARTITIONS = 6
# These shares of the articles come as a teaser first, or are killed by their agency later.
_TEASERS, _KILLS = 0.15, 0.03
_EDITS = {"split": 20, "merge": 20, "undo": 20, "block": 8, "unblock": 4, "forget": 4}
# These faults are spread evenly over the run, with at least so many among 10,000.
_SCHEDULED = {
    "kill": 310,
    "broker_restart": 31,
    "upgrade": 2,
    "redis_goes_back": 40,
    "redis_restarts_empty": 2,
    "eviction": 2,
}
# Kafka would refuse the records of a worker whose clock is ahead.
_BROKERS_TIME = {"log.message.timestamp.type": "LogAppendTime"}


def articles(seed: int) -> Iterator[tuple[int, Article]]:
    """Give articles without end, each after a number that its later versions have too."""
    chance, later = random.Random(seed), defaultdict[int, list[tuple[int, Article]]](list)
    for number in count():
        story = max(0, number // 4 - chance.choice([0, 0, 0, 1, 5, 50, 500]))
        words = made_up_words(story, 90)
        for _ in range(chance.choice([0, 2, 8, 25])):
            words[chance.randrange(len(words))] = made_up_words(chance.random(), 1)[0]
        other_account = chance.sample(words, 75)  # It is another story in the same thread.
        text = " ".join(chance.choice([words, words, words[:35], words[40:], other_account]))
        article = Article(id=f"{story}-{number}", source=f"site{number}", text=text)
        due = later[number + chance.choice([1, 10, 100])]
        if (kind := chance.random()) < _TEASERS:
            due.append((number, replace(article, text=" ".join(words))))
            summary = chance.choice([words[:20], made_up_words(f"summary {number}", 20)])
            article = replace(article, text=" ".join(summary))
        elif kind < _TEASERS + _KILLS:
            due.append((number, Article(id=article.id, source=article.source, status="canceled")))
        yield from [(number, article), *later.pop(number, [])]


def send(rig: Any, feed: dict[Place, Article], seed: int, stop: threading.Event) -> None:
    """Send articles until `stop`. A story's copies go to different workers, which race for it."""

    def note(article: Article, _: object, record: Any) -> None:
        feed[record.partition(), record.offset()] = article

    producer = Producer(rig.config | {"enable.idempotence": True})
    for number, article in articles(seed):
        if stop.wait(1 / _RATE):
            break
        value, noted = json.dumps(as_record(article)), partial(note, article)
        producer.produce(rig.input, value, partition=number % _PARTITIONS, on_delivery=noted)
        producer.poll(0)
    if producer.flush(120):
        raise TimeoutError("the broker has not taken every article")


def inject(faults: Faults, edits: Edits, total: int, seed: int) -> None:
    chance = random.Random(seed)
    weights: dict[Any, int] = {**faults.weights(), **_EDITS}
    while (done := faults.counts.total()) < total:
        time.sleep(chance.uniform(0.02, 0.15))
        faults.restart_those_that_ended()
        [fault] = chance.choices(list(weights), list(weights.values()))
        for kind, number in _SCHEDULED.items():
            if done * (max(2, number * total // 10_000) + 1) // total > faults.counts[kind]:
                fault = getattr(faults, kind, kind)
        if callable(fault):
            fault()
            faults.counts[fault.__name__] += 1
        # An edit of a store that is still behind would come before articles whose events were
        # published earlier, and then no single order could explain the output.
        elif faults.is_restored() and len(recent := edits.recent_ids()) > 2:
            edit = edits.chosen(fault, recent, chance)
            faults.counts[edit.kind] += edits.attempt(edit)
    faults.stop_cutting()


@click.command(help=__doc__)
@click.option("--faults", "total", default=10_000)
@click.option("--seed", default=0)
@click.option("--exactly-once", is_flag=True)
def main(total: int, seed: int, exactly_once: bool) -> None:
    def has_published_all(update: Update) -> bool:
        names, records = map(change_log.story_cursor_name, topics), update.records
        cursors = {change_log.cursor(records, name) for name in names}
        return is_current(records) and cursors == {(change_log.end(records), False)}

    def has_caught_up() -> bool:
        faults.restart_those_that_ended()
        return bool(rig.committed() == len(feed) and write(own.store, has_published_all))

    put_tools_on_path()
    feed: dict[Place, Article] = {}
    stop, started = threading.Event(), time.monotonic()
    with (
        Broker(_BROKERS_TIME) as broker,
        Redis() as redis,
        Rig(broker.address, redis.url, _PARTITIONS) as rig,
        closing(Engine(Settings(store=redis.url, namespace=rig.name, segmenter="rjieba"))) as own,
    ):
        story_topic, thread_topic = topics = rig.new_topic(), rig.new_topic()
        flags = ["--story-topic", story_topic, "--thread-topic", thread_topic, "--keep-records"]
        if exactly_once:
            flags.append("--exactly-once")
        faults = Faults(rig, broker, redis, own.store, seed, flags)
        (sender := threading.Thread(target=send, args=(rig, feed, seed, stop), daemon=True)).start()
        inject(faults, edits := Edits(own.store), total, seed)
        stop.set()
        sender.join()
        wait_for(has_caught_up, seconds=600)
        events, forwarded = rig.read(rig.output, bool), rig.read(rig.unique, bool)
        problems = [f"a dead letter: {r.headers()}" for r in rig.read(rig.dead, lambda _: True)]
        problems += ["a worker logged a traceback"] * faults.tracebacks()
        published, stored = rig.read(story_topic, bool), all_states(own.store)
        threads = {state.thread_id: state.to_dict() for state in all_threads(own.store)}
        problems += thread_problems(rig.read(thread_topic, bool), threads, stored)
        journal = rig.read(rig.journal, bool)
    replay = Replay(feed, journal, edits.by_tick)
    problems += replay.problems(events, forwarded, exactly_once)
    problems += story_problems(published, stored, replay.states())
    click.echo(f"{faults.counts.total():,} faults in {(time.monotonic() - started) / 60:.0f} min:")
    click.echo(", ".join(f"{n:,} {kind}" for kind, n in faults.counts.most_common()))
    click.echo(f"{len(journal):,} records in the journal")
    click.echo(f"{len(feed):,} articles, {len(events):,} events, {len(forwarded):,} forwarded")
    click.echo(f"{len(stored):,} stories, in {len(published):,} records of the story topic")
    click.echo(f"{len(threads):,} threads")
    click.echo("\n".join([f"{len(problems):,} problems", *problems[:20]]))
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
