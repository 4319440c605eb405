"""Articles as the pages' scripts take them, whether from a scan or from a live store.

Two texts side by side get highlights: the stretches that are shared, changed or in conflict.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from streamdedup.similarity.fingerprint.coder import TokenCoder
from streamdedup.similarity.fingerprint.fingerprint import Fingerprint
from streamdedup.similarity.fingerprint.parameters import BODY_CHARACTERS
from streamdedup.similarity.fingerprint.sketch import Mask, Sketch
from streamdedup.similarity.match.alignment import FACTS, Overlap, align
from streamdedup.similarity.text.clean import Text
from streamdedup.similarity.text.dates import (
    compare_dates,
    is_bare_date,
    plausible_moment_of,
    without_midnight,
)
from streamdedup.similarity.text.quotations import quoted_tokens

Json = dict[str, Any]
# Dates show that a story's first article came before all others, or only before the one that was
# seen first. Otherwise it is simply that one.
FirstBy = Literal["date", "some dates", "arrival"]

_OPENING_CHARACTERS = 600
_LABEL_CHARACTERS = 120

# A highlight is a class name on the page, and the characters that it starts at and ends before.
Highlight = tuple[str, int, int]


class Seen(NamedTuple):
    """An article. `key` tells it from all others, and `text` is None if that is not to be had."""

    key: str
    id: str
    source: str | None
    url: str | None
    published: str | None
    lang: str | None = None
    text: Text | None = None

    @classmethod
    def of(cls, own: Fingerprint, text: Text | None = None, key: str = "") -> "Seen":
        """Its key is its event id, unless another is given."""
        key = key or own.event_id.hex()
        return cls(key, own.id, own.source, own.url, own.published, own.lang, text)


def in_brief(article: Seen) -> Json:
    """Give what a list shows of an article."""
    labels = {name: getattr(article, name) for name in ("key", "id", "source", "url")}
    label = article.url or article.id
    if text := article.text:
        label = text.title or " ".join(text.body[:_LABEL_CHARACTERS].split()) + "…"
    brief = {name: value for name, value in labels.items() if value} | {"label": label}
    return brief | date_as_shown(without_midnight(article.published))


def date_as_shown(published: str | None) -> Json:
    """Give a date as it was written and, if it is usable, as a time for the page's script."""
    written = {"published": published} if published else {}
    if (time := milliseconds_of(published)) is None:
        return written
    return written | {"time": time, "isBareDate": is_bare_date(published)}


def milliseconds_of(published: str | None) -> int | None:
    """Give a date as JavaScript counts time, or None if it is missing or absurd."""
    moment = plausible_moment_of(published)
    return round(moment.timestamp() * 1000) if moment else None


def as_shown(score: float) -> float:
    """Round a score down to two places, so that only equal texts show 1."""
    return int(round(100 * score, 6)) / 100


def how_first(first: Seen, members: Sequence[Seen]) -> FirstBy:
    """Say how sure it is that this article had the story first. `members` are in arrival order."""
    others = [each for each in members if (each.source, each.id) != (first.source, first.id)]
    if {compare_dates(first.published, each.published) for each in others} == {"before"}:
        return "date"
    return "arrival" if first.key == members[0].key else "some dates"


class Presenter:
    """Gives texts in the form that highlights refer to. Only one thread may use it at a time."""

    def __init__(self, coder: TokenCoder) -> None:
        self._highlighted = lru_cache(maxsize=64)(lambda text: Highlighted(coder, text))

    def in_full(self, article: Seen, is_whole: bool = True) -> Json:
        """Give what `in_brief` gives, with the headline and the body or else its opening."""
        if (text := article.text) is None:
            return in_brief(article)
        title, body = text.title, text.body[:_OPENING_CHARACTERS]
        if is_whole:
            title, body = (self._highlighted(part).text for part in text)
        is_cut = len(text.body) > (0.98 * BODY_CHARACTERS if is_whole else _OPENING_CHARACTERS)
        shown = {"title": title, "body": body, "isCut": is_cut, "lang": article.lang or ""}
        return in_brief(article) | shown

    def highlights(self, a: Seen, b: Seen) -> Json:
        """Give the shared and the changed stretches of both articles, if there are both texts."""
        if not (a.text and b.text):
            return {}
        titles, bodies = (
            [self._highlighted(text) for text in both] for both in zip(a.text, b.text, strict=True)
        )
        return {
            "titles": [titles[0].words_beside(titles[1]), titles[1].words_beside(titles[0])],
            "bodies": bodies[0].passages_beside(bodies[1]),
        }


class Highlighted:
    """A text, in the form that highlights refer to."""

    def __init__(self, coder: TokenCoder, text: str) -> None:
        self._encoded = coder.encode(text)
        self.sketch = Sketch(self._encoded.codes.values.tobytes())
        self.text = self._encoded.tokens.text[1:-1]

    def passages_beside(self, other: "Highlighted") -> tuple[list[Highlight], list[Highlight]]:
        """Align the texts, and give the highlights of this one and those of the other."""
        shared_own, shared_other, changes = align(Overlap(self.sketch, other.sketch))
        own, others = (
            np.where(s, "shared", "changed").astype("U8") for s in (shared_own, shared_other)
        )
        for change in changes:
            kind = "conflict" if change.kind in FACTS else "changed"
            own[change.in_a] = others[change.in_b] = kind
        return self._stretches(own.tolist()), other._stretches(others.tolist())

    def words_beside(self, other: "Highlighted") -> list[Highlight]:
        """Mark each word by whether the other text has it. Headlines are too short to align."""
        theirs = other.sketch.body
        kinds = ["shared" if code in theirs else "changed" for code in self.sketch.body]
        return self._stretches(kinds)

    def marked(self, shared: Mask) -> list[Highlight]:
        """Give only the stretches of shared tokens, and tell those in quotations from the rest."""
        kinds = np.where(shared, np.where(self._quoted, "quoted", "shared"), "")
        return [stretch for stretch in self._stretches(kinds.tolist()) if stretch[0]]

    @cached_property
    def _quoted(self) -> Mask:
        return quoted_tokens(self._encoded.tokens)

    def _stretches(self, kinds: list[str]) -> list[Highlight]:
        """Turn a class name for each token into a highlight for each run of equal names."""
        tokens, stretches, first = self._encoded.tokens, [], 0
        for kind, run in groupby(kinds):
            last = first + len(list(run)) - 1
            stretches.append((kind, int(tokens.starts[first]) - 1, int(tokens.ends[last]) - 1))
            first = last + 1
        return stretches
