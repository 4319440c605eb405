"""Scores verdicts against labelled pairs."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from streamdedup.core.engine import Engine
from streamdedup.core.outcome import in_final_stories
from streamdedup.inputs.decoding import decode_text
from streamdedup.inputs.tables import as_typed, read_table
from streamdedup.model.errors import InvalidArticleError, StreamdedupError
from streamdedup.model.settings import Settings
from streamdedup.similarity.fingerprint.fingerprint import Prepared
from streamdedup.similarity.match.choice import judge_pair
from streamdedup.similarity.match.model import Model
from streamdedup.similarity.match.reasons import reasons_for

_COLUMNS = ("a", "b", "label")
_IS_DUPLICATE = {
    **dict.fromkeys(("duplicate", "1", "yes", "true"), True),
    **dict.fromkeys(("distinct", "0", "no", "false"), False),
}


class LabelledPair(NamedTuple):
    """The names of two articles, and their label. `place` is its file and line."""

    a: str
    b: str
    is_duplicate: bool
    place: str


class Score(NamedTuple):
    found: int
    false_merges: int
    misses: int

    @classmethod
    def of(cls, merged_and_duplicate: Iterable[tuple[bool, bool]]) -> "Score":
        outcomes = list(merged_and_duplicate)
        return cls(*map(outcomes.count, [(True, True), (True, False), (False, True)]))

    @property
    def precision(self) -> float:
        return self.found / max(1, self.found + self.false_merges)

    @property
    def recall(self) -> float:
        return self.found / max(1, self.found + self.misses)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(1, 2 * self.found + self.false_merges + self.misses)

    def __str__(self) -> str:
        return f"precision {self.precision:.3f}  recall {self.recall:.3f}  F1 {self.f1:.3f}"


class Replay:
    """Runs a feed through a temporary store. Articles are merged if they end in the same story."""

    def __init__(
        self, feed: list[Prepared], settings: Settings, model: Model | None = None
    ) -> None:
        self._settings = settings
        self._articles = {name: feed[at].fingerprint for name, at in positions_in(feed).items()}
        self._stories: dict[str, set[str]] = defaultdict(set)
        with closing(Engine(replace(settings, store=None), model=model)) as engine:
            self._model = engine.model
            for event, story_id in in_final_stories(engine.process_all(feed)):
                for name in (event.id, event.event_id):
                    self._stories[name].add(story_id)

    def knows(self, pair: LabelledPair) -> bool:
        """Tell whether each of the pair's names leads to exactly one story."""
        return len(self._stories[pair.a]) == len(self._stories[pair.b]) == 1

    def is_merged(self, pair: LabelledPair) -> bool:
        return self._stories[pair.a] == self._stories[pair.b]

    def score(self, pairs: Iterable[LabelledPair]) -> Score:
        return Score.of((self.is_merged(pair), pair.is_duplicate) for pair in pairs)

    def explain(self, pair: LabelledPair) -> str:
        """Give the score of the pair on its own, and the reasons for it."""
        verdict, is_duplicate = judge_pair(
            self._articles[pair.b], self._articles[pair.a], self._model, self._settings
        )
        line = f"score {verdict.score:.2f}: {reasons_for(verdict, self._model, is_duplicate)}"
        if is_duplicate != self.is_merged(pair):
            line += "; other articles decided otherwise"
        return line


def positions_in(feed: list[Prepared]) -> dict[str, int]:
    """Give each article's position by the names that a label may use: its id and its event id."""
    fingerprints = enumerate(article.fingerprint for article in feed)
    return {name: at for at, own in fingerprints for name in (own.id, own.event_id.hex())}


def read_labels(path: Path) -> list[LabelledPair]:
    """Read a table with the columns a, b and label. Raises StreamdedupError for a bad row."""
    try:
        rows = list(read_table(decode_text(path.read_bytes()), _is_header, "a, b and label"))
    except (InvalidArticleError, OSError) as error:
        raise StreamdedupError(f"{path}: {error}") from error
    pairs = []
    for line, row in rows:
        place = f"{path}:{line}"
        if isinstance(row, InvalidArticleError):
            raise StreamdedupError(f"{place}: {row}")
        cells = {name.lower(): cell.strip() for name, cell in row.items()}
        a, b, label = (cells.get(column, "") for column in _COLUMNS)
        if label.lower() not in _IS_DUPLICATE:
            raise StreamdedupError(f"{place}: the label is {label!r}, not duplicate or distinct")
        pairs.append(LabelledPair(as_typed(a), as_typed(b), _IS_DUPLICATE[label.lower()], place))
    return pairs


def _is_header(cells: list[str]) -> bool:
    return {cell.lower() for cell in cells}.issuperset(_COLUMNS)
