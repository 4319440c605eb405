"""The fitted part of the verdict: small decision trees over the signals, whose leaves add up.

`streamdedup fit` writes these, as JSON.
"""

import math
from functools import cache, cached_property
from importlib.resources import files
from operator import itemgetter
from pathlib import Path

import msgspec
import numpy as np

from streamdedup.errors import SettingsError
from streamdedup.match.signals import SIGNALS, Signals

_values_of = itemgetter(*SIGNALS)


class Branch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    signal: str
    at_most: float
    missing_goes_low: bool
    low: "Branch | float"
    high: "Branch | float"


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    bias: float
    trees: list[Branch]

    def score(self, signals: Signals) -> float:
        """From 0 to 1."""
        return 0.5 + math.tanh((self.bias + self._forest.sum_of_leaves(signals)) / 2) / 2

    @cached_property
    def _forest(self) -> "_Forest":
        return _Forest(self.trees)

    def to_json(self) -> bytes:
        trees = b",\n".join(map(msgspec.json.encode, self.trees))
        return b'{"bias": %a, "trees": [\n%b\n]}\n' % (self.bias, trees)


class _Forest:
    """The trees as a table of nodes, so that all are walked at once, a level at a time."""

    def __init__(self, trees: list[Branch]) -> None:
        columns = {name: at for at, name in enumerate(SIGNALS)}
        nodes: list[tuple[Branch | float, int]] = [(tree, 0) for tree in trees]
        rows = []
        for at, (node, depth) in enumerate(nodes):  # which grows, with each high beside its low
            if isinstance(node, Branch):
                column = columns[node.signal] + len(SIGNALS) * node.missing_goes_low
                rows.append((column, node.at_most, len(nodes), 0.0))
                nodes += [(node.low, depth + 1), (node.high, depth + 1)]
            else:
                rows.append((0, math.inf, at, node))  # a leaf leads to itself
        columns_read, self._at_most, lows, self._leaf = np.array(rows).reshape(-1, 4).T.copy()
        self._column, self._low = columns_read.astype(np.intp), lows.astype(np.intp)
        self._roots = np.arange(len(trees))
        self._depth = max((depth for _, depth in nodes), default=0)

    def sum_of_leaves(self, signals: Signals) -> float:
        values = np.array(_values_of(signals))
        # Twice: with missing signals as the highest of values, and as the lowest.
        values = np.concatenate([np.fmin(values, math.inf), np.fmax(values, -math.inf)])
        at = self._roots
        for _ in range(self._depth):
            at = self._low[at] + (values[self._column[at]] > self._at_most[at])
        return float(self._leaf[at].sum())


def load_model(path: str | Path | None) -> Model:
    if not path:
        return _shipped_model()
    try:
        model = msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"), type=Model)
        unknown = {name for tree in model.trees for name in _signals_in(tree)} - SIGNALS.keys()
    except (OSError, ValueError, RecursionError) as error:
        raise SettingsError(
            f"model: {path} is not what `streamdedup fit` writes: {error}"
        ) from error
    if unknown:
        raise SettingsError(f"model: this release has no signal {min(unknown)!r}: run `fit` again")
    return model


@cache
def _shipped_model() -> Model:
    return msgspec.json.decode((files(__package__) / "model.json").read_bytes(), type=Model)


def _signals_in(node: Branch | float) -> list[str]:
    if not isinstance(node, Branch):
        return []
    return [node.signal, *_signals_in(node.low), *_signals_in(node.high)]
