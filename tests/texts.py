"""Articles for tests: written ones in four languages, and made-up ones in any number."""

import json
import random
import tomllib
from pathlib import Path
from types import SimpleNamespace

from streamdedup import Article

ROOT = Path(__file__).parent.parent
EXAMPLE_FEED = ROOT / "examples" / "feed.jsonl"
OTHER_REPORTS = ROOT / "examples" / "other_reports.jsonl"
DATA = Path(__file__).parent / "data"

TEXTS = {
    lang: SimpleNamespace(lang=lang, body="\n".join(texts["story"]), **texts)
    for lang, texts in tomllib.loads((DATA / "texts.toml").read_text(encoding="utf-8")).items()
}
EN = TEXTS["en"]


def made_up_words(seed, count=120):
    chance = random.Random(seed)
    return ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(count)]


def made_up(story, copy=0):
    """Copies of one story differ in their last word, their id and their source."""
    text = " ".join(made_up_words(story) + made_up_words(f"{story}/{copy}", 1))
    return Article(id=f"{story}-{copy}", source=f"site{copy}", text=text)


def mixed_feed(size, seed=0):
    """Stories, edits, trims, forms, thin items and redeliveries, interleaved."""
    chance, feed = random.Random(seed), []
    footer = made_up_words("footer", 50)
    for number in range(size):
        words = made_up_words(chance.randrange(size // 4), 90)
        for _ in range(chance.choice([0, 0, 2, 8, 25])):
            words[chance.randrange(len(words))] = made_up_words(chance.random(), 1)[0]
        words = chance.choice([words, words, words[:35], words[40:], words + footer, words[:1]])
        article = Article(id=number, source=f"site{number % 3}", text=" ".join(words))
        feed.append(chance.choice(feed) if feed and chance.random() < 0.05 else article)
    return feed


def as_record(article):
    return {name: getattr(article, name) for name in article.__slots__ if getattr(article, name)}


def write_feed(path, articles):
    lines = (json.dumps(as_record(article), ensure_ascii=False) + "\n" for article in articles)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    return path


def flags_of(settings):
    return "--store", settings.store, "--namespace", settings.namespace
