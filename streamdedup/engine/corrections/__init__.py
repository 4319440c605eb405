"""An editor's corrections. Each is a single write to the store, and leaves its notices there."""

from streamdedup.engine.corrections.forgetting import forget, forget_damaged
from streamdedup.engine.corrections.regrouping import merge, split

__all__ = ["forget", "forget_damaged", "merge", "split"]
