"""Edits of a feed's own articles that give a pair whose answer is known."""

import random
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from streamdedup.model.article import Article
from streamdedup.similarity.fingerprint.reversals import reversing_words
from streamdedup.similarity.text.clean import Text

# These are a pair, and then any other stories that show what is a habit.
Both = tuple[Article, ...]
# Each edit, with how often it is made. One that gives None does not suit that article.
Edits = dict[Callable[[Article], Both | None], int]

# A word, or about a word's worth of a script without spaces, with the space after it.
_WORD = re.compile(
    r"[\u3040-\u9fff]{1,2}\W*|[\u0e00-\u0e7f]{1,4}\W*|[^\s\u0e00-\u0e7f\u3040-\u9fff]+\s*"
)
_SOME_DAY = datetime(2020, 6, 1)
_FIGURE = re.compile(r"\d+")
_SENTENCE_WORDS = 15
_PLAIN_ADDRESS = "https://news.example/ferries"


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

    def from_an_outlet(self, both: Both, *hours: float | None) -> Both:
        return self.labelled(both, ("a", "a"), self.chance.choice(hours))

    def summaries_of(self, a: Article) -> tuple[str | None, str | None]:
        """Give two summaries that share no text. Either or both may be missing."""
        first, second = part_of(a.text, 0, 25), part_of(a.text, 25, 25)
        return self.chance.choice([(None, None), (None, None), (first, None), (first, second)])

    def word(self) -> str:
        return self.chance.choice(words_in(self.article().title)).strip().lower()

    def edited(self, text: str | None, new: str, replaced: int) -> str:
        """Put `new` somewhere after the first word of a text, in the place of so many words."""
        words = words_in(text)
        at = self.chance.randint(1, len(words) - 1 - replaced)
        return "".join([*words[:at], f" {new} ", *words[at + replaced :]])

    def forms(self, count: int) -> list[Article]:
        """Fill in the same form several times, with figures, and perhaps a name at the top."""
        form = self.article(25, 40, 60, 100, 300, 1000)
        words = words_in(form.text)
        slots = max(2 + (len(words) > 30), min(self.chance.randint(5, 20), len(words) // self.chance.randint(6, 12)))
        places = self.chance.sample(range(len(words)), slots)
        start = self.chance.choice([0, self.chance.randint(0, len(words) // 8)])
        named = f"{part_of(form.title, 0, self.chance.randint(0, 2))} {{}} {part_of(form.title, 2, 8)}"
        named = self.chance.choice([named, f"{{}} {part_of(form.text, 2, 4).lower()}"])
        title = self.chance.choice([part_of(form.title, 0, 5), named, named, named, None])
        is_named = len(words) > 100 or self.chance.random() < 0.6

        def filled() -> Article:
            own = self.name()
            for at in places:
                if len(words) < 100 or self.chance.random() < 0.8:
                    words[at] = f" {self.chance.randrange(999)} "
            text = "".join([*words[:start], f" {own * is_named} ", *words[start:]])
            return Article(title=title and title.replace("{}", own), text=text)

        return [filled() for _ in range(count)]

    def furnished(self, articles: list[Article]) -> Both:
        """Give the articles the same footer, and perhaps the site's name as their title."""
        footer = self.article(40, 80, 120, 300).text
        name = part_of(self.article().title, 0, self.chance.randint(2, 8))
        title = name if len(articles) > 3 and self.chance.random() < 0.5 else None
        both = tuple(replace(a, title=title or a.title, text=f"{a.text}\n{footer}") for a in articles)
        return self.from_an_outlet(both, None, 0, 2, 24) if len(articles) > 2 else both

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
        """Give the pair with these sources, and dated so many hours apart or else not at all.

        Half of the time, each article of a source gets a page of its own, unless it has one.
        """
        has_pages = self.chance.random() < 0.5
        labelled = []
        for at, a in enumerate(both):
            source = sources[at > 0]
            url = f"https://{source}.example/{50_000 + at}" if source and has_pages else None
            moment = None if hours is None else _SOME_DAY + timedelta(hours=at * hours)
            published = moment and moment.isoformat()
            a = replace(a, id=a.id or str(at), url=a.url or url)
            labelled.append(replace(a, source=source, published=published))
        return tuple(labelled)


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
            self.misread: 4,
            self.corrected: 1,
            self.reworded: 1,
            self.dressed: 1,
            self.empty_body: 1,
            self.same_address: 4,
            self.revised: 2,
            self.reposted: 2,
            self.sent_again: 1,
            self.retouched: 3,
            self.place_in_front: 2,
            self.same_number: 1,
            self.own_summaries: 4,
            self.touched_up: 5,
            self.form_reissued: 1,
            self.furnished_copy: 2,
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
        text, rate = a.text or "", self.chance.choice([0.003, 0.01, 0.02, 0.04, 0.07])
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
        url = self.chance.choice(["https://news.example/story-123456"] * 2 + [_PLAIN_ADDRESS])
        half = len(words_in(a.text)) // 2
        first, later = part_of(a.text, 0, min(30, half)), part_of(a.text, half, 30)
        copies = [
            replace(a, text=later),
            replace(a, text=self.article(12, 30).text),
            replace(a, title=self.article().title, text=first),
            Article(title=part_of(a.text, 0, 10), text=later),
        ]
        copy = self.chance.choice(copies[:2] if url == _PLAIN_ADDRESS else copies)
        both = replace(a, text=first, url=url), replace(copy, url=url)
        return self.chance.choice([both, self.from_an_outlet(both, None, 0, 0.5, 2, 6)])

    def revised(self, a: Article) -> Both:
        """Have a source send its article again under the same id, with any word changed."""
        word = self.chance.choice([self.name(), "57", self.chance.choice(reversing_words())])
        title = self.edited(a.title, word, self.chance.randint(0, 1))
        both = replace(a, id="7"), replace(a, id="7", title=title)
        return self.from_an_outlet(both, None, 0, 0.3, 2, 6)

    def reposted(self, _: Article) -> Both:
        """Let another outlet pass on a short post, with a word added."""
        post = replace(self.article(12, 20, 30, 45), title=None)
        both = post, Article(text=self.edited(post.text, self.word(), 0))
        return self.labelled(both, self.chance.choice([("a", "b"), (None, None)]), None)

    def sent_again(self, a: Article) -> Both | None:
        """Have the same source send a long text again, a day or more later, with a new headline."""
        if len(words_in(a.text)) <= 120:
            return None
        return self.labelled(self.new_headline(a), ("a", "a"), self.chance.uniform(24, 2000))

    def retouched(self, a: Article) -> Both | None:
        """Change or add a word or two in the headline, over the very same summary."""
        title, text = a.title, part_of(a.text, 0, self.chance.choice([20, 30, 50]))
        if len(words_in(title)) < 7 or _FIGURE.search(title or ""):
            return None
        for _ in range(self.chance.randint(1, 2)):
            title = self.edited(title, self.name().lower(), self.chance.randint(0, 1))
        both = replace(a, text=text), Article(title=title, text=text)
        return self.chance.choice([both, self.from_an_outlet(both, None, 0, 0.3, 1, 4)])

    def place_in_front(self, a: Article) -> Both | None:
        if len(words_in(a.title)) < 7:
            return None
        place = self.name() + self.chance.choice(["", "", "", f" {self.name()}"])
        title = place + self.chance.choice([" ", ", ", " - ", ": ", ". "]) + (a.title or "")
        texts = self.chance.choice([self.summaries_of(a)] * 2 + [(part_of(a.text, 0, 30),) * 2])
        both = replace(a, text=texts[0]), Article(title=title, text=texts[1])
        hours = self.chance.choice([None, 0, 0.3, 1, 3, 8])
        others = self.labelled(both, self.chance.choice([("a", "b"), (None, None)]), hours)
        return self.chance.choice([others, self.from_an_outlet(both, None, 0, 0.2, 0.5, 1)])

    def same_number(self, a: Article) -> Both:
        """Reword a headline at the same article number, with no text to go by."""
        words = words_in(self.edited(a.title, self.word(), self.chance.randint(0, 1)))
        at = self.chance.randrange(len(words))
        titles = a.title, " ".join(words[at:] + words[:at])
        both = (Article(title=t, url=f"https://a.example/123456-{self.name()}") for t in titles)
        return self.from_an_outlet(tuple(both), None, 0, 0.3, 2, 6)

    def own_summaries(self, _: Article) -> Both | None:
        """Have two outlets write their own summaries under a long headline, or nearly the same."""
        a, length = self.article(200), self.chance.choice([20, 30, 45])
        words, start = words_in(a.title), self.chance.randint(length, 100)
        if len(words) < 8 or len(words_in(a.text)) < start + length:
            return None
        at = self.chance.randrange(3, len(words) - 2)
        titles = [a.title, a.title, f"{a.title} - {self.name()}", " ".join(words[at:] + words[:at])]
        copy = Article(title=self.chance.choice(titles), text=part_of(a.text, start, length))
        both = replace(a, text=part_of(a.text, 0, length)), copy
        return self.labelled(both, ("a", "b"), self.chance.choice([None, 0.5, 2, 6, 20]))

    def touched_up(self, a: Article) -> Both | None:
        """Keep a long headline, and change a figure or some words in the text, as updates do."""
        if len(words_in(a.title)) < 7:
            return None
        text = self.edited(a.text, "¤", 0)
        old, new = self.chance.choice([("10", "14"), (self.word(), self.word()), ("", self.word())])
        url = self.chance.choice([None, "https://a.example/the-same-page-123456"])
        both = tuple(replace(a, text=text.replace("¤", word), url=url) for word in (old, new))
        return self.from_an_outlet(both, 0, 0.5, 2, 5, 9, *[24, 30] * bool(url))

    def form_reissued(self, _: Article) -> Both:
        a, *others = self.forms(self.chance.randint(1, 5))
        copy = replace(a, text=f"{a.text} {self.article(3, 6).text}")
        return self.from_an_outlet((a, copy, *others), None, 0, 0.3, 2)

    def furnished_copy(self, _: Article) -> Both:
        a = self.article(60, 100, 200, 400)
        copy = replace(a, text=self.edited(a.text, self.article(3, 10).text or "", 3))
        return self.furnished([a, copy, *(self.article() for _ in range(self.chance.randint(1, 4)))])


class LookAlikes(Editor):
    """Edits that give two different reports with much in common."""

    def edits(self) -> Edits:
        return {
            self.wrong_body: 3,
            self.front_page: 1,
            self.shared_footer: 4,
            self.follow_up: 2,
            self.quoted_whole: 2,
            self.stock_blurb: 2,
            self.refilled_form: 5,
            self.other_subject: 3,
            self.next_number: 1,
            self.other_speaker: 1,
            self.other_opening: 2,
            self.next_day: 1,
            self.shared_address: 1,
            self.same_headline: 1,
            self.reversed_headline: 4,
            self.outcome_added: 3,
            self.status_in_front: 2,
            self.other_word: 4,
            self.exchanged_roles: 1,
            self.opposite_post: 3,
            self.live_blog: 2,
            self.other_currency: 1,
            self.next_notice: 2,
            self.next_part: 2,
            self.next_edition: 1,
            self.other_place: 3,
        }

    def wrong_body(self, a: Article) -> Both:
        """Put the same body under two unrelated headlines, as a crawler does by mistake."""
        return replace(a, title=self.article().title), replace(a, title=self.article().title)

    def front_page(self, a: Article) -> Both:
        teasers = "\n".join(self.article(40).text or "" for _ in range(30))
        return self.wrong_body(replace(a, text=teasers))

    def shared_footer(self, _: Article) -> Both:
        others = [self.article() for _ in range(self.chance.choice([0, 0, 0, 1, 2, 3]))]
        lengths = (8, 20, 30, 60, 100) if len(others) > 1 else (8, 12, 20, 30)
        both = [self.article(*lengths), self.article(*lengths)]
        if self.chance.random() < 0.5:
            both = [replace(a, title=None) for a in both]
        return self.furnished(both + others)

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
        forms = tuple(self.forms(self.chance.choice([2, 2, 2, 3, 4, 6])))
        is_long = len(words_in(forms[0].text)) > 120
        return self.from_an_outlet(forms, None, 0, 1, 24) if is_long or len(forms) > 2 else forms

    def other_subject(self, _: Article) -> Both:
        """Give two headlines that differ in a name, over the same notice or none."""
        notice = self.article(20, 30, 60, 200)
        frames = [self.article().title, notice.title, part_of(notice.text, 3, 7).lower()]
        words = words_in(self.chance.choice(frames))[: self.chance.randint(2, 7)]
        other_words = words_in(part_of(notice.text, 12, 3).lower())
        at, length = self.chance.choice([0, 0, 1, len(words)]), self.chance.choice([1, 1, 2])
        texts = [None, notice.text, notice.text]
        cases: list[Callable[[str], str]] = [str.strip, str.strip, str.upper, str.lower, str.title]
        text, case = self.chance.choice(texts), self.chance.choice(cases)
        names = (" ".join(self.name() for _ in range(length)) for _ in range(2))
        titles = [case(" ".join([*words[:at], name, *words[at:]])) for name in names]
        if at == 0 and len(words_in(text)) < 40 and self.chance.random() < 0.3:
            titles[1] = case(" ".join([self.name(), self.word(), *other_words]))
        return tuple(Article(title=title, text=text) for title in titles)

    def other_speaker(self, _: Article) -> Both:
        """Give the same notice twice without a headline, each time opening with another name."""
        text = self.article(20, 30, 50).text
        return Article(text=f"{self.name()} {text}"), Article(text=f"{self.name()} {text}")

    def other_opening(self, _: Article) -> Both:
        """Give two short notices of the same pattern, with no headline and the same long footer."""
        footer, words = self.article(50, 80).text, words_in(self.article().text)[:8]
        rate = self.chance.uniform(0.5, 0.9)
        openings = (
            [f" {self.name().lower()} " if self.chance.random() < rate else w for w in words]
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

    def reversed_headline(self, a: Article) -> Both:
        """Add a word such as "not" or "cancelled" to a headline, and perhaps to its text."""
        word = self.chance.choice(reversing_words())
        titles = [f"{word}: {a.title}", f"[{word}] {a.title}", f"{a.title} - {word}"]
        titles += [f"{word} {a.title}", f"{a.title} {self.word()} {word}"]
        titles += [self.edited(a.title, word, replaced) for replaced in (0, 0, 1)]
        same = part_of(a.text, 0, self.chance.choice([20, 40, 80]))
        lifted = f"{self.article(2, 5).text} {word}. {same}"
        texts = [self.summaries_of(a), (same, same), (same, lifted), (a.text, f"{word} {a.text}")]
        first, second = self.chance.choice(texts)
        return replace(a, text=first), Article(title=self.chance.choice(titles), text=second)

    def outcome_added(self, a: Article) -> Both:
        """Let a headline go on for a few more words, where no shared text vouches for it."""
        more = part_of(self.article().title, 1, self.chance.randint(1, 6)).lower()
        title = part_of(a.title, 0, self.chance.randint(5, 14))
        first, second = self.summaries_of(a)
        return Article(title=title, text=first), Article(title=f"{title} {more}", text=second)

    def status_in_front(self, a: Article) -> Both:
        """Have an outlet issue its item again, hours later, with a label such as "All clear"."""
        title, same = f"{self.name()}: {a.title}", part_of(a.text, 0, self.chance.randint(25, 80))
        texts = (None, None), (same, f"{self.article(3, 5, 10).text}. {same}")
        first, second = self.chance.choice(texts)
        both = replace(a, text=first), Article(title=title, text=second)
        return self.from_an_outlet(both, 2, 3, 6, 12, 30)

    def other_word(self, a: Article) -> Both:
        """Change or add a word in a headline, with no text to show that the news is the same."""
        word = self.word()
        titles = [self.edited(a.title, word, 1)] * 3 + [self.edited(a.title, word[:3], 0)]
        titles.append(re.sub(r"\b([^\W\d]{2,3})(?=[^\W\d]{4})", r"\1qu", a.title or "", count=1))
        title, rest = self.chance.choice(titles), part_of(a.text, 0, self.chance.randint(15, 50))
        own = self.article(20, 30).text, self.article(20, 30).text
        texts = [self.summaries_of(a), own, (f"{a.title}. {rest}", f"{title}. {rest}")]
        first, second = self.chance.choice(texts)
        return replace(a, text=first), Article(title=title, text=second)

    def exchanged_roles(self, a: Article) -> Both:
        verb, rest = part_of(a.title, 0, self.chance.randint(1, 2)), part_of(a.title, 2, 10)
        x, y, text = self.name(), self.name(), self.chance.choice([None, part_of(a.text, 0, 35)])
        return tuple(Article(title=f"{s} {verb} {o} {rest}", text=text) for s, o in ((x, y), (y, x)))

    def opposite_post(self, _: Article) -> Both:
        """Reverse a short post. Any other word may do that, if its outlet posts it anew."""
        post = replace(self.article(12, 20, 30, 45), title=None)
        if self.chance.random() < 0.5:
            word = self.chance.choice(reversing_words())
            return post, Article(text=self.edited(post.text, word, self.chance.randint(0, 1)))
        edited = Article(text=self.edited(post.text, self.word(), self.chance.choice([0, 1, 1, 1])))
        return self.from_an_outlet((post, edited), 0.2, 1, 3, 12)

    def live_blog(self, a: Article) -> Both:
        posts = part_of(a.text, 0, 25), self.chance.choice([part_of(a.text, 25, 25), self.article(25).text])
        url = "https://a.example/live/the-day-in-full#post-"
        both = (replace(a, text=text, url=f"{url}{n}") for n, text in enumerate(posts))
        return self.from_an_outlet(tuple(both), None, 0.1, 0.5, 2)

    def other_currency(self, _: Article) -> Both:
        a = self.article(0, 20, 40, 80)
        field = self.chance.choice(["title", "text"]) if a.text else "title"
        text = self.edited(getattr(a, field), "¤40", 0)
        return tuple(replace(a, **{field: text.replace("¤", sign)}) for sign in "$€")

    def next_notice(self, _: Article) -> Both:
        """Have an outlet repeat a notice on a later day, with only the date in its text changed."""
        a = self.article(20, 40, 80, 150)
        text = self.edited(a.text, "¤", 0)
        dates = [("5", "12"), ("5", "12"), (self.name(), self.name()), (self.word(), self.word())]
        title = self.chance.choice([a.title, part_of(a.title, 0, 5), None])
        both = (Article(title=title, text=text.replace("¤", d)) for d in self.chance.choice(dates))
        return self.from_an_outlet(tuple(both), 23, 24, 48, 168, 700)

    def next_part(self, a: Article) -> Both:
        """Count the parts of a series in its title, over the same blurb."""
        counts = [("1", "2"), ("one", "two"), ("II", "III"), ("上", "下"), ("", "2")]
        form = self.chance.choice(["{}, part {}", "{} - Part {}", "{} ({})"])
        blurb = part_of(a.text, 0, self.chance.choice([0, 20, 40, 80]))
        both = (Article(title=form.format(a.title, n), text=blurb) for n in self.chance.choice(counts))
        return self.from_an_outlet(tuple(both), None, None, 0, 1, 24, 168)

    def next_edition(self, a: Article) -> Both:
        """Use the same id, address and short title on a later day, for another text."""
        first = replace(a, id="7", title=part_of(a.title, 0, 5), url="https://a.example/the-day-in-brief")
        return self.from_an_outlet((first, replace(first, text=self.article().text)), 13, 24, 168)

    def other_place(self, a: Article) -> Both:
        """Issue a notice for two places, which its headline and its text both name."""
        title, text = self.edited(a.title, "¤", 0), self.edited(part_of(a.text, 0, 20), "¤", 0)
        rest = part_of(a.text, 20, 1000)
        url = self.chance.choice([None, None, None, "https://a.example/alerts?area=east-of-the-bay"])
        case = self.chance.choice([str, str, str.upper, str.title])

        def notice(place: str) -> Article:
            own = self.article(10, 20).text if url and len(rest) % 2 else text + rest
            return Article(title=case(title.replace("¤", place)), text=own.replace("¤", place), url=url)

        return notice(self.name()), notice(self.name())
