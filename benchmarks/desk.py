"""The desk on a large store: how long its pages take, and what it costs a writer."""

import itertools
import re
import statistics
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import click
import httpx

from benchmarks.growth import fill, grown, open_engine
from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.desk.catalogue.file import open_catalogue
from streamdedup.desk.catalogue.filling import Filler
from tests.rig.servers import STREAMDEDUP, Server

_ROUNDS = 5
_ARTICLES_PER_ROUND = 10_000
# This is how often the desk looks for news when its store is small.
_PAUSE_SECONDS = 3

# For each thing that an editor does, these are the addresses that the desk asks for at once.
Pages = dict[str, list[str]]


def desk(feed: list[Article], size: int) -> None:
    """Fill a store of each kind that keeps records, and measure the desk on it."""
    for kind in ("file", "redis"):
        with ExitStack() as stack:
            engine = open_engine(stack, kind, Settings(keep_records=True))
            articles, folder = grown(feed), stack.enter_context(TemporaryDirectory())
            fill([engine], itertools.islice(articles, size))
            click.echo(f"{kind}, {size:,} articles")
            measure(engine, Path(folder, "catalogue"), pages_for(feed), articles)


def pages_for(feed: list[Article]) -> Pages:
    """Choose searches from the commonest word of a feed to one that no article has."""
    counts = Counter(word for a in feed for word in set(re.findall(r"\w+", a.text or "")))
    words = [word for word, _ in counts.most_common()]
    source = Counter(article.source for article in feed).most_common(1)[0][0]
    queries = {
        "the commonest word": f"search={words[0]}",
        "the 1,000th word": f"search={words[1000]}",
        "three common words": f"search={'+'.join(words[:3])}",
        "a headline": f"search={quote(next(a.title for a in feed if a.title))}",
        "a word that no article has": "search=zzyzzx",
        "the largest source": f"since=6h&source={source}",
        "its pairs by score": f"since=6h&source={source}&pairs=true&order=lowest",
    }
    return {
        "the overview": ["/desk/overview?since=6h", "/desk/list?since=6h"],
        **{name: [f"/desk/list?{query}"] for name, query in queries.items()},
        "GET /stories": ["/stories"],
        "GET /stories, for the commonest word": [f"/stories?search={words[0]}"],
        "GET /sources": ["/sources"],
    }


def measure(engine: Engine, catalogue: Path, pages: Pages, articles: Iterator[Article]) -> None:
    """Print the times of the pages, and then a writer's speed with and without the desk."""
    settings, started = engine.settings, time.perf_counter()
    with closing(open_catalogue(catalogue, settings.namespace)) as database:
        Filler(engine.store, database).catch_up(lambda _: None)
    seconds, megabytes = time.perf_counter() - started, catalogue.stat().st_size / 1e6
    click.echo(f"  the catalogue took {seconds:,.0f} s to make, and has {megabytes:,.0f} MB")

    def server() -> Server:
        flags = ["--store", settings.store, "--catalogue", catalogue]
        return Server(lambda own: [*STREAMDEDUP, "serve", "--port", own.port, *flags])

    with server() as running:
        idle = {
            name: [_seconds_for(running, each) for _ in range(5)] for name, each in pages.items()
        }
    ratios, busy = [], {name: list[float]() for name in pages}
    turns = itertools.cycle(pages.items())
    for _ in range(_ROUNDS):
        batches = [list(itertools.islice(articles, _ARTICLES_PER_ROUND)) for _ in range(2)]
        alone = _seconds_to_write(engine, batches[0])
        with server() as running, ThreadPoolExecutor(1) as threads:
            _seconds_for(running, ["/sources"])  # This waits until the catalogue is current.
            stop = threading.Event()
            editor = threads.submit(_keep_asking, running, turns, busy, stop)
            ratios.append(alone / _seconds_to_write(engine, batches[1]))
            stop.set()
            editor.result()
    for name in pages:
        amid = ", ".join(f"{seconds:.2f}" for seconds in sorted(busy[name]))
        click.echo(f"  {name}: {statistics.median(idle[name]):.2f} s; amid writes: {amid}")
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    click.echo(f"  a writer keeps {statistics.median(ratios):.2f} of its speed ({spread})")


def _keep_asking(
    server: Server,
    turns: Iterator[tuple[str, list[str]]],
    seconds: dict[str, list[float]],
    stop: threading.Event,
) -> None:
    while not stop.wait(_PAUSE_SECONDS):
        name, addresses = next(turns)
        seconds[name].append(_seconds_for(server, addresses))


def _seconds_for(server: Server, addresses: list[str]) -> float:
    with httpx.Client(timeout=60) as client, ThreadPoolExecutor() as threads:
        started = time.perf_counter()
        for answer in threads.map(client.get, [f"http://{server.address}{a}" for a in addresses]):
            answer.raise_for_status()
        return time.perf_counter() - started


def _seconds_to_write(engine: Engine, articles: list[Article]) -> float:
    started = time.perf_counter()
    fill([engine], articles)
    return time.perf_counter() - started
