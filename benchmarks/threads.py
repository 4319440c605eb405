"""`python -m benchmarks.threads LABELS.csv FOLDER` measures threads, each feed left out of the fit.

LABELS.csv has the columns `corpus`, `a`, `b` and `label`, which is `same` or `different`. FOLDER
has each corpus as NAME.jsonl.gz. The weights that it prints last are fitted on all feeds, and
belong in streamdedup/threads/likeness.py.
"""

import csv
import gzip
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from streamdedup import Settings
from streamdedup.core.engine import Engine, judged
from streamdedup.core.index.records import Records
from streamdedup.core.index.schema import Story
from streamdedup.core.index.walk import every_article, walk
from streamdedup.inputs.batching import fingerprinted
from streamdedup.inputs.fields import Mapper
from streamdedup.inputs.items import item_from
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.model.sources import Aliases
from streamdedup.store.names import STORIES, record_id_of
from streamdedup.threads.following import STORIES_PER_STEP, Threader, first_articles
from streamdedup.threads.likeness import WEIGHTS, Weights, signals_of
from streamdedup.threads.membership import Threads
from streamdedup.threads.recent import RecentStories

Example = tuple[list[float], bool]


class Feed:
    """A corpus in a temporary store, with the signals of its labelled pairs that are neighbours."""

    def __init__(self, path: Path, labels: list[dict[str, str]]) -> None:
        engine, mapper = Engine(Settings()), Mapper()
        with gzip.open(path) as lines:
            items = [item_from(json.loads(line), path.name, mapper) for line in lines]
        for batch in batches_of(items, BATCH_SIZE):
            list(judged(engine, fingerprinted(engine.prepare, batch)))
        self.store = engine.store
        self.pairs = [(row["a"], row["b"], row["label"] == "same") for row in labels]
        self.examples = self._examples()

    def verdicts(self, weights: Weights) -> Counter[tuple[bool, bool]]:
        """Make the threads, and count the pairs by their label and by whether they were joined."""
        Threader(self.store, weights).catch_up()
        ids = {name: Threads(records).id_of(story) for records, name, story in self._stories()}
        return Counter((same, ids[a] == ids[b]) for a, b, same in self.pairs)

    def _stories(self) -> Iterator[tuple[Records, str, Story]]:
        """Give each article's id with its story, and the records that have that in hand."""
        for records, articles in every_article(self.store):
            yield from ((records, each.name.id, records.story_of(each)) for each in articles)

    def _examples(self) -> list[Example]:
        first = {name: int.from_bytes(story.began) for _, name, story in self._stories()}
        labels = {frozenset((first[a], first[b])): same for a, b, same in self.pairs}
        keys = sorted(map(record_id_of, chain.from_iterable(walk(self.store, STORIES))))
        recent, examples = RecentStories(), []
        for some in batches_of(keys, STORIES_PER_STEP):
            found = recent.at(recent.add(first_articles(Records(self.store), some), Aliases()))
            by_name = signals_of(found)
            signals = np.stack(np.broadcast_arrays(*(by_name[n] for n in WEIGHTS)), axis=-1)
            for (own, *others), rows in zip(found["record_id"].tolist(), signals, strict=True):
                pairs = [frozenset((own, other)) for other in others]
                examples += [(rows[at], labels[p]) for at, p in enumerate(pairs) if p in labels]
        return examples


def fitted(feeds: list[Feed]) -> Weights:
    rows, labels = zip(*chain.from_iterable(feed.examples for feed in feeds), strict=True)
    model = LogisticRegression(C=10, max_iter=1000).fit(rows, labels)
    weights = dict(zip(WEIGHTS, model.coef_[0].tolist(), strict=True))
    weights["constant"] += float(model.intercept_[0])
    return {name: round(weight, 2) for name, weight in weights.items()}


def figures(counts: Counter[tuple[bool, bool]]) -> str:
    found, false, missed = counts[True, True], counts[False, True], counts[True, False]
    precision, recall = found / (found + false), found / (found + missed)
    f1 = 2 * found / (2 * found + false + missed)
    return f"precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}"


def main(labels_path: Path, folder: Path) -> None:
    labels = defaultdict(list)
    with labels_path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            labels[row["corpus"]].append(row)
    feeds = {name: Feed(folder / f"{name}.jsonl.gz", rows) for name, rows in labels.items()}
    pooled = Counter[tuple[bool, bool]]()
    for name, feed in feeds.items():
        counts = feed.verdicts(fitted([other for other in feeds.values() if other is not feed]))
        print(f"{name:12}{figures(counts)}")
        pooled += counts
    print(f"{'all':12}{figures(pooled)}")
    print(json.dumps(fitted(list(feeds.values())), indent=4))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
