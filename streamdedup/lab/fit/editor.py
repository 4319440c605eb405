"""What every edit needs: a feed's texts, and chance."""

import random
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from streamdedup.model.article import Article
from streamdedup.similarity.text.clean import Text

Both = tuple[Article, Article]
# Each edit, with how often it is made. One that gives None does not suit that article.
Edits = dict[Callable[[Article], Both | None], int]

# A word, or about a word's worth of a script without spaces, with the space after it.
_WORD = re.compile(
    r"[\u3040-\u9fff]{1,2}\W*|[\u0e00-\u0e7f]{1,4}\W*|[^\s\u0e00-\u0e7f\u3040-\u9fff]+\s*"
)
_SOME_DAY = datetime(2020, 6, 1)


def words_in(text: str | None) -> list[str]:
    """Cut a text into words, each of which keeps the space after it."""
    return _WORD.findall(text or "")


def part_of(text: str | None, start: int, count: int) -> str:
    return "".join(words_in(text)[start : start + count])


class Editor:
    """Draws a feed's articles, and names and labels, at random."""

    def __init__(self, texts: list[Text], chance: random.Random) -> None:
        self._texts, self.chance = texts, chance

    def article(self, *lengths: int) -> Article:
        """Give a random article, cut to one of these numbers of words, or to a usual length."""
        title, body = self.chance.choice(self._texts)
        length = self.chance.choice(lengths or (25, 40, 100, 200, 1000))
        return Article(title=title, text=part_of(body, 0, length))

    def with_labels(self, both: Both) -> Both:
        """Add sources and dates that say nothing of the answer, unless the edit set its own."""
        if both[0].source:
            return both
        sources = self.chance.choice([(None, None), ("a", "a"), ("a", "b"), ("a", "b")])
        hours = self.chance.choice([None, None, 0, 0.5, 2, 6, 20])
        return self.labelled(both, sources, hours)

    def on_the_topic_of(self, a: Article, other: Article) -> str:
        """Give the headline of `other` with a few words of `a`'s, as a follow-up's would have."""
        theirs, own = words_in(a.title), words_in(other.title)
        start, count = self.chance.randrange(len(theirs)), self.chance.randint(0, len(theirs) // 3)
        return "".join([*theirs[start : start + count], " ", *own])

    def name(self) -> str:
        """Make up a name."""
        return "".join(self.chance.choices("bdfgklmnprstvaeiou", k=7)).title()

    def labelled(
        self, both: Both, sources: tuple[str | None, str | None], hours: float | None
    ) -> Both:
        """Give the pair with these sources, and dated so many hours apart or else not at all."""
        times: list[str | None] = [None, None]
        if hours is not None:
            times = [(_SOME_DAY + timedelta(hours=h)).isoformat() for h in (0, hours)]
        a, b = (replace(both[at], source=sources[at], published=times[at]) for at in (0, 1))
        return a, b
