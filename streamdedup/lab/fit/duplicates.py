"""Edits that leave an article the same report."""

import re
from dataclasses import replace

from streamdedup.lab.fit.editor import SLOT, Editor, Edits, Made, filled, part_of, words_in
from streamdedup.model.article import Article
from streamdedup.similarity.fingerprint.reversals import reversing_words

_FIGURE = re.compile(r"\d+")
_SENTENCE_WORDS = 15
# A headline with this many words describes a particular event.
_LONG_HEADLINE_WORDS = 7
_PAGE, _PLAIN_PAGE = "https://a.example/story-123456", "https://a.example/ferries"


class Duplicates(Editor):
    def edits(self) -> Edits:
        return {
            self.no_headline: 1,
            self.extended: 1,
            self.reordered: 1,
            self.corrected: 1,
            self.reworded: 1,
            self.dressed: 1,
            self.empty_body: 1,
            self.same_number: 1,
            self.form_reissued: 1,
            self.new_headline: 2,
            self.trimmed: 2,
            self.snippets: 2,
            self.updated: 2,
            self.revised: 2,
            self.reposted: 2,
            self.place_in_front: 2,
            self.furnished_copy: 2,
            self.sent_again: 2,
            self.misread: 4,
            self.same_address: 4,
            self.retouched: 4,
            self.own_summaries: 4,
            self.amended: 4,
        }

    def new_headline(self, a: Article) -> Made:
        """Give the copy a headline as an editor might: some words of the text, among others."""
        words = [word for word in words_in(a.text)[:60] if len(word) > 5 or not word.isascii()]
        mixed = self.chance.sample(words, min(len(words), self.chance.randint(2, 5)))
        mixed += words_in(self.article().title)[:3]
        self.chance.shuffle(mixed)
        return [a, replace(a, title=" ".join(mixed))]

    def no_headline(self, a: Article) -> Made:
        copy = self.pick([self.trimmed, self.reordered, self.extended, self.corrected])(a)
        first = replace(a, title=self.pick([a.title, None]))
        return [first, replace(copy[1] if copy else a, title=None)]

    def trimmed(self, a: Article) -> Made:
        copy = self.pick([a, self.new_headline(a)[1]])
        length = self.chance.randint(18, max(18, len(words_in(a.text)) * 2 // 3))
        return self.chance.sample([a, replace(copy, text=part_of(a.text, 0, length))], 2)

    def extended(self, a: Article) -> Made:
        return [a, replace(a, text=f"{a.text}\n{self.article(10, 40, 80).text}")]

    def snippets(self, _: Article) -> Made | None:
        """Give two overlapping cuts from the same text, as a search engine shows its hits."""
        a, length = self.article(1000), self.chance.randint(25, 45)
        spare = len(words_in(a.text)) - length - 10
        if spare < 0:
            return None
        start, shift = self.chance.randint(0, spare), self.chance.randint(0, length // 4)
        title = self.pick([a.title, self.on_the_topic_of(a, self.new_headline(a)[1])])
        first, second = part_of(a.text, start, length), part_of(a.text, start + shift, length)
        return [replace(a, text=first), Article(title=title, text=second)]

    def updated(self, _: Article) -> Made | None:
        """Make a later version with much the same headline, and up to a third of its text new."""
        a, news = self.article(100, 200, 400), words_in(self.article(1000).text)
        words, rate = words_in(a.text), self.chance.uniform(0.1, 0.35)
        if len(words) < 80:
            return None
        for at in range(0, len(words), _SENTENCE_WORDS):
            if self.chance.random() < rate:
                words[at : at + _SENTENCE_WORDS] = self.chance.choices(news, k=_SENTENCE_WORDS)
        more = self.chance.choices(news, k=self.pick([0, 50, 300]))
        title = words_in(a.title)
        for _time in range(self.chance.randint(0, len(title) // 3)):
            title[self.chance.randrange(len(title))] = self.pick(words[:50])
        made = [a, Article(title=" ".join(title), text="".join(words + more))]
        return self.pick([self.from_an_outlet, self.from_others])(made, self.chance.uniform(0, 12))

    def reordered(self, a: Article) -> Made:
        half = len(words_in(a.text)) // 2
        return [a, replace(a, text=f"{part_of(a.text, half, 1000)}\n{part_of(a.text, 0, half)}")]

    def misread(self, a: Article) -> Made:
        """Mistake, lose or split apart some characters, as a scan of bad print does."""
        text, rate = a.text or "", self.pick([0.003, 0.01, 0.02, 0.04, 0.07])
        misread = _FIGURE.sub(lambda figure: self.pick([figure[0]] * 2 + ["81"]), text)
        noisy = (
            self.pick([self.pick(text)] * 3 + ["", f"{c} "]) if self.chance.random() < rate else c
            for c in misread
        )
        return [self.pick([a, Article(text=text)]), Article(text="".join(noisy))]

    def corrected(self, a: Article) -> Made | None:
        text = _FIGURE.sub("57", a.text or "", 1)
        return [a, replace(a, text=text)] if len(words_in(text)) >= 60 else None

    def amended(self, a: Article) -> Made | None:
        """Have an outlet keep its long headline, and change a figure or a word in the text."""
        url = self.pick([None, _PAGE])
        changes = self.pick([("10", "14"), (self.word(), self.word()), ("", self.word())])
        made = filled(replace(a, text=self.edited(a.text, SLOT, 0), url=url), *changes)
        hours = [0, 0.5, 2, 5, 9, *([24, 30] if url else [])]
        return self.from_an_outlet(made, *hours) if _has_long_headline(a) else None

    def revised(self, a: Article) -> Made:
        """Have a source send its article again under the same id, with any word changed."""
        word = self.pick([self.name(), "57", self.pick(reversing_words())])
        title = self.edited(a.title, word, self.chance.randint(0, 1))
        made = [replace(a, id="7"), replace(a, id="7", title=title)]
        return self.from_an_outlet(made, None, 0, 0.3, 2, 6)

    def reposted(self, _: Article) -> Made:
        """Let another outlet pass on a short post, with a word added."""
        post = self.article(12, 20, 30, 45).text
        made = [Article(text=post), Article(text=self.edited(post, self.word(), 0))]
        return self.from_others(made, None, 1)

    def reworded(self, a: Article) -> Made:
        """Give both a headline that is the text's opening, but let them differ in a word."""
        title = self.edited(part_of(a.text, 0, self.chance.randint(7, 11)), SLOT, 1)
        return filled(replace(a, title=title), self.name().lower(), self.name().lower())

    def retouched(self, a: Article) -> Made | None:
        """Change or add a word or two in the headline, over the very same summary."""
        title, text = a.title or "", part_of(a.text, 0, self.pick([20, 30, 50]))
        if not _has_long_headline(a) or _FIGURE.search(title):
            return None
        for _ in range(self.chance.randint(1, 2)):
            title = self.edited(title, self.name().lower(), self.chance.randint(0, 1))
        made = [replace(a, text=text), Article(title=title, text=text)]
        return self.pick([made, self.from_an_outlet(made, None, 0, 0.3, 1, 4)])

    def dressed(self, a: Article) -> Made:
        """Add a word or two to the headline, either bare or set off by a bar as outlets do."""
        extra = part_of(self.article().title, 0, self.chance.randint(1, 2))
        title = self.pick([f"{a.title} {extra}", f"{a.title} | {extra}", f"{extra} | {a.title}"])
        text = a.text if "|" not in title or self.chance.random() < 0.4 else None
        return [self.pick([a, replace(a, text=text)]), Article(title=title, text=text)]

    def place_in_front(self, a: Article) -> Made | None:
        place = " ".join(self.name() for _ in range(self.pick([1, 1, 1, 2])))
        title = f"{place}{self.pick([' ', ', ', ' - ', ': ', '. '])}{a.title}"
        made = self.retitled(a, title, (summary := part_of(a.text, 0, 30), summary))
        soon = self.from_an_outlet(made, None, 0, 0.2, 0.5, 1)
        others = self.from_others(made, None, 0, 0.3, 1, 3, 8)
        return self.pick([soon, others]) if _has_long_headline(a) else None

    def own_summaries(self, _: Article) -> Made | None:
        """Have two outlets write their own summaries under the same long headline."""
        a, length = self.article(200), self.pick([20, 30, 45])
        words, start = words_in(a.title), self.chance.randint(length, 100)
        if len(words) <= _LONG_HEADLINE_WORDS or len(words_in(a.text)) < start + length:
            return None
        at = self.chance.randrange(3, len(words) - 2)
        titles = [a.title, a.title, f"{a.title} - {self.name()}", " ".join(words[at:] + words[:at])]
        copy = Article(title=self.pick(titles), text=part_of(a.text, start, length))
        made = [replace(a, text=part_of(a.text, 0, length)), copy]
        return self.from_others(made, None, 0.5, 2, 6, 20)

    def empty_body(self, a: Article) -> Made | None:
        nothing = self.pick([None, a.title, part_of(self.article().text, 5, 6)])
        return [a, replace(a, text=nothing)] if _has_long_headline(a) else None

    def same_address(self, a: Article) -> Made:
        """Give two forms that share little text, at the same address."""
        url, half = self.pick([_PAGE, _PAGE, _PLAIN_PAGE]), len(words_in(a.text)) // 2
        first, later = part_of(a.text, 0, min(30, half)), part_of(a.text, half, 30)
        copies = [replace(a, text=later), replace(a, text=self.article(12, 30).text)]
        if url == _PAGE:
            copies.append(replace(a, title=self.article().title, text=first))
            copies.append(Article(title=part_of(a.text, 0, 10), text=later))
        made = [replace(a, text=first, url=url), replace(self.pick(copies), url=url)]
        return self.pick([made, self.from_an_outlet(made, None, 0, 0.5, 2, 6)])

    def same_number(self, a: Article) -> Made:
        """Reword a headline at the same article number, with no text to go by."""
        words = words_in(self.edited(a.title, self.word(), self.chance.randint(0, 1)))
        at = self.chance.randrange(len(words))
        titles = a.title, " ".join(words[at:] + words[:at])
        made = [Article(title=title, url=f"{_PAGE}-{self.name()}") for title in titles]
        return self.from_an_outlet(made, None, 0, 0.3, 2, 6)

    def sent_again(self, a: Article) -> Made | None:
        """Have the same source send a long text again, a day or more later, with a new headline."""
        made = self.from_an_outlet(self.new_headline(a), self.chance.uniform(24, 2000))
        return made if len(words_in(a.text)) > 120 else None

    def form_reissued(self, _: Article) -> Made:
        a, *others = self.forms(self.chance.randint(1, 5))
        copy = replace(a, text=f"{a.text} {self.article(3, 6).text}")
        return self.from_an_outlet([a, copy, *others], None, 0, 0.3, 2)

    def furnished_copy(self, _: Article) -> Made:
        a = self.article(60, 100, 200, 400)
        copy = replace(a, text=self.edited(a.text, self.article(3, 10).text or "", 3))
        return self.furnished([a, copy], self.chance.randint(1, 4))


def _has_long_headline(a: Article) -> bool:
    return len(words_in(a.title)) >= _LONG_HEADLINE_WORDS
