"""Collects a scan's verdicts, and writes the page."""

import base64
import hashlib
import heapq
from collections import Counter
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

import msgspec

from streamdedup.article import Article
from streamdedup.engine.batch import Outcome
from streamdedup.engine.engine import Engine
from streamdedup.errors import ServiceError, SettingsError
from streamdedup.events import Event
from streamdedup.match.choice import Match
from streamdedup.text.clean import Text, plain_text
from streamdedup.tools.report.marks import marked

_MOST_NEAR_MISSES = 500
_NEAR_MISS_COVERAGE = 0.5
# A story's further copies are listed, but their text would make the page heavy.
_COPIES_WITH_TEXT = 200
_REPRINT_ROWS = 50
_LABEL_CHARACTERS = 120


class _Pair(NamedTuple):
    score: float
    coverage: float
    event: Event
    other_event_id: str
    other_id: str
    reason: str


class Review:
    def __init__(self, engine: Engine, path: Path, feeds: object) -> None:
        try:
            path.open("ab").close()  # now, and not after a long scan
        except OSError as error:
            raise SettingsError(f"cannot write {path}: {error.strerror}") from error
        self._fingerprinter = engine.fingerprinter
        self._path = path
        self._seen: dict[str, tuple[Event, Text]] = {}
        self._stories: dict[str, tuple[Event, list[_Pair]]] = {}
        self._near_misses: list[_Pair] = []

    def add(self, article: Article, outcome: Outcome) -> None:
        event, match = outcome.event, outcome.match
        self._seen[event.event_id] = event, self._fingerprinter.clean(plain_text(article))
        if outcome.redelivery:
            return
        _, copies = self._stories.setdefault(event.story_id, (event, []))
        if match is not None:
            pair = _pair(event, match)
            if event.duplicate_of is not None:
                copies.append(pair)
            elif pair.coverage >= _NEAR_MISS_COVERAGE:
                self._near_misses.append(pair)

    def write(self) -> None:
        script, style, page = (_asset(f"page.{kind}") for kind in ("js", "css", "html"))
        # With every < escaped, no article can end the element that holds the data.
        data = msgspec.json.encode(self._data()).decode().replace("<", "\\u003c")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        html = Template(page).substitute(script=script, style=style, data=data, digest=digest)
        try:
            self._path.write_bytes(html.encode())
        except OSError as error:
            raise ServiceError(f"cannot write {self._path}: {error.strerror}") from error

    def _data(self) -> dict[str, object]:
        stories = sorted(self._stories.values(), key=lambda story: -_size(*story))
        copies = [pair.event for _, pairs in stories for pair in pairs]
        reprints = Counter((copy.source, copy.original and copy.original.source) for copy in copies)
        closest = heapq.nlargest(_MOST_NEAR_MISSES, self._near_misses, key=lambda pair: pair[:2])
        return {
            "articles": sum(_size(*story) for story in stories),
            "duplicates": len(copies),
            "reprints": [[*sources, n] for sources, n in reprints.most_common(_REPRINT_ROWS)],
            "stories": [
                {
                    **self._labels(first),
                    "size": _size(first, pairs),
                    "copies": [self._shown(p, n < _COPIES_WITH_TEXT) for n, p in enumerate(pairs)],
                }
                for first, pairs in stories
            ],
            "nearMisses": [self._shown(pair, with_text=True) for pair in closest],
            "allNearMisses": len(self._near_misses),
        }

    def _shown(self, pair: _Pair, with_text: bool) -> dict[str, object]:
        article, match = self._labels(pair.event), {"id": pair.other_id}
        texts: list[object] = [
            f"Only a story's first {_COPIES_WITH_TEXT} copies have their text."
        ] * 2
        own_text = self._seen[pair.event.event_id][1].body
        if other := self._seen.get(pair.other_event_id):
            match = self._labels(other[0])
            if with_text:
                texts = list(marked(self._fingerprinter.coder, own_text, other[1].body))
        elif with_text:
            texts = [[("", own_text)], "It came before this scan, and the store keeps no text."]
        return {
            "article": {**article, "text": texts[0]},
            "match": {**match, "text": texts[1]},
            "relation": pair.event.relation,
            "score": round(pair.score, 2),
            "reason": pair.reason,
        }

    def _labels(self, event: Event) -> dict[str, str]:
        text = self._seen[event.event_id][1]
        title = text.title or " ".join(text.body[:_LABEL_CHARACTERS].split()) + "…"
        labels = {"source": event.source, "published": event.published, "lang": event.lang}
        return {"id": event.id, "title": title} | {name: v for name, v in labels.items() if v}


def _pair(event: Event, match: Match) -> _Pair:
    verdict, other = match.verdict, match.article
    coverage = verdict.signals["coverage"] if verdict.signals else 0.0
    return _Pair(verdict.score, coverage, event, other.event_id.hex(), other.id, "")


def _size(first: Event, copies: list[_Pair]) -> int:
    """Within this scan: the story may have begun in an earlier one."""
    return len(copies) + (first.duplicate_of is None)


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")
