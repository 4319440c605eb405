"""What the page's script is given."""

import heapq
from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from streamdedup.fingerprint.coder import TokenCoder
from streamdedup.fingerprint.parameters import BODY_CHARACTERS
from streamdedup.text.boundaries import unspaced_script_of
from streamdedup.text.dates import is_before, moment_of
from streamdedup.text.normalise import fold
from streamdedup.tools.report.highlights import Highlighted
from streamdedup.tools.report.review import Judged, Review, Seen, Story

Json = dict[str, Any]

_MOST_NEAR_MISSES = 500
# A story's further copies are listed, but their text would make the page heavy.
_COPIES_WITH_TEXT = 200
_OPENING_CHARACTERS = 600
_LABEL_CHARACTERS = 120
_FIRST_IDEOGRAPH, _LAST_IDEOGRAPH = 0x3400, 0x9FFF


class PageData:
    def __init__(self, review: Review, coder: TokenCoder) -> None:
        self._review = review
        self._highlighted = lru_cache(maxsize=64)(lambda text: Highlighted(coder, text))
        self._compared: set[str] = set()

    def as_json(self, feeds: list[str]) -> Json:
        review = self._review
        closest = heapq.nlargest(_MOST_NEAR_MISSES, review.near_misses, key=lambda pair: pair.score)
        stories = [self._story(story_id, story) for story_id, story in review.stories.items()]
        near_misses = [
            self._pair(judged.article, judged, None, with_text=True) for judged in closest
        ]
        articles = {key: self._article(article) for key, article in review.articles.items()}
        return {
            "feeds": feeds,
            "timeline": [(_milliseconds(date), is_copy) for date, is_copy in review.timeline],
            "reprints": self._reprints(),
            "stories": stories,
            "nearMisses": near_misses,
            "allNearMisses": len(review.near_misses),
            "articles": articles,
            "folding": _folding({c for article in articles.values() for c in article["search"]}),
        }

    def _story(self, story_id: str, story: Story) -> Json:
        first, is_by_date = self._review.first_of(story)
        listed = [key for key in story.members if key != first.key or key in story.verdicts]
        pairs = [
            self._pair(key, story.verdicts.get(key), first.key, number < _COPIES_WITH_TEXT)
            for number, key in enumerate(listed)
        ]
        return {
            "id": story_id,
            "first": first.key,
            "isByDate": is_by_date,
            "size": len(story.members),
            "pairs": pairs,
        }

    def _pair(self, key: str, judged: Judged | None, first: str | None, with_text: bool) -> Json:
        others = {"match": judged.match} if judged else {}
        if first and first not in (key, *others.values()):
            others["first"] = first
        verdict = {}
        if judged:
            reasons = {"for": judged.reasons.for_duplicate, "against": judged.reasons.against}
            verdict = {
                "relation": judged.relation,
                "score": int(100 * judged.score) / 100,
                **reasons,
            }
        beside = {role: self._beside(key, other, with_text) for role, other in others.items()}
        return {"key": key, "beside": beside, **verdict}

    def _beside(self, key: str, other: str, with_text: bool) -> Json:
        own, theirs = self._review.articles[key].text, self._review.articles[other].text
        if with_text:
            self._compared |= {key, other}
        if not (with_text and own and theirs):
            return {"key": other}
        titles, bodies = (
            [self._highlighted(text) for text in both] for both in zip(own, theirs, strict=True)
        )
        return {
            "key": other,
            "titles": [titles[0].words_beside(titles[1]), titles[1].words_beside(titles[0])],
            "bodies": bodies[0].passages_beside(bodies[1]),
        }

    def _article(self, article: Seen) -> Json:
        labels = {
            name: getattr(article, name) for name in ("id", "source", "url", "published", "lang")
        }
        shown: Json = {name: value for name, value in labels.items() if value}
        label = f"{article.id} (from before this scan)"
        if text := article.text:
            is_whole = article.key in self._compared
            body = (
                self._highlighted(text.body).text if is_whole else text.body[:_OPENING_CHARACTERS]
            )
            is_cut = len(text.body) > (0.98 * BODY_CHARACTERS if is_whole else _OPENING_CHARACTERS)
            title = self._highlighted(text.title).text if is_whole else text.title
            shown |= {"title": title, "body": body, "isCut": is_cut}
            label = text.title or " ".join(text.body[:_LABEL_CHARACTERS].split()) + "…"
        search = fold(" ".join([label, article.id, article.source or "", article.url or ""]))
        return shown | {"label": label, "time": _milliseconds(article.published), "search": search}

    def _reprints(self) -> list[tuple[str | None, str | None, int, int]]:
        """Who reprints whom, how often, and how often dates show it."""
        review, now = self._review, datetime.now(UTC)
        copies, dated = (
            Counter[tuple[str | None, str | None]](),
            Counter[tuple[str | None, str | None]](),
        )
        for story in review.stories.values():
            first = review.first_of(story)[0]
            for copy in map(review.articles.__getitem__, story.members):
                if copy.source != first.source:
                    copies[copy.source, first.source] += 1
                    dated[copy.source, first.source] += is_before(
                        first.published, copy.published, now
                    )
        return [(*sources, count, dated[sources]) for sources, count in copies.most_common()]


def _milliseconds(published: str | None) -> int | None:
    moment = moment_of(published)
    return (
        round(moment.timestamp() * 1000)
        if moment and moment.year <= datetime.now(UTC).year + 1
        else None
    )


def _folding(searched: set[str]) -> dict[str, str]:
    """How the detector folds each character that could be typed to find one of these."""
    has_han = any(unspaced_script_of(character) == "han" for character in searched)
    codes = (
        c for c in range(0x80, 0x10000) if has_han or not _FIRST_IDEOGRAPH <= c <= _LAST_IDEOGRAPH
    )
    typed = (character for character in map(chr, codes) if not "\ud800" <= character <= "\udfff")
    return {c: folded for c in typed if (folded := fold(c)) != c and searched.issuperset(folded)}
