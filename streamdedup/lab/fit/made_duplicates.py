"""Edits that leave an article the same report."""

import re
from dataclasses import replace

from streamdedup.lab.fit.editor import Both, Editor, Edits, part_of, words_in
from streamdedup.model.article import Article

_FIGURE = re.compile(r"\d+")
_SENTENCE_WORDS = 15


class Duplicates(Editor):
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
        mixed = (
            self.chance.sample(words, min(len(words), self.chance.randint(2, 5)))
            + words_in(self.article().title)[:3]
        )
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
        return replace(a, text=part_of(a.text, start, length)), Article(
            title=title, text=part_of(a.text, start + shift, length)
        )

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
        title = self.chance.choice(
            [f"{a.title} {extra}", f"{a.title} | {extra}", f"{extra} | {a.title}"]
        )
        text = a.text if "|" not in title or self.chance.random() < 0.4 else None
        return self.chance.choice([a, replace(a, text=text)]), Article(title=title, text=text)

    def empty_body(self, a: Article) -> Both | None:
        nothing = self.chance.choice([None, a.title, part_of(self.article().text, 5, 6)])
        return (a, replace(a, text=nothing)) if len(words_in(a.title)) >= 7 else None

    def same_address(self, a: Article) -> Both:
        """Give two forms that share little text, at addresses with the same article number."""
        url = "https://news.example/story-123456"
        other_url = self.chance.choice([url, url, url.replace("story", "update")])
        later, first = (
            part_of(a.text, len(words_in(a.text)) // 2, 30),
            part_of(a.text, 0, min(30, len(words_in(a.text)) // 2)),
        )
        copy = self.chance.choice(
            [
                replace(a, text=later),
                replace(a, text=part_of(self.article().text, 5, 12)),
                replace(a, title=self.article().title, text=first),
                Article(title=part_of(a.text, 0, 10), text=later),
            ]
        )
        return replace(a, text=first, url=url), replace(copy, url=other_url)

    def sent_again(self, a: Article) -> Both | None:
        """Have the same source send a long text again, a day or more later, with a new headline."""
        is_long = len(words_in(a.text)) > 120
        return (
            self.labelled(self.new_headline(a), ("a", "a"), self.chance.uniform(24, 2000))
            if is_long
            else None
        )
