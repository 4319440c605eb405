"""The model that turns a pair's signals into a score, by adding up small decision trees.

`streamdedup fit` writes a model as JSON. The package ships with one, in model.json.
"""

import math
from functools import cache, cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamdedup.model.errors import SettingsError
from streamdedup.similarity.match.signals import SIGNALS, Signals

_values_of = itemgetter(*SIGNALS)


class Branch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A node of a decision tree. A child that is a number is a leaf, to add to the log-odds."""

    signal: str
    at_most: float  # Any higher value leads to `high`.
    missing_goes_low: bool  # A signal that could not be measured is NaN.
    low: "Branch | float"
    high: "Branch | float"


class FittedFeed(msgspec.Struct, frozen=True, order=True):
    name: str
    articles: int
    articles_sha256: str
    pairs: int
    pairs_sha256: str


class Provenance(msgspec.Struct, frozen=True):
    """What a model was fitted from. The same values give the same model."""

    feeds: list[FittedFeed]  # They are in order of their names.
    settings: dict[str, str]  # These are the ones that shape fingerprints.
    seed: int
    libraries: dict[str, str]  # These are versions, of streamdedup too.


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """Decision trees, each of which adds a leaf to `bias` to give the log-odds of a duplicate."""

    bias: float
    trees: list[Branch]
    provenance: Provenance | None = None

    def score(self, signals: Signals) -> float:
        log_odds = self.bias + float(self._forest.sum_of_leaves(np.array(_values_of(signals))))
        # This is the logistic function, in a form that cannot overflow.
        return 0.5 + math.tanh(log_odds / 2) / 2

    def log_odds_of_each(self, pairs: list[Signals]) -> list[float]:
        sums = self._forest.sum_of_leaves(np.array(list(map(_values_of, pairs))))
        return [self.bias + total for total in sums.tolist()]

    def unknown_signals(self) -> set[str]:
        """Return the signals that the trees read and this release lacks, as an older model's do."""
        return {name for tree in self.trees for name in _signals_in(tree)} - SIGNALS.keys()

    @cached_property
    def _forest(self) -> "_Forest":
        return _Forest(self.trees)

    def to_json(self) -> bytes:
        """Return the model as JSON that `load_model` can read, with each tree on its own line."""
        trees = b",\n".join(map(msgspec.json.encode, self.trees))
        provenance = msgspec.json.format(msgspec.json.encode(self.provenance), indent=1)
        layout = b'{"provenance": %b,\n"bias": %a, "trees": [\n%b\n]}\n'
        return layout % (provenance, self.bias, trees)


class _Forest:
    """The trees as arrays, so that NumPy can step down all of them a level at a time."""

    def __init__(self, trees: list[Branch]) -> None:
        columns = {name: at for at, name in enumerate(SIGNALS)}
        nodes: list[tuple[Branch | float, int]] = [(tree, 0) for tree in trees]
        rows = []
        # The list grows as it is read. A node's high child comes right after its low child, so only
        # the position of the low child needs to be stored.
        for at, (node, depth) in enumerate(nodes):
            if isinstance(node, Branch):
                column = columns[node.signal] + len(SIGNALS) * node.missing_goes_low
                rows.append((column, node.at_most, len(nodes), 0.0))
                nodes += [(node.low, depth + 1), (node.high, depth + 1)]
            else:
                # A leaf leads to itself, so a shallow tree waits there for the deeper ones.
                rows.append((0, math.inf, at, node))
        columns_read, self._at_most, lows, self._leaf = np.array(rows).reshape(-1, 4).T.copy()
        self._column, self._low = columns_read.astype(np.intp), lows.astype(np.intp)
        self._roots = np.arange(len(trees))
        self._depth = max((depth for _, depth in nodes), default=1)

    def sum_of_leaves(self, values: NDArray[np.float64]) -> Any:
        """Give the sum for the signals of a pair or, for a table of them, a sum for each row."""
        # The values are listed twice, with NaN first as infinity and then as minus infinity. Each
        # node reads the half that sends a missing signal the way it should go.
        values = np.concatenate([np.fmin(values, math.inf), np.fmax(values, -math.inf)], axis=-1)
        rows = [np.arange(len(values))[:, None]] if values.ndim == 2 else []
        at = self._roots
        for _ in range(self._depth):
            at = self._low[at] + (values[*rows, self._column[at]] > self._at_most[at])
        return self._leaf[at].sum(axis=-1)


def load_model(path: str | Path | None) -> Model:
    """Return the model in the JSON file at `path`, or the shipped model if no path is given.

    Raises SettingsError if the file cannot be read, is not a model, or uses an unknown signal.
    """
    return _read_model(Path(path)) if path else _shipped_model()


@cache
def _shipped_model() -> Model:
    return _read_model(files(__package__) / "model.json")


def _read_model(file: Traversable) -> Model:
    try:
        model = msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=Model)
        unknown = model.unknown_signals()
    except (OSError, ValueError, RecursionError) as error:
        problem = f"model: {file} is not what `streamdedup fit` writes: {error}"
        raise SettingsError(problem) from error
    if unknown:
        raise SettingsError(f"model: this release has no signal {min(unknown)!r}: run `fit` again")
    return model


def _signals_in(node: Branch | float) -> list[str]:
    if not isinstance(node, Branch):
        return []
    return [node.signal, *_signals_in(node.low), *_signals_in(node.high)]
