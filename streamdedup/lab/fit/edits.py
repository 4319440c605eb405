"""Edits of a feed's own articles that give a pair whose answer is known."""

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
_FIGURE = re.compile(r"\d+")
_SENTENCE_WORDS = 15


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


class Duplicates(Editor):
    """Edits that leave an article the same report."""

    def edits(self) -> Edits:
        return {
            self.new_headline: 2,
            self.no_headline: 1,
            self.trimmed: 2,
            self.extended: 1,
            self.snippets: 2,
            self.updated: 2,
            self.reordered: 1,
            self.misread: 3,
            self.corrected: 1,
            self.typo: 1,
            self.reworded: 1,
            self.dressed: 1,
            self.empty_body: 1,
            self.same_address: 2,
            self.sent_again: 1,
        }

    def new_headline(self, a: Article) -> Both:
        """Give the copy a headline as an editor might: some words of the text, among others."""
        words = [word for word in words_in(a.text)[:60] if len(word) > 5 or not word.isascii()]
        mixed = self.chance.sample(words, min(len(words), self.chance.randint(2, 5)))
        mixed += words_in(self.article().title)[:3]
        self.chance.shuffle(mixed)
        return a, replace(a, title=" ".join(mixed))

    def no_headline(self, a: Article) -> Both:
        copy = self.chance.choice([self.trimmed, self.reordered, self.extended, self.corrected])(a)
        first = replace(a, title=self.chance.choice([a.title, None]))
        return first, replace(copy[1] if copy else a, title=None)

    def trimmed(self, a: Article) -> Both:
        copy = self.chance.choice([a, self.new_headline(a)[1]])
        length = self.chance.randint(18, max(18, len(words_in(a.text)) * 2 // 3))
        return a, replace(copy, text=part_of(a.text, 0, length))

    def extended(self, a: Article) -> Both:
        return a, replace(a, text=f"{a.text}\n{self.article(10, 40, 80).text}")

    def snippets(self, _: Article) -> Both | None:
        """Give two overlapping cuts from the same text, as a search engine shows its hits."""
        a, length = self.article(1000), self.chance.randint(25, 45)
        spare = len(words_in(a.text)) - length - 10
        if spare < 0:
            return None
        start, shift = self.chance.randint(0, spare), self.chance.randint(0, length // 4)
        title = self.chance.choice([a.title, self.on_the_topic_of(a, self.new_headline(a)[1])])
        first, second = part_of(a.text, start, length), part_of(a.text, start + shift, length)
        return replace(a, text=first), Article(title=title, text=second)

    def updated(self, _: Article) -> Both | None:
        """Make a later version with much the same headline, and up to a third of its text new."""
        a, news = self.article(100, 200, 400), words_in(self.article(1000).text)
        words, rate = words_in(a.text), self.chance.uniform(0.1, 0.35)
        if len(words) < 80:
            return None
        for at in range(0, len(words), _SENTENCE_WORDS):
            if self.chance.random() < rate:
                words[at : at + _SENTENCE_WORDS] = self.chance.choices(news, k=_SENTENCE_WORDS)
        more = self.chance.choices(news, k=self.chance.choice([0, 50, 300]))
        title = words_in(a.title)
        for _time in range(self.chance.randint(0, len(title) // 3)):
            title[self.chance.randrange(len(title))] = self.chance.choice(words[:50])
        both = a, Article(title=" ".join(title), text="".join(words + more))
        sources = self.chance.choice([("a", "a"), ("a", "b"), (None, None)])
        return self.labelled(both, sources, self.chance.uniform(0, 12))

    def reordered(self, a: Article) -> Both:
        half = len(words_in(a.text)) // 2
        return a, replace(a, text=f"{part_of(a.text, half, 1000)}\n{part_of(a.text, 0, half)}")

    def misread(self, a: Article) -> Both:
        """Mistake, lose or split apart some characters, as a scan of bad print does."""
        text, rate = a.text or "", self.chance.uniform(0.005, 0.07)
        misread = _FIGURE.sub(lambda figure: self.chance.choice([figure[0]] * 2 + ["81"]), text)
        noisy = (
            self.chance.choice([self.chance.choice(text)] * 3 + ["", f"{c} "])
            if self.chance.random() < rate
            else c
            for c in misread
        )
        return self.chance.choice([a, Article(text=text)]), Article(text="".join(noisy))

    def corrected(self, a: Article) -> Both | None:
        text = _FIGURE.sub("57", a.text or "", 1)
        return (a, replace(a, text=text)) if len(words_in(text)) >= 60 else None

    def typo(self, a: Article) -> Both | None:
        title = re.sub(r"(?<=\b[a-z]{5})[a-z]", "", a.title or "", count=1)
        if len(words_in(title)) < 8:
            return None
        return self.labelled((Article(title=a.title), Article(title=title)), ("a", "a"), 0.5)

    def reworded(self, a: Article) -> Both:
        """Give both a headline that is the text's opening, but let them differ in a word."""
        words = words_in(a.text)[: self.chance.randint(6, 10)]
        at = self.chance.randrange(1, len(words))
        first, second = (
            "".join([*words[:at], f" {self.name().lower()} ", *words[at + 1 :]]) for _ in range(2)
        )
        return replace(a, title=first), replace(a, title=second)

    def dressed(self, a: Article) -> Both:
        """Add a word or two to the headline, either bare or set off by a bar as outlets do."""
        extra = part_of(self.article().title, 0, self.chance.randint(1, 2))
        titles = [f"{a.title} {extra}", f"{a.title} | {extra}", f"{extra} | {a.title}"]
        title = self.chance.choice(titles)
        text = a.text if "|" not in title or self.chance.random() < 0.4 else None
        return self.chance.choice([a, replace(a, text=text)]), Article(title=title, text=text)

    def empty_body(self, a: Article) -> Both | None:
        nothing = self.chance.choice([None, a.title, part_of(self.article().text, 5, 6)])
        return (a, replace(a, text=nothing)) if len(words_in(a.title)) >= 7 else None

    def same_address(self, a: Article) -> Both:
        """Give two forms that share little text, at addresses with the same article number."""
        url = "https://news.example/story-123456"
        other_url = self.chance.choice([url, url, url.replace("story", "update")])
        half = len(words_in(a.text)) // 2
        first, later = part_of(a.text, 0, min(30, half)), part_of(a.text, half, 30)
        copies = [
            replace(a, text=later),
            replace(a, text=part_of(self.article().text, 5, 12)),
            replace(a, title=self.article().title, text=first),
            Article(title=part_of(a.text, 0, 10), text=later),
        ]
        return replace(a, text=first, url=url), replace(self.chance.choice(copies), url=other_url)

    def sent_again(self, a: Article) -> Both | None:
        """Have the same source send a long text again, a day or more later, with a new headline."""
        if len(words_in(a.text)) <= 120:
            return None
        return self.labelled(self.new_headline(a), ("a", "a"), self.chance.uniform(24, 2000))


class LookAlikes(Editor):
    """Edits that give two different reports with much in common."""

    def edits(self) -> Edits:
        return {
            self.wrong_body: 3,
            self.front_page: 1,
            self.shared_footer: 2,
            self.follow_up: 2,
            self.quoted_whole: 2,
            self.stock_blurb: 2,
            self.refilled_form: 2,
            self.other_subject: 2,
            self.next_number: 1,
            self.other_speaker: 1,
            self.other_opening: 1,
            self.next_day: 1,
            self.shared_address: 1,
            self.same_headline: 1,
        }

    def wrong_body(self, a: Article) -> Both:
        """Put the same body under two unrelated headlines, as a crawler does by mistake."""
        return replace(a, title=self.article().title), replace(a, title=self.article().title)

    def front_page(self, a: Article) -> Both:
        teasers = "\n".join(self.article(40).text or "" for _ in range(30))
        return self.wrong_body(replace(a, text=teasers))

    def shared_footer(self, _: Article) -> Both:
        footer, has_titles = self.article(40, 80, 120).text, self.chance.random() < 0.5
        a, b = (
            Article(title=own.title if has_titles else None, text=f"{own.text}\n{footer}")
            for own in (self.article(8, 12, 20, 30), self.article(8, 12, 20, 30))
        )
        return a, b

    def follow_up(self, _: Article) -> Both:
        """Make another report, under half of which is background or a quotation from the first."""
        first, own = self.article(150, 300, 1000), self.article(100, 200, 400)
        ours, theirs = words_in(own.text), words_in(first.text)
        count = round(min(1.3 * len(ours), len(theirs)) * self.chance.uniform(0.3, 0.48))
        start = self.chance.choice([0, (len(theirs) - count) // 2, len(theirs) - count])
        at = self.chance.choice([len(ours) // 2, len(ours)])
        text = " ".join(map("".join, (ours[:at], theirs[start : start + count], ours[at:])))
        return first, Article(title=self.chance.choice([own.title, own.title, None]), text=text)

    def quoted_whole(self, _: Article) -> Both | None:
        """Give a brief, and another report that takes it in as background after its own lead."""
        brief, own = self.article(60, 100, 150, 250), self.article(100, 200, 400, 1000)
        words = words_in(own.text)
        if len(words) < 80 or len(words_in(brief.text)) < 50:
            return None
        at = self.chance.randint(50, len(words))
        text = " ".join(["".join(words[:at]), brief.text or "", "".join(words[at:])])
        return brief, Article(title=self.on_the_topic_of(brief, own), text=text)

    def stock_blurb(self, _: Article) -> Both:
        """Give two summaries of the same outlet that open with its blurb, and have little else."""
        blurb = self.article(15, 25, 40).text
        a, b = (self.article(0, 5, 10, 15) for _ in range(2))
        both = replace(a, text=f"{blurb} {a.text}"), replace(b, text=f"{blurb} {b.text}")
        return self.labelled(both, ("a", "a"), self.chance.choice([0, 0, 2, 24, 100]))

    def refilled_form(self, _: Article) -> Both:
        """Fill in a form twice, with a figure every few words, and perhaps a name at the top."""
        form, step = self.article(25, 40, 60, 100), self.chance.randint(6, 12)
        title = self.chance.choice([form.title, "{} " + part_of(form.title, 0, 4), None])

        def filled() -> Article:
            name, words = self.name(), words_in(form.text)
            words[::step] = [f" {self.chance.randrange(999)} " for _ in words[::step]]
            if title and "{}" in title:
                return Article(title=title.replace("{}", name), text=f"{name} {''.join(words)}")
            return Article(title=title, text="".join(words))

        return filled(), filled()

    def other_subject(self, _: Article) -> Both:
        """Give two headlines that differ in a name, over the same notice or none."""
        words = words_in(self.article().title)[: self.chance.randint(2, 7)]
        at, length = self.chance.choice([0, 0, 1, len(words)]), self.chance.choice([1, 1, 2])
        texts = [None, self.article(15, 30, 60, 200).text, self.article(15, 30).text]
        cases: list[Callable[[str], str]] = [str.strip, str.strip, str.upper, str.lower, str.title]
        text, case = self.chance.choice(texts), self.chance.choice(cases)
        names = (" ".join(self.name() for _ in range(length)) for _ in range(2))
        a, b = (
            Article(title=case(" ".join([*words[:at], name, *words[at:]])), text=text)
            for name in names
        )
        return a, b

    def other_speaker(self, _: Article) -> Both:
        """Give the same notice twice without a headline, each time opening with another name."""
        text = self.article(20, 30, 50).text
        return Article(text=f"{self.name()} {text}"), Article(text=f"{self.name()} {text}")

    def other_opening(self, _: Article) -> Both:
        """Give two short notices of the same pattern, with no headline and the same long footer."""
        footer, words = self.article(50, 80).text, words_in(self.article().text)[:8]
        openings = (
            [f" {self.name().lower()} " if len(w) > 3 or not w.isascii() else w for w in words]
            for _ in range(2)
        )
        a, b = (Article(text=f"{''.join(opening)}\n{footer}") for opening in openings)
        return a, b

    def next_number(self, a: Article) -> Both:
        title = part_of(a.title, 0, self.chance.randint(3, 8))
        text = self.chance.choice([None, self.article(20, 60).text])
        m, n = self.chance.sample(range(1, 300), 2)
        return Article(title=f"{title} {m}", text=text), Article(title=f"{title} {n}", text=text)

    def next_day(self, a: Article) -> Both:
        """Put the same column's title over the summaries of two different days."""
        title = part_of(a.title, 0, self.chance.randint(3, 7))
        first, second = (replace(self.article(20, 40), title=title) for _ in range(2))
        return self.labelled((first, second), ("a", "a"), self.chance.choice([23, 24, 48, 168]))

    def shared_address(self, a: Article) -> Both:
        """Give unrelated texts the same address, or two headlines a section's stock text."""
        if self.chance.random() < 0.5:
            return self.wrong_body(replace(self.article(20, 30), url="https://news.example/sport"))
        url = self.chance.choice(["https://news.example/latest", "https://news.example/123456"])
        return replace(a, url=url), replace(self.article(), url=url)

    def same_headline(self, a: Article) -> Both | None:
        first, other = (replace(self.article(100, 200, 1000), title=a.title) for _ in range(2))
        is_long = min(len(words_in(first.text)), len(words_in(other.text))) >= 90
        return (first, other) if is_long else None
