"""Pickups by meaning: their accuracy, with the fit of their weights, and their cost.

python -m benchmarks.semantic accuracy --corpus FEED PAIRS --corpus FEED PAIRS ... FEED...
python -m benchmarks.semantic cost DISPATCHES CRAWL
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import click

from benchmarks.semantic.corpus import SAME_EVENT, TRIMMED, Corpus, Listed
from benchmarks.semantic.cost import report_cost
from benchmarks.semantic.fitting import Example, examples_in, examples_in_feed, fitted
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.wire.meaning import encoder
from streamdedup.wire.meaning.derivation import WEIGHTS
from streamdedup.wire.tables import counted

_model_option = click.option("--sentence-model", help="Default: that of the product.")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("feeds", nargs=-1, type=Path)
@click.option("--corpus", "files", type=(Path, Path), multiple=True, required=True)
@click.option("--shipped", is_flag=True, help="Use the shipped weights, and fit none.")
@click.option("--most", type=int, help="Use only so many originals of each corpus.")
@_model_option
def accuracy(
    feeds: list[Path],
    files: list[tuple[Path, Path]],
    shipped: bool,
    most: int | None,
    sentence_model: str | None,
) -> None:
    """Print the weights that fit all corpora, and the accuracy on what is left out of a fit.

    Each article is judged by weights that have seen neither its half of the originals, nor its
    language or its kind of rewrite. See corpus.py for the files. FEEDS are ordinary ones, which
    give pairs of independent reports, and each is judged by weights that have not seen it.
    """
    encoder.SENTENCES_REMEMBERED = sys.maxsize  # The same texts are compared over and over.
    corpora = [Corpus(feed, pairs, sentence_model, most) for feed, pairs in files]
    examples = [] if shipped else [each for corpus in corpora for each in examples_in(corpus)]
    of_feeds = {feed.name: examples_in_feed(feed, corpora[0].encoder) for feed in feeds}
    if examples:
        examples += [each for own in of_feeds.values() for each in own]
        print(*(f"{kind}: {weights}" for kind, weights in fitted(examples).items()), sep="\n")
    for corpus in corpora:
        _run(corpus, examples)
        by_kind = defaultdict(list)
        for pair in corpus.pairs:
            by_kind[pair.kind].append(pair)
        if corpus.is_derived:
            by_kind["all"] = corpus.pairs
            by_kind["all, cut to half"] = [
                p._replace(article=p.article + TRIMMED) for p in corpus.pairs
            ]
        for kind, pairs in by_kind.items():
            print(f"{kind:20}", _figures(corpus, pairs))
    for name, own in of_feeds.items():
        _fit_on([each for each in examples if each.group != name])
        rewrites = [each.derivation for each in own if each.derivation.kind == "rewrite"]
        reported = sum(each.is_certain_enough() for each in rewrites)
        print(f"{name:20} {reported} of {len(rewrites)} close pairs would be rewrites")


@main.command()
@click.argument("dispatches", type=Path)
@click.argument("crawl", type=Path)
@click.option("--size", default=100_000, help="The number of dispatches, with fillers.")
@_model_option
def cost(dispatches: Path, crawl: Path, size: int, sentence_model: str | None) -> None:
    """Print how many sentences are encoded, and what share of the time the look-up takes."""
    report_cost(dispatches, crawl, size, sentence_model)


def _run(corpus: Corpus, examples: list[Example]) -> None:
    """Find the pickups of each part of the crawl, with the weights that the other parts give."""
    corpus.fill_reference()
    parts: dict[tuple[str, int], list[Prepared]] = defaultdict(list)
    for pair in corpus.pairs:
        part = parts[pair.kind, corpus.half_of[pair.original]]
        part.append(corpus.articles[pair.article])
        if corpus.is_derived:
            part.append(corpus.first_half_of(pair.article))
    for (kind, half), articles in parts.items():
        group = None if kind == SAME_EVENT else kind
        _fit_on([each for each in examples if each.half != half and each.group != group])
        corpus.desk.add_crawl(articles)


def _fit_on(examples: list[Example]) -> None:
    """Have the product use the weights that these examples give, if there are any."""
    if examples:
        WEIGHTS.update(fitted(examples))


def _figures(corpus: Corpus, pairs: list[Listed]) -> str:
    articles = {pair.article for pair in pairs}
    rows = {
        (each.pickup.used.id, each.article.id): each.pickup
        for each in counted(corpus.desk.findings())
        if each.article.id in articles
    }
    wanted = {pair[:2] for pair in pairs if pair.original not in corpus.withheld}
    hits = [
        pickup
        for (used, name), pickup in rows.items()
        if wanted & {(used, name), (pickup.dispatch_id, name)}
    ]
    if not corpus.is_derived:
        by_text = sum(each.match == "text" for each in hits)
        return f"{len(hits)} of {len(wanted)} pairs reported, {by_text} of them by text"
    return (
        f"recall {len(hits) / len(wanted):.3f} ({len(hits)} of {len(wanted)}),"
        f" precision {len(hits) / max(1, len(rows)):.3f} ({len(rows) - len(hits)} false),"
        f" median share {median([each.share_used for each in hits] or [0]):.2f}"
    )


main()
