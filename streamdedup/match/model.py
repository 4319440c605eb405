"""The fitted part of the verdict: small decision trees over the signals, whose leaves add up.

`streamdedup fit` writes these, as JSON.
"""

import math
from functools import cache
from importlib.resources import files
from pathlib import Path

import msgspec

from streamdedup.errors import SettingsError
from streamdedup.match.signals import SIGNALS, Signals


class Branch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    signal: str
    at_most: float
    missing_goes_low: bool
    low: "Branch | float"
    high: "Branch | float"


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    bias: float
    trees: list[Branch]

    def score(self, signals: Signals) -> float:
        """From 0 to 1."""
        log_odds = self.bias
        node: Branch | float
        for node in self.trees:
            while isinstance(node, Branch):
                value = signals[node.signal]
                is_low = value <= node.at_most or (node.missing_goes_low and value != value)  # NaN
                node = node.low if is_low else node.high
            log_odds += node
        return 0.5 + math.tanh(log_odds / 2) / 2

    def to_json(self) -> bytes:
        trees = b",\n".join(map(msgspec.json.encode, self.trees))
        return b'{"bias": %a, "trees": [\n%b\n]}\n' % (self.bias, trees)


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
