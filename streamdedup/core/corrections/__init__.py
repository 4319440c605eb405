"""An editor's corrections. Each is a single write, which logs it and leaves its notices."""

from streamdedup.core.corrections.forgetting import forget, forget_damaged
from streamdedup.core.corrections.regrouping import merge, split
from streamdedup.core.corrections.undoing import unblock, undo

__all__ = ["forget", "forget_damaged", "merge", "split", "unblock", "undo"]
