"""Speed and memory, beside other libraries, on any JSON Lines feed.

    python -m benchmarks.speed FEED [--only scan] [--stored 1000000]

Rivals take turns within one run, so trust the ratios more than the rates.
"""

import gc
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import median

import click

from benchmarks import archive, desk, growth, streaming, writers
from benchmarks.feeds import articles_in
from streamdedup import Article
from tests.rig.programs import put_tools_on_path
from tests.rig.servers import STREAMDEDUP, Redis
from tests.texts import write_feed

Command = Sequence[object]

PEER = [sys.executable, "-m", "benchmarks.peers"]
GROWTHS = ("growth-redis", "growth-embedded", "growth-file", "growth-threads")
MEASURES = (
    "scan",
    "jobs",
    "threads",
    "writers",
    "run",
    "latency",
    "restore",
    "memory",
    "records",
    "floods",
    "story",
    "desk",
    "archive",
    *GROWTHS,
)
_ARTICLES_FOR_DATASKETCH = 1500


def run(command: Command) -> tuple[float, bytes]:
    """Run a command, and give its seconds and its output."""
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
    return time.perf_counter() - started, done.stdout


def summary(ratios: list[float]) -> str:
    return f"{median(ratios):5.2f}x (rounds: {min(ratios):.2f} to {max(ratios):.2f})"


def race(commands: dict[str, Command], count: int, rounds: int) -> dict[str, bytes]:
    """Time the commands in turn on `count` articles, and give each one's output.

    It prints their rates, with start-up included, and their ratios to the first command's.
    """
    results = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    first = next(iter(commands))
    for name in commands:
        rate = median(count / result[name][0] for result in results)
        ratios = [result[first][0] / result[name][0] for result in results]
        click.echo(f"{name:28}{rate:7,.0f}/s {summary(ratios)}")
    return {name: output for name, (_, output) in results[0].items()}


def scan(path: Path, count: int, rounds: int) -> None:
    ours = [*STREAMDEDUP, "scan", path]
    commands: dict[str, Command] = {
        name: [*PEER, name, path] for name in ("rensa", "datasketch", "simhash")
    }
    race(
        commands | {"scan": ours, "scan --matching simhash": [*ours, "--matching", "simhash"]},
        count,
        rounds,
    )


def jobs(path: Path, count: int, rounds: int) -> None:
    commands: dict[str, Command] = {
        f"scan --jobs {n}": [*STREAMDEDUP, "scan", path, "--jobs", n] for n in (1, 2)
    }
    if len(set(race(commands, count, rounds).values())) > 1:
        raise click.ClickException("the events differ")


def worker(feed: list[Article], rounds: int) -> None:
    sample = feed[:_ARTICLES_FOR_DATASKETCH]
    results = [(*datasketch_on_redis(sample), streaming.throughput(feed)) for _ in range(rounds)]
    theirs, each, ours = map(median, zip(*results, strict=True))
    ratios = [our_rate / their_rate for their_rate, _, our_rate in results]
    click.echo(f"datasketch on Redis {theirs:,.0f}/s, {each:,.0f} bytes an article")
    click.echo(f"run, Kafka to Kafka {ours:,.0f}/s {summary(ratios)}")


def datasketch_on_redis(articles: list[Article]) -> tuple[float, float]:
    """Give datasketch's articles a second, without its start-up, and its bytes an article."""
    with Redis() as redis, tempfile.TemporaryDirectory() as folder:
        paths = [write_feed(Path(folder, f"{len(part)}.jsonl"), part) for part in ([], articles)]
        start_up, seconds = (run([*PEER, "datasketch", path, redis.port])[0] for path in paths)
        used = redis.client.info("memory")["used_memory"]
    return len(articles) / (seconds - start_up), used / len(articles)


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(MEASURES), default=MEASURES)
@click.option("--stored", default=100_000, help="Articles to grow the feed to.")
@click.option("--rounds", default=5)
@click.option("--write", type=Path, help="Only write the grown feed to this file.")
def main(path: Path, only: tuple[str, ...], stored: int, rounds: int, write: Path | None) -> None:
    put_tools_on_path()
    feed = articles_in(path)
    gc.set_threshold(100_000)  # The commands do this too.
    if write:
        write_feed(write, islice(growth.grown(feed), stored))
        return
    for measure in only:
        match measure:
            case "scan":
                scan(path, len(feed), rounds)
            case "jobs":
                jobs(path, len(feed), rounds)
            case "threads":
                plain: Command = [*STREAMDEDUP, "scan", path]
                race({"scan": plain, "scan --threads": [*plain, "--threads"]}, len(feed), rounds)
            case "growth-threads":
                growth.thread_growth(feed, stored)
            case "writers":
                writers.writers(feed, rounds)
            case "run":
                worker(feed, rounds)
            case "latency":
                middle, p99 = streaming.latency_ms(growth.grown(feed), seconds=30)
                click.echo(f"input to event at 100/s: median {middle:.0f} ms, p99 {p99:.0f} ms")
            case "restore":
                for batch, articles in ((500, feed), (1, feed[:1000])):
                    live, again = streaming.restore_rates(articles, batch)
                    rates = f"judged at {live:,.0f}/s, restored at {again:,.0f}/s"
                    click.echo(f"in polls of up to {batch}: {rates}, {again / live:.2f}x")
            case "memory":
                growth.memory(feed, stored)
            case "records":
                growth.kept_records(feed)
            case "desk":
                desk.desk(feed, stored)
            case "archive":
                archive.archive(feed, stored)
            case "story":
                growth.large_story()
            case "floods":
                growth.floods(feed)
            case _:
                growth.growth(feed, stored, store=measure.removeprefix("growth-"))


if __name__ == "__main__":
    main()
