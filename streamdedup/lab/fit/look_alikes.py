"""Edits that give two different reports with much in common."""

import re
from collections.abc import Callable
from dataclasses import replace

from streamdedup.lab.fit.editor import SLOT, Editor, Edits, Made, filled, part_of, words_in
from streamdedup.model.article import Article
from streamdedup.similarity.fingerprint.reversals import reversing_words

_CASES: list[Callable[[str], str]] = [str, str, str.upper, str.lower, str.title]
_START_OF_A_LONG_WORD = re.compile(r"\b[^\W\d]{3}(?=[^\W\d]{4})")


class LookAlikes(Editor):
    def edits(self) -> Edits:
        return {
            self.front_page: 1,
            self.shared_address: 1,
            self.same_headline: 1,
            self.exchanged_roles: 1,
            self.other_currency: 1,
            self.other_company: 1,
            self.follow_up: 2,
            self.quoted_whole: 2,
            self.stock_blurb: 2,
            self.status_in_front: 2,
            self.rolling_sidebar: 2,
            self.live_blog: 2,
            self.next_notice: 2,
            self.next_edition: 2,
            self.wrong_body: 3,
            self.shared_footer: 3,
            self.other_subject: 3,
            self.other_place: 3,
            self.other_opening: 3,
            self.next_part: 3,
            self.outcome_added: 3,
            self.opposite_post: 3,
            self.reversed_headline: 5,
            self.other_word: 5,
            self.refilled_form: 8,
        }

    def wrong_body(self, a: Article) -> Made:
        """Put the same body under two unrelated headlines, as a crawler does by mistake."""
        return [replace(a, title=self.article().title) for _ in range(2)]

    def front_page(self, a: Article) -> Made:
        teasers = "\n".join(self.article(40).text or "" for _ in range(30))
        return self.wrong_body(replace(a, text=teasers))

    def shared_footer(self, _: Article) -> Made:
        others, has_titles = self.pick([0, 0, 0, 1, 2, 3]), self.chance.random() < 0.5
        lengths = (8, 20, 30, 60, 100) if others > 1 else (8, 12, 20, 30)
        pair = self.article(*lengths), self.article(*lengths)
        return self.furnished([a if has_titles else replace(a, title=None) for a in pair], others)

    def rolling_sidebar(self, a: Article) -> Made:
        """Give pages that have only the site's name, and its list of the latest teasers."""
        teasers = [self.article(25, 40, 60).text or "" for _ in range(self.chance.randint(8, 20))]
        shift, title = self.chance.randint(1, 2), part_of(a.title, 0, self.chance.randint(2, 8))
        lists = teasers[shift:], self.pick([teasers[:-shift], [*teasers[shift:-1], teasers[0]]])
        texts = [*map("\n".join, lists), self.article().text, self.article().text]
        made = [Article(title=title, text=text) for text in texts]
        return self.from_an_outlet(made, None, 0, 2, 24)

    def stock_blurb(self, _: Article) -> Made:
        """Give two summaries of the same outlet that open with its blurb, and have little else."""
        blurb, pair = self.article(15, 25, 40).text, [self.article(0, 5, 10, 15) for _ in range(2)]
        made = [replace(a, text=f"{blurb} {a.text}") for a in pair]
        return self.from_an_outlet(made, 0, 0, 2, 24, 100)

    def refilled_form(self, _: Article) -> Made:
        forms = self.forms(self.pick([2, 2, 2, 3, 4, 6]))
        is_long = len(words_in(forms[0].text)) > 120
        if is_long and self.chance.random() < 0.4:  # The first may have only the form's own name.
            forms[0] = replace(forms[0], title="".join(words_in(forms[1].title)[-3:]))
        return self.from_an_outlet(forms, None, 0, 1, 24) if is_long or len(forms) > 2 else forms

    def follow_up(self, _: Article) -> Made:
        """Make another report, under half of which is background or a quotation from the first."""
        first, own = self.article(150, 300, 1000), self.article(100, 200, 400)
        ours, theirs = words_in(own.text), words_in(first.text)
        count = round(min(1.3 * len(ours), len(theirs)) * self.chance.uniform(0.3, 0.48))
        start = self.pick([0, (len(theirs) - count) // 2, len(theirs) - count])
        at = self.pick([len(ours) // 2, len(ours)])
        text = " ".join(map("".join, (ours[:at], theirs[start : start + count], ours[at:])))
        return [first, Article(title=self.pick([own.title, own.title, None]), text=text)]

    def quoted_whole(self, _: Article) -> Made | None:
        """Give a brief, and another report that takes it in as background after its own lead."""
        brief, own = self.article(60, 100, 150, 250), self.article(100, 200, 400, 1000)
        words = words_in(own.text)
        if len(words) < 80 or len(words_in(brief.text)) < 50:
            return None
        at = self.chance.randint(50, len(words))
        text = " ".join(["".join(words[:at]), brief.text or "", "".join(words[at:])])
        return self.chance.sample(
            [brief, Article(title=self.on_the_topic_of(brief, own), text=text)], 2
        )

    def same_headline(self, a: Article) -> Made | None:
        made = [replace(self.article(100, 200, 1000), title=a.title) for _ in range(2)]
        return made if all(len(words_in(each.text)) >= 90 for each in made) else None

    def shared_address(self, a: Article) -> Made:
        """Give unrelated texts the same address, or two headlines a section's stock text."""
        if self.chance.random() < 0.5:
            return self.wrong_body(replace(self.article(20, 30), url="https://a.example/sport"))
        url = self.pick(["https://a.example/latest", "https://a.example/123456"])
        return [replace(a, url=url), replace(self.article(), url=url)]

    def other_subject(self, _: Article) -> Made:
        """Give two headlines that differ in a name, over the same notice or none."""
        notice = self.article(20, 30, 60, 200)
        frame = self.pick([self.article().title, notice.title, part_of(notice.text, 3, 7).lower()])
        words = words_in(frame)[: self.chance.randint(2, 7)]
        words.insert(self.pick([0, 0, 1, len(words)]), SLOT)
        form = Article(title=" ".join(words), text=self.pick([None, notice.text, notice.text]))
        return self._for_two_names(form)

    def other_company(self, _: Article) -> Made:
        """Head the same short notice with two names that it lacks, each in its own wording."""
        text = self.article(20, 25, 35).text
        titles = (f"{self.name()} {self.word()} {part_of(text, at, 3).lower()}" for at in (3, 11))
        return [Article(title=title, text=text) for title in titles]

    def other_place(self, a: Article) -> Made:
        """Issue a notice for two places, which its headline and its text both name."""
        text = self.edited(part_of(a.text, 0, 20), SLOT, 0) + part_of(a.text, 20, 1000)
        url = self.pick([None, None, None, "https://a.example/alerts?area=east-of-the-bay"])
        made = self._for_two_names(Article(title=self.edited(a.title, SLOT, 0), text=text, url=url))
        if url and self.chance.random() < 0.5:
            return [replace(each, text=self.article(10, 20).text) for each in made]
        return made

    def _for_two_names(self, form: Article) -> Made:
        case, length = self.pick(_CASES), self.pick([1, 1, 2])
        names = (" ".join(self.name() for _ in range(length)) for _ in range(2))
        return [replace(a, title=case(a.title or "")) for a in filled(form, *names)]

    def other_opening(self, _: Article) -> Made:
        """Give the same notice twice without a headline, each time opening on another subject."""
        if self.chance.random() < 0.3:
            text = f"{SLOT} {self.article(20, 30, 50).text}"
            return filled(Article(text=text), self.name(), self.name())
        words, footer = words_in(self.article().text)[:8], self.article(50, 80).text
        changed = self.chance.sample(range(8), self.chance.randint(3, 6))
        openings = (
            "".join(
                f" {self.name().lower()} " if at in changed else w for at, w in enumerate(words)
            )
            for _ in range(2)
        )
        return [Article(text=f"{opening}\n{footer}") for opening in openings]

    def other_word(self, a: Article) -> Made:
        """Change or add a word in a headline, with no text to show that the news is the same."""
        word, rest = self.word(), part_of(a.text, 0, self.chance.randint(15, 50))
        titles = [*[self.edited(a.title, word, 1)] * 3, self.edited(a.title, word[:3], 0)]
        title = self.pick([*titles, _START_OF_A_LONG_WORD.sub(r"\g<0>qu", a.title or "", count=1)])
        unrelated = self.article(20, 30).text or "", self.article(20, 30).text or ""
        return self.retitled(a, title, unrelated, (f"{a.title}. {rest}", f"{title}. {rest}"))

    def other_currency(self, _: Article) -> Made:
        a, amount = self.article(0, 20, 40, 80), f"{SLOT}40"
        if a.text and self.chance.random() < 0.5:
            return filled(replace(a, text=self.edited(a.text, amount, 0)), "$", "€")
        return filled(replace(a, title=self.edited(a.title, amount, 0)), "$", "€")

    def exchanged_roles(self, a: Article) -> Made:
        verb, rest = part_of(a.title, 0, self.chance.randint(1, 2)), part_of(a.title, 2, 10)
        x, y, text = self.name(), self.name(), self.pick([None, part_of(a.text, 0, 35)])
        return [Article(title=f"{s} {verb} {o} {rest}", text=text) for s, o in ((x, y), (y, x))]

    def reversed_headline(self, a: Article) -> Made:
        """Add a word such as "not" or "cancelled" to a headline, and perhaps to its text."""
        word, same = self.pick(reversing_words()), part_of(a.text, 0, self.pick([20, 40, 80]))
        titles = [f"{word}: {a.title}", f"[{word}] {a.title}", f"{a.title} - {word}"]
        titles += [f"{word} {a.title}", f"{a.title} {self.word()} {word}"]
        titles += [self.edited(a.title, word, replaced) for replaced in (0, 0, 1)]
        lifted = same, f"{self.article(2, 5).text} {word}. {same}"
        whole = a.text or "", f"{word} {a.text}"
        return self.retitled(a, self.pick(titles), (same, same), lifted, whole)

    def outcome_added(self, a: Article) -> Made:
        """Let a headline go on for a few more words, where no shared text vouches for it."""
        title = part_of(a.title, 0, self.chance.randint(5, 14))
        more = part_of(self.article().title, 1, self.chance.randint(1, 6)).lower()
        return self.retitled(replace(a, title=title), f"{title} {more}")

    def status_in_front(self, a: Article) -> Made:
        """Have an outlet issue its item again, hours later, with a label that may be any word."""
        same = part_of(a.text, 0, self.chance.randint(25, 80))
        first, second = self.pick([("", ""), (same, f"{self.article(3, 5, 10).text}. {same}")])
        made = [replace(a, text=first), Article(title=f"{self.name()}: {a.title}", text=second)]
        return self.from_an_outlet(made, 2, 3, 6, 12, 30)

    def opposite_post(self, _: Article) -> Made:
        """Reverse a short post. Any other word may do that, if its outlet posts it anew."""
        post, is_known = self.article(12, 20, 30, 45).text, self.chance.random() < 0.5
        word = self.pick(reversing_words()) if is_known else self.word()
        made = [Article(text=post), Article(text=self.edited(post, word, self.pick([0, 1, 1])))]
        return made if is_known else self.from_an_outlet(made, 0.2, 1, 3, 12)

    def live_blog(self, a: Article) -> Made:
        posts = part_of(a.text, 0, 25), self.pick([part_of(a.text, 25, 25), self.article(25).text])
        url = "https://a.example/live/the-day-in-full#post-"
        made = [replace(a, text=text, url=f"{url}{n}") for n, text in enumerate(posts)]
        return self.from_an_outlet(made, None, 0.1, 0.5, 2)

    def next_notice(self, _: Article) -> Made:
        """Have an outlet repeat a notice on a later day, with only the date in its text changed."""
        a = self.article(20, 40, 80, 150)
        days = [("5", "12"), ("5", "12"), (self.name(), self.name()), (self.word(), self.word())]
        title = self.pick([a.title, part_of(a.title, 0, 5), None])
        made = filled(Article(title=title, text=self.edited(a.text, SLOT, 0)), *self.pick(days))
        return self.from_an_outlet(made, 23, 24, 48, 168, 700)

    def next_part(self, a: Article) -> Made:
        """Count the parts of a series in its title, over the same blurb or none."""
        figures = str(self.chance.randrange(300)), str(self.chance.randrange(300, 600))
        counts = self.pick(
            [figures, figures, ("one", "two"), ("II", "III"), ("上", "下"), ("", "2")]
        )
        title = part_of(a.title, 0, self.pick([4, 8, 20]))
        title += self.pick([f", part {SLOT}", f" - Part {SLOT}", f" (part {SLOT})", f" {SLOT}"])
        blurb = self.pick(
            [None, part_of(a.text, 0, self.pick([20, 40, 80])), self.article(30).text]
        )
        made = filled(Article(title=title, text=blurb), *counts)
        return self.pick([made, self.from_an_outlet(made, None, None, 0, 1, 24, 168)])

    def next_edition(self, a: Article) -> Made:
        """Put a column's title over the texts of two days, perhaps at the same id and address."""
        first = replace(self.article(20, 40), title=part_of(a.title, 0, self.chance.randint(3, 7)))
        if self.chance.random() < 0.5:
            first = replace(first, id="7", text=a.text, url="https://a.example/the-day-in-brief")
        made = [first, replace(first, text=self.article(20, 40, 200).text)]
        return self.from_an_outlet(made, 13, 24, 48, 168)
