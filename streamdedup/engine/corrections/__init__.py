"""An editor's corrections. Each is a single write, which logs it and leaves its notices."""

from streamdedup.engine.corrections.forgetting import forget, forget_damaged
from streamdedup.engine.corrections.regrouping import merge, merge_pair, split, split_off
from streamdedup.engine.corrections.unblocking import unblock
from streamdedup.engine.corrections.undoing import undo

__all__ = [
    "forget",
    "forget_damaged",
    "merge",
    "merge_pair",
    "split",
    "split_off",
    "unblock",
    "undo",
]
