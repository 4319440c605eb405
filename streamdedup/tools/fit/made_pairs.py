"""Pairs whose answer is known, made by editing a feed's own articles.

Labelled pairs are mostly the hard ones. These add the plain kinds that every feed has sooner or
later, so that a model fitted on few labels still gets those right.
"""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from streamdedup.article import Article
from streamdedup.text.clean import plain_text

Both = tuple[Article, Article]

# A word, or about a word's worth of a script without spaces, with the space after it.
_WORD = re.compile(
    r"[\u3040-\u9fff]{1,2}\W*|[\u0e00-\u0e7f]{1,4}\W*|[^\s\u0e00-\u0e7f\u3040-\u9fff]+\s*"
)
_FIGURE = re.compile(r"\d+")
_SOME_DAY = datetime(2020, 6, 1)


def made_pairs(feed: list[Article], count: int) -> Iterator[tuple[str, bool, Article, Article]]:
    """The kind, whether it is a duplicate, and the two articles."""
    chance = random.Random(len(feed))
    texts = map(plain_text, chance.sample(feed, min(len(feed), 4 * count)))
    usable = [
        (t.title, t.body) for t in texts if len(_words(t.title)) >= 4 and len(_words(t.body)) >= 20
    ]
    if len(usable) < 10:
        return
    editor = _Editor(usable, chance)
    kinds = [(edit, True) for edit in editor.duplicates()] + [
        (e, False) for e in editor.look_alikes()
    ]
    for number in range(count):
        edit, is_duplicate = kinds[number % len(kinds)]
        if both := edit(editor.article()):
            yield edit.__name__, is_duplicate, *editor.with_labels(both)


def _words(text: str | None) -> list[str]:
    return _WORD.findall(text or "")


def _part(text: str | None, start: int, count: int) -> str:
    return "".join(_words(text)[start : start + count])


