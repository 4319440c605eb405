"""Fit the verifier's weights to labelled pairs, and cross-validate them.

    python -m benchmarks.fit --labels PAIRS.csv FEED... [--write] [--end-to-end]

Each feed runs through the detector on its own, so that a pair's signals see the boilerplate that
the stream had shown by then. Every pair is also fitted bare, without source and date, so that
feeds which lack them are served too.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchmarks.feeds import prepared_feed, without_labels
from streamdedup import Settings
from streamdedup.engine.candidates import boilerplate_witnesses
from streamdedup.engine.engine import Engine
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.index.keys import keys_of
from streamdedup.index.postings import Index
from streamdedup.index.record_cache import RecordCache
from streamdedup.index.records import Record
from streamdedup.match import verifier
from streamdedup.match.pair import Unpacked
from streamdedup.match.signals import Signals
from streamdedup.store.clock import Times
from streamdedup.tools.evaluate import LabelledPair, Replay, Score, read_labels

# A false merge hides news from readers.
FALSE_MERGE_COST = 1.4
BARE_WEIGHT = 0.5
# A feed with no distinct pairs says nothing of where the line lies.
ONE_SIDED_WEIGHT = 0.25
FOLDS = 5


class Example(NamedTuple):
    feed: str
    pair: LabelledPair
    is_bare: bool
    verdict: verifier.Verdict


def examples_in(name: str, feed: list[Prepared], pairs: list[LabelledPair]) -> Iterator[Example]:
    position = {article.fingerprint.id: at for at, article in enumerate(feed)}
    own = [pair for pair in pairs if pair.a in position and pair.b in position]
    engine, done = Engine(Settings()), 0
    story_of: dict[str, str] = {}
    for pair in sorted(own, key=lambda pair: max(position[pair.a], position[pair.b])):
        earlier, later = sorted((position[pair.a], position[pair.b]))
        story_of |= {o.event.id: o.event.story_id for o in engine.process(feed[done:later])}
        done, old, new = later, feed[earlier], feed[later]
        others = [
            Unpacked(record.article).sketch
            for record in witnesses_for(new, engine)
            if record.story_id.hex() != story_of.get(old.fingerprint.id)
        ]
        for is_bare, (a, b) in enumerate([(new, old), without_labels([new, old])]):
            verdict = verifier.verify(Unpacked(a.fingerprint), Unpacked(b.fingerprint), others)
            yield Example(name, pair, bool(is_bare), verdict)


def witnesses_for(article: Prepared, engine: Engine) -> list[Record]:
    keys = keys_of(article.fingerprint, article.anchors)
    hits, records = (
        Index(engine.store, keys.every, Times(0, 0, 0)).hits(keys),
        RecordCache(engine.store, b""),
    )
    records.load(hits.reachable())
    return boilerplate_witnesses(hits, records)


def fit(examples: list[Example], dropped: str | None = None) -> dict[str, float]:
    """Pairs that a rule decides never reach the weights, and are left out."""
    two_sided = {example.feed for example in examples if not example.pair.is_duplicate}
    scored = [e for e in examples if e.verdict.signals and not e.verdict.ruling]
    importance = [
        (1 if e.pair.is_duplicate else FALSE_MERGE_COST)
        * (BARE_WEIGHT if e.is_bare else 1)
        * (1 if e.feed in two_sided else ONE_SIDED_WEIGHT)
        for e in scored
    ]
    signals = np.array([e.verdict.signals for e in scored]) * [
        n != dropped for n in Signals._fields
    ]
    scaler = StandardScaler().fit(signals)
    model = LogisticRegression(C=0.5)
    model.fit(scaler.transform(signals), [e.pair.is_duplicate for e in scored], importance)
    weights = model.coef_[0] / scaler.scale_
    values = [model.intercept_[0] - weights @ scaler.mean_, *weights]
    return {n: round(float(v), 2) for n, v in zip(["bias", *Signals._fields], values, strict=True)}


def folds(examples: list[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    """Training and held-out examples. A pair's two forms stay together."""
    pairs = list(dict.fromkeys(example.pair for example in examples))
    fold_of = dict(
        zip(pairs, np.random.default_rng(0).permutation(len(pairs)) % FOLDS, strict=True)
    )
    for fold in range(FOLDS):
        held_out = [e for e in examples if fold_of[e.pair] == fold]
        yield [e for e in examples if fold_of[e.pair] != fold], held_out


def held_out_scores(examples: list[Example], dropped: str | None) -> list[tuple[Example, float]]:
    scores = []
    for training, held_out in folds(examples):
        weights = fit(training, dropped)
        for example in held_out:
            score, ruling, _, signals = example.verdict
            scores.append(
                (example, verifier.score_of(signals, weights) if signals and not ruling else score)
            )
    return scores


def held_out_merges(
    examples: list[Example], feeds: dict[str, list[Prepared]]
) -> Iterator[tuple[Example, float]]:
    """As a user would see it: whole feeds, under weights that never saw the pair."""
    for training, held_out in folds(examples):
        verifier.WEIGHTS.update(fit(training))
        replays = {
            (name, is_bare): Replay(without_labels(feed) if is_bare else feed, Settings())
            for name, feed in feeds.items()
            for is_bare in (False, True)
        }
        for example in held_out:
            yield example, replays[example.feed, example.is_bare].is_merged(example.pair)


def report(scores: list[tuple[Example, float]], apart: tuple[str, ...]) -> None:
    rows = defaultdict(list)
    for example, score in scores:
        name = example.feed if example.feed in apart else "pooled"
        rows[name + ", bare" * example.is_bare].append((score >= 0.5, example.pair.is_duplicate))
    for name, outcomes in sorted(rows.items()):
        click.echo(f"  {name:20} {Score.of(outcomes)}")


def log_loss(scores: list[tuple[Example, float]]) -> float:
    right = [score if example.pair.is_duplicate else 1 - score for example, score in scores]
    return float(-np.log(np.clip(right, 0.01, 1)).mean())


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--labels", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--apart", multiple=True, help="A feed to report on a row of its own.")
@click.option("--end-to-end", is_flag=True, help="Also run every feed once for each fold.")
@click.option("--write", is_flag=True, help="Replace the shipped weights.")
def main(
    paths: tuple[Path, ...], labels: Path, apart: tuple[str, ...], end_to_end: bool, write: bool
) -> None:
    pairs = read_labels(labels)
    feeds = {path.name.split(".")[0]: prepared_feed(path, Settings()) for path in paths}
    examples = [e for name, feed in feeds.items() for e in examples_in(name, feed, pairs)]
    weights = fit(examples)
    scores = held_out_scores(examples, None)
    click.echo(f"Cross-validated, pair by pair (log loss {log_loss(scores):.4f}):")
    report(scores, apart)
    click.echo(f"Weight, and log loss without the signal:\n  {'bias':20} {weights['bias']:6}")
    for name in Signals._fields:
        click.echo(
            f"  {name:20} {weights[name]:6}  {log_loss(held_out_scores(examples, name)):.4f}"
        )
    if end_to_end:
        click.echo("Cross-validated, end to end:")
        report(list(held_out_merges(examples, feeds)), apart)
    if write:
        Path(verifier.__file__).with_name("weights.json").write_text(
            json.dumps(weights, indent=2) + "\n"
        )


if __name__ == "__main__":
    main()
