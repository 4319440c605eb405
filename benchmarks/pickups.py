"""Pickups: how many are found, also from teasers, and what a large reference store costs.

python -m benchmarks.pickups passages FEED...
python -m benchmarks.pickups pages FEED...
python -m benchmarks.pickups speed FEED
"""

import csv
import random
import subprocess
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

import click

from benchmarks.feeds import articles_in
from benchmarks.growth import fill, grown
from benchmarks.speed import race
from streamdedup import Article, Detector, Settings
from streamdedup.similarity.text.boundaries import find_tokens
from streamdedup.similarity.text.clean import plain_text
from streamdedup.wire.engine import WireEngine
from streamdedup.wire.gathering import WireDesk
from streamdedup.wire.tables import counted
from tests.rig.outlet import Outlet
from tests.rig.servers import STREAMDEDUP
from tests.texts import write_feed

_PAIRS = 300
_PASSAGE_WORDS = (50, 150)


@click.group(help=__doc__)
def main() -> None:
    pass


def _texts_of_distinct_stories(path: Path) -> list[str]:
    with Detector() as detector:
        feed = articles_in(path)
        events = detector.process_batch(feed)
    clean = detector._engine.fingerprinter.clean
    return [clean(plain_text(a)).body for a, e in zip(feed, events, strict=True) if e.copies == 1]


@main.command()
@click.argument("feeds", nargs=-1, required=True, type=Path)
def passages(feeds: tuple[Path, ...]) -> None:
    """Splice 50 to 150 words of each dispatch into another article, and count those found."""
    for path in feeds:
        chance, desk = random.Random(0), WireDesk(Settings(), fills=True)
        prepare = desk.fingerprinter.prepare_all
        texts = _texts_of_distinct_stories(path)
        sized = zip(texts, prepare(Article(text=text) for text in texts), strict=True)
        long = [(text, a.fingerprint.words) for text, a in sized if a.fingerprint.words >= 160]
        chosen = chance.sample(long, min(2 * _PAIRS, len(long) // 2 * 2))
        dispatches, crawl, shares = [], [], {}
        for number, ((text, words), (host, _)) in enumerate(
            zip(chosen[::2], chosen[1::2], strict=True)
        ):
            tokens = find_tokens(text)
            ends = tokens.ends.tolist()
            length = round(chance.randint(*_PASSAGE_WORDS) / words * len(ends))
            start = chance.randrange(len(ends) - length)
            passage, middle = tokens.text[ends[start] : ends[start + length]], len(host) // 2
            dispatches.append(Article(id=number, text=text))
            crawl.append(
                Article(id=f"use of {number}", text=f"{host[:middle]} {passage} {host[middle:]}")
            )
            shares[str(number), f"use of {number}"] = length / len(ends)
        desk.add_dispatches(prepare(dispatches))
        desk.add_crawl(prepare(crawl))
        found = {(f.pickup.dispatch_id, f.article.id): f.pickup for f in counted(desk.findings())}
        errors = [abs(found[key].share_used - shares[key]) for key in found.keys() & shares]
        click.echo(
            f"{path.name}: of {len(shares)} passages, {len(errors) / len(shares):.3f} found,"
            f" {sum(error <= 0.1 for error in errors) / len(shares):.3f} with the share within 0.1"
        )


@main.command()
@click.argument("feeds", nargs=-1, required=True, type=Path)
def pages(feeds: tuple[Path, ...]) -> None:
    """Serve a feed as teasers and pages, and count the uses of its reprinted articles."""
    for path in feeds:
        feed = [each for each in articles_in(path) if each.text]
        with Detector() as detector:
            copied = {e.original.id for e in detector.process_batch(feed) if e.original}
        crawl = [each for each in feed if each.id not in copied]
        with tempfile.TemporaryDirectory() as folder, Outlet("Outlet", crawl) as outlet:
            wire = write_feed(Path(folder, "wire.jsonl"), (a for a in feed if a.id in copied))
            whole = _uses(wire, write_feed(Path(folder, "crawl.jsonl"), crawl))
            teased = _uses(wire, outlet.feed)
            fetched = _uses(wire, outlet.feed, "--fetch-pages", "--page-cache", f"{folder}/pages")
        click.echo(
            f"{path.name}: of {len(whole)} uses, {len(teased & whole)} found in teasers and"
            f" {len(fetched & whole)} in pages, which gave {len(fetched - whole)} others"
        )


def _uses(dispatches: Path, *arguments: object) -> set[tuple[str, str]]:
    command = list(map(str, [*STREAMDEDUP, "pickups", "--dispatches", dispatches, *arguments]))
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    return {(row["dispatch_id"], row["article_id"]) for row in csv.DictReader(table.splitlines())}


@main.command()
@click.argument("feed", type=Path)
@click.option("--dispatches", default=100_000)
@click.option("--rounds", default=3)
def speed(feed: Path, dispatches: int, rounds: int) -> None:
    """Time `pickups` beside `scan`, on a crawl in which every second article is a dispatch."""
    articles = articles_in(feed)
    with tempfile.TemporaryDirectory() as folder:
        store, stream = Path(folder, "wire.db"), grown(articles)
        used = list(islice(stream, len(articles)))
        with closing(WireEngine(Settings(store=store, as_reference=True))) as engine:
            fill([engine], used)
            fill([engine], islice(stream, dispatches - len(used)))
            click.echo(f"{engine.store.size_bytes() / dispatches:,.0f} bytes a dispatch")
        mixed = [each for both in zip(used, stream, strict=False) for each in both]
        crawl = write_feed(
            Path(folder, "crawl.jsonl"), (Article(title=a.title, text=a.text) for a in mixed)
        )
        scan = [*STREAMDEDUP, "scan", crawl, "--jobs", 1]  # `pickups` has no helper either.
        race(
            {
                "scan": scan,
                "pickups": [*STREAMDEDUP, "pickups", crawl, "--reference", store],
                "scan --reference": [*scan, "--reference", store],
            },
            len(mixed),
            rounds,
        )


if __name__ == "__main__":
    main()
