"""Takes batches of read items through the engine, and keeps each refusal in its place."""

from collections.abc import Callable, Iterable, Iterator

from streamdedup.article import Article
from streamdedup.engine.batching import ReadBatch
from streamdedup.engine.engine import Engine
from streamdedup.engine.outcome import Outcome
from streamdedup.errors import InvalidArticleError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.inputs.items import Item, Refusal

# This is what fingerprinting gave for each article of a batch.
Results = list[Prepared | InvalidArticleError]


def judged(
    engine: Engine, batch: ReadBatch, results: Results, ticket: bytes = b""
) -> Iterator[tuple[Item, Outcome] | Refusal]:
    """Judge a fingerprinted batch. Gives each item with its outcome, or its refusal, in order."""
    entries = list(matched_up(batch, results))
    articles = [entry[1] for entry in entries if not isinstance(entry, Refusal)]
    for article in articles:
        article.ticket = ticket
    outcomes = iter(engine.process(articles))
    for entry in entries:
        yield entry if isinstance(entry, Refusal) else (entry[0], next(outcomes))


def matched_up(batch: ReadBatch, results: Results) -> Iterator[tuple[Item, Prepared] | Refusal]:
    """Give each item with its fingerprint, or a refusal if it could not be read or prepared."""
    remaining = iter(results)
    for item in batch:
        if isinstance(item, Refusal):
            yield item
        elif isinstance(result := next(remaining), Prepared):
            result.record = item.record
            yield item, result
        else:
            yield Refusal(item.place, result)


def articles_in(batch: ReadBatch) -> list[Article]:
    """Give the articles of a batch, without the refusals."""
    return [item.article for item in batch if isinstance(item, Item)]


def prepare_here(
    prepare: Callable[[list[Article]], Iterable[Prepared | InvalidArticleError]],
    batches: Iterable[ReadBatch],
) -> Iterator[tuple[ReadBatch, Results]]:
    """Fingerprint each batch in this process, as parallel.py does in several."""
    return ((batch, list(prepare(articles_in(batch)))) for batch in batches)
