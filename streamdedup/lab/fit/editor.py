"""What the edits in duplicates.py and look_alikes.py share. Each gives a pair with a known answer.

The edits are made to a feed's own articles, so they teach the model in that feed's language.
"""

import random
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from streamdedup.model.article import Article
from streamdedup.similarity.text.clean import Text

# These are the earlier article, the later one, and then any other stories that show a habit.
Made = list[Article]
# Each edit, with how often it is made. One that gives None does not suit that article.
Edits = dict[Callable[[Article], Made | None], int]

# An edit puts this into a text, and then fills its place in differently for each article.
SLOT = "\N{OBJECT REPLACEMENT CHARACTER}"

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


def filled(form: Article, *fillings: str) -> Made:
    """Give an article for each filling, which takes the place of every SLOT."""
    title, text = form.title or "", form.text or ""
    return [
        replace(form, title=title.replace(SLOT, f), text=text.replace(SLOT, f)) for f in fillings
    ]


class Editor:
    """Draws a feed's articles, and words, names and labels, at random."""

    def __init__(self, texts: list[Text], chance: random.Random) -> None:
        self._texts, self.chance, self.pick = texts, chance, chance.choice

    def article(self, *lengths: int) -> Article:
        """Give a random article, cut to one of these numbers of words, or to a usual length."""
        title, body = self.pick(self._texts)
        length = self.pick(lengths or (25, 40, 100, 200, 1000))
        return Article(title=title, text=part_of(body, 0, length))

    def word(self) -> str:
        return self.pick(words_in(self.article().title)).strip().lower()

    def name(self) -> str:
        """Make up a name."""
        return "".join(self.chance.choices("bdfgklmnprstvaeiou", k=7)).title()

    def edited(self, text: str | None, new: str, replaced: int) -> str:
        """Put `new` somewhere within a text, in the place of so many words."""
        words = words_in(text)
        at = self.chance.randint(1, len(words) - 1 - replaced)
        return "".join([*words[:at], f" {new} ", *words[at + replaced :]])

    def on_the_topic_of(self, a: Article, other: Article) -> str:
        """Give the headline of `other` with a few words of `a`'s, as a follow-up's would have."""
        theirs, own = words_in(a.title), words_in(other.title)
        start, count = self.chance.randrange(len(theirs)), self.chance.randint(0, len(theirs) // 3)
        return "".join([*theirs[start : start + count], " ", *own])

    def retitled(self, a: Article, title: str, *texts: tuple[str, str]) -> Made:
        """Give the article and one with this title, over a pair of `texts` or no shared text."""
        first, second = part_of(a.text, 0, 25), part_of(a.text, 25, 25)
        unshared = self.pick([("", ""), ("", ""), (first, ""), (first, second)])
        first, second = self.pick([unshared, *texts])
        return [replace(a, text=first), Article(title=title, text=second)]

    def forms(self, count: int) -> Made:
        """Fill in the same form several times, with figures, and mostly with a name."""
        form = self.article(25, 40, 60, 100, 300, 1000, 1000)
        words = words_in(form.text)
        is_long = len(words) > 100
        most = self.chance.randint(8, 30)
        slots = min(most, max(2, len(words) // self.chance.randint(6, 12)))
        places = self.chance.sample(range(len(words)), slots)
        if is_long or self.chance.random() < 0.6:
            words[self.pick([0, self.chance.randint(0, len(words) // 8)])] += f" {SLOT} "
        start, rest = part_of(form.title, 0, self.chance.randint(0, 2)), part_of(form.title, 2, 8)
        named = self.pick([f"{start} {SLOT} {rest}", f"{SLOT} {part_of(form.text, 2, 4).lower()}"])
        title = self.pick([part_of(form.title, 0, 5), named, named, named, None])
        forms = []
        for _ in range(count):
            own = words.copy()
            for at in places:
                # A long form has tables and free fields, so its entries differ in length too.
                figure, more = self.chance.randrange(999), self.article(1, 2, 8).text
                entries = [figure, figure, f"{figure} {more}", more, self.name(), ""]
                own[at] += f" {self.pick(entries) if is_long else figure} "
            name = " ".join(self.name() for _ in range(self.chance.randint(1, 3)))
            forms += filled(Article(title=title, text="".join(own)), name)
        return forms

    def furnished(self, pair: Made, others: int) -> Made:
        """Add other stories, and give all the same footer, and perhaps the same title."""
        footer = self.article(40, 80, 120, 300).text
        name = part_of(self.article().title, 0, self.chance.randint(2, 8))
        title = name if others > 1 and self.chance.random() < 0.5 else None
        made = [*pair, *(self.article() for _ in range(others))]
        made = [replace(a, title=title or a.title, text=f"{a.text}\n{footer}") for a in made]
        return self.from_an_outlet(made, None, 0, 2, 24) if others else made

    def from_an_outlet(self, made: Made, *hours: float | None) -> Made:
        return self._labelled(made, ("a", "a"), self.pick(hours))

    def from_others(self, made: Made, *hours: float | None) -> Made:
        """Give the articles different sources, or none."""
        return self._labelled(
            made, self.pick([("a", "b"), ("a", "b"), (None, None)]), self.pick(hours)
        )

    def with_labels(self, made: Made) -> Made:
        """Add sources and dates that say nothing of the answer, unless the edit set its own."""
        if made[0].id:
            return made
        label = self.pick([self.from_an_outlet, *[self.from_others] * 3])
        return label(made, None, None, 0, 0.5, 2, 6, 20)

    def _labelled(
        self, made: Made, sources: tuple[str | None, str | None], hours: float | None
    ) -> Made:
        """Give the first article the first source, and the rest the second.

        They are dated so many hours apart, or not at all. Half of the time, they get URLs too.
        """
        has_urls, labelled = self.chance.random() < 0.5, []
        for at, a in enumerate(made):
            source = sources[at > 0]
            url = f"https://{source}.example/{50_000 + at}" if source and has_urls else None
            moment = (
                None if hours is None else (_SOME_DAY + timedelta(hours=at * hours)).isoformat()
            )
            a = replace(a, id=a.id or f"item {at}", url=a.url or url)
            labelled.append(replace(a, source=source, published=moment))
        return labelled
