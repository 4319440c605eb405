"""From a batch of read items to outcomes, with each refusal kept in its place."""

from collections.abc import Callable, Iterable, Iterator

from streamdedup.article import Article
from streamdedup.engine.batch import Outcome
from streamdedup.engine.batching import Entries
from streamdedup.engine.engine import Engine
from streamdedup.errors import InvalidArticleError
from streamdedup.fingerprint.fingerprint import Prepared
from streamdedup.inputs.items import Item, Refusal

Results = list[Prepared | InvalidArticleError]


def judged(
    engine: Engine, batch: Entries, results: Results, ticket: bytes = b""
) -> Iterator[tuple[Item, Outcome] | Refusal]:
    articles = [result for result in results if isinstance(result, Prepared)]
    for article in articles:
        article.ticket = ticket
    outcomes = iter(engine.process(articles))
    for entry in matched_up(batch, results):
        yield entry if isinstance(entry, Refusal) else (entry[0], next(outcomes))


def matched_up(batch: Entries, results: Results) -> Iterator[tuple[Item, Prepared] | Refusal]:
    remaining = iter(results)
    for item in batch:
        if isinstance(item, Refusal):
            yield item
        elif isinstance(result := next(remaining), Prepared):
            yield item, result
        else:
            yield Refusal(item.place, result)


def articles_in(batch: Entries) -> list[Article]:
    return [item.article for item in batch if isinstance(item, Item)]


def prepare_here(
    prepare: Callable[[list[Article]], Iterable[Prepared | InvalidArticleError]],
    batches: Iterable[Entries],
) -> Iterator[tuple[Entries, Results]]:
    return ((batch, list(prepare(articles_in(batch)))) for batch in batches)
