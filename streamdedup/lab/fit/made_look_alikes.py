"""Edits that give two different reports with much in common."""

from collections.abc import Callable
from dataclasses import replace

from streamdedup.lab.fit.editor import Both, Editor, Edits, part_of, words_in
from streamdedup.model.article import Article


class LookAlikes(Editor):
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
        return self.wrong_body(
            replace(a, text="\n".join(self.article(40).text or "" for _ in range(30)))
        )

    def shared_footer(self, _: Article) -> Both:
        footer, has_titles = self.article(40, 80, 120).text, self.chance.random() < 0.5
        a, b = (self.article(8, 12, 20, 30) for _ in range(2))
        return Article(title=a.title if has_titles else None, text=f"{a.text}\n{footer}"), Article(
            title=b.title if has_titles else None, text=f"{b.text}\n{footer}"
        )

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
            return Article(
                title=title and title.replace("{}", name),
                text=f"{name} " * ("{}" in (title or "")) + "".join(words),
            )

        return filled(), filled()

    def other_subject(self, _: Article) -> Both:
        """Give two headlines that differ in a name, over the same notice or none."""
        words = words_in(self.article().title)[: self.chance.randint(2, 7)]
        at, length = self.chance.choice([0, 0, 1, len(words)]), self.chance.choice([1, 1, 2])
        text = self.chance.choice(
            [None, self.article(15, 30, 60, 200).text, self.article(15, 30).text]
        )
        case: Callable[[str], str] = self.chance.choice(
            [str.strip] * 2 + [str.upper, str.lower, str.title]
        )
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
        title, text = (
            part_of(a.title, 0, self.chance.randint(3, 8)),
            self.chance.choice([None, self.article(20, 60).text]),
        )
        first, second = (
            Article(title=f"{title} {n}", text=text) for n in self.chance.sample(range(1, 300), 2)
        )
        return first, second

    def next_day(self, a: Article) -> Both:
        """Put the same column's title over the summaries of two different days."""
        title = part_of(a.title, 0, self.chance.randint(3, 7))
        both = (
            replace(self.article(20, 40), title=title),
            replace(self.article(20, 40), title=title),
        )
        return self.labelled(both, ("a", "a"), self.chance.choice([23, 24, 48, 168]))

    def shared_address(self, a: Article) -> Both:
        """Give unrelated texts the same address, or two headlines a section's stock text."""
        if self.chance.random() < 0.5:
            return self.wrong_body(replace(self.article(20, 30), url="https://news.example/sport"))
        url = self.chance.choice(["https://news.example/latest", "https://news.example/123456"])
        return replace(a, url=url), replace(self.article(), url=url)

    def same_headline(self, a: Article) -> Both | None:
        first, other = (
            replace(self.article(100, 200, 1000), title=a.title),
            self.article(100, 200, 1000),
        )
        is_long = min(len(words_in(first.text)), len(words_in(other.text))) >= 90
        return (first, replace(other, title=a.title)) if is_long else None