class _Editor:
    def __init__(self, texts: list[tuple[str, str]], chance: random.Random) -> None:
        self._texts, self._chance = texts, chance

    def article(self, *lengths: int) -> Article:
        """Whole, or cut to the length of a brief or a summary."""
        title, body = self._chance.choice(self._texts)
        return Article(
            title=title,
            text=_part(body, 0, self._chance.choice(lengths or (25, 40, 100, 200, 1000))),
        )

    def with_labels(self, both: Both) -> Both:
        """Sources and times that say nothing of the answer, unless the edit has set its own."""
        if both[0].source:
            return both
        sources = self._chance.choice([(None, None), ("a", "a"), ("a", "b"), ("a", "b")])
        hours = self._chance.choice([None, None, 0, 0.5, 2, 6, 20])
        return self._labelled(both, sources, hours)

    def duplicates(self) -> list[Callable[[Article], Both | None]]:
        return [
            self.new_headline, self.new_headline, self.no_headline, self.trimmed, self.trimmed, self.extended, self.reordered,
            self.misread, self.misread, self.misread, self.corrected, self.typo, self.reworded, self.dressed, self.empty_body,
            self.same_address, self.same_address, self.sent_again,
        ]  # fmt: skip

    def look_alikes(self) -> list[Callable[[Article], Both | None]]:
        return [
            self.wrong_body, self.wrong_body, self.wrong_body, self.front_page, self.shared_footer, self.shared_footer, self.refilled_form,
            self.refilled_form, self.other_subject, self.other_subject, self.next_number, self.other_speaker, self.other_opening, self.next_day, self.shared_address, self.same_headline,
        ]  # fmt: skip

    def new_headline(self, a: Article) -> Both:
        """An editor's: some words of the text, among others."""
        words = [word for word in _words(a.text)[:60] if len(word) > 5 or not word.isascii()]
        mixed = (
            self._chance.sample(words, min(len(words), self._chance.randint(2, 5)))
            + _words(self.article().title)[:3]
        )
        self._chance.shuffle(mixed)
        return a, replace(a, title=" ".join(mixed))

    def no_headline(self, a: Article) -> Both:
        copy = self._chance.choice([self.trimmed, self.reordered, self.extended, self.corrected])(a)
        return replace(a, title=self._chance.choice([a.title, None])), replace(
            (copy or (a, a))[1], title=None
        )

    def trimmed(self, a: Article) -> Both:
        copy = self._chance.choice([a, self.new_headline(a)[1]])
        return a, replace(
            copy,
            text=_part(a.text, 0, self._chance.randint(18, max(18, len(_words(a.text)) * 2 // 3))),
        )

    def extended(self, a: Article) -> Both:
        return a, replace(a, text=f"{a.text}\n{self.article(10, 40, 80).text}")

    def reordered(self, a: Article) -> Both:
        half = len(_words(a.text)) // 2
        return a, replace(a, text=f"{_part(a.text, half, 1000)}\n{_part(a.text, 0, half)}")

    def misread(self, a: Article) -> Both:
        """Characters are mistaken, lost or split apart, as in a scan of bad print."""
        text, rate = a.text or "", self._chance.uniform(0.005, 0.07)
        misread = _FIGURE.sub(lambda figure: self._chance.choice([figure[0]] * 2 + ["81"]), text)
        noisy = (
            self._chance.choice([self._chance.choice(text)] * 3 + ["", f"{c} "])
            if self._chance.random() < rate
            else c
            for c in misread
        )
        return self._chance.choice([a, Article(text=text)]), Article(text="".join(noisy))

    def corrected(self, a: Article) -> Both | None:
        text = _FIGURE.sub("57", a.text or "", 1)
        return (a, replace(a, text=text)) if len(_words(text)) >= 60 else None

    def typo(self, a: Article) -> Both | None:
        title = re.sub(r"(?<=\b[a-z]{5})[a-z]", "", a.title or "", count=1)
        return (Article(title=a.title), Article(title=title)) if len(_words(title)) >= 8 else None

    def reworded(self, a: Article) -> Both:
        """One word of a headline that says what the text opens with."""
        words = _words(a.text)[: self._chance.randint(6, 10)]
        at = self._chance.randrange(1, len(words))
        first, second = (
            "".join([*words[:at], f" {self._name().lower()} ", *words[at + 1 :]]) for _ in range(2)
        )
        return replace(a, title=first), replace(a, title=second)

    def dressed(self, a: Article) -> Both:
        """With a word or two that no rule knows for dressing, or only with what a rule does."""
        extra = _part(self.article().title, 0, self._chance.randint(1, 2))
        title = self._chance.choice(
            [f"{a.title} {extra}", f"{a.title} | {extra}", f"{extra} | {a.title}"]
        )
        text = a.text if "|" not in title or self._chance.random() < 0.4 else None
        return self._chance.choice([a, replace(a, text=text)]), Article(title=title, text=text)

    def empty_body(self, a: Article) -> Both | None:
        nothing = self._chance.choice([None, a.title, _part(self.article().text, 5, 6)])
        return (a, replace(a, text=nothing)) if len(_words(a.title)) >= 7 else None

    def same_address(self, a: Article) -> Both:
        url = "https://news.example/story-123456"
        other_url = self._chance.choice([url, url, url.replace("story", "update")])
        later, first = (
            _part(a.text, len(_words(a.text)) // 2, 30),
            _part(a.text, 0, min(30, len(_words(a.text)) // 2)),
        )
        copy = self._chance.choice(
            [
                replace(a, text=later),
                replace(a, text=_part(self.article().text, 5, 12)),
                replace(a, title=self.article().title, text=first),
                Article(title=_part(a.text, 0, 10), text=later),
            ]
        )
        return replace(a, text=first, url=url), replace(copy, url=other_url)

    def sent_again(self, a: Article) -> Both | None:
        is_long = len(_words(a.text)) > 120
        return (
            self._labelled(self.new_headline(a), ("a", "a"), self._chance.uniform(24, 2000))
            if is_long
            else None
        )

    def wrong_body(self, a: Article) -> Both:
        return replace(a, title=self.article().title), replace(a, title=self.article().title)

    def front_page(self, a: Article) -> Both:
        return self.wrong_body(
            replace(a, text="\n".join(self.article(40).text or "" for _ in range(30)))
        )

    def shared_footer(self, _: Article) -> Both:
        footer, has_titles = self.article(40, 80, 120).text, self._chance.random() < 0.5
        a, b = (self.article(8, 12, 20, 30) for _ in range(2))
        return Article(title=a.title if has_titles else None, text=f"{a.text}\n{footer}"), Article(
            title=b.title if has_titles else None, text=f"{b.text}\n{footer}"
        )

    def refilled_form(self, _: Article) -> Both:
        """A figure or name in every few words, and perhaps in the headline too."""
        form, step = self.article(25, 40, 60, 100), self._chance.randint(6, 12)
        title = self._chance.choice([form.title, "{} " + _part(form.title, 0, 4), None])

        def filled() -> Article:
            name, words = self._name(), _words(form.text)
            words[::step] = [f" {self._chance.randrange(999)} " for _ in words[::step]]
            return Article(
                title=title and title.replace("{}", name),
                text=f"{name} " * ("{}" in (title or "")) + "".join(words),
            )

        return filled(), filled()

    def other_subject(self, _: Article) -> Both:
        """One name differs, over the same notice or none."""
        words = _words(self.article().title)[: self._chance.randint(2, 7)]
        at, length = self._chance.choice([0, 0, 1, len(words)]), self._chance.choice([1, 1, 2])
        text = self._chance.choice(
            [None, self.article(15, 30, 60, 200).text, self.article(15, 30).text]
        )
        case: Callable[[str], str] = self._chance.choice(
            [str.strip] * 2 + [str.upper, str.lower, str.title]
        )
        names = (" ".join(self._name() for _ in range(length)) for _ in range(2))
        a, b = (
            Article(title=case(" ".join([*words[:at], name, *words[at:]])), text=text)
            for name in names
        )
        return a, b

    def other_speaker(self, _: Article) -> Both:
        """One notice without a headline, opening on another name."""
        text = self.article(20, 30, 50).text
        return Article(text=f"{self._name()} {text}"), Article(text=f"{self._name()} {text}")

    def other_opening(self, _: Article) -> Both:
        """Two short notices of one pattern, without headlines, over one long footer."""
        footer, words = self.article(50, 80).text, _words(self.article().text)[:8]
        openings = (
            [f" {self._name().lower()} " if len(w) > 3 or not w.isascii() else w for w in words]
            for _ in range(2)
        )
        a, b = (Article(text=f"{''.join(opening)}\n{footer}") for opening in openings)
        return a, b

    def next_number(self, a: Article) -> Both:
        title, text = (
            _part(a.title, 0, self._chance.randint(3, 8)),
            self._chance.choice([None, self.article(20, 60).text]),
        )
        first, second = (
            Article(title=f"{title} {n}", text=text) for n in self._chance.sample(range(1, 300), 2)
        )
        return first, second

    def next_day(self, a: Article) -> Both:
        """A column's title over each day's own summary."""
        title = _part(a.title, 0, self._chance.randint(3, 7))
        both = (
            replace(self.article(20, 40), title=title),
            replace(self.article(20, 40), title=title),
        )
        return self._labelled(both, ("a", "a"), self._chance.choice([23, 24, 48, 168]))

    def shared_address(self, a: Article) -> Both:
        """A placeholder over unrelated texts, or a section's page with its stock description."""
        if self._chance.random() < 0.5:
            return self.wrong_body(replace(self.article(20, 30), url="https://news.example/sport"))
        url = self._chance.choice(["https://news.example/latest", "https://news.example/123456"])
        return replace(a, url=url), replace(self.article(), url=url)

    def same_headline(self, a: Article) -> Both | None:
        first, other = (
            replace(self.article(100, 200, 1000), title=a.title),
            self.article(100, 200, 1000),
        )
        is_long = min(len(_words(first.text)), len(_words(other.text))) >= 90
        return (first, replace(other, title=a.title)) if is_long else None

    def _name(self) -> str:
        return "".join(self._chance.choices("bdfgklmnprstvaeiou", k=7)).title()

    def _labelled(
        self, both: Both, sources: tuple[str | None, str | None], hours: float | None
    ) -> Both:
        times = (
            [None, None]
            if hours is None
            else [(_SOME_DAY + timedelta(hours=h)).isoformat() for h in (0, hours)]
        )
        return replace(both[0], source=sources[0], published=times[0]), replace(
            both[1], source=sources[1], published=times[1]
        )
