"""Stores at scale: memory, throughput as they fill, and floods."""

import itertools
import json
import random
import time
import timeit
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.core.index.states import read_story
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.store.temporary import ARTICLES_PER_SPILL
from streamdedup.threads.following import Threader
from tests.rig.servers import Redis
from tests.texts import as_record, made_up

_WORDS_KEPT = 100
# A probe spans two spills of a temporary store, so that their cost counts in full.
_PROBE_BATCHES = 2 * ARTICLES_PER_SPILL // BATCH_SIZE + 1
_FLOOD = 50_000
_SOURCES = 1_000


def grown(feed: list[Article]) -> Iterator[Article]:
    """Give the feed over and over, with words swapped in each round for others about as frequent.

    The commonest words stay, so rounds share stock phrases, and each has the feed's own duplicates.
    """
    texts = [[(part or "").split(" ") for part in (a.title, a.text)] for a in feed]
    counts = Counter(word for parts in texts for part in parts for word in part)
    words = [word for word, _ in counts.most_common()[_WORDS_KEPT:]]
    for number in itertools.count():
        ranks = (np.arange(len(words)) + 300) * np.random.default_rng(number).uniform(
            0.5, 2, len(words)
        )
        swaps = dict(zip(words, (words[rank] for rank in ranks.argsort().tolist()), strict=True))
        for article, parts in zip(feed, texts, strict=True):
            title, text = (" ".join(map(swaps.get, part, part)) for part in parts)
            # Each round has its own site, or its articles would be known by their addresses.
            url = article.url and article.url.replace("//", f"//r{number}.", 1)
            yield replace(article, id=f"{number}/{article.id}", title=title, text=text, url=url)


def fill(engines: list[Engine], articles: Iterable[Article]) -> None:
    """Store the articles through each of the engines."""
    for batch in batches_of(articles, BATCH_SIZE):
        prepared = engines[0].fingerprinter.prepare_all(batch)
        for engine in engines:
            engine.process(prepared)


def speeds(engines: list[Engine], articles: Iterator[Article]) -> list[float]:
    """Give each engine's articles a second, with fingerprinting. They take turns on each batch."""
    seconds: list[list[float]] = [[] for _ in engines]
    for batch in itertools.islice(batches_of(articles, BATCH_SIZE), _PROBE_BATCHES):
        started = time.perf_counter()
        prepared: list[Prepared] = engines[0].fingerprinter.prepare_all(batch)
        fingerprinting = time.perf_counter() - started
        for engine, own in zip(engines, seconds, strict=True):
            started = time.perf_counter()
            engine.process(prepared)
            own.append(fingerprinting + time.perf_counter() - started)
    return [BATCH_SIZE * len(own) / sum(own) for own in seconds]


def open_engine(stack: ExitStack, store: str, settings: Settings | None = None) -> Engine:
    """Open an engine on a new store: `redis`, `file` or, for any other word, a temporary one."""
    place = None
    if store == "redis":
        place = stack.enter_context(Redis()).url
    elif store == "file":
        place = Path(stack.enter_context(TemporaryDirectory()), "stories.db")
    return stack.enter_context(closing(Engine(replace(settings or Settings(), store=place))))


def memory(feed: list[Article], size: int) -> None:
    """Print the bytes that an article takes in Redis, under several settings."""
    for name, settings in {
        "default settings": Settings(),
        "filled to its capacity": Settings(capacity=size),
        "simhash matching": Settings(matching="simhash"),
    }.items():
        with ExitStack() as stack:
            engine = open_engine(stack, "redis", settings)
            empty = engine.store.size_bytes()
            fill([engine], itertools.islice(grown(feed), size))
            time.sleep(5)  # Redis needs a while to release its clients' buffers.
            each = (engine.store.size_bytes() - empty) / size
            click.echo(f"Redis memory, {name}, {size:,} stored: {each:,.0f} bytes an article")


def kept_records(feed: list[Article]) -> None:
    """Print the bytes that --keep-records adds to an article, in Redis and in a file."""
    input_bytes = sum(len(json.dumps(as_record(a), ensure_ascii=False).encode()) for a in feed)
    for store in ("redis", "file"):
        sizes = []
        for keep_records in (False, True):
            with ExitStack() as stack:
                engine = open_engine(stack, store, Settings(keep_records=keep_records))
                fill([engine], feed)
                time.sleep(5)  # Redis needs a while to release its clients' buffers.
                sizes.append(engine.store.size_bytes())
        added = sizes[1] - sizes[0]
        click.echo(
            f"kept records, {store}: {added / len(feed):,.0f} bytes an article,"
            f" {added / input_bytes:.2f} of the input"
        )


