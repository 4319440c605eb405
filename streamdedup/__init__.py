"""Streaming near-duplicate detection for news feeds.

The names exported here are the whole public library; every submodule is internal.
"""

from streamdedup.article import Article
from streamdedup.detector import Detector
from streamdedup.errors import InvalidArticleError, ServiceError, SettingsError, StreamdedupError
from streamdedup.events import Event
from streamdedup.settings import Settings

__all__ = [
    "Article",
    "Detector",
    "Event",
    "InvalidArticleError",
    "ServiceError",
    "Settings",
    "SettingsError",
    "StreamdedupError",
]
