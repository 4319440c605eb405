"""The model that turns a pair's signals into a score, by adding up small decision trees.

`streamdedup fit` writes a model as JSON. The package ships with one, in model.json.
"""

import math
from functools import cache, cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from operator import itemgetter
from pathlib import Path

import msgspec
import numpy as np

from streamdedup.model.errors import SettingsError
from streamdedup.similarity.match.signals import SIGNALS, Signals

_values_of = itemgetter(*SIGNALS)


class Branch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A node of a decision tree, which tests a signal and leads to a subtree or a leaf.

    Attributes:
        signal: The name of the signal to test.
        at_most: The highest value that leads to `low`. Any higher value leads to `high`.
        missing_goes_low: Whether a signal that could not be measured (NaN) leads to `low`.
        low: The next node for low values, or a leaf: a number to add to the log-odds.
        high: The next node or leaf for high values.
    """

    signal: str
    at_most: float
    missing_goes_low: bool
    low: "Branch | float"
    high: "Branch | float"


class FittedFeed(msgspec.Struct, frozen=True, order=True):
    """A feed that a model was fitted on: its name, its articles and its labelled pairs."""

    name: str
    articles: int
    articles_sha256: str
    pairs: int
    pairs_sha256: str


class Provenance(msgspec.Struct, frozen=True):
    """What a model was fitted from. The same values give the same model.

    Attributes:
        feeds: The feeds, in order of their names.
        settings: The settings that shape fingerprints, each in a few words.
        seed: The number from which every random choice started.
        libraries: The versions of streamdedup and of the libraries that shape the result.
    """

    feeds: list[FittedFeed]
    settings: dict[str, str]
    seed: int
    libraries: dict[str, str]


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A set of decision trees that scores how likely a pair of articles is to be a duplicate.

    Attributes:
        bias: The log-odds of a duplicate before any tree is read.
        trees: The root of each tree. Every tree adds one of its leaves to the log-odds.
        provenance: What it was fitted from. Models of release 0.2.0 do not say.
    """

    bias: float
    trees: list[Branch]
    provenance: Provenance | None = None

    def score(self, signals: Signals) -> float:
        """Return a score from 0 (distinct) to 1 (duplicate), given the values of all signals."""
        # This is the logistic function, in a form that cannot overflow.
        return 0.5 + math.tanh((self.bias + self._forest.sum_of_leaves(signals)) / 2) / 2

    def log_odds_of_each(self, pairs: list[Signals]) -> list[float]:
        """Return the log-odds of a duplicate for the signals of each pair."""
        return [self.bias + total for total in self._forest.sums_of_leaves(pairs)]

    @cached_property
    def _forest(self) -> "_Forest":
        """The trees in the form that is quick to score, built on first use."""
        return _Forest(self.trees)

    def to_json(self) -> bytes:
        """Return the model as JSON that `load_model` can read, with each tree on its own line."""
        trees = b",\n".join(map(msgspec.json.encode, self.trees))
        provenance = msgspec.json.format(msgspec.json.encode(self.provenance), indent=1)
        return b'{"provenance": %b,\n"bias": %a, "trees": [\n%b\n]}\n' % (
            provenance,
            self.bias,
            trees,
        )


class _Forest:
    """The trees laid out as arrays with an entry for each node.

    This lets NumPy step down all trees together, a level at a time, which is faster than walking
    each tree in Python.
    """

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
        self._depth = max((depth for _, depth in nodes), default=0)

    def sum_of_leaves(self, signals: Signals) -> float:
        """Return the sum of the leaves that these signals lead to, one from each tree."""
        values = np.array(_values_of(signals))
        # The values are listed twice, with NaN first as infinity and then as minus infinity. Each
        # node reads the half that sends a missing signal the way it should go.
        values = np.concatenate([np.fmin(values, math.inf), np.fmax(values, -math.inf)])
        at = self._roots
        for _ in range(self._depth):
            at = self._low[at] + (values[self._column[at]] > self._at_most[at])
        return float(self._leaf[at].sum())

    def sums_of_leaves(self, pairs: list[Signals]) -> list[float]:
        """Return what `sum_of_leaves` returns for each pair. All pairs step down together."""
        values = np.array(list(map(_values_of, pairs)))
        values = np.hstack([np.fmin(values, math.inf), np.fmax(values, -math.inf)])
        row_starts = np.arange(0, values.size, values.shape[1])[:, None]
        at = self._roots
        for _ in range(self._depth):
            tested = values.take(row_starts + self._column.take(at))
            at = self._low.take(at) + (tested > self._at_most.take(at))
        leaves = np.broadcast_to(self._leaf.take(at), (len(pairs), len(self._roots)))
        return list(leaves.sum(axis=1).tolist())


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
        unknown = {name for tree in model.trees for name in _signals_in(tree)} - SIGNALS.keys()
    except (OSError, ValueError, RecursionError) as error:
        raise SettingsError(
            f"model: {file} is not what `streamdedup fit` writes: {error}"
        ) from error
    if unknown:
        raise SettingsError(f"model: this release has no signal {min(unknown)!r}: run `fit` again")
    return model


def _signals_in(node: Branch | float) -> list[str]:
    """Return the names of the signals that this node and all nodes below it test."""
    if not isinstance(node, Branch):
        return []
    return [node.signal, *_signals_in(node.low), *_signals_in(node.high)]
