"""What teasers cost: `python -m benchmarks.teasers FEED...`, on feeds of full texts.

Each feed is judged as it is, and again with a teaser before each article. The teaser has the
article's id, source, address and headline, and the start of its text. A pair is two articles that
end in the same story, once the notices are followed.

With `--outlets N`, it times the merges instead. N outlets, and then ten times as many, reprint the
feed's first article, each after a teaser of its own.
"""

import argparse
import random
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

from benchmarks.feeds import articles_in
from streamdedup import Article, Settings
from streamdedup.core.engine import Engine
from streamdedup.core.outcome import in_final_stories
from streamdedup.model.batches import BATCH_SIZE, batches_of
from streamdedup.similarity.fingerprint.fingerprint import Prepared

Pairs = set[tuple[str, str]]


def teaser_of(article: Article, characters: int) -> Article:
    return replace(article, text=(article.text or "")[:characters] + "…", html=None)


def with_teasers(articles: list[Article], characters: int, lag: int) -> list[Article]:
    """Give the feed with teasers, each of which comes up to `lag` articles before its page."""
    chance, timed = random.Random(1), []
    for position, article in enumerate(articles):
        timed.append((float(position), article))
        if len(article.text or "") > characters:
            timed.append((position - chance.uniform(0.1, lag), teaser_of(article, characters)))
    return [article for _, article in sorted(timed, key=lambda each: each[0])]


def judge(articles: list[Article]) -> tuple[Pairs, int]:
    """Give the pairs, and count the articles that got `new-story` more than once."""
    with closing(Engine(Settings())) as engine:
        prepared = (each for each in engine.prepare(articles) if isinstance(each, Prepared))
        placed = in_final_stories(engine.process_all(prepared))
    begun = Counter(e.id for e, _ in placed if e.type == "new-story" and not e.redelivered)
    stories = defaultdict(list)
    for article_id, story_id in sorted({event.id: story for event, story in placed}.items()):
        stories[story_id].append(article_id)
    pairs = {pair for ids in stories.values() for pair in combinations(ids, 2)}
    return pairs, sum(count > 1 for count in begun.values())


def reprints(article: Article, outlets: int, order: str) -> list[Article]:
    """Give each outlet's teaser, in words of its own, and then their pages in this order."""
    chance, words = random.Random(1), sorted(set((article.text or "").split()))
    pages = [
        replace(article, id=n, source=f"outlet{n}", url=f"https://outlet{n}.example/news/report")
        for n in range(outlets)
    ]
    teasers = [
        replace(page, title=None, text=" ".join(chance.choices(words, k=30))) for page in pages
    ]
    if order == "shuffled":
        chance.shuffle(pages)
    return teasers + (pages[::-1] if order == "reversed" else pages)


def time_merges(articles: list[Article], batch_size: int) -> tuple[float, int]:
    """Give the CPU seconds that judging takes, and the number of stories in the end."""
    with closing(Engine(Settings())) as engine:
        batches = batches_of(engine.fingerprinter.prepare_all(articles), batch_size)
        start = time.process_time()
        outcomes = [outcome for batch in batches for outcome in engine.process(batch)]
        seconds = time.process_time() - start
    return seconds, len({story_id for _, story_id in in_final_stories(outcomes)})


def report_merges(article: Article, outlets: int) -> None:
    for batch_size, order in product((BATCH_SIZE, 1), ("same", "shuffled", "reversed")):
        (few, _), (many, stories) = (
            time_merges(reprints(article, count, order), batch_size)
            for count in (outlets, 10 * outlets)
        )
        print(
            f"batches of {batch_size:3}, {order:8} order: {few:5.2f} s, then {many:6.2f} s,"
            f" {many / few:5.1f} times as long; stories: {stories}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", nargs="+", type=Path)
    parser.add_argument("--characters", type=int, default=250, help="of a teaser's text")
    parser.add_argument("--lag", type=int, default=200, help="articles until the page, at most")
    parser.add_argument("--outlets", type=int, help="time the merges of so many teasers")
    options = parser.parse_args()
    for feed in options.feeds:
        articles = articles_in(feed)
        if options.outlets:
            report_merges(articles[0], options.outlets)
            continue
        alone, _ = judge(articles)
        found, twice = judge(with_teasers(articles, options.characters, options.lag))
        lost, added = (len(each) / max(1, len(alone)) for each in (alone - found, found - alone))
        print(
            f"{feed.name:22} {len(alone):6,} pairs  lost {lost:6.1%}  added {added:6.1%}"
            f"  new-story twice {twice:,} of {len(articles):,}",
            flush=True,
        )


if __name__ == "__main__":
    main()