def growth(feed: list[Article], size: int, store: str) -> None:
    """Print the speed of a store with so many articles, beside that of a store with a tenth."""
    articles = grown(feed)
    with ExitStack() as stack:
        small, large = open_engine(stack, store), open_engine(stack, store)
        fill([small, large], itertools.islice(articles, size // 10))
        fill([large], itertools.islice(articles, size - size // 10))
        sizes = [engine.store.size_bytes() for engine in (small, large)]  # This spills both.
        before, after = speeds([small, large], articles)
    click.echo(
        f"{store}: {before:,.0f}/s with {size // 10:,} stored, {after:,.0f}/s with {size:,}"
        f" ({after / before:.2f}x), at {sizes[1] / size:,.0f} bytes an article"
    )


def thread_growth(feed: list[Article], size: int) -> None:
    """Print the speed of judging with threads in a temporary store, beside one a tenth as full."""

    def seconds_for(engine: Engine, threader: Threader, batch: list[Article]) -> list[float]:
        started = time.perf_counter()
        fill([engine], batch)
        judged = time.perf_counter()
        threader.catch_up()
        return [time.perf_counter() - started, time.perf_counter() - judged]

    articles = grown(feed)
    with ExitStack() as stack:
        engines = small, large = open_engine(stack, "embedded"), open_engine(stack, "embedded")
        fill([small, large], itertools.islice(articles, size // 10))
        fill([large], itertools.islice(articles, size - size // 10))
        pairs = [(engine, Threader(engine.store)) for engine in engines]
        for engine, threader in pairs:
            engine.store.size_bytes()  # This spills it.
            threader.catch_up()
        batches = itertools.islice(batches_of(articles, BATCH_SIZE), _PROBE_BATCHES)
        seconds = np.sum([[seconds_for(*pair, batch) for pair in pairs] for batch in batches], 0)
    in_all, alone = seconds[0] / seconds[1]
    click.echo(f"{size:,} stored against {size // 10:,}: {in_all:.2f}x; threads alone {alone:.2f}x")


def large_story() -> None:
    """Print how long the first page of a huge story takes to read, beside that of a small one."""

    def seconds_to_read(story_id: str) -> float:
        return min(timeit.repeat(lambda: read_story(engine.store, story_id, b"", 1), number=1))

    def copies(story: str, count: int) -> list[Article]:
        return [replace(made_up(story, n), source=f"site{n % _SOURCES}") for n in range(count)]

    with ExitStack() as stack:
        engine = open_engine(stack, "redis")
        fill([engine], [*copies("small", 5), *copies("large", _FLOOD)])
        firsts = engine.check(engine.fingerprinter.prepare_all(map(made_up, ("small", "large"))))
        small, large = (seconds_to_read(outcome.event.story_id) for outcome in firsts)
    click.echo(
        f"the first page of a story of {_FLOOD:,} copies from {_SOURCES:,} sources:"
        f" {large * 1000:.1f} ms, {large / small:.1f}x that of five copies"
    )


def floods(feed: list[Article]) -> None:
    """Print how a flood of copies, or of filled-in forms, changes the speed of a store."""
    words = max((article.text or "" for article in feed), key=len).split()[:300]

    def copy(number: int) -> Article:
        return Article(id=number, text=" ".join([*words, f"copy {number}"]))

    def form(number: int) -> Article:
        chance = random.Random(number)
        facts = (str(chance.randrange(10**6)) if at % 12 == 5 else w for at, w in enumerate(words))
        return Article(id=number, text=" ".join(facts))

    for make in (copy, form):
        with ExitStack() as stack:
            calm, flooded = open_engine(stack, "redis"), open_engine(stack, "redis")
            fill([flooded], map(make, range(_FLOOD)))
            before, after = speeds([calm, flooded], grown(feed))
            [during] = speeds([flooded], map(make, itertools.count(_FLOOD)))
        click.echo(
            f"after {_FLOOD:,} of one {make.__name__}: other articles {after / before:.2f}x as fast"
            f" as without; more of the flood {during / before:.2f}x"
        )
