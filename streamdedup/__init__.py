"""Streaming near-duplicate detection for news feeds.

The names exported here are the whole public library; every submodule is internal.
"""

from typing import TYPE_CHECKING

from streamdedup.model.article import Article
from streamdedup.model.errors import (
    InvalidArticleError,
    ServiceError,
    SettingsError,
    StreamdedupError,
)
from streamdedup.model.events import Event, StoryState, ThreadState
from streamdedup.model.settings import Settings

if TYPE_CHECKING:
    from streamdedup.detector import Detector
else:

    def __getattr__(name: str) -> object:
        # On first use, so that __main__ can tune NumPy before it loads.
        if name != "Detector":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from streamdedup.detector import Detector

        return Detector

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Article",
    "Detector",
    "Event",
    "InvalidArticleError",
    "ServiceError",
    "Settings",
    "SettingsError",
    "StoryState",
    "StreamdedupError",
    "ThreadState",
]
