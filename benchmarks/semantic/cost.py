"""How much is encoded for a crawl, and how long its look-up takes among many dispatches."""

import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.feeds import articles_in
from streamdedup import Article, Settings
from streamdedup.core.index.update import write
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.wire.engine import WireEngine
from streamdedup.wire.gathering import WireDesk
from streamdedup.wire.meaning.dispatches import Dispatches, document_of, put_sentences
from streamdedup.wire.meaning.document import Document
from streamdedup.wire.meaning.encoder import Encoder
from tests.texts import made_up

_SENTENCES_OF_A_FILLER = 15


def report_cost(wire: Path, crawl: Path, size: int, model: str | None) -> None:
    """Print the cost of a crawl, against the wire's dispatches and fillers up to this size."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "wire.db")
        settings = Settings(store=path, as_reference=True, semantic=True, sentence_model=model)
        _fill(settings, articles_in(wire), size)
        print(f"reference: {size:,} dispatches, {path.stat().st_size / size / 1000:.1f} KB each")
        of_crawl = replace(settings, store=None, as_reference=False, reference=path)
        for batch_size, most in ((BATCH_SIZE, None), (1, 200)):
            with closing(WireDesk(of_crawl, fills=False)) as desk:
                _time(desk, articles_in(crawl)[:most], batch_size)


def _fill(settings: Settings, wire: list[Article], size: int) -> None:
    """Store the wire's dispatches, and then fillers up to this size.

    Fillers consist of sentences that are drawn from the wire, so they need no encoding.
    """
    with closing(WireEngine(settings)) as engine:
        dispatches, started = engine.fingerprinter.prepare_all(wire), time.perf_counter()
        list(engine.process_all(dispatches))
        print(f"filling: {len(wire) / (time.perf_counter() - started):.1f} dispatches a second")
        encoder, _ = engine.sentence_models.for_store(None)
        documents = filter(None, (document_of(each, engine.fingerprinter) for each in dispatches))
        pool = [sentence for each in documents for sentence in each.sentences]
        [vectors], chance = encoder.encode([pool]), random.Random(0)
        for numbers in batches_of(range(size - len(wire)), BATCH_SIZE):
            with patch.object(WireEngine, "_encoder_for", return_value=None):
                outcomes = engine.process(engine.fingerprinter.prepare_all(map(made_up, numbers)))
            drawn = [chance.sample(range(len(pool)), _SENTENCES_OF_A_FILLER) for _ in outcomes]
            fillers = {
                outcome.record_id: Document([pool[at] for at in own], vectors[own])
                for outcome, own in zip(outcomes, drawn, strict=True)
            }
            write(engine.store, partial(put_sentences, fillers))


def _time(desk: WireDesk, crawl: list[Article], batch_size: int) -> None:
    seconds: dict[str, float] = dict.fromkeys(("encoding", "look-up"), 0)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> object:
            started = time.perf_counter()
            result = function(*arguments)
            seconds[name] += time.perf_counter() - started
            return result

        return call

    counts: list[int] = []
    desk.sentence_models.on_progress = counts.append
    articles, started = desk.fingerprinter.prepare_all(crawl), time.perf_counter()
    with (
        patch.object(Encoder, "encode", timed("encoding", Encoder.encode)),
        patch.object(Dispatches, "near", timed("look-up", Dispatches.near)),
        patch.object(Dispatches, "catch_up", timed("look-up", Dispatches.catch_up)),
    ):
        for batch in batches_of(articles, batch_size):
            desk.add_crawl(batch)
    total = time.perf_counter() - started
    print(
        f"{len(crawl):,} articles in batches of {batch_size}: {len(crawl) / total:.1f} a second;"
        f" {sum(counts) / len(crawl):.2f} sentences encoded for each;"
        f" look-up takes {seconds['look-up'] / seconds['encoding']:.3f} of the encoding time, and"
        f" all but encoding {total / seconds['encoding'] - 1:.3f};"
        f" found {dict(Counter(each.pickup.match for each in desk.findings()))}"
    )
